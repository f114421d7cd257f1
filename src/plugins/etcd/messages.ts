// The three calls of etcd's v3 API that are needed. Field numbers are those of its rpc.proto and kv.proto.
import { PbfReader, PbfWriter } from "pbf";
import { type Bytes, toBuffer, toBytes } from "../../dns/bytes.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { Credentials } from "./options.ts";

export const RANGE = "/etcdserverpb.KV/Range";
export const LEASE_TIME_TO_LIVE = "/etcdserverpb.Lease/LeaseTimeToLive";
export const AUTHENTICATE = "/etcdserverpb.Auth/Authenticate";

const VARINT = 0;
const LENGTH_DELIMITED = 2;
const NOTHING = Buffer.alloc(0);

export class MalformedReply extends Error {
  override readonly name = "MalformedReply";

  constructor() {
    super("the reply is malformed");
  }
}

export interface KeyValue {
  readonly key: Bytes;
  readonly value: Buffer;
  /** The lease's id as its varint, since 64 bits do not fit in a number. Empty if there is none. */
  readonly lease: Bytes;
}

/** For the keys from `start` up to but without `end`. */
export function rangeRequest(start: Bytes, end: Bytes, limit: number): Uint8Array {
  const writer = new PbfWriter();
  writer.writeBytesField(1, toBuffer(start));
  writer.writeBytesField(2, toBuffer(end));
  writer.writeVarintField(3, limit);
  return writer.finish();
}

/** Hands each key to `take`. Returns whether these were all, which they are not if there are more than `limit`. */
export function* readRange(reply: Buffer, limit: number, take: (found: KeyValue) => void): Steps<boolean> {
  let count = 0;
  for (const [field, content] of fieldsOf(reply)) {
    if (field === 3 && content[0]) return false;
    if (field === 2) {
      if (++count > limit) return false;
      const [key = NOTHING, value = NOTHING, lease = NOTHING] = pick(content, [1, 5, 6]);
      take({ key: toBytes(key), value, lease: toBytes(lease) });
    }
    yield;
  }
  return true;
}

export function leaseRequest(lease: Bytes): Uint8Array {
  return Buffer.concat([Buffer.of((1 << 3) | VARINT), toBuffer(lease)]);
}

/** The seconds that are left. Negative if the lease has ended. */
export function readLease(reply: Buffer): number {
  const [seconds] = pick(reply, [3]);
  return seconds ? checked(() => new PbfReader(seconds).readVarint(true)) : 0;
}

export function authenticateRequest({ user, password }: Credentials): Uint8Array {
  const writer = new PbfWriter();
  writer.writeStringField(1, user);
  writer.writeStringField(2, password);
  return writer.finish();
}

export function readToken(reply: Buffer): string {
  const [content = NOTHING] = pick(reply, [2]);
  const token = toBytes(content);
  // It is to go into a header, and Node would show a bad one in its error.
  if (!/^[!-~]+$/.test(token)) throw new MalformedReply();
  return token;
}

function pick(message: Buffer, wanted: readonly number[]): (Buffer | undefined)[] {
  const contents: Buffer[] = [];
  for (const [field, content] of fieldsOf(message)) {
    if (wanted.includes(field)) contents[wanted.indexOf(field)] = content;
  }
  return contents;
}

/** Each field's number and bytes. `pbf` by itself takes a message that is cut short for a whole one. */
function* fieldsOf(message: Buffer): Generator<[field: number, content: Buffer]> {
  const reader = new PbfReader(message);
  const readContent = (type: number): Buffer => {
    if (type === LENGTH_DELIMITED) return reader.readBytes() as Buffer;
    const start = reader.pos;
    reader.skip(type);
    return message.subarray(start, reader.pos);
  };
  while (reader.pos < message.length) {
    const tag = checked(() => reader.readVarint());
    const content = checked(() => readContent(tag & 7));
    if (reader.pos > message.length) throw new MalformedReply();
    yield [tag >>> 3, content];
  }
}

function checked<Value>(read: () => Value): Value {
  try {
    return read();
  } catch {
    throw new MalformedReply();
  }
}
