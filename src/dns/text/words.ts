// The small values that records are written with. Each reader returns a value or throws a RecordTextError.
import { quote } from "../../text/printable.ts";
import { closest } from "../../text/suggest.ts";
import { type Bytes, escapeBytes, toBuffer, toBytes, uint8, utf8 } from "../bytes.ts";
import { TYPES } from "../codes.ts";
import { formatIp, type Ip, isIpv4, parseIp, unmapIp } from "../ip.ts";
import { MAX_NAME_BYTES, type Name, NameError, parseName } from "../name.ts";
import { RecordTextError, type Word } from "./lexer.ts";

/** The words of one statement, taken from left to right. */
export class Words {
  private at = 0;

  constructor(
    private readonly words: readonly [Word, ...Word[]],
    /** What names without a final dot are relative to. */
    readonly origin: Name,
  ) {}

  get taken(): number {
    return this.at;
  }

  peek(): Word | undefined {
    return this.words[this.at];
  }

  next(wanted: string): Word {
    const word = this.words[this.at++];
    if (word) return word;
    const last = this.words.at(-1) as Word;
    throw new RecordTextError(`${wanted} is missing after ${quote(last.text)}`, last.line);
  }

  rest(): Word[] {
    const rest = this.words.slice(this.at);
    this.at = this.words.length;
    return rest;
  }

  /** All that is left as one word, since long keys and digests may be broken anywhere. */
  restJoined(wanted: string): Word {
    const first = this.next(wanted);
    return { ...first, text: [first, ...this.rest()].map(({ text }) => text).join("") };
  }

  end(): void {
    const extra = this.peek();
    if (extra) reject(extra, 'is one word too many; a comment starts with ";"');
  }
}

export function reject({ text, line }: Word, verdict: string): never {
  throw new RecordTextError(`${quote(text)} ${verdict}`, line);
}

export function readNumber(word: Word, max: number): number {
  const isValid = /^\d+$/.test(word.text) && Number(word.text) <= max;
  return isValid ? Number(word.text) : reject(word, `is not a whole number from 0 to ${max}`);
}

export const MAX_UINT32 = 0xffff_ffff;
const UNIT_SECONDS: Readonly<Record<string, number>> = { "": 1, s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

/** Reads `3600` or `1h30m`. */
export function readSeconds(word: Word): number {
  let total = 0;
  let read = 0;
  for (const [term, amount, unit = ""] of word.text.toLowerCase().matchAll(/(\d+)([smhdw]?)/gy)) {
    total += Number(amount) * (UNIT_SECONDS[unit] as number);
    read += term.length;
  }
  const isValid = read > 0 && read === word.text.length && total <= MAX_UINT32;
  return isValid ? total : reject(word, 'is not a time like "300" or "1h30m", of at most 136 years');
}

export function readDomain(word: Word, origin: Name): Name {
  // Even escapes take only four characters for a byte.
  if (word.text.length > 4 * MAX_NAME_BYTES) reject(word, "is not a domain name: it is far too long");
  try {
    return word.text === "@" ? origin : parseName(word.text, origin);
  } catch (error) {
    if (error instanceof NameError) reject(word, `is not a domain name: ${error.message}`);
    throw error;
  }
}

/** Longer than any type's name. */
const MAX_GUESSED = 32;

export function readRecordType(word: Word): number {
  const type = TYPES.parse(word.text);
  if (type !== undefined) return type;
  const guess = closest(word.text.slice(0, MAX_GUESSED), TYPES.known);
  return reject(word, `is not a record type${guess ? `; did you mean "${guess}"?` : ""}`);
}

export function readAddress(word: Word, family: 4 | 6): Ip {
  const ip = parseIp(word.text);
  return ip && isIpv4(ip) === (family === 4) ? ip : reject(word, `is not an IPv${family} address`);
}

export function formatAddress(bytes: Bytes): string {
  const unmapped = unmapIp(bytes as Ip);
  return `${unmapped === bytes ? "" : "::ffff:"}${formatIp(unmapped)}`;
}

export function readEscaped(word: Word): Bytes {
  return utf8(word.text).replace(/\\(?:(\d{3})|(\D))?/g, (_, decimal, character) => {
    if (Number(decimal) <= 255) return uint8(Number(decimal));
    return character ?? reject(word, "has a backslash that neither a character nor three digits up to 255 follow");
  });
}

export function formatQuoted(bytes: Bytes): string {
  return `"${escapeBytes(bytes, /[^ -~]|(["\\])/g)}"`;
}

export function withLength(bytes: Bytes, word: Word): Bytes {
  return bytes.length <= 255 ? uint8(bytes.length) + bytes : reject(word, "is longer than 255 bytes");
}

/** The opposite of `withLength`, for any number of strings in a row. */
export function splitStrings(bytes: Bytes): Bytes[] {
  const strings: Bytes[] = [];
  for (let at = 0; at < bytes.length; at += bytes.charCodeAt(at) + 1) {
    strings.push(bytes.slice(at + 1, at + 1 + bytes.charCodeAt(at)));
  }
  return strings;
}

export function readHex(word: Word): Bytes {
  const isValid = word.text.length % 2 === 0 && !/[^\da-f]/i.test(word.text);
  return isValid ? toBytes(Buffer.from(word.text, "hex")) : reject(word, "is not pairs of hexadecimal digits");
}

export function formatHex(bytes: Bytes): string {
  return toBuffer(bytes).toString("hex").toUpperCase();
}

export function readBase64(word: Word): Bytes {
  const isValid = word.text.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(word.text);
  return isValid ? toBytes(Buffer.from(word.text, "base64")) : reject(word, "is not base64");
}

export function formatBase64(bytes: Bytes): string {
  return toBuffer(bytes).toString("base64");
}

/** Breaks a long key or digest where dig does. */
export function inChunks(digits: string): string {
  return digits.replace(/.{56}(?=.)/g, "$& ");
}
