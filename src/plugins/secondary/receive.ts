import type { SignedConnection } from "../../client/signed-connection.ts";
import { type TransferLimits, transferZone } from "../../client/transfer.ts";
import { RecordClass, RecordType } from "../../dns/codes.ts";
import { isWithin, type LowerName, lowerName } from "../../dns/name.ts";
import type { ResourceRecord } from "../../dns/record.ts";
import { containerLimit } from "../../memory/limits.ts";
import { LEAST_MEMORY_MIB } from "../../memory/needs.ts";
import { runInTurns } from "../../scheduling/turns.ts";
import type { TableBytes } from "../../tables/table.ts";
import { MIB } from "../../text/numbers.ts";
import { ZoneBuilder } from "../file/builder.ts";
import { inLowerCase } from "../file/letter-case.ts";

const MAX_RECORDS = 2_000_000;
const MAX_MS = 5 * 60_000;
const [MIN_SIZE_LIMIT_MIB, MAX_SIZE_LIMIT_MIB] = [4, 256];
const LARGE_BYTES = 64 * 1024;

/** One check of a zone, as the work on it sees it. */
export interface Attempt {
  readonly signal: AbortSignal;
  /** Is called, again and again, once the zone is large enough for memory to be watched. */
  onLarge(): void;
}

export interface ReceivedZone {
  readonly bytes: TableBytes;
  /** How many records were left out, because they are not the zone's to give. */
  readonly strays: number;
}

/** Makes the bytes of a `Zone` out of a transfer, as it arrives. */
export async function receiveZone(
  connection: Pick<SignedConnection, "send">,
  origin: LowerName,
  { signal, onLarge }: Attempt,
  limits = currentLimits(),
): Promise<ReceivedZone> {
  const zone = new ZoneBuilder(origin);
  let strays = 0;
  await transferZone(connection, origin, limits, (record) => {
    signal.throwIfAborted();
    if (record.type === RecordType.NSEC3 || record.type === RecordType.NSEC3PARAM) {
      throw new Error("NSEC3 is not supported; sign the zone with NSEC");
    }
    if (belongsTo(origin, record)) zone.add(inLowerCase(record));
    else strays++;
    if (zone.size > LARGE_BYTES) onLarge();
    // A name of many labels takes far more room here than in a message, since each name above it is kept too.
    if (zone.size > limits.maxBytes) {
      throw new Error(`the zone takes more than the limit of ${limits.maxBytes / MIB} MiB in memory`);
    }
  });
  if (!zone.hasSoa) throw new Error("the zone's SOA is not of class IN");
  return { bytes: await runInTurns(zone.finish(), signal), strays };
}

/** A zone that leaves no room for its next copy is of no use, so an endless transfer need not fill the container. */
function currentLimits(): TransferLimits {
  const halfOfSpareMib = Math.floor((containerLimit() / MIB - LEAST_MEMORY_MIB) / 2);
  const mebibytes = Math.min(Math.max(halfOfSpareMib, MIN_SIZE_LIMIT_MIB), MAX_SIZE_LIMIT_MIB);
  return { maxRecords: MAX_RECORDS, maxBytes: mebibytes * MIB, maxMs: MAX_MS };
}

function belongsTo(origin: LowerName, { name, type, class: recordClass }: ResourceRecord): boolean {
  // These are types of questions and of messages, and never of data (RFC 6895 §3.1).
  const isMetaType = type >= 128 && type <= 255;
  return recordClass === RecordClass.IN && !isMetaType && isWithin(lowerName(name), origin);
}
