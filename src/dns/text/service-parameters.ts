// The `key=value` pairs of SVCB and HTTPS records (RFC 9460 §2.1, §7).
import { type Bytes, readUint16, uint16 } from "../bytes.ts";
import type { Word } from "./lexer.ts";
import {
  formatAddress,
  formatBase64,
  formatQuoted,
  readAddress,
  readBase64,
  readEscaped,
  readNumber,
  reject,
  splitStrings,
  type Words,
  withLength,
} from "./words.ts";

interface ValueText {
  read(value: Word): Bytes;
  format(bytes: Bytes): string;
}

const ANY_BYTES: ValueText = { read: readEscaped, format: formatQuoted };
const NO_VALUE: ValueText = {
  read: (value) => value.text && reject(value, "follows a key that takes no value"),
  format: formatQuoted,
};

function listOf(
  width: number,
  read: (item: Word) => Bytes,
  format: (item: Bytes) => string,
  sorted = false,
): ValueText {
  const item = new RegExp(`.{${width}}`, "gs");
  return {
    read(value) {
      const items = value.text.split(",").map((text) => read({ ...value, text }));
      return (sorted ? items.sort() : items).join("");
    },
    format: (bytes) => (bytes.match(item) ?? []).map(format).join(","),
  };
}

/** A comma inside a protocol's name is escaped once for the list, and the list again as any text is. */
const PROTOCOLS: ValueText = {
  read(value) {
    const protocols = [""];
    for (const [piece, escaped] of readEscaped(value).matchAll(/\\(.)|./gs)) {
      if (piece === ",") protocols.push("");
      else protocols[protocols.length - 1] += escaped ?? piece;
    }
    if (protocols.includes("")) reject(value, "has an empty protocol");
    return protocols.map((protocol) => withLength(protocol, value)).join("");
  },
  format(bytes) {
    const protocols = splitStrings(bytes).map((protocol) => protocol.replace(/[,\\]/g, "\\$&"));
    return formatQuoted(protocols.join(","));
  },
};

/** In the order of their numbers. */
const KEYS: readonly (readonly [string, ValueText])[] = [
  [
    "mandatory",
    listOf(
      2,
      (item) => uint16(readKey(item)),
      (item) => formatKey(readUint16(item, 0)),
      true,
    ),
  ],
  ["alpn", PROTOCOLS],
  ["no-default-alpn", NO_VALUE],
  ["port", { read: (value) => uint16(readNumber(value, 0xffff)), format: (bytes) => String(readUint16(bytes, 0)) }],
  ["ipv4hint", listOf(4, (item) => readAddress(item, 4), formatAddress)],
  ["ech", { read: readBase64, format: formatBase64 }],
  ["ipv6hint", listOf(16, (item) => readAddress(item, 6), formatAddress)],
  ["dohpath", ANY_BYTES],
  ["ohttp", NO_VALUE],
];

function readKey(word: Word): number {
  const named = KEYS.findIndex(([name]) => name === word.text.toLowerCase());
  const key = named >= 0 ? named : Number(/^key(\d+)$/i.exec(word.text)?.[1]);
  return key <= 0xffff ? key : reject(word, `is not one of ${KEYS.map(([name]) => name).join(", ")} or keyNUMBER`);
}

function formatKey(key: number): string {
  return KEYS[key]?.[0] ?? `key${key}`;
}

export function readParameters(words: Words): Bytes {
  const values = new Map<number, Bytes>();
  while (words.peek()) {
    const word = words.next("a parameter");
    const [name = "", ...parts] = word.text.split("=");
    const value =
      word.text.endsWith("=") && words.peek()?.joined ? words.next("a value") : { ...word, text: parts.join("=") };
    const key = readKey({ ...word, text: name });
    if (values.has(key)) reject(word, "repeats a key");
    values.set(key, ((!/^key/i.test(name) && KEYS[key]?.[1]) || ANY_BYTES).read(value));
  }
  return [...values]
    .sort(([a], [b]) => a - b)
    .map(([key, value]) => uint16(key) + uint16(value.length) + value)
    .join("");
}

export function formatParameters(bytes: Bytes): string {
  const pairs: string[] = [];
  for (let at = 0; at < bytes.length; at += 4 + readUint16(bytes, at + 2)) {
    const key = readUint16(bytes, at);
    const value = bytes.slice(at + 4, at + 4 + readUint16(bytes, at + 2));
    pairs.push(value ? `${formatKey(key)}=${(KEYS[key]?.[1] ?? ANY_BYTES).format(value)}` : formatKey(key));
  }
  return pairs.join(" ");
}
