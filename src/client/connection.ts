import { randomFillSync } from "node:crypto";
import { encodeInto } from "../dns/encode.ts";
import { HEADER_BYTES, MAX_MESSAGE_BYTES, type Message } from "../dns/message.ts";
import type { MessageStream } from "./message-stream.ts";
import { beginsTransfer, isReplyTo, readReply } from "./reply.ts";

/** How an exchange ended. `endedAtMs` is on the clock of `performance.now()`, like every time in this folder. */
export type ExchangeResult =
  | {
      readonly kind: "reply";
      readonly message: Message;
      readonly bytes: number;
      readonly endedAtMs: number;
      /** Only for an exchange with the option `wire` or `isTransfer`. */
      readonly raw?: RawReply | undefined;
    }
  | { readonly kind: "failure"; readonly problem: string; readonly endedAtMs: number };

export interface RawReply {
  readonly wire: Buffer;
  /** What follows it, if it begins a transfer and came over TCP or TLS. The caller must close it. */
  readonly rest: MessageStream | undefined;
}

export interface ExchangeOptions {
  /** Is sent as it is, but for its id. The query is then only what a reply is compared with. */
  readonly wire?: Buffer | undefined;
  /** If the reply begins a transfer, the connection leaves the pool and goes to the caller. */
  readonly isTransfer?: boolean;
  /** Also takes any reply that lacks the question or has another opcode. For those who will cache nothing from it. */
  readonly isLenient?: boolean;
  /** Never waits for a connection, and is left out of the counts of reuse. */
  readonly isHealthCheck?: boolean;
}

/** One query to one server, and the wait for its reply. */
export interface Exchange {
  readonly query: Message;
  readonly options: ExchangeOptions;
  readonly resolve: (result: ExchangeResult) => void;
  /** Sent in place of the query's own. */
  id: number;
  deadlineMs: number;
  /** Whether the deadline has been moved because this process was paused. */
  isExtended: boolean;
}

/** What a connection tells the client that opened it. The first three take the exchange off the connection. */
export interface ConnectionPool {
  onReply(connection: Connection, exchange: Exchange, reply: Message, bytes: number, raw?: RawReply): void;
  onFailure(connection: Connection, exchange: Exchange, problem: string): void;
  /** The exchange needs another connection, through no fault of the server. */
  resend(connection: Connection, exchange: Exchange): void;
  onEstablished(connection: Connection): void;
  /** The connection takes no more exchanges, and is closed after the last of those that it has. */
  retire(connection: Connection): void;
}

/** One way to reach one server. */
export interface Transport {
  /** As metrics name it. */
  readonly protocol: "udp" | "tcp" | "tcp-tls" | "https";
  /** Tells the owner nothing before it returns. */
  dial(owner: ConnectionPool): Connection;
}

/** A socket to a server, and the exchanges that wait on it. */
export abstract class Connection {
  /** Grows whenever any connection of this thread reads a message or an error. */
  static reads = 0;

  readonly exchanges: Exchange[] = [];
  state: "open" | "retired" | "closed" = "open";
  openedAtMs = 0;
  idleSinceMs = 0;
  /** Whether it is among the idle connections of the thread. */
  isCountedIdle = false;

  constructor(
    protected readonly owner: ConnectionPool,
    /** False until the server is known to be the right one. Nothing is written before that. */
    public isEstablished: boolean,
  ) {}

  /** Whether one more exchange could begin without waiting for another. */
  abstract get hasRoom(): boolean;
  abstract closeSocket(): void;
  protected abstract write(exchange: Exchange): void;

  send(exchange: Exchange): void {
    exchange.id = this.freeId();
    this.exchanges.push(exchange);
    if (this.isEstablished) this.write(exchange);
  }

  /** Ends the exchange that a message answers. Anything else is ignored, so that it displaces no real reply. */
  protected receive(buffer: Buffer, start: number, end: number, isDatagram: boolean): boolean {
    Connection.reads++;
    if (end - start < HEADER_BYTES) return false;
    const exchange = this.find(((buffer[start] as number) << 8) | (buffer[start + 1] as number));
    if (!exchange) return false;
    const reply = readReply(exchange.query, buffer, start, end, isDatagram);
    if (!reply || !isReplyTo(exchange.query, reply, exchange.options.isLenient === true)) return false;
    this.owner.onReply(this, exchange, reply, end - start, this.rawReply(exchange, reply, buffer, start, end));
    return true;
  }

  protected rawReply(
    { options }: Exchange,
    reply: Message,
    buffer: Buffer,
    start: number,
    end: number,
  ): RawReply | undefined {
    if (!options.wire && !options.isTransfer) return undefined;
    // If a refusal cost a connection, a client that kept asking would use up the dials that other queries need.
    const rest = options.isTransfer && beginsTransfer(reply) ? this.handOver() : undefined;
    return { wire: Buffer.from(buffer.subarray(start, end)), rest };
  }

  /** Gives up the socket, if it is one that can carry further replies. */
  protected handOver(): MessageStream | undefined {
    return undefined;
  }

  /** The socket is of no more use. */
  protected onLost(problem: string): void {
    if (this.state === "closed") return;
    Connection.reads++;
    this.owner.retire(this);
    for (const exchange of this.exchanges.slice()) this.giveUp(exchange, problem);
  }

  protected giveUp(exchange: Exchange, problem: string): void {
    this.owner.onFailure(this, exchange, problem);
  }

  protected freeId(): number {
    let id = randomId();
    while (this.find(id)) id = randomId();
    return id;
  }

  private find(id: number): Exchange | undefined {
    const { exchanges } = this;
    for (let at = 0; at < exchanges.length; at++) if ((exchanges[at] as Exchange).id === id) return exchanges[at];
    return undefined;
  }
}

const scratch = Buffer.allocUnsafeSlow(MAX_MESSAGE_BYTES);
const scratchMemory = scratch.buffer;

/** The query under the exchange's id. The bytes are valid only until the next call. */
export function encodeQuery({ query, id, options }: Exchange): Uint8Array {
  const length = options.wire ? options.wire.copy(scratch) : encodeInto(query, scratch, 0, MAX_MESSAGE_BYTES);
  scratch[0] = id >> 8;
  scratch[1] = id;
  return new Uint8Array(scratchMemory, 0, length);
}

const ids = new Uint16Array(2048);
let idsLeft = 0;

function randomId(): number {
  if (idsLeft === 0) idsLeft = randomFillSync(ids).length;
  return ids[--idsLeft] as number;
}
