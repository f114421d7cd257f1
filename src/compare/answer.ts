// What two replies must share to be the same.
import { createHash } from "node:crypto";
import { uint16 } from "../dns/bytes.ts";
import { Flag, RCODES, RecordType } from "../dns/codes.ts";
import type { Message } from "../dns/message.ts";
import { isWithin, type LowerName, lowerName, type Name } from "../dns/name.ts";
import { type ResourceRecord, splitFields, targetOf } from "../dns/record.ts";
import { formatRecord } from "../dns/record-text.ts";
import { NO_REPLY, type TraceStep } from "../server/trace-steps.ts";

/** How a server met a question. */
export interface Answer {
  /** Undefined if there was none. */
  readonly reply: Message | undefined;
  readonly problem?: string;
  /** Only from the server in this process. */
  readonly steps?: readonly TraceStep[];
}

export type Answers = readonly [old: Answer, candidate: Answer];

/** `compare -o json` prints these as they are. */
export interface AnswerText {
  /** `NO_REPLY` if there was none. `problem` then says why. */
  readonly rcode: string;
  readonly flags: readonly string[];
  readonly answer: readonly string[];
  readonly authority: readonly string[];
  readonly additional: readonly string[];
  readonly problem?: string;
}

const FLAG_NAMES = ["AA", "TC", "RD", "RA", "AD", "CD"] as const;
/** The fields of an SOA record's data are two names, and then the serial. */
const SERIAL_FIELD = 2;

/** Equal for replies that differ only in order, letter case, TTLs, the serial and the OPT record. */
export function fingerprint({ rcode, flags, answer, authority, additional }: Message): number {
  return digestOf([rcode, flags, [answer, authority, additional].map(recordSet)]);
}

export function digestOf(value: unknown): number {
  return createHash("sha256").update(JSON.stringify(value)).digest().readUIntBE(0, 6);
}

export function recordSet(records: readonly ResourceRecord[]): string[] {
  return [...new Set(records.map(identityOf))].sort();
}

function identityOf(record: ResourceRecord): string {
  const fields = splitFields(record).map(([field, bytes], at) => {
    if (record.type === RecordType.SOA && at === SERIAL_FIELD) return "";
    return field === "name" ? lowerName(bytes as Name) : bytes;
  });
  return lowerName(record.name) + uint16(record.type) + uint16(record.class) + fields.join("");
}

/** The cluster's records in a reply. A denial has one too: its SOA record. */
export function clusterPart({ reply }: Answer, zones: readonly LowerName[]): string {
  const records = reply ? [...reply.answer, ...reply.authority, ...reply.additional] : [];
  return JSON.stringify(recordSet(records.filter((record) => isOfZones(record, zones))));
}

/** Whether the record's name, or for a PTR record its target, lies in one of the zones. */
export function isOfZones(record: ResourceRecord, zones: readonly LowerName[]): boolean {
  const name = lowerName((record.type === RecordType.PTR && targetOf(record)) || record.name);
  return zones.some((zone) => isWithin(name, zone));
}

/** For how many seconds a cache may keep the reply. */
export function lifetimeOf({ answer, authority }: Message): number {
  return [...answer, ...authority].reduce((least, { ttl }) => Math.min(least, ttl), Infinity);
}

export function textOf({ reply, problem = "" }: Answer): AnswerText {
  const lines = (records: readonly ResourceRecord[] = []): string[] => records.map(formatRecord).sort();
  return {
    rcode: reply ? RCODES.format(reply.rcode) : NO_REPLY,
    flags: FLAG_NAMES.filter((flag) => reply && reply.flags & Flag[flag]).map((flag) => flag.toLowerCase()),
    answer: lines(reply?.answer),
    authority: lines(reply?.authority),
    additional: lines(reply?.additional),
    ...(!reply && { problem }),
  };
}
