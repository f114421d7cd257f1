import { performance } from "node:perf_hooks";
import type { Message } from "../dns/message.ts";
import type { Counter } from "../metrics/series.ts";
import { messageOf } from "../text/printable.ts";
import type {
  Connection,
  ConnectionPool,
  Exchange,
  ExchangeOptions,
  ExchangeResult,
  RawReply,
  Transport,
} from "./connection.ts";
import { type DeadlineOwner, DeadlineTimer, hasOverdue } from "./deadlines.ts";
import { DialBudget } from "./dial-budget.ts";
import { isFailure } from "./reply.ts";
import {
  doubtfulDials,
  hasRoomForHandshake,
  hasRoomForStream,
  type IdleCount,
  idleDatagramSockets,
  idleStreams,
  isTurnToDial,
  mayRiskDial,
  noteHandshakeEnded,
  noteStream,
  open,
  type Standing,
} from "./thread-limits.ts";

/** Go's words, which the patterns of `errors { consolidate }` look for. */
export const TIMED_OUT = "i/o timeout";
const CANCELLED = "cancelled";
/** How often the timer runs while a query waits to be sent, so that a pause in that time does not go unseen. */
const UNSENT_TICK_MS = 100;

/** A handshake with a distant server may outlast the query that began it, and still serve the next. */
const HANDSHAKE_MS = 5000;
/** With one server. */
const MAX_HANDSHAKES = 8;

export interface PoolLimits {
  readonly expireMs: number;
  readonly maxAgeMs: number;
  readonly maxIdleConnections: number;
}

/** Queries that were sent on an open connection, and on a new one. */
export interface ReuseCounters {
  readonly hits: Counter;
  readonly misses: Counter;
}

const USUAL: ExchangeOptions = {};

/** Exchanges messages with one server over one transport, and keeps its connections for reuse. */
export class DnsClient implements ConnectionPool, DeadlineOwner {
  /** Oldest first, and retired ones too. */
  private readonly connections: Connection[] = [];
  /** Exchanges for which no connection had room, and none could be dialled. Oldest first. */
  private queue: Exchange[] = [];
  private readonly isStream: boolean;
  private readonly idle: IdleCount;
  /** Only for an encrypted transport. */
  private readonly dials: DialBudget | undefined;
  private lastProblem = TIMED_OUT;
  private isClosed = false;
  private standing: Standing = "untried";
  private readonly timer = new DeadlineTimer(this);
  private readonly retryQueued = (): void => this.sendQueued(performance.now());

  constructor(
    private readonly transport: Transport,
    private readonly limits: PoolLimits,
    private readonly reuse?: ReuseCounters,
  ) {
    const { protocol } = transport;
    this.isStream = protocol !== "udp";
    this.idle = this.isStream ? idleStreams : idleDatagramSockets;
    this.dials = protocol === "tcp-tls" || protocol === "https" ? new DialBudget() : undefined;
  }

  get isEncrypted(): boolean {
    return this.dials !== undefined;
  }

  /** Whether its dials are used up, on queries that are still open. A health check that passes allows more. */
  get needsHealthCheckToDial(): boolean {
    return this.dials?.isSpent === true && !this.dials.isFailing;
  }

  /** Whether the server is encrypted, and has failed a query since it last answered one. */
  get isFailing(): boolean {
    return this.dials?.isFailing === true;
  }

  /** Sends `query` under an id of its own choosing. The timeout runs from `nowMs`, and includes connecting. */
  exchange(query: Message, nowMs: number, timeoutMs: number, options = USUAL): Promise<ExchangeResult> {
    return new Promise((resolve) => {
      const exchange = { query, options, resolve, id: 0, deadlineMs: nowMs + timeoutMs, isExtended: false };
      this.timer.wakeBy(exchange.deadlineMs);
      if (!this.trySend(exchange, nowMs)) this.enqueue(exchange, nowMs);
    });
  }

  /** Exchanges under way finish, and later ones still work, but no connection stays open without one. */
  close(): void {
    this.isClosed = true;
    this.retireAll();
    this.stopTimerIfUnused();
  }

  /** Later exchanges get new connections. */
  retireAll(): void {
    for (const connection of this.connections.slice()) this.retire(connection);
  }

  /** Makes the exchange of `query` fail at once. */
  cancel(query: Message): void {
    const nowMs = performance.now();
    const isIt = (exchange: Exchange): boolean => exchange.query === query;
    const connection = this.connections.find(({ exchanges }) => exchanges.some(isIt));
    const exchange = (connection?.exchanges ?? this.queue).find(isIt);
    if (!exchange) return;
    fail(exchange, CANCELLED, nowMs);
    if (connection) {
      // The reply may yet come, and no other query should wait behind it.
      this.retire(connection);
      this.release(connection, exchange, nowMs);
    } else this.queue.splice(this.queue.indexOf(exchange), 1);
  }

