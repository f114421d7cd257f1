// Reads the two files of a BIND key pair. No error quotes either of them: the private half may be in the wrong one.
import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from "node:crypto";
import { type Bytes, readUint16, toBuffer } from "../../dns/bytes.ts";
import { RecordType } from "../../dns/codes.ts";
import type { ResourceRecord } from "../../dns/record.ts";
import { parseRecord } from "../../dns/record-text.ts";
import { RecordTextError } from "../../dns/text/lexer.ts";
import { InputError } from "../../text/input-error.ts";
import { ALGORITHMS, type Algorithm, SIGNATURE_FORM } from "./algorithms.ts";

/** Bits of a DNSKEY's flags (RFC 4034 §2.1.1). */
const ZONE_KEY = 0x0100;
const SECURE_ENTRY_POINT = 0x0001;
const ALGORITHM_AT = 3;
const PUBLIC_KEY_AT = 4;
/** RSA has at most 4,096 bits (RFC 3110 §2). This leaves room for its exponent, or for a leading zero. */
const MAX_NUMBER_BYTES = 512 + 16;

export interface KeyPair {
  readonly dnskey: ResourceRecord;
  readonly algorithm: number;
  readonly tag: number;
  readonly isZoneKey: boolean;
  readonly isEntryPoint: boolean;
  readonly digest: Algorithm["digest"];
  /** Shows nothing of itself when it is printed. */
  readonly privateKey: KeyObject;
  readonly signatureBytes: number;
}

/** `path` is what the two files' names share. Throws an InputError. */
export function parseKeyPair(path: string, publicText: string, privateText: string): KeyPair {
  const dnskey = parseDnskey(`${path}.key`, publicText);
  const { data } = dnskey;
  const number = data.charCodeAt(ALGORITHM_AT);
  const algorithm = ALGORITHMS.get(number);
  if (!algorithm) throw new InputError(`${path}.key has algorithm ${number}, which is not supported`);
  if (data.length - PUBLIC_KEY_AT > MAX_NUMBER_BYTES) throw new InputError(`${path}.key has more than 4096 bits`);

  const privatePart = algorithm.privatePart(privateFields(`${path}.private`, privateText));
  const { digest } = algorithm;
  const flags = readUint16(data, 0);
  try {
    const publicPart = algorithm.publicPart(toBuffer(data.slice(PUBLIC_KEY_AT)));
    const privateKey = createPrivateKey({ format: "jwk", key: { ...publicPart, ...privatePart } });
    const sample = toBuffer(data);
    const signature = sign(digest, sample, { key: privateKey, ...SIGNATURE_FORM });
    const publicKey = createPublicKey({ format: "jwk", key: publicPart });
    if (verify(digest, sample, { key: publicKey, ...SIGNATURE_FORM }, signature)) {
      return {
        dnskey,
        algorithm: number,
        tag: keyTag(data),
        isZoneKey: (flags & ZONE_KEY) !== 0,
        isEntryPoint: (flags & SECURE_ENTRY_POINT) !== 0,
        digest,
        privateKey,
        signatureBytes: signature.length,
      };
    }
  } catch {
    // Node's own messages may show the values that it was given.
  }
  throw new InputError(`${path}.key and ${path}.private are not the two halves of one working key`);
}

function parseDnskey(file: string, text: string): ResourceRecord {
  let place = file;
  try {
    const found = parseRecord(text);
    if (found.type === RecordType.DNSKEY) return found;
  } catch (error) {
    if (!(error instanceof RecordTextError)) throw error;
    place = `${file}:${error.line}`;
  }
  throw new InputError(`${place}: expected one DNSKEY record`);
}

/** The file has a line `Name: value` for each field. Most of the others are dates, which mean nothing here. */
function privateFields(file: string, text: string): (name: string) => Buffer {
  const lines = text.split(/\r\n?|\n/).map((line) => line.replace(/;.*/s, "").replace(/\s/g, ""));
  return (name) => {
    const start = `${name.toLowerCase()}:`;
    const at = lines.findIndex((line) => line.toLowerCase().startsWith(start));
    const value = lines[at]?.slice(start.length);
    if (value === undefined) throw new InputError(`${file} has no line "${name}:", which this algorithm needs`);
    const bytes = Buffer.from(value, "base64");
    if (/^[A-Za-z\d+/]+={0,2}$/.test(value) && bytes.length <= MAX_NUMBER_BYTES) return bytes;
    throw new InputError(`${file}:${at + 1}: ${name} is not a number of up to 4096 bits in base64`);
  };
}

/** RFC 4034, appendix B. */
function keyTag(data: Bytes): number {
  let sum = 0;
  for (let at = 0; at < data.length; at++) sum += data.charCodeAt(at) << (at % 2 === 0 ? 8 : 0);
  return (sum + (sum >> 16)) & 0xffff;
}
