// Record sets, and the canonical form in which they are signed (RFC 4034 §6).
import { type Bytes, readUint16, uint16, uint32 } from "../../dns/bytes.ts";
import { RecordType } from "../../dns/codes.ts";
import { holdsNames } from "../../dns/layouts.ts";
import { type LowerName, lowerName, type Name } from "../../dns/name.ts";
import { type ResourceRecord, splitFields } from "../../dns/record.ts";
import type { Records } from "../../server/outcome.ts";

export interface RecordSet {
  readonly owner: LowerName;
  readonly type: number;
  readonly class: number;
  /** By their canonical data, so that none is there twice. Empty if only RRSIGs of the set were found. */
  readonly records: Map<Bytes, ResourceRecord>;
  /** The RRSIGs that came with it. */
  readonly signatures: ResourceRecord[];
  /** The lowest, which counts for all (RFC 2181 §5.2). */
  ttl: number;
}

/** In the order of their first records, so that a chain of aliases stays in sequence. */
export function recordSetsOf(section: Records): RecordSet[] {
  const sets = new Map<string, RecordSet>();
  for (const record of section) {
    const isSignature = record.type === RecordType.RRSIG;
    const owner = lowerName(record.name);
    const type = isSignature ? readUint16(record.data, 0) : record.type;
    const key = owner + uint16(type) + uint16(record.class);
    const set: RecordSet = sets.get(key) ?? {
      owner,
      type,
      class: record.class,
      records: new Map(),
      signatures: [],
      ttl: Infinity,
    };
    sets.set(key, set);
    if (isSignature) set.signatures.push(record);
    else {
      set.records.set(canonicalData(record), record);
      set.ttl = Math.min(set.ttl, record.ttl);
    }
  }
  return [...sets.values()];
}

export function canonicalForm(set: RecordSet, originalTtl: number): Bytes {
  const head = set.owner + uint16(set.type) + uint16(set.class) + uint32(originalTtl);
  // Strings of bytes sort as §6.3 asks.
  const sorted = [...set.records.keys()].sort();
  return sorted.map((data) => head + uint16(data.length) + data).join("");
}

/** Names keep their case in NSEC (RFC 6840 §5.1) and in newer types (RFC 3597 §7), all of which come after DNAME. */
function canonicalData(record: ResourceRecord): Bytes {
  if (record.type > RecordType.DNAME || !holdsNames(record.type)) return record.data;
  return splitFields(record)
    .map(([field, bytes]) => (field === "name" ? lowerName(bytes as Name) : bytes))
    .join("");
}
