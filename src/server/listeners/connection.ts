import type { Socket } from "node:net";
import { performance } from "node:perf_hooks";
import { MAX_MESSAGE_BYTES } from "../../dns/message.ts";
import { FrameReader, LENGTH_BYTES } from "../../net/frames.ts";
import { type Outlet, packetOf } from "../../net/packet.ts";
import type { Peer } from "../../net/peer.ts";
import { PlainSocket } from "../../net/plain-socket.ts";
import { serve } from "../serve.ts";
import type { ListenerConfig } from "./listener.ts";

/** Further queries of the connection wait unread. */
const MAX_IN_FLIGHT = 256;
/** A connection that has more to do than this lets everybody else go first, and then does a turn's worth at a time. */
const QUERIES_AT_ONCE = 4;
const TURN_QUERIES = 32;
const TURN_BYTES = 8 * 1024;
/** Longer than `forward` takes to give up. */
const PATIENCE_MS = 10_000;
const scratch = Buffer.allocUnsafeSlow(LENGTH_BYTES + MAX_MESSAGE_BYTES);
const NOTHING = Buffer.alloc(0);

export interface ConnectionOwner {
  readonly config: ListenerConfig;
  askForTurn(connection: Connection): void;
  noteHeld(connection: Connection, bytes: number): void;
  noteClosed(connection: Connection): void;
}

