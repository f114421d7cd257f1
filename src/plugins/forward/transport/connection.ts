import { randomFillSync } from "node:crypto";
import { Flag } from "../../../dns/codes.ts";
import { decodeMessage, Malformed } from "../../../dns/decode.ts";
import { HEADER_BYTES, type Message, message } from "../../../dns/message.ts";
import { Deadline } from "./deadline.ts";
import type { Carrier, Exchange } from "./exchange.ts";
import type { Pool } from "./pool.ts";

/** A socket to an upstream, and the exchanges that wait on it. Its own deadline is the end of its idle life. */
export abstract class Connection extends Deadline implements Carrier {
  protected readonly waiting: Exchange[] = [];
  protected readonly openedAtMs = performance.now();
  private state: "pooled" | "retired" | "closed" = "pooled";

  constructor(protected readonly pool: Pool) {
    super();
  }

  /** Whether one more exchange could begin without waiting for another. */
  abstract get hasRoom(): boolean;
  protected abstract transmit(exchange: Exchange): void;
  protected abstract closeSocket(): void;

  get load(): number {
    return this.waiting.length;
  }

  isOlderThan(ageMs: number): boolean {
    return ageMs !== Infinity && performance.now() - this.openedAtMs > ageMs;
  }

  send(exchange: Exchange): void {
    this.clearDeadline();
    exchange.id = this.freeId();
    exchange.carrier = this;
    this.waiting.push(exchange);
    this.transmit(exchange);
  }

  release(exchange: Exchange, timedOut: boolean): void {
    const { waiting } = this;
    const last = waiting.pop() as Exchange;
    if (last !== exchange) waiting[waiting.indexOf(exchange)] = last;
    if (timedOut) this.onTimeout();
    if (waiting.length > 0) return;
    if (this.state === "pooled" && this.pool.mayKeepIdle()) this.setDeadline(this.idleUntilMs());
    else this.retire();
  }

  /** Takes no more exchanges, and closes after the last of those that it has. */
  retire(): void {
    if (this.state === "closed") return;
    if (this.state === "pooled") this.pool.remove(this);
    this.state = this.waiting.length > 0 ? "retired" : "closed";
    if (this.state === "retired") return;
    this.clearDeadline();
    this.closeSocket();
  }

  protected onDeadline(): void {
    this.retire();
  }

  /** The path may be broken for this socket alone, as when a firewall has forgotten it. */
  protected onTimeout(): void {
    this.retire();
  }

  /** Hands a message to the exchange that it answers. Anything else is ignored, so that it displaces no real reply. */
  protected receive(buffer: Buffer, start: number, end: number): boolean {
    if (end - start < HEADER_BYTES) return false;
    const exchange = this.find(((buffer[start] as number) << 8) | (buffer[start + 1] as number));
    if (!exchange) return false;
    const reply = readReply(buffer, start, end);
    return reply !== undefined && exchange.offer(reply, end - start);
  }

  protected failAll(problem: string): void {
    this.retire();
    for (const exchange of this.waiting.slice()) exchange.fail(problem);
  }

  protected freeId(): number {
    let id = randomId();
    while (this.find(id)) id = randomId();
    return id;
  }

  private find(id: number): Exchange | undefined {
    for (const exchange of this.waiting) if (exchange.id === id) return exchange;
    return undefined;
  }

  private idleUntilMs(): number {
    const { expireMs, maxAgeMs } = this.pool.limits;
    return Math.min(performance.now() + expireMs, this.openedAtMs + maxAgeMs);
  }
}

export function readReply(buffer: Buffer, start: number, end: number): Message | undefined {
  const reply = decodeMessage(buffer, start, end);
  if (!(reply instanceof Malformed)) return reply;
  // Some servers truncate in the middle of a record. With TC set, that still says "ask over TCP".
  const word = reply.question ? buffer.readUInt16BE(start + 2) : 0;
  if (!(word & Flag.TC)) return undefined;
  return message({
    flags: word & (Flag.QR | Flag.AA | Flag.TC | Flag.RD | Flag.RA | Flag.CD),
    question: reply.question,
  });
}

const ids = new Uint16Array(2048);
let idsLeft = 0;

function randomId(): number {
  if (idsLeft === 0) idsLeft = randomFillSync(ids).length;
  return ids[--idsLeft] as number;
}