  cancelAll(): void {
    const nowMs = performance.now();
    for (const exchange of this.queue.splice(0)) fail(exchange, CANCELLED, nowMs);
    for (const connection of this.connections.slice()) {
      for (const exchange of connection.exchanges.splice(0)) fail(exchange, CANCELLED, nowMs);
      this.retire(connection);
    }
  }

  onReply(connection: Connection, exchange: Exchange, message: Message, bytes: number, raw?: RawReply): void {
    const endedAtMs = performance.now();
    if (this.dials && this.standing === "untried") doubtfulDials.giveBack();
    this.standing = "answering";
    if (exchange.options.isHealthCheck) this.dials?.onHealthy();
    else if (isFailure(message)) this.dials?.onNoAnswer();
    else this.dials?.onAnswer();
    exchange.resolve({ kind: "reply", message, bytes, endedAtMs, raw });
    this.release(connection, exchange, endedAtMs);
  }

  onFailure(connection: Connection, exchange: Exchange, problem: string): void {
    const nowMs = performance.now();
    this.dials?.onError();
    this.standing = "failing";
    this.lastProblem = problem;
    fail(exchange, problem, nowMs);
    this.release(connection, exchange, nowMs);
  }

  resend(connection: Connection, exchange: Exchange): void {
    const nowMs = performance.now();
    this.dials?.onError();
    this.enqueue(exchange, nowMs);
    this.release(connection, exchange, nowMs);
  }

  onEstablished(connection: Connection): void {
    noteHandshakeEnded(connection);
    this.sendQueued(performance.now());
  }

  retire(connection: Connection): void {
    if (connection.state === "closed") return;
    connection.state = connection.exchanges.length > 0 ? "retired" : "closed";
    if (connection.state === "retired") return;
    this.connections.splice(this.connections.indexOf(connection), 1);
    if (this.isStream) open.streams--;
    else open.datagramSockets--;
    if (this.dials) noteHandshakeEnded(connection);
    this.idle.remove(connection);
    connection.closeSocket();
  }

  openExchanges(): readonly Exchange[] {
    const all = this.queue.slice();
    for (const { exchanges } of this.connections) all.push(...exchanges);
    return all;
  }

  expire(dueMs: number): number {
    this.timeOut(dueMs);
    const nowMs = performance.now();
    this.sendQueued(nowMs);
    return this.nextDueMs(nowMs);
  }

  /** Returns false if the exchange must wait for a connection. */
  private trySend(exchange: Exchange, nowMs: number): boolean {
    const { isHealthCheck } = exchange.options;
    const reuse = isHealthCheck ? undefined : this.reuse;
    const connection = this.withRoom(nowMs);
    if (connection) {
      reuse?.hits.add();
      this.idle.remove(connection);
      connection.send(exchange);
    } else if (!this.isStream || isHealthCheck || this.mayDial(nowMs)) {
      reuse?.misses.add();
      try {
        this.dial(nowMs).send(exchange);
      } catch (error) {
        // Node throws at an address that it cannot read, such as one whose interface has "_" in its name.
        fail(exchange, messageOf(error), nowMs);
      }
    } else if (this.connections.length === 0 && this.isOutOfDials(nowMs)) fail(exchange, this.lastProblem, nowMs);
    else return false;
    return true;
  }

  /** The newest is preferred, so that those left over from a burst fall idle and expire. */
  private withRoom(nowMs: number): Connection | undefined {
    const { connections } = this;
    for (let at = connections.length - 1; at >= 0; at--) {
      const connection = connections[at] as Connection;
      if (connection.state !== "open") continue;
      if (nowMs - connection.openedAtMs > this.limits.maxAgeMs) this.retire(connection);
      else if (connection.hasRoom) return connection;
    }
    return undefined;
  }

  private mayDial(nowMs: number): boolean {
    const { connections, dials, standing } = this;
    if (!hasRoomForStream(standing, connections.length, this.isEncrypted)) return false;
    if (!dials) return isTurnToDial(this.retryQueued);
    if (!dials.allows(nowMs) || !mayRiskDial(standing, nowMs) || !hasRoomForHandshake(standing, nowMs)) return false;
    const handshakes = connections.filter(({ isEstablished }) => !isEstablished).length;
    return handshakes < MAX_HANDSHAKES && isTurnToDial(this.retryQueued);
  }

