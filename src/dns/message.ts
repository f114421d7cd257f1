import { type Bytes, uint16, utf8 } from "./bytes.ts";
import { OptionCode } from "./codes.ts";
import type { Name } from "./name.ts";
import { NO_RECORDS, RECORD_HEADER_BYTES, type ResourceRecord } from "./record.ts";

export const DNS_PORT = 53;
export const HEADER_BYTES = 12;
/** What any client can receive over UDP (RFC 1035 §4.2.1). */
export const MIN_UDP_BYTES = 512;
export const MAX_MESSAGE_BYTES = 0xffff;

export interface Question {
  readonly name: Name;
  readonly type: number;
  readonly class: number;
}

export interface EdnsOption {
  readonly code: number;
  readonly data: Bytes;
}

export const NO_OPTIONS: readonly EdnsOption[] = [];

/** What the OPT pseudo-record says (RFC 6891). */
export interface Edns {
  readonly udpSize: number;
  readonly version: number;
  readonly dnssecOk: boolean;
  readonly options: readonly EdnsOption[];
}

export interface Message {
  readonly id: number;
  readonly opcode: number;
  /** A sum of `Flag`s. */
  readonly flags: number;
  /** All twelve bits; those above the fourth travel in the OPT record. */
  readonly rcode: number;
  /** A message holds at most one (RFC 9619). */
  readonly question: Question | undefined;
  readonly answer: readonly ResourceRecord[];
  readonly authority: readonly ResourceRecord[];
  /** Without the OPT record, which is `edns`. */
  readonly additional: readonly ResourceRecord[];
  readonly edns: Edns | undefined;
}

/** A message whose other parts are zero or empty. */
export function message(parts: Partial<Message>): Message {
  const { id = 0, opcode = 0, flags = 0, rcode = 0, question, edns } = parts;
  const { answer = NO_RECORDS, authority = NO_RECORDS, additional = NO_RECORDS } = parts;
  return { id, opcode, flags, rcode, question, answer, authority, additional, edns };
}

export function questionBytes(name: Name): number {
  return name.length + 4;
}

export function optRecordBytes(options: readonly EdnsOption[]): number {
  let total = 1 + RECORD_HEADER_BYTES;
  for (const { data } of options) total += 4 + data.length;
  return total;
}

/** RFC 8914. */
export function extendedError(infoCode: number, text = ""): EdnsOption {
  return { code: OptionCode.EXTENDED_ERROR, data: uint16(infoCode) + utf8(text) };
}
