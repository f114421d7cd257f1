// A batch as one UPDATE message (RFC 2136). The batch was planned against a copy of the zone, which may be old, so the
// message's prerequisites have the server refuse it if the zone differs in any way that matters.
import type { Bytes } from "../../../dns/bytes.ts";
import { Opcode, RecordClass, RecordType, TYPES } from "../../../dns/codes.ts";
import { type Message, message } from "../../../dns/message.ts";
import { RECORD_HEADER_BYTES, type ResourceRecord, record } from "../../../dns/record.ts";
import { isOnlyOwnership } from "../../plan/ownership-text.ts";
import { type RecordSet, titleOf } from "../../record-set.ts";
import { type Change, type NameChanges, Refusal } from "../provider.ts";
import { dataOf, wireName } from "./records.ts";

/** No prerequisite says "nothing but these types", so those that are met in zones are named one by one. */
// biome-ignore format: a list
const RIVALS_OF_CNAME: readonly (keyof typeof RecordType)[] = [
  "A", "AAAA", "TXT", "NS", "MX", "SRV", "SOA", "PTR", "CAA", "HTTPS", "SVCB", "DNAME", "NAPTR", "SSHFP", "TLSA", "URI",
  "HINFO", "LOC", "RP", "SPF", "CERT", "DHCID",
];
/** For a premise of the usual size: its name, and one string. */
const PREMISE_BYTES = 512;
/** By how much a record's data can be longer than its text, apart from the lengths of a TXT's strings. */
const DATA_MARGIN_BYTES = 16;

/** Throws a Refusal if the server would apply only a part of the batch, and report success. */
export function updateMessage(zone: string, batch: readonly NameChanges[], minTtl: number): Message {
  const changes = batch.flatMap((name) => name.changes);
  const premises = batch.flatMap((name) => name.premises);
  refuseWhatIsIgnored(zone, changes, premises);
  const edits = changes.map((change) => editsFor(change, minTtl, zone));
  return message({
    opcode: Opcode.UPDATE,
    question: { name: wireName(zone), type: RecordType.SOA, class: RecordClass.IN },
    answer: prerequisites(changes, premises),
    authority: [
      ...edits.flatMap(({ deletions }) => deletions),
      ...edits.flatMap(({ additions }) => additions),
      ...edits.flatMap(({ lateDeletions }) => lateDeletions),
    ],
  });
}

/** No less than a change takes up in a message, with its prerequisites and a premise. It parses nothing. */
export function changeBytes({ before, after, isOwnership }: Change): number {
  const absences = before ? 0 : after.type === "CNAME" ? RIVALS_OF_CNAME.length + 1 : 2;
  const own = (before ? 2 * setBytes(before) : 0) + (after ? setBytes(after) + absences * headerBytes(after) : 0);
  return isOwnership ? own : own + PREMISE_BYTES;
}

function setBytes(set: RecordSet): number {
  const dataBytes = (target: string): number => Math.ceil((Buffer.byteLength(target) * 256) / 255) + DATA_MARGIN_BYTES;
  return set.targets.reduce((total, target) => total + headerBytes(set) + dataBytes(target), 0);
}

function headerBytes({ name }: RecordSet): number {
  return name.length + 2 + RECORD_HEADER_BYTES;
}

/** §3.4.2.2 and §3.4.2.4. */
function refuseWhatIsIgnored(zone: string, changes: readonly Change[], premises: readonly RecordSet[]): void {
  const remaining = [...changes.flatMap(({ after }) => after ?? []), ...premises];
  const cnames = new Set(remaining.filter(({ type }) => type === "CNAME").map(({ name }) => name));
  const rival = remaining.find(({ name, type }) => type !== "CNAME" && cnames.has(name));
  if (rival) throw new Refusal(`${titleOf(rival)} cannot stand beside a CNAME`);
  if (changes.some(({ before, after }) => !after && isApexNs(before, zone))) {
    throw new Refusal(`the zone ${zone} cannot be left without NS records`);
  }
}

function isApexNs(set: RecordSet | undefined, zone: string): boolean {
  return set?.type === "NS" && set.name === zone;
}

/** §2.4. Each set is named once: BIND compares a repeated record with the zone's as if it were another. */
function prerequisites(changes: readonly Change[], premises: readonly RecordSet[]): ResourceRecord[] {
  const existing = [...changes.flatMap(({ before }) => before ?? []), ...premises];
  const bySet = new Map(existing.map((set) => [`${set.type} ${set.name}`, recordsOf(set, dataOf(set), 0)]));
  const namesInUse = new Set(existing.map(({ name }) => name));
  for (const { before, after } of changes) {
    if (before) continue;
    const { name } = after;
    for (const type of typesInTheWay(after, namesInUse.has(name))) {
      // One that exists is being deleted by this batch.
      if (bySet.has(`${type} ${name}`)) continue;
      bySet.set(`${type} ${name}`, [record(wireName(name), RecordType[type], 0, "", RecordClass.NONE)]);
    }
  }
  return [...bySet.values()].flat();
}

/** A name with no records is "not in use" even if others lie below it (§2.4.5), and has none of DNSSEC's either. */
function typesInTheWay({ type }: RecordSet, isNameInUse: boolean): (keyof typeof RecordType)[] {
  if (type !== "CNAME") return [type as keyof typeof RecordType, "CNAME"];
  return isNameInUse ? ["CNAME", ...RIVALS_OF_CNAME] : ["ANY"];
}

type Edits = Readonly<Record<"deletions" | "additions" | "lateDeletions", readonly ResourceRecord[]>>;

/** §2.5.1 and §2.5.4. */
function editsFor(change: Change, minTtl: number, zone: string): Edits {
  const { before, after } = change;
  const set = before ?? after;
  const [had, wanted] = [before ? dataOf(before) : new Set<Bytes>(), after ? dataOf(after) : new Set<Bytes>()];
  const gone = [...had].filter((data) => !wanted.has(data));
  const ttl = before && after && isBesideOthers(change, after) ? before.ttl : Math.max(after?.ttl ?? 0, minTtl);
  const keepsTtl = ttl === before?.ttl;
  const deletionsOf = (all: Iterable<Bytes>): ResourceRecord[] => recordsOf(set, all, 0, RecordClass.NONE);
  return {
    deletions: deletionsOf(keepsTtl ? gone : had),
    additions: recordsOf(set, keepsTtl ? [...wanted].filter((data) => !had.has(data)) : wanted, ttl),
    // A zone's last NS record is not deleted until it has a successor.
    lateDeletions: isApexNs(before, zone) ? deletionsOf(gone) : [],
  };
}

/**
 * Whether a TXT set keeps records that the change is not about: ordinary ones beside an ownership record that changes,
 * or an ownership record beside ordinary ones. A set has one TTL, so it then stays as it is.
 */
function isBesideOthers({ isOwnership }: Change, after: RecordSet): boolean {
  return isOwnership !== isOnlyOwnership(after);
}

function recordsOf(set: RecordSet, all: Iterable<Bytes>, ttl: number, recordClass = RecordClass.IN): ResourceRecord[] {
  const [name, type] = [wireName(set.name), TYPES.parse(set.type) as number];
  return Array.from(all, (data) => record(name, type, ttl, data, recordClass));
}
