// The Protocol Buffers of dnstap.proto. They are written by hand: a library would build each one apart, and copy it.
import type { Ip } from "../../dns/ip.ts";
import type { Peer } from "../../net/peer.ts";
import type { Batch } from "./batch.ts";
import { correctClock, unixMs } from "./clock.ts";

export enum MessageType {
  ClientQuery = 5,
  ClientResponse = 6,
  ForwarderQuery = 7,
  ForwarderResponse = 8,
}

const [VARINT, BYTES, FIXED32] = [0, 2, 5];

/** A field's number and its wire type. Each fits in one byte. */
const Tag = {
  identity: (1 << 3) | BYTES,
  version: (2 << 3) | BYTES,
  extra: (3 << 3) | BYTES,
  message: (14 << 3) | BYTES,
  payloadType: (15 << 3) | VARINT,
  // Those of the message.
  type: (1 << 3) | VARINT,
  family: (2 << 3) | VARINT,
  protocol: (3 << 3) | VARINT,
  queryAddress: (4 << 3) | BYTES,
  responseAddress: (5 << 3) | BYTES,
  queryPort: (6 << 3) | VARINT,
  responsePort: (7 << 3) | VARINT,
  querySeconds: (8 << 3) | VARINT,
  queryNanoseconds: (9 << 3) | FIXED32,
  queryMessage: (10 << 3) | BYTES,
  responseSeconds: (12 << 3) | VARINT,
  responseNanoseconds: (13 << 3) | FIXED32,
  responseMessage: (14 << 3) | BYTES,
} as const;

const PAYLOAD_IS_MESSAGE = 1;
const [INET, INET6] = [1, 2];
const [UDP, TCP] = [1, 2];
/** The type, the family and the protocol. */
const ENUMS_BYTES = 6;
const FIXED32_BYTES = 5;

interface End {
  readonly address: Ip;
  readonly port: number;
}

/** Who takes part in an exchange. At least one is known, and both are of one family. */
export interface Ends {
  readonly transport: Peer["transport"];
  readonly asker: End | undefined;
  readonly responder: End | undefined;
}

/** Writes one directive's messages into a batch. */
export class Encoder {
  /** The fields that are the same in all of them. */
  private readonly head: Buffer;

  constructor(
    private readonly batch: Batch,
    { identity, version, extra }: { identity: string; version: string; extra: string | undefined },
  ) {
    const fields = [textField(Tag.identity, identity), textField(Tag.version, version)];
    if (extra) fields.push(textField(Tag.extra, extra));
    this.head = Buffer.concat([...fields, Buffer.of(Tag.payloadType, PAYLOAD_IS_MESSAGE)]);
  }

  /** Times are `performance.now()`'s. It is a response if it has `repliedAtMs`. `wire` is the DNS message. */
  write(
    type: MessageType,
    { transport, asker, responder }: Ends,
    askedAtMs: number,
    repliedAtMs: number | undefined,
    wire: Uint8Array | undefined,
    extra: string | undefined,
  ): void {
    const { batch, head } = this;
    if (batch.isEmpty) correctClock();
    const isResponse = repliedAtMs !== undefined;
    const askedMs = unixMs(askedAtMs);
    const repliedMs = unixMs(repliedAtMs ?? 0);
    const extraBytes = extra ? Buffer.byteLength(extra) : 0;
    let messageBytes = ENUMS_BYTES + endBytes(asker) + endBytes(responder) + timeBytes(askedMs);
    if (isResponse) messageBytes += timeBytes(repliedMs);
    if (wire) messageBytes += fieldBytes(wire.length);

    let at = batch.add(head.length + (extra ? fieldBytes(extraBytes) : 0) + fieldBytes(messageBytes));
    const { buffer } = batch;
    buffer.set(head, at);
    at += head.length;
    if (extra) {
      at = writeVarint(buffer, at, Tag.extra, extraBytes);
      at += buffer.write(extra, at);
    }
    at = writeVarint(buffer, at, Tag.message, messageBytes);
    at = writeVarint(buffer, at, Tag.type, type);
    at = writeVarint(buffer, at, Tag.family, (responder ?? asker)?.address.length === 4 ? INET : INET6);
    at = writeVarint(buffer, at, Tag.protocol, transport === "udp" ? UDP : TCP);
    if (asker) at = writeEnd(buffer, at, Tag.queryAddress, Tag.queryPort, asker);
    if (responder) at = writeEnd(buffer, at, Tag.responseAddress, Tag.responsePort, responder);
    at = writeTime(buffer, at, Tag.querySeconds, Tag.queryNanoseconds, askedMs);
    if (isResponse) at = writeTime(buffer, at, Tag.responseSeconds, Tag.responseNanoseconds, repliedMs);
    if (!wire) return;
    buffer.set(wire, writeVarint(buffer, at, isResponse ? Tag.responseMessage : Tag.queryMessage, wire.length));
  }
}

function textField(tag: number, text: string): Buffer {
  const length = Buffer.byteLength(text);
  const field = Buffer.alloc(fieldBytes(length));
  field.write(text, writeVarint(field, 0, tag, length));
  return field;
}

// Sizes include the tags, and each writer returns where the next field starts.

function varintBytes(value: number): number {
  let bytes = 2;
  for (let rest = value >>> 7; rest > 0; rest >>>= 7) bytes++;
  return bytes;
}

function fieldBytes(length: number): number {
  return varintBytes(length) + length;
}

function endBytes(end: End | undefined): number {
  return end ? fieldBytes(end.address.length) + varintBytes(end.port) : 0;
}

function timeBytes(ms: number): number {
  return varintBytes(Math.floor(ms / 1000)) + FIXED32_BYTES;
}

function writeVarint(buffer: Buffer, start: number, tag: number, value: number): number {
  let at = start;
  let rest = value >>> 0;
  buffer[at++] = tag;
  for (; rest > 0x7f; rest >>>= 7) buffer[at++] = rest | 0x80;
  buffer[at++] = rest;
  return at;
}

function writeEnd(buffer: Buffer, start: number, addressTag: number, portTag: number, { address, port }: End): number {
  let at = writeVarint(buffer, start, addressTag, address.length);
  for (let index = 0; index < address.length; index++) buffer[at++] = address.charCodeAt(index);
  return writeVarint(buffer, at, portTag, port);
}

function writeTime(buffer: Buffer, start: number, secondsTag: number, nanosecondsTag: number, ms: number): number {
  const seconds = Math.floor(ms / 1000);
  const at = writeVarint(buffer, start, secondsTag, seconds);
  buffer[at] = nanosecondsTag;
  return buffer.writeInt32LE(((ms - seconds * 1000) * 1e6) | 0, at + 1);
}