  /** Whether it is the server's own failures that forbid a dial, so that a query is better off elsewhere. */
  private isOutOfDials(nowMs: number): boolean {
    const { dials, standing } = this;
    return dials !== undefined && (!dials.allows(nowMs) || (standing === "failing" && !mayRiskDial(standing, nowMs)));
  }

  private dial(nowMs: number): Connection {
    const connection = this.transport.dial(this);
    connection.openedAtMs = nowMs;
    this.connections.push(connection);
    if (this.isStream) {
      noteStream(connection, this.isEncrypted);
      this.timer.wakeBy(nowMs + UNSENT_TICK_MS);
    } else open.datagramSockets++;
    if (this.dials) {
      this.dials.onDial(nowMs);
      // Health checks are dialled regardless, and must not run up a debt.
      if (this.standing !== "answering" && mayRiskDial(this.standing, nowMs)) doubtfulDials.take(nowMs);
    }
    return connection;
  }

  private enqueue(exchange: Exchange, nowMs: number): void {
    this.queue.push(exchange);
    this.timer.wakeBy(nowMs + UNSENT_TICK_MS);
  }

  /** Newest first. Under overload the oldest would time out just after being sent, and take its connection along. */
  private sendQueued(nowMs: number): void {
    for (let exchange = this.queue.pop(); exchange; exchange = this.queue.pop()) {
      if (this.trySend(exchange, nowMs)) continue;
      this.queue.push(exchange);
      return;
    }
  }

  /** Takes an exchange off its connection, which then serves the queue, waits idle, or is closed. */
  private release(connection: Connection, exchange: Exchange, nowMs: number): void {
    const { exchanges } = connection;
    const last = exchanges.pop() as Exchange;
    if (last !== exchange) exchanges[exchanges.indexOf(exchange)] = last;
    if (connection.state === "retired") this.retire(connection);
    if (this.queue.length > 0) this.sendQueued(nowMs);
    if (connection.state === "open" && exchanges.length === 0) {
      connection.idleSinceMs = nowMs;
      if (this.mayKeepIdle() && this.idle.tryAdd(connection)) this.timer.wakeBy(this.expiryOf(connection));
      else this.retire(connection);
    }
    if (this.isClosed) this.stopTimerIfUnused();
  }

  private mayKeepIdle(): boolean {
    const { maxIdleConnections } = this.limits;
    if (this.isClosed) return false;
    if (this.connections.length <= maxIdleConnections) return true;
    return this.connections.filter(isIdle).length <= maxIdleConnections;
  }

  private expiryOf({ idleSinceMs, openedAtMs }: Connection): number {
    return Math.min(idleSinceMs + this.limits.expireMs, openedAtMs + this.limits.maxAgeMs);
  }

  private stopTimerIfUnused(): void {
    if (this.connections.length === 0 && this.queue.length === 0) this.timer.stop();
  }

  /** Ends the exchanges and idle connections whose time was up at `dueMs`. */
  private timeOut(dueMs: number): void {
    const nowMs = performance.now();
    const isOverdue = ({ deadlineMs }: Exchange): boolean => deadlineMs <= dueMs;
    for (const exchange of this.queue.filter(isOverdue)) fail(exchange, TIMED_OUT, nowMs);
    this.queue = this.queue.filter((exchange) => !isOverdue(exchange));
    for (const connection of this.connections.slice()) {
      if (isIdle(connection) && this.expiryOf(connection) <= dueMs) this.retire(connection);
      if (!hasOverdue(connection.exchanges, dueMs)) continue;
      for (const exchange of connection.exchanges.filter(isOverdue)) {
        // The path may be broken for this socket alone, or the server may still be busy with this query.
        if (connection.isEstablished || nowMs - connection.openedAtMs > HANDSHAKE_MS) this.retire(connection);
        this.standing = "failing";
        this.lastProblem = TIMED_OUT;
        this.dials?.onNoAnswer();
        fail(exchange, TIMED_OUT, nowMs);
        this.release(connection, exchange, nowMs);
      }
    }
  }

  private nextDueMs(nowMs: number): number {
    let dueMs = this.queue.length > 0 ? nowMs + UNSENT_TICK_MS : Infinity;
    for (const connection of this.connections) {
      if (isIdle(connection)) dueMs = Math.min(dueMs, this.expiryOf(connection));
      else if (!connection.isEstablished) dueMs = Math.min(dueMs, nowMs + UNSENT_TICK_MS);
      for (const { deadlineMs } of connection.exchanges) dueMs = Math.min(dueMs, deadlineMs);
    }
    return dueMs;
  }
}

function isIdle({ exchanges }: Connection): boolean {
  return exchanges.length === 0;
}

function fail(exchange: Exchange, problem: string, endedAtMs: number): void {
  exchange.resolve({ kind: "failure", problem, endedAtMs });
}
