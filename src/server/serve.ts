// The one way from a client's bytes to those of its reply, whatever the transport:
//
//     packet ─┬─ remembered ────────────────┬─► outlet ─► tap, sampler
//             └─ decode ─► chain ─► encode ─┘

import { performance } from "node:perf_hooks";
import { Flag, MAX_HEADER_RCODE } from "../dns/codes.ts";
import { encodeInto, encodeMessage } from "../dns/encode.ts";
import { type Message, MIN_UDP_BYTES } from "../dns/message.ts";
import { Footprint, type Remark } from "../memo/footprint.ts";
import { MAX_REMEMBERED_BYTES, type Memo } from "../memo/memo.ts";
import { paceHeap } from "../memory/heap-growth.ts";
import type { Outlet, Packet, Sighting } from "../net/packet.ts";
import type { MemoCheck } from "./memo-check.ts";
import { paceOptimiser } from "./optimiser.ts";
import type { Outcome, Reply, Transfer } from "./outcome.ts";
import type { Query, Trace } from "./query.ts";
import { deservesReply, readRequest } from "./request.ts";
import { maxResponseBytes, responseTo } from "./response.ts";
import type { Router } from "./router.ts";
import { NO_RCODE, sampler } from "./sampler.ts";
import { encodeSigned } from "./signed.ts";
import { type Handling, type OpenExchange, type TapReader, tap } from "./tap.ts";
import { asOneReply, endTransfer, repliesOf } from "./transfer.ts";

/** `checked` compares each remembered reply with the chain's. */
export type MemoMode = "on" | "checked" | "off";

/** What answers at one endpoint. */
export interface Responder {
  readonly router: Router;
  readonly memo: Memo | undefined;
  /** Set in the memo's checking mode. */
  readonly check: MemoCheck | undefined;
}

const NO_REMARKS: readonly Remark[] = [];

/** Returns a promise, which never rejects, only if the reply must wait. */
export function serve(responder: Responder, packet: Packet, outlet: Outlet): Promise<void> | undefined {
  if (!deservesReply(packet)) return undefined;
  tap.catchUp();
  const { router, memo, check } = responder;
  const sighting = packet.sighting ?? (memo && repeat(memo, check, packet, outlet));
  if (sighting === "answered") return undefined;

  paceHeap();
  paceOptimiser();
  const request = readRequest(packet);
  if (request.flags & Flag.QR) return reject(router, request, packet, outlet);
  const query = router.queryFor(request, packet);
  const isWanted = sighting !== undefined && !query.trace.signed && memo?.wants(sighting, packet.receivedAtMs);
  const footprint = isWanted ? new Footprint(false) : undefined;
  const response = new Response(request, query, packet, outlet);
  if (tap.isOpen) query.trace.exchange = response;
  const result = router.answer(query, footprint);
  if (result instanceof Promise) return response.sendLater(result);
  response.send(result);
  if (memo && footprint) response.remember(memo, check, footprint);
  return undefined;
}

/** Over UDP the addon does the same by itself, and `serve` gets only the rest. */
function repeat(memo: Memo, check: MemoCheck | undefined, packet: Packet, outlet: Outlet): Sighting | "answered" {
  const start = outlet.reserve(MAX_REMEMBERED_BYTES);
  const found = check ? check.recall(packet, outlet.buffer, start) : memo.recall(packet, outlet.buffer, start);
  if (typeof found === "number") return found;
  if (tap.isOpen) show(packet, outlet.buffer.subarray(start, start + found.length), tap.handlingAt(found.place));
  if (sampler.isOpen) sampler.countRepeat(packet.client.address, outlet.buffer, start, start + found.length);
  outlet.send(found.length, packet.client);
  return "answered";
}

function reject({ unrouted }: Router, rejection: Message, packet: Packet, outlet: Outlet): undefined {
  const start = outlet.reserve(MIN_UDP_BYTES);
  const length = encodeInto(rejection, outlet.buffer, start, MIN_UDP_BYTES);
  const handling = { route: unrouted, plugin: "", upstream: "", remarks: NO_REMARKS };
  if (tap.isOpen) show(packet, outlet.buffer.subarray(start, start + length), handling);
  if (sampler.isOpen) sampler.count(packet.client.address, outlet.buffer, start, start + length, rejection.rcode, "");
  outlet.send(length, packet.client);
}

/** Takes the chain's outcome to the client. */
class Response implements OpenExchange {
  /** The reply that was sent last, and where its bytes lie. */
  reply: Reply | undefined = undefined;
  start = 0;
  end = 0;
  /** The query as the tap is to get it. Undefined once its bytes are gone. */
  private tapped: Packet | undefined;
  private followers: TapReader[] | undefined = undefined;
  private isCounted = false;

  constructor(
    private readonly request: Message,
    private readonly query: Query,
    private readonly packet: Packet,
    private readonly outlet: Outlet,
  ) {
    this.tapped = packet;
  }

  get buffer(): Buffer {
    return this.outlet.buffer;
  }

