// Messages signed with a shared secret (RFC 8945), for clients and for servers.
import { createHmac, type Hmac, timingSafeEqual } from "node:crypto";
import { type Bytes, readUint16, readUint32, toBuffer, uint16, uint32 } from "./bytes.ts";
import { RCODES, Rcode, RecordClass, RecordType } from "./codes.ts";
import { headerRcode, locateLastAdditional } from "./locate.ts";
import type { Message } from "./message.ts";
import {
  formatName,
  type LowerName,
  lowerName,
  MAX_LABEL_BYTES,
  MAX_NAME_BYTES,
  type Name,
  nextLabel,
  parseName,
} from "./name.ts";
import { RECORD_HEADER_BYTES } from "./record.ts";

const MAC_BYTES = { "hmac-sha1": 20, "hmac-sha224": 28, "hmac-sha256": 32, "hmac-sha384": 48, "hmac-sha512": 64 };
export type TsigAlgorithmName = keyof typeof MAC_BYTES;
export const TSIG_ALGORITHMS = Object.keys(MAC_BYTES) as readonly TsigAlgorithmName[];

export interface TsigKey {
  readonly name: LowerName;
  readonly algorithm: TsigAlgorithmName;
  readonly secret: Buffer;
}

/** A key as a server holds it: its secret, and the algorithms with which a client may use it. */
export interface AcceptedKey {
  readonly algorithms: readonly TsigAlgorithmName[];
  readonly secret: Bytes;
}

/** A reply cannot be believed, or says that the server did not believe the request. */
export class TsigError extends Error {
  override readonly name = "TsigError";
}

const FUDGE_SECONDS = 300;
/** §5.3.1. */
const MAX_UNSIGNED_IN_A_ROW = 99;
/** In a TSIG record's error field, the code of BADVERS means this. */
const BADSIG = 16;
const TIME_BYTES = 6;
/** The time, the fudge, the original id, the error and two lengths. */
const FIXED_DATA_BYTES = TIME_BYTES + 10;
const ADDITIONAL_COUNT_AT = 10;
const CLASS_AND_TTL = uint16(RecordClass.ANY) + uint32(0);

/** What a MAC covers of its own record (§4.3.3), besides the key. Times are in seconds since 1970. */
interface Variables {
  readonly signedAt: number;
  readonly fudge: number;
  readonly error: number;
  readonly otherData: Bytes;
}

/** Of a key and its algorithm. A request may name any. */
interface Names {
  readonly name: LowerName;
  readonly algorithmName: LowerName;
}

interface Signature extends Variables {
  readonly algorithmName: LowerName;
  readonly mac: Bytes;
  /** The message as it was before it was signed. */
  readonly covered: Buffer;
}

/** By how much signing makes a message longer. */
export function signatureBytes(key: TsigKey): number {
  return recordBytes(namesOf(key)) + MAC_BYTES[key.algorithm];
}

/** The request with its TSIG record, and what checks the replies to it. */
export function signRequest(request: Buffer, key: TsigKey, nowMs: number): { wire: Buffer; verifier: ReplyVerifier } {
  const variables = variablesAt(nowMs);
  const mac = macOf(hmacOf(key), request, allVariables(key, variables));
  return { wire: withRecord(request, namesOf(key), variables, mac), verifier: new ReplyVerifier(key, mac) };
}

/** Follows the replies to one request. Each MAC covers the one before it, so none can be dropped or moved. */
export class ReplyVerifier {
  private hmac: Hmac;
  private isFirst = true;
  private unsignedInARow = 0;

  constructor(
    private readonly key: TsigKey,
    requestMac: Bytes,
  ) {
    this.hmac = hmacAfter(key, requestMac);
  }

  /**
   * Whether this reply is signed, which also vouches for those before it. In a zone transfer, any but the first and the
   * last may be unsigned; only the caller knows which is the last. Throws a TsigError, and is then of no more use.
   */
  verify(reply: Buffer, nowMs: number): boolean {
    // The names of the key and the algorithm are passed over: the MAC covers them, and is computed with our own.
    const signature = readSignature(reply);
    if (typeof signature === "string") throw new TsigError(signature);
    if (signature) this.check(signature, nowMs / 1000);
    else this.defer(reply);
    return signature !== undefined;
  }

  private defer(reply: Buffer): void {
    if (this.isFirst) {
      const code = RCODES.format(headerRcode(reply, 0));
      throw new TsigError(`the reply, ${code}, is not signed; check that the server has ${titleOf(this.key)}`);
    }
    if (++this.unsignedInARow > MAX_UNSIGNED_IN_A_ROW) {
      throw new TsigError(`more than ${MAX_UNSIGNED_IN_A_ROW} messages in a row are not signed`);
    }
    this.hmac.update(reply);
  }