/** One client's stream of queries. Each is answered when it is ready, in any order (RFC 7766 §6.2.1.1). */
export class Connection implements Outlet {
  readonly buffer = scratch;
  idleSinceMs = performance.now();
  private readonly frames = new FrameReader();
  private readonly transfers: Iterator<unknown>[] = [];
  private replies: Buffer[] = [];
  private replyBytes = 0;
  private queries = 0;
  private inFlight = 0;
  private isWriting = false;
  private awaitsTurn = false;
  /** Whether the first of the transfers waits for its next message. */
  private awaitsStep = false;
  /** Whether the deadline has been put off once already, for a query that is still in flight. */
  private isOverdue = false;
  /** `ended`: the client has sent all. `finishing`: no more queries are taken, whatever it has sent. */
  private state: "reading" | "ended" | "finishing" | "closed" = "reading";
  private heldBytes = 0;
  /** Only a reply moves it, so dripping bytes buy no time. The timer learns of a later one when it fires. */
  private deadlineMs = Infinity;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly socket: Socket,
    private readonly client: Peer,
    private readonly owner: ConnectionOwner,
    waitedMs: number,
  ) {
    this.allow(owner.config.timeouts.readMs - waitedMs);
    socket.on("data", (piece: Buffer) => {
      if (this.state === "reading") this.frames.push(piece);
      this.advance();
      this.frames.copyOutOf(piece);
    });
    socket.on("end", () => {
      if (this.state === "reading") this.state = "ended";
      this.advance();
    });
    socket.on("error", () => this.destroy());
    socket.on("close", () => this.destroy());
  }

  /** Whether the client waits for us, and not we for it. */
  get awaitsReply(): boolean {
    return this.inFlight > 0 || this.awaitsTurn;
  }

  reserve(): number {
    return LENGTH_BYTES;
  }

  send(length: number): void {
    if (this.state === "closed") return;
    const { socket } = this;
    const end = scratch.writeUInt16BE(length) + length;
    // The usual reply leaves at once, without a copy. Those of a pipeline or a transfer are gathered, by turns.
    const isAlone = this.replyBytes === 0 && this.transfers.length === 0 && this.frames.heldBytes === 0;
    const written = isAlone && socket instanceof PlainSocket ? socket.tryWrite(scratch, end) : 0;
    if (written === end) this.noteReply();
    else {
      this.replies.push(Buffer.from(scratch.subarray(written, end)));
      this.replyBytes += end - written;
    }
  }

  sendInSteps(steps: Iterator<unknown>): void {
    if (this.state === "closed") steps.return?.();
    else this.transfers.push(steps);
  }

  takeTurn(): void {
    this.awaitsTurn = false;
    this.advance(TURN_QUERIES);
  }

  /** Answers the queries that have been taken, and closes. */
  finish(): void {
    if (this.state !== "closed") this.state = "finishing";
    this.advance();
  }

  destroy(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    clearTimeout(this.timer);
    this.socket.destroy();
    for (const transfer of this.transfers.splice(0)) transfer.return?.();
    this.owner.noteClosed(this);
  }

  private advance(maxQueries = QUERIES_AT_ONCE): void {
    if (this.state === "closed") return;
    const wantsMore = !this.isWriting && !this.awaitsTurn && this.produce(maxQueries);
    if (!this.isWriting && this.replyBytes > 0) this.write();
    if (wantsMore && !this.isWriting) this.socket.resume();
    else this.socket.pause();
    if (this.state !== "reading" && !this.isWriting && !this.awaitsTurn && this.inFlight === 0) this.destroy();
    else this.noteHeld();
  }

  private noteHeld(): void {
    const before = this.heldBytes;
    this.heldBytes = this.frames.heldBytes + this.replyBytes + this.socket.writableLength;
    if (this.heldBytes !== before) this.owner.noteHeld(this, this.heldBytes);
  }

  /** Returns whether it stopped for want of input. */
  private produce(maxQueries: number): boolean {
    for (let count = 0; count < maxQueries && this.replyBytes < TURN_BYTES; count++) {
      // A transfer's message takes milliseconds to build, so each waits for a turn.
      const transfer = this.awaitsStep ? undefined : this.transfers[0];
      if (transfer && maxQueries < TURN_QUERIES) break;
      const step = transfer?.next();
      if (step?.done) this.transfers.shift();
      else if (step?.value instanceof Promise) this.awaitStep(step.value);
      if (step) continue;
      if (this.state === "finishing" || this.inFlight >= MAX_IN_FLIGHT) return false;
      if (!this.takeQuery()) return true;
    }
    this.awaitsTurn = true;
    this.owner.askForTurn(this);
    return false;
  }

  private awaitStep(ready: Promise<unknown>): void {
    this.awaitsStep = true;
    this.inFlight++;
    ready.then(() => {
      this.awaitsStep = false;
      this.answered();
    });
  }

  private takeQuery(): boolean {
    const packet = this.frames.next();
    if (!packet) return false;
    const { config } = this.owner;
    if (++this.queries >= config.timeouts.maxQueries) this.state = "finishing";
    const pending = serve(config, packetOf(packet, this.client), this);
    if (pending) {
      this.inFlight++;
      pending.then(this.answered);
    }
    return true;
  }

  private readonly answered = (): void => {
    this.inFlight--;
    this.advance();
  };

  private write(): void {
    const bytes = this.replies.length === 1 ? (this.replies[0] as Buffer) : Buffer.concat(this.replies);
    this.replies = [];
    this.replyBytes = 0;
    this.socket.write(bytes);
    this.isWriting = this.socket.writableLength > 0;
    // Nearly every write ends at once, and a callback would cost it a tick.
    if (this.isWriting) this.socket.write(NOTHING, this.written);
    this.noteReply();
  }

  private noteReply(): void {
    this.isOverdue = false;
    const { writeMs, idleMs } = this.owner.config.timeouts;
    this.idleSinceMs = performance.now();
    this.allow(this.isWriting ? writeMs : idleMs, this.idleSinceMs);
  }

  private readonly written = (): void => {
    if (this.state === "closed") return;
    this.isWriting = false;
    this.allow(this.owner.config.timeouts.idleMs);
    this.advance();
  };

  /** Sets the deadline to `ms` from now. */
  private allow(ms: number, nowMs = performance.now()): void {
    const isSooner = nowMs + ms < this.deadlineMs;
    this.deadlineMs = nowMs + ms;
    if (!isSooner) return;
    clearTimeout(this.timer);
    this.timer = setTimeout(this.expire, ms);
  }

  private readonly expire = (): void => {
    const leftMs = this.deadlineMs - performance.now();
    this.deadlineMs = Infinity;
    if (leftMs > 0) this.allow(leftMs);
    // A client that waits for us is not idle, but even that wait ends.
    else if (this.inFlight > 0 && !this.isWriting && !this.isOverdue) {
      this.allow(PATIENCE_MS);
      this.isOverdue = true;
    } else this.destroy();
  };
}
