// Only its records say where a zone transfer ends (RFC 5936 §2.2, RFC 1995 §4).
import { Rcode, RecordType } from "../../dns/codes.ts";
import type { Message } from "../../dns/message.ts";
import { isLaterSerial, serialOf } from "../../dns/record.ts";
import type { Query } from "../../server/query.ts";

/** Returns a function that is given each message in turn, and says whether that is the last. */
export function endFinder({
  type,
  authority: [held],
}: Pick<Query, "type" | "authority">): (message: Message) => boolean {
  const isIncremental = type === RecordType.IXFR;
  const heldSerial = isIncremental && held?.type === RecordType.SOA ? serialOf(held) : undefined;
  let current = 0;
  let soas = 0;
  return ({ rcode, answer }) => {
    if (rcode !== Rcode.NOERROR) return true;
    for (const record of answer) {
      if (record.type !== RecordType.SOA) continue;
      if (++soas === 1) {
        current = serialOf(record);
        // The SOA alone tells a client that it is up to date. To one that is behind, it is only a short first message.
        if (answer.length === 1 && heldSerial !== undefined && !isLaterSerial(current, heldSerial)) return true;
      }
      // Each difference has an old SOA and then a new one. The last of all stands where another old one would.
      else if (!isIncremental || (soas % 2 === 0 && serialOf(record) === current)) return true;
    }
    return false;
  };
}