  private check(signature: Signature, nowSeconds: number): void {
    const { key } = this;
    const { mac, covered, error, signedAt } = signature;
    // A server that rejects the key cannot sign with it (§5.3.2). Either way the exchange fails, so no proof is needed.
    if (error !== 0) throw new TsigError(describeRejection(key, signature, nowSeconds));
    if (!hasAllowedLength(mac, key)) {
      throw new TsigError(`the reply's signature has ${mac.length} bytes, which ${key.algorithm} does not allow`);
    }
    if (!matches(mac, macOf(this.hmac, covered, this.isFirst ? allVariables(key, signature) : timers(signature)))) {
      throw new TsigError(`the reply was not signed with ${titleOf(key)}, or was changed on its way`);
    }
    if (!isInTime(signature, nowSeconds)) {
      throw new TsigError(`the reply's time is wrong: ${describeSkew(signedAt, nowSeconds)}`);
    }
    this.hmac = hmacAfter(key, mac);
    this.isFirst = false;
    this.unsignedInARow = 0;
  }
}

/** Adds a TSIG record to each of the replies to one request, in the order in which they are sent. */
export interface ReplySigner {
  /** By how much that makes a reply longer. */
  readonly bytes: number;
  sign(reply: Buffer, nowMs: number): Buffer;
}

/** A request may go on if the code is NOERROR. Otherwise it gets that code, from the signer if there is one. */
export interface Verdict {
  readonly rcode: number;
  readonly signer?: ReplySigner;
}

const MALFORMED: Verdict = { rcode: Rcode.FORMERR };

/** The checks of §5.2, in their order. `request` is `wire` decoded. */
export function verifyRequest(
  wire: Buffer,
  request: Message,
  findKey: (name: LowerName) => AcceptedKey | undefined,
  nowMs: number,
): Verdict {
  const signature = readSignature(wire);
  const [record, ...others] = [...request.answer, ...request.authority, ...request.additional].filter(isTsig);
  if (typeof signature !== "object" || record?.class !== RecordClass.ANY || record.ttl !== 0) return MALFORMED;
  if (others.length > 0) return MALFORMED;

  const { algorithmName, mac, covered, signedAt, fudge } = signature;
  const name = lowerName(record.name);
  const accepted = findKey(name);
  if (!accepted) return unsignedRejection({ name, algorithmName }, Rcode.BADKEY);
  const algorithm = accepted.algorithms.find((candidate) => parseName(candidate) === algorithmName);
  if (!algorithm || mac === "") return unsignedRejection({ name, algorithmName }, BADSIG);

  const key = { name, algorithm, secret: toBuffer(accepted.secret) };
  if (!hasAllowedLength(mac, key)) return MALFORMED;
  const expected = macOf(hmacOf(key), covered, allVariables(key, signature));
  if (!matches(mac, expected)) return unsignedRejection(namesOf(key), BADSIG);
  if (!isInTime(signature, nowMs / 1000)) {
    // With its own time in the record, the client can verify the reply whatever its clock says (§5.2.3).
    const otherData = timeBytes(Math.floor(nowMs / 1000));
    return signedRejection(key, mac, { signedAt, fudge, error: Rcode.BADTIME, otherData });
  }
  if (mac.length < expected.length) return signedRejection(key, mac, { error: Rcode.BADTRUNC });
  return { rcode: Rcode.NOERROR, signer: signerAfter(key, mac, {}) };
}

function isTsig({ type }: { readonly type: number }): boolean {
  return type === RecordType.TSIG;
}

/** A reply to a request whose MAC has not been verified must have none (§5.3.2). */
function unsignedRejection(names: Names, error: number): Verdict {
  const sign = (reply: Buffer, nowMs: number) => withRecord(reply, names, { ...variablesAt(nowMs), error }, "");
  return { rcode: Rcode.NOTAUTH, signer: { bytes: recordBytes(names), sign } };
}

function signedRejection(key: TsigKey, requestMac: Bytes, fixed: Partial<Variables>): Verdict {
  return { rcode: Rcode.NOTAUTH, signer: signerAfter(key, requestMac, fixed) };
}

function signerAfter(key: TsigKey, requestMac: Bytes, fixed: Partial<Variables>): ReplySigner {
  let mac = requestMac;
  let isFirst = true;
  return {
    bytes: signatureBytes(key) + (fixed.otherData?.length ?? 0),
    sign(reply, nowMs) {
      const variables = { ...variablesAt(nowMs), ...fixed };
      mac = macOf(hmacAfter(key, mac), reply, isFirst ? allVariables(key, variables) : timers(variables));
      isFirst = false;
      return withRecord(reply, namesOf(key), variables, mac);
    },
  };
}

/** The TSIG record that ends a message, if one does, or else what is wrong with it. */
function readSignature(wire: Buffer): Signature | string | undefined {
  const last = locateLastAdditional(wire);
  if (!last || !isTsig(last)) return undefined;
  const data = wire.toString("latin1", last.dataAt);
  let at = 0;
  const take = (bytes: number): Bytes => {
    at += bytes;
    return data.slice(at - bytes, at);
  };
  const takeNumber = (): number => readUint16(take(2), 0);

  let rootAt = 0;
  while (data.charCodeAt(rootAt) > 0 && data.charCodeAt(rootAt) <= MAX_LABEL_BYTES) rootAt = nextLabel(data, rootAt);
  if (data.charCodeAt(rootAt) > 0 || rootAt >= MAX_NAME_BYTES) return "the TSIG record's algorithm is no name";
  const algorithmName = take(rootAt + 1) as Name;
  const signedAt = readTime(take(TIME_BYTES));
  const fudge = takeNumber();
  const mac = take(takeNumber());
  const originalId = takeNumber();
  const error = takeNumber();
  const otherData = take(takeNumber());
  if (at !== data.length) return `the TSIG record is ${at > data.length ? "cut short" : "too long"}`;

  const covered = Buffer.from(wire.subarray(0, last.start));
  covered.writeUInt16BE(originalId);
  countAdditional(covered, -1);
  return { algorithmName: lowerName(algorithmName), signedAt, fudge, error, otherData, mac, covered };
}

