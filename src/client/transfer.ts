// Fetches a whole zone (RFC 5936).
import { performance } from "node:perf_hooks";
import { RCODES, Rcode, RecordClass, RecordType } from "../dns/codes.ts";
import { message } from "../dns/message.ts";
import { type LowerName, lowerName } from "../dns/name.ts";
import { type ResourceRecord, uncompressedBytes } from "../dns/record.ts";
import { isTurnOver, nextTurn } from "../scheduling/turns.ts";
import { formatDuration } from "../text/duration.ts";
import { formatCount, MIB } from "../text/numbers.ts";
import type { SignedConnection } from "./signed-connection.ts";

export interface TransferLimits {
  readonly maxRecords: number;
  /** Of the records, without compression. */
  readonly maxBytes: number;
  readonly maxMs: number;
}

const ADVICE = new Map<number, string>([
  [Rcode.REFUSED, "check that it allows us to transfer the zone"],
  [Rcode.NOTAUTH, "check that it has the zone"],
]);

/** The server answered with an error code. */
export class ErrorReply extends Error {
  constructor(
    readonly rcode: number,
    advice?: string,
  ) {
    super(`the server answered ${RCODES.format(rcode)}${advice ? `; ${advice}` : ""}`);
  }
}

/**
 * Hands over each record as it arrives, the SOA first and only once. If it rejects, they must all be thrown away: they
 * may be a part of the zone, or not be the server's at all.
 */
export async function transferZone(
  connection: Pick<SignedConnection, "send">,
  zone: LowerName,
  { maxRecords, maxBytes, maxMs }: TransferLimits,
  take: (record: ResourceRecord) => void,
): Promise<void> {
  const deadlineMs = performance.now() + maxMs;
  const question = { name: zone, type: RecordType.AXFR, class: RecordClass.IN };
  const nextReply = await connection.send(message({ question }));
  let soa: ResourceRecord | undefined;
  let [records, bytes] = [0, 0];
  while (performance.now() <= deadlineMs) {
    const { message: reply, isVerified } = await nextReply();
    if (reply.rcode !== Rcode.NOERROR) throw new ErrorReply(reply.rcode, ADVICE.get(reply.rcode));
    bytes += uncompressedBytes(reply.answer);
    if (bytes > maxBytes) throw new Error(`the zone is larger than the limit of ${maxBytes / MIB} MiB`);
    for (const record of reply.answer) {
      const isSoa = record.type === RecordType.SOA && lowerName(record.name) === zone;
      if (soa && isSoa) {
        if (record.data !== soa.data) throw new Error("the transfer ends with another SOA than it began with");
        if (record !== reply.answer.at(-1)) throw new Error("the transfer goes on after its last SOA");
        if (!isVerified) throw new Error("the transfer's last message is not signed");
        return;
      }
      if (!soa && !isSoa) throw new Error("the transfer does not begin with the zone's SOA");
      if (++records > maxRecords)
        throw new Error(`the zone has more than the limit of ${formatCount(maxRecords)} records`);
      soa ??= record;
      take(record);
      if (isTurnOver()) await nextTurn();
    }
  }
  throw new Error(`the transfer took more than ${formatDuration(maxMs)}`);
}
