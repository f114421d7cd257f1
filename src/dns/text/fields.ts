import { type Bytes, readUint16, readUint32, uint8, uint16, uint32 } from "../bytes.ts";
import { TYPES } from "../codes.ts";
import type { Field } from "../layouts.ts";
import { formatName, type Name } from "../name.ts";
import { characterStrings } from "../record.ts";
import type { Word } from "./lexer.ts";
import { formatLocation, readLocation } from "./location.ts";
import { formatParameters, readParameters } from "./service-parameters.ts";
import {
  formatAddress,
  formatBase64,
  formatHex,
  formatQuoted,
  inChunks,
  MAX_UINT32,
  readAddress,
  readBase64,
  readDomain,
  readEscaped,
  readHex,
  readNumber,
  readRecordType,
  readSeconds,
  reject,
  splitStrings,
  type Words,
  withLength,
} from "./words.ts";

export interface FieldText {
  read(words: Words): Bytes;
  /** Never throws. For bytes that have no proper text it may give one that does not read back. */
  format(bytes: Bytes): string;
}

const ALGORITHMS = numbered(
  `RSAMD5=1 DH=2 DSA=3 RSASHA1=5 DSA-NSEC3-SHA1=6 RSASHA1-NSEC3-SHA1=7 RSASHA256=8 RSASHA512=10 ECC-GOST=12
   ECDSAP256SHA256=13 ECDSAP384SHA384=14 ED25519=15 ED448=16 INDIRECT=252 PRIVATEDNS=253 PRIVATEOID=254`,
);
const CERTIFICATE_TYPES = numbered("PKIX=1 SPKI=2 PGP=3 IPKIX=4 ISPKI=5 IPGP=6 ACPKIX=7 IACPKIX=8 URI=253 OID=254");

function numbered(pairs: string): ReadonlyMap<string, number> {
  return new Map([...pairs.matchAll(/(\S+)=(\d+)/g)].map(([, name = "", code]) => [name, Number(code)]));
}

function oneWord(wanted: string, read: (word: Word) => Bytes, format: FieldText["format"]): FieldText {
  return { read: (words) => read(words.next(wanted)), format };
}

function number(width: 1 | 2 | 4, mnemonics?: ReadonlyMap<string, number>): FieldText {
  return oneWord(
    "a number",
    (word) => uint32(mnemonics?.get(word.text.toUpperCase()) ?? readNumber(word, 256 ** width - 1)).slice(-width),
    (bytes) => String(readUint32(bytes.padStart(4, "\0"), 0)),
  );
}

const readString = (word: Word): Bytes => withLength(readEscaped(word), word);

export const FIELD_TEXTS: Readonly<Record<Field, FieldText>> = {
  uint8: number(1),
  uint16: number(2),
  uint32: number(4),
  algorithm: number(1, ALGORITHMS),
  certificate: number(2, CERTIFICATE_TYPES),
  seconds: oneWord("a time", (word) => uint32(readSeconds(word)), number(4).format),
  time: oneWord("a date", readTime, (bytes) => formatTime(readUint32(bytes, 0) * 1000)),
  type: oneWord(
    "a record type",
    (word) => uint16(readRecordType(word)),
    (bytes) => TYPES.format(readUint16(bytes, 0)),
  ),
  ipv4: oneWord("an address", (word) => readAddress(word, 4), formatAddress),
  ipv6: oneWord("an address", (word) => readAddress(word, 6), formatAddress),
  name: {
    read: (words) => readDomain(words.next("a name"), words.origin),
    format: (bytes) => formatName(bytes as Name),
  },
  string: oneWord("a text", readString, (bytes) => formatQuoted(bytes.slice(1))),
  word: oneWord("a tag", readString, (bytes) => formatQuoted(bytes.slice(1)).slice(1, -1)),
  text: oneWord("a text", readEscaped, formatQuoted),
  strings: {
    read: (words) => characterStrings([words.next("a text"), ...words.rest()].map(readEscaped)),
    format: (bytes) => splitStrings(bytes).map(formatQuoted).join(" "),
  },
  salt: oneWord(
    "a salt",
    (word) => withLength(word.text === "-" ? "" : readHex(word), word),
    (bytes) => formatHex(bytes.slice(1)) || "-",
  ),
  base32: oneWord("a hash", readBase32, (bytes) => formatBase32(bytes.slice(1))),
  hex: { read: (words) => readHex(words.restJoined("a digest")), format: (bytes) => inChunks(formatHex(bytes)) },
  base64: {
    read: (words) => readBase64(words.restJoined("base64 data")),
    format: (bytes) => inChunks(formatBase64(bytes)),
  },
  types: { read: (words) => typeBitmap(words.rest().map(readRecordType)), format: formatTypeBitmap },
  parameters: { read: readParameters, format: formatParameters },
  location: { read: readLocation, format: formatLocation },
  opaque: {
    read: (words) => reject(words.next("the data"), 'is not the form "\\# LENGTH HEX", the only one this type has'),
    format: formatHex,
  },
};

