import { Flag, Opcode, OptionCode, Rcode } from "../dns/codes.ts";
import { decodeMessage, Malformed } from "../dns/decode.ts";
import {
  type Edns,
  type EdnsOption,
  HEADER_BYTES,
  type Message,
  MIN_UDP_BYTES,
  message,
  NO_OPTIONS,
  type Question,
} from "../dns/message.ts";
import { lowerName } from "../dns/name.ts";
import { type ResourceRecord, uncompressedBytes } from "../dns/record.ts";
import type { Peer } from "../net/peer.ts";
import type { ReplyMemo } from "./memo/memo.ts";
import { Recording } from "./memo/recording.ts";
import type { Outcome, Records, Reply } from "./outcome.ts";
import { Query } from "./query.ts";
import type { Router } from "./router.ts";
import { Trace } from "./trace.ts";

/** The way back to a client. */
export interface Channel {
  send(message: Message, maxBytes: number, client: Peer): void;
  /** Sends the messages of a zone transfer, each when the client is ready for it. Only a stream can. */
  sendAll?(messages: Iterable<Message>): void;
}

/** The most that one IPv4 datagram can carry. */
const MAX_DATAGRAM_BYTES = 65_507;
const TRANSFER_MESSAGE_BYTES = 63_000;

/**
 * Takes one packet from bytes to its reply. Returns a promise, which never rejects, only if the reply must wait.
 * `memo` gets the reply if it is one that can be repeated.
 */
export function respond(
  router: Router,
  buffer: Buffer,
  start: number,
  end: number,
  client: Peer,
  receivedAtMs: number,
  channel: Channel,
  memo?: ReplyMemo,
): Promise<void> | undefined {
  // Answering a response could set two servers talking to each other for ever.
  if (end - start < HEADER_BYTES || (buffer[start + 2] as number) & (Flag.QR >> 8)) return undefined;
  const refusal = checkHeader(buffer, start);
  const request = refusal === Rcode.NOERROR ? decodeMessage(buffer, start, end) : undefined;
  if (!request || request instanceof Malformed) {
    channel.send(headerError(buffer, start, refusal || Rcode.FORMERR, request?.question), MIN_UDP_BYTES, client);
    return undefined;
  }

  const { id, opcode, flags, edns, authority } = request;
  const { name, type, class: queryClass } = request.question as Question;
  const trace = new Trace(router, receivedAtMs, undefined);
  if (memo) trace.recording = new Recording();
  const query = new Query(id, opcode, flags, lowerName(name), name, type, queryClass, edns, authority, client, trace);
  const result = edns && edns.version !== 0 ? router.refuseVersion(query) : router.dispatch(query);
  if (result instanceof Promise) return deliverLater(result, request, query, channel);
  deliver(result, request, query, channel);
  if (memo && trace.recording && result.kind === "reply") {
    memo.remember(toMessage(result, request, trace), maxBytesFor(query), trace.recording);
  }
  return undefined;
}

/** Turns away, before any decoding, what cannot be a query: it has one question and at most an SOA, an OPT and a TSIG. */
function checkHeader(buffer: Buffer, start: number): number {
  const opcode = ((buffer[start + 2] as number) >> 3) & 15;
  if (opcode !== Opcode.QUERY && opcode !== Opcode.NOTIFY) return Rcode.NOTIMP;
  const isPlausible =
    countAt(buffer, start + 4) === 1 &&
    countAt(buffer, start + 6) <= 1 &&
    countAt(buffer, start + 8) <= 1 &&
    countAt(buffer, start + 10) <= 2;
  return isPlausible ? Rcode.NOERROR : Rcode.FORMERR;
}

function countAt(buffer: Buffer, at: number): number {
  return ((buffer[at] as number) << 8) | (buffer[at + 1] as number);
}

function headerError(buffer: Buffer, start: number, rcode: number, question: Question | undefined): Message {
  const word = buffer.readUInt16BE(start + 2);
  const flags = Flag.QR | (word & (Flag.TC | Flag.RD | Flag.RA | Flag.AD | Flag.CD));
  return message({ id: buffer.readUInt16BE(start), opcode: (word >> 11) & 15, flags, rcode, question });
}

function deliverLater(pending: Promise<Outcome>, request: Message, query: Query, channel: Channel): Promise<void> {
  return pending.then(
    (outcome) => deliver(outcome, request, query, channel),
    (error) => deliver(query.trace.entrance.recover(error, query), request, query, channel),
  );
}

function deliver(outcome: Outcome, request: Message, query: Query, channel: Channel): void {
  try {
    if (outcome.kind === "reply") send(outcome, request, query, channel);
    else if (outcome.kind === "failure") send(query.reply({ rcode: outcome.rcode }), request, query, channel);
    else if (outcome.kind === "transfer") sendTransfer(outcome.records, request, query, channel);
  } catch (error) {
    // A plugin gave something that cannot be encoded.
    send(query.reply({ rcode: query.trace.entrance.recover(error, query).rcode }), request, query, channel);
  }
}

function send(reply: Reply, request: Message, query: Query, channel: Channel): void {
  channel.send(toMessage(reply, request, query.trace), maxBytesFor(query), query.client);
}

function maxBytesFor({ client, trace, maxReplyBytes }: Query): number {
  return client.transport === "udp" ? Math.min(maxReplyBytes, trace.maxUdpBytes, MAX_DATAGRAM_BYTES) : maxReplyBytes;
}

function toMessage(reply: Reply, { id, opcode, question, edns }: Message, trace: Trace): Message {
  const { flags, answer, authority, additional, options } = reply;
  // Without an OPT record there is no room for the upper bits of a code.
  const rcode = reply.rcode > 15 && !edns ? Rcode.SERVFAIL : reply.rcode;
  const replyEdns = edns && answerEdns(edns, options, trace.maxUdpBytes);
  return { id, opcode, flags: flags | Flag.QR, rcode, question, answer, authority, additional, edns: replyEdns };
}

function answerEdns(asked: Edns, options: readonly EdnsOption[] | undefined, maxUdpBytes: number): Edns {
  const udpSize = Math.max(MIN_UDP_BYTES, Math.min(asked.udpSize, maxUdpBytes));
  return { udpSize, version: 0, dnssecOk: asked.dnssecOk, options: options ?? echoedOptions(asked.options) };
}

/** As CoreDNS does, but for cookies: one sent back without a server's part is an error (RFC 7873 §5.3). */
const ECHOED = new Set<number>([OptionCode.NSID, OptionCode.EXPIRE, OptionCode.TCP_KEEPALIVE, OptionCode.PADDING]);

/** The options that a reply without any of its own gets. */
export function echoedOptions(asked: readonly EdnsOption[]): readonly EdnsOption[] {
  return asked.length === 0 ? NO_OPTIONS : asked.filter(({ code }) => ECHOED.has(code));
}

function sendTransfer(records: Records, request: Message, query: Query, channel: Channel): void {
  function* messages(): Generator<Message> {
    for (const part of inParts(records)) yield toMessage(query.answer(part), request, query.trace);
  }
  if (channel.sendAll) channel.sendAll(messages());
  else send(query.answer(records), request, query, channel);
}

function* inParts(records: Records): Generator<Records> {
  let part: ResourceRecord[] = [];
  let bytes = 0;
  for (const record of records) {
    const size = uncompressedBytes([record]);
    if (bytes + size > TRANSFER_MESSAGE_BYTES && part.length > 0) {
      yield part;
      part = [];
      bytes = 0;
    }
    part.push(record);
    bytes += size;
  }
  yield part;
}