  get queryBytes(): Buffer | undefined {
    return this.tapped?.buffer.subarray(this.tapped.start, this.tapped.end);
  }

  follow(reader: TapReader): void {
    if (!this.followers?.push(reader)) this.followers = [reader];
  }

  sendLater(pending: Promise<Outcome>): Promise<void> {
    const { query } = this;
    this.outlivePacket();
    return pending.then(
      (outcome) => this.send(outcome),
      (error) => this.send(query.trace.entrance.recover(error, query)),
    );
  }

  send(outcome: Outcome): void {
    const { query } = this;
    try {
      if (outcome.kind === "reply") this.sendReply(outcome);
      else if (outcome.kind === "failure") this.sendReply(query.reply({ rcode: outcome.rcode }));
      else if (outcome.kind === "transfer") this.sendTransfer(outcome);
      else this.sendNothing();
      if (outcome.kind === "transfer") this.reply = undefined;
    } catch (error) {
      // A plugin gave something that cannot be encoded.
      this.sendReply(query.reply({ rcode: query.trace.entrance.recover(error, query).rcode }));
      this.reply = undefined;
    }
  }

  remember(memo: Memo, check: MemoCheck | undefined, footprint: Footprint): void {
    const { packet, query } = this;
    // The sampler reads a repeat's code from its header, which holds only the lower bits.
    const place =
      this.reply && this.reply.rcode <= MAX_HEADER_RCODE ? memo.remember(packet, footprint, this) : undefined;
    if (place === undefined) return;
    if (tap.isOpen) tap.keep(place, handlingOf(query.trace, footprint.remarks));
    check?.verify(packet, footprint, this.buffer.subarray(this.start, this.end));
  }

  private sendReply(reply: Reply): void {
    const { request, query, packet, outlet } = this;
    const maxBytes = maxResponseBytes(query);
    const response = responseTo(request, reply, query.trace.route);
    const signed = query.trace.signed && encodeSigned(query.trace.signed, response, reply, maxBytes);
    const start = outlet.reserve(signed ? signed.length : maxBytes);
    const length = signed ? signed.copy(outlet.buffer, start) : encodeInto(response, outlet.buffer, start, maxBytes);
    if (tap.isOpen) this.show(outlet.buffer.subarray(start, start + length));
    if (sampler.isOpen) this.count(outlet.buffer, start, start + length, response.rcode);
    outlet.send(length, packet.client);
    this.reply = reply;
    this.start = start;
    this.end = start + length;
  }

  private sendNothing(): void {
    if (tap.isOpen) this.show(undefined);
    if (!sampler.isOpen) return;
    const asked = encodeMessage(this.request);
    this.count(asked, 0, asked.length, NO_RCODE);
  }

  private sendTransfer(transfer: Transfer): void {
    const steps = this.transferSteps(transfer);
    this.outlivePacket();
    steps.next();
    this.outlet.sendInSteps?.(steps);
  }

  private *transferSteps(transfer: Transfer): Generator<Promise<void> | void, void> {
    const { query, outlet } = this;
    try {
      if (!outlet.sendInSteps) return this.sendReply(asOneReply(transfer, query));
      // This step is taken at once, so that a client that leaves before the first message ends the transfer too.
      yield;
      for (const part of repliesOf(transfer, query)) yield part instanceof Promise ? part : this.sendReply(part);
    } catch (error) {
      // An error code ends a transfer at any message (RFC 5936 §2.2).
      this.sendReply(query.reply({ rcode: query.trace.entrance.recover(error, query).rcode }));
    } finally {
      endTransfer(transfer);
    }
  }

  /** The transport will use the packet's memory again. A reader that comes meanwhile misses this exchange. */
  private outlivePacket(): void {
    const tapped = tap.isOpen ? this.tapped : undefined;
    const buffer = tapped && Buffer.from(tapped.buffer.subarray(tapped.start, tapped.end));
    this.tapped = buffer && { ...this.packet, buffer, start: 0, end: buffer.length };
  }

  /** Once, though a transfer has many messages. */
  private count(message: Buffer, start: number, end: number, rcode: number): void {
    if (!this.isCounted)
      sampler.count(this.packet.client.address, message, start, end, rcode, this.query.trace.upstream);
    this.isCounted = true;
  }

  private show(reply: Buffer | undefined): void {
    if (this.tapped) show(this.tapped, reply, handlingOf(this.query.trace, NO_REMARKS), this.followers);
  }
}

function handlingOf({ route, plugin, upstream }: Trace, remarks: readonly Remark[]): Handling {
  return { route, plugin, upstream, remarks };
}

function show(
  { buffer, start, end, client, receivedAtMs }: Packet,
  reply: Buffer | undefined,
  handling: Handling,
  followers?: readonly TapReader[],
): void {
  const takenMs = performance.now() - receivedAtMs;
  tap.show({ client, query: buffer.subarray(start, end), reply, receivedAtMs, takenMs, handling }, followers);
}
