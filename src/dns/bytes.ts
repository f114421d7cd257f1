/**
 * Bytes held in a string, one to a character. Unlike a Buffer, a string is immutable, compares by value,
 * serves as a Map key and costs one small allocation.
 */
export type Bytes = string;

/** @internal */
export function toBytes(buffer: Buffer): Bytes {
  return buffer.toString("latin1");
}

/** @internal */
export function toBuffer(bytes: Bytes): Buffer {
  return Buffer.from(bytes, "latin1");
}

export function utf8(text: string): Bytes {
  return toBytes(Buffer.from(text));
}

export function uint8(value: number): Bytes {
  return String.fromCharCode(value & 0xff);
}

export function uint16(value: number): Bytes {
  return String.fromCharCode((value >> 8) & 0xff, value & 0xff);
}

export function uint32(value: number): Bytes {
  return String.fromCharCode(value >>> 24, (value >> 16) & 0xff, (value >> 8) & 0xff, value & 0xff);
}

export function readUint16(bytes: Bytes, offset: number): number {
  return (bytes.charCodeAt(offset) << 8) | bytes.charCodeAt(offset + 1);
}

export function readUint32(bytes: Bytes, offset: number): number {
  return readUint16(bytes, offset) * 0x10000 + readUint16(bytes, offset + 2);
}

/** @internal RFC 1035 §5.1. What the group of `pattern` captures becomes `\X`, and any other match `\DDD`. */
export function escapeBytes(bytes: Bytes, pattern: RegExp): string {
  return bytes.replace(pattern, (byte, special) => `\\${special ?? String(byte.charCodeAt(0)).padStart(3, "0")}`);
}

const HASH_SEED = Math.floor(Math.random() * 2 ** 31);

/** @internal 30 bits, which V8 keeps as a small integer. Seeded, and mixed at each byte, as clients choose the bytes. */
export function hashOf(bytes: Bytes, seed = HASH_SEED): number {
  let hash = seed;
  for (let at = 0; at < bytes.length; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ bytes.charCodeAt(at), 0x9e3779b1);
  return hash >>> 2;
}
