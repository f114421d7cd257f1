// The data of a LOC record (RFC 1876): `52 22 23.000 N 4 53 32.000 E -2.00m 1m 10000m 10m`.
import { type Bytes, readUint32, uint8, uint32 } from "../bytes.ts";
import type { Word } from "./lexer.ts";
import { MAX_UINT32, readNumber, reject, type Words } from "./words.ts";

/** Angles are thousandths of a second of arc, counted from here. */
const EQUATOR = 2 ** 31;
const PER_MINUTE = 60_000;
const PER_DEGREE = 60 * PER_MINUTE;
const SEA_LEVEL_CM = 10_000_000;
/** The size, then the horizontal and the vertical precision. */
const DEFAULT_SIZES_CM = [100, 1_000_000, 1000];
const MAX_SIZE_CM = 9e9;

export function readLocation(words: Words): Bytes {
  const latitude = readAngle(words, 90, "N", "S");
  const longitude = readAngle(words, 180, "E", "W");
  const altitude = readCentimetres(words.next("an altitude"), -SEA_LEVEL_CM, MAX_UINT32 - SEA_LEVEL_CM);
  const sizes = DEFAULT_SIZES_CM.map((fallback) => {
    const digits = String(words.peek() ? readCentimetres(words.next("a size"), 0, MAX_SIZE_CM) : fallback);
    return uint8((Number(digits[0]) << 4) | (digits.length - 1));
  });
  return ["\0", ...sizes, ...[latitude, longitude, altitude + SEA_LEVEL_CM].map(uint32)].join("");
}

function readAngle(words: Words, maxDegrees: number, positive: string, negative: string): number {
  const hasDigits = (): boolean => /^\d/.test(words.peek()?.text ?? "");
  const degrees = words.next("an angle");
  let angle = readNumber(degrees, maxDegrees) * PER_DEGREE;
  if (hasDigits()) angle += readNumber(words.next("minutes"), 59) * PER_MINUTE;
  if (hasDigits()) {
    const seconds = words.next("seconds");
    if (!/^[0-5]?\d(\.\d{0,3})?$/.test(seconds.text)) reject(seconds, "is not a number of seconds below 60");
    angle += Math.round(Number(seconds.text) * 1000);
  }
  if (angle > maxDegrees * PER_DEGREE) reject(degrees, `starts an angle above ${maxDegrees} degrees`);
  const side = words.next(`${positive} or ${negative}`);
  if (side.text.toUpperCase() === positive) return EQUATOR + angle;
  return side.text.toUpperCase() === negative ? EQUATOR - angle : reject(side, `is not ${positive} or ${negative}`);
}

function readCentimetres(word: Word, min: number, max: number): number {
  const value = Math.round(Number(/^(-?\d+(?:\.\d{0,2})?)m?$/i.exec(word.text)?.[1]) * 100);
  return value >= min && value <= max ? value : reject(word, `is not a length from ${min / 100}m to ${max / 100}m`);
}

export function formatLocation(bytes: Bytes): string {
  const sizes = Array.from(bytes.slice(1, 4), (byte) => {
    const size = (byte.charCodeAt(0) >> 4) * 10 ** (byte.charCodeAt(0) & 15);
    return `${(size / 100).toFixed(size < 100 ? 2 : 0)}m`;
  });
  const altitude = `${((readUint32(bytes, 12) - SEA_LEVEL_CM) / 100).toFixed(2)}m`;
  const angles = [formatAngle(readUint32(bytes, 4), "N", "S"), formatAngle(readUint32(bytes, 8), "E", "W")];
  return [...angles, altitude, ...sizes].join(" ");
}

function formatAngle(value: number, positive: string, negative: string): string {
  const angle = Math.abs(value - EQUATOR);
  const seconds = ((angle % PER_MINUTE) / 1000).toFixed(3);
  const side = value >= EQUATOR ? positive : negative;
  return `${Math.floor(angle / PER_DEGREE)} ${Math.floor(angle / PER_MINUTE) % 60} ${seconds} ${side}`;
}
