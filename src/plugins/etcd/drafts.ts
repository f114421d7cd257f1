// The data of records, made from entries. A draft lacks only its TTL, for which a lease may have to be asked about.
import { type Bytes, uint16 } from "../../dns/bytes.ts";
import { RecordType } from "../../dns/codes.ts";
import type { Name } from "../../dns/name.ts";
import { addressType, characterStrings } from "../../dns/record.ts";
import { nameOf } from "./keys.ts";
import type { Entry } from "./store.ts";

const TOTAL_WEIGHT = 100;

export interface Draft {
  readonly entry: Entry;
  readonly data: Bytes;
  /** The server that an SRV, MX or NS record names. */
  readonly server?: Name;
}

/** Undefined if the entry gives no record of this type. */
export type Drafter = (entry: Entry) => Draft | undefined;

/** `entries` are all that will be drafted. */
export function drafterOf(type: number, entries: readonly Entry[], prefix: Bytes): Drafter {
  const naming = (entry: Entry, ...numbers: number[]): Draft | undefined => {
    const server = entry.target ?? nameOf(prefix, entry.key, entry.targetStrip);
    // A port of -1 is SkyDNS's way to say "no SRV record".
    if (!server || numbers.some((number) => number < 0 || number > 0xffff)) return undefined;
    return { entry, server, data: numbers.map(uint16).join("") + server };
  };
  switch (type) {
    case RecordType.SRV: {
      const weightOf = scaledWeights(entries);
      return (entry) => naming(entry, entry.priority, weightOf(entry), entry.port);
    }
    case RecordType.MX:
      return (entry) => naming(entry, entry.priority);
    case RecordType.NS:
      return (entry) => naming(entry);
    case RecordType.TXT:
      return (entry) => ({ entry, data: characterStrings([entry.text]) });
    case RecordType.CNAME:
    case RecordType.PTR:
      return (entry) => entry.target && { entry, data: entry.target };
    default:
      return (entry) =>
        entry.address && addressType(entry.address) === type ? { entry, data: entry.address } : undefined;
  }
}

/** The order of the operations is CoreDNS's, so that the rounding is too. */
function scaledWeights(entries: readonly Entry[]): (entry: Entry) => number {
  const totals = new Map<number, number>();
  for (const { priority, weight } of entries) totals.set(priority, (totals.get(priority) ?? 0) + weight);
  return ({ priority, weight }) => Math.max(1, Math.floor((TOTAL_WEIGHT / (totals.get(priority) as number)) * weight));
}