function withRecord(message: Buffer, { name, algorithmName }: Names, variables: Variables, mac: Bytes): Buffer {
  const data = algorithmName + timers(variables) + sized(mac) + uint16(message.readUInt16BE()) + outcome(variables);
  const wire = Buffer.concat([message, toBuffer(name + uint16(RecordType.TSIG) + CLASS_AND_TTL + sized(data))]);
  countAdditional(wire, +1);
  return wire;
}

/** Without its MAC and other data. */
function recordBytes({ name, algorithmName }: Names): number {
  return name.length + RECORD_HEADER_BYTES + algorithmName.length + FIXED_DATA_BYTES;
}

function namesOf({ name, algorithm }: TsigKey): Names {
  return { name, algorithmName: lowerName(parseName(algorithm)) };
}

function variablesAt(nowMs: number): Variables {
  return { signedAt: Math.floor(nowMs / 1000), fudge: FUDGE_SECONDS, error: 0, otherData: "" };
}

function isInTime({ signedAt, fudge }: Variables, nowSeconds: number): boolean {
  return Math.abs(Math.floor(nowSeconds) - signedAt) <= fudge;
}

/** A MAC may be cut to half its length (§5.2.2.1), which with these algorithms is never under the floor of 10 bytes. */
function hasAllowedLength(mac: Bytes, { algorithm }: TsigKey): boolean {
  return mac.length <= MAC_BYTES[algorithm] && mac.length >= MAC_BYTES[algorithm] / 2;
}

function matches(mac: Bytes, expected: Bytes): boolean {
  return timingSafeEqual(toBuffer(mac), toBuffer(expected).subarray(0, mac.length));
}

function macOf(hmac: Hmac, message: Buffer, variables: Bytes): Bytes {
  return hmac.update(message).update(variables, "latin1").digest("binary");
}

function describeRejection(key: TsigKey, { error, otherData }: Variables, nowSeconds: number): string {
  switch (error) {
    case Rcode.BADKEY:
      return `the server does not know ${titleOf(key)} (BADKEY); check the key's name and algorithm`;
    case BADSIG:
      return `the server rejects the signature of ${titleOf(key)} (BADSIG); check the secret`;
    case Rcode.BADTIME: {
      const serverSeconds = otherData.length === TIME_BYTES ? readTime(otherData) : undefined;
      return `the server rejects the request's time (BADTIME): ${describeSkew(serverSeconds, nowSeconds)}`;
    }
    default:
      return `the server rejects the signature of ${titleOf(key)} (${RCODES.format(error)})`;
  }
}

function describeSkew(serverSeconds: number | undefined, nowSeconds: number): string {
  const advice = "check the clocks of both machines";
  if (serverSeconds === undefined) return advice;
  const ahead = serverSeconds - Math.floor(nowSeconds);
  return `the server's clock is ${Math.abs(ahead)} seconds ${ahead > 0 ? "ahead of" : "behind"} ours; ${advice}`;
}

function titleOf({ name, algorithm }: TsigKey): string {
  return `the ${algorithm} key "${formatName(name)}"`;
}

function hmacOf({ algorithm, secret }: TsigKey): Hmac {
  return createHmac(algorithm.slice("hmac-".length), secret);
}

function hmacAfter(key: TsigKey, priorMac: Bytes): Hmac {
  return hmacOf(key).update(sized(priorMac), "latin1");
}

function allVariables({ name, algorithm }: TsigKey, variables: Variables): Bytes {
  return name + CLASS_AND_TTL + parseName(algorithm) + timers(variables) + outcome(variables);
}

function timers({ signedAt, fudge }: Variables): Bytes {
  return timeBytes(signedAt) + uint16(fudge);
}

function outcome({ error, otherData }: Variables): Bytes {
  return uint16(error) + sized(otherData);
}

function timeBytes(seconds: number): Bytes {
  return uint16(Math.floor(seconds / 2 ** 32)) + uint32(seconds);
}

function readTime(bytes: Bytes): number {
  return readUint16(bytes, 0) * 2 ** 32 + readUint32(bytes, 2);
}

function sized(bytes: Bytes): Bytes {
  return uint16(bytes.length) + bytes;
}

function countAdditional(wire: Buffer, change: number): void {
  wire.writeUInt16BE(wire.readUInt16BE(ADDITIONAL_COUNT_AT) + change, ADDITIONAL_COUNT_AT);
}