/** `YYYYMMDDHHmmSS` in UTC, or seconds since 1970 (RFC 4034 §3.2). */
function readTime(word: Word): Bytes {
  if (word.text.length !== 14) return uint32(readNumber(word, MAX_UINT32));
  const ms = Date.parse(word.text.replace(/(....)(..)(..)(..)(..)(..)/, "$1-$2-$3T$4:$5:$6Z"));
  return ms >= 0 && formatTime(ms) === word.text ? uint32(ms / 1000) : reject(word, "is not a date");
}

function formatTime(ms: number): string {
  return new Date(ms).toISOString().replace(/\D/g, "").slice(0, 14);
}

// The "extended hex" alphabet of RFC 4648 §7 is that of JavaScript's own base 32.
function readBase32(word: Word): Bytes {
  if (!/^[\da-v]{1,408}$/i.test(word.text)) reject(word, "is not base32");
  const bits = Array.from(word.text, (digit) => Number.parseInt(digit, 32).toString(2).padStart(5, "0")).join("");
  return withLength((bits.match(/.{8}/g) ?? []).map((byte) => uint8(Number.parseInt(byte, 2))).join(""), word);
}

function formatBase32(bytes: Bytes): string {
  const bits = Array.from(bytes, (byte) => byte.charCodeAt(0).toString(2).padStart(8, "0")).join("");
  return bits.replace(/.{1,5}/g, (digit) => Number.parseInt(digit.padEnd(5, "0"), 2).toString(32)).toUpperCase();
}

/** RFC 4034 §4.1.2: for each 256 types of which any is present, their number, a length and a bit for each. */
export function typeBitmap(types: number[]): Bytes {
  const windows = new Map<number, number[]>();
  for (const type of types.sort((a, b) => a - b)) {
    const bitmap = windows.get(type >> 8) ?? [];
    const at = (type & 0xff) >> 3;
    while (bitmap.length <= at) bitmap.push(0);
    (bitmap[at] as number) |= 0x80 >> (type & 7);
    windows.set(type >> 8, bitmap);
  }
  return [...windows].map(([window, bitmap]) => String.fromCharCode(window, bitmap.length, ...bitmap)).join("");
}

function formatTypeBitmap(bytes: Bytes): string {
  const types: string[] = [];
  for (let at = 0; at < bytes.length; at += 2 + bytes.charCodeAt(at + 1)) {
    for (let bit = 0; bit < bytes.charCodeAt(at + 1) * 8; bit++) {
      const isSet = bytes.charCodeAt(at + 2 + (bit >> 3)) & (0x80 >> (bit & 7));
      if (isSet) types.push(TYPES.format(bytes.charCodeAt(at) * 256 + bit));
    }
  }
  return types.join(" ");
}
