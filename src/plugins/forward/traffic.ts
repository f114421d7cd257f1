// The bounds that all `forward` directives share, so that many dead upstreams cost no more than one.
import { performance } from "node:perf_hooks";
import { Rcode } from "../../dns/codes.ts";
import type { Ip } from "../../dns/ip.ts";
import type { Message } from "../../dns/message.ts";
import type { LowerName } from "../../dns/name.ts";
import type { Logger } from "../../log/logger.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { Commit } from "../../server/commit.ts";
import { type Failure, failure, type Reply } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { Flushed, StoredAnswer, StoredAnswers } from "../../server/stored-answers.ts";
import { CheckRate } from "./health.ts";
import { type Chained, QueryTable } from "./identical.ts";
import { type ForwardMetrics, forwardMetrics } from "./metrics.ts";
import { RcodeLog } from "./rcode-log.ts";
import { RecentFailures } from "./recent-failures.ts";
import type { FairSemaphore } from "./semaphore.ts";
import { type Share, SharedLimit } from "./shared-limit.ts";
import { Transfers } from "./transfers.ts";
import type { Upstream } from "./upstream.ts";

const MAX_IN_FLIGHT = 2000;
/** Queries that wait for the reply to an identical one. */
const MAX_WAITING = 4000;
const MAX_FAILURES = 2000;
/** A client's queries may all reach one thread, so no thread gets less than this part of a bound. */
const MAX_DIVISOR = 8;

/** A directive is silent once this many queries in a row have had no reply, the first of them for this long. */
const SILENT = { queries: 8, ms: 250 };
/** If its last reply was slow, the wait is this many times as long as that took. */
const PATIENCE = 1.5;
/** A younger query is not displaced: it may well be about to be answered. */
const DISPLACEABLE_AFTER_MS = 100;

const BYTES_PER_PERMIT = 1024;
/** What an EDNS option takes in memory, beside its data. */
const BYTES_PER_OPTION = 64;

/** A query that has gone upstream. */
export interface PendingQuery extends Chained<PendingQuery> {
  request: Message | undefined;
  /** The upstream that was asked last. */
  upstream: Upstream | undefined;
  /** Identical queries, each of which is to be told the outcome. */
  waiters: ((outcome: Reply | Failure) => void)[] | undefined;
  /** It is assured under a `max_concurrent` of its directive's own. */
  state: "assured" | "displaceable" | "displaced";
}

/** One thread's forwarded queries. It outlives loads. */
export class Traffic implements StoredAnswers {
  readonly metrics: ForwardMetrics;
  readonly pending = new QueryTable<PendingQuery>();
  readonly failures = new RecentFailures(MAX_FAILURES);
  readonly inFlight = new SharedLimit(MAX_IN_FLIGHT);
  readonly waiting = new SharedLimit(MAX_WAITING);
  readonly rcodeLog: RcodeLog;
  readonly transfers: Transfers;
  readonly checkRate = new CheckRate();
  /** The permits that are held under directives' own `max_concurrent`. */
  private assured = 0;

  constructor(registry: Registry, log: Logger) {
    this.rcodeLog = new RcodeLog(log);
    this.metrics = forwardMetrics(registry);
    this.transfers = new Transfers(log);
  }

  divideAmong(threads: number, _: Commit): void {
    const divisor = Math.min(threads, MAX_DIVISOR);
    this.inFlight.resize(Math.ceil(MAX_IN_FLIGHT / divisor));
    this.waiting.resize(Math.ceil(MAX_WAITING / divisor));
    this.failures.capacity = Math.ceil(MAX_FAILURES / divisor);
    this.checkRate.divideBy(divisor);
    this.rcodeLog.divideBy(threads);
  }

  list(name: LowerName): StoredAnswer[] {
    return this.failures.list(name);
  }

  flush(matches: (name: LowerName) => boolean, flushed: Flushed): void {
    this.failures.flush(matches, flushed);
    // A later query that shared an earlier one's exchange would put the old answer back in the cache.
    this.pending.clear();
  }

  /** Takes permits for a query in flight. Upstreams that have only just died may hold them all, and must give way. */
  admit({ inFlight: share }: DirectiveTraffic, isSilent: boolean, client: Ip, permits: number): boolean {
    const { inFlight } = this;
    if (inFlight.tryAcquire(share, isSilent, client, permits)) return true;
    if (isSilent || permits > 1 || !inFlight.isCrowdedOut(share)) return false;
    if (!this.displaceOne(inFlight.isHoarder(client) ? client : undefined)) return false;
    inFlight.acquireAnyway(share, client, permits);
    return true;
  }

  /** Under a directive's own limit. It is often copied to every stub domain, so dead ones must not each fill theirs. */
  assure(ownLimit: FairSemaphore, isSilent: boolean, client: Ip, permits: number): boolean {
    const room = isSilent ? Math.max(ownLimit.capacity, this.inFlight.limit) - this.assured : Infinity;
    if (!ownLimit.tryAcquire(client, permits, room)) return false;
    this.assured += permits;
    return true;
  }

  releaseAssured(ownLimit: FairSemaphore, client: Ip, permits: number): void {
    ownLimit.release(client, permits);
    this.assured -= permits;
  }

  /** Ends the oldest of a few queries, so that no list by age need be kept. A hoarder may end only its own. */
  private displaceOne(onlyOf: Ip | undefined): boolean {
    let oldest: PendingQuery | undefined;
    let sinceMs = performance.now() - DISPLACEABLE_AFTER_MS;
    for (const pending of this.pending.sample()) {
      const { receivedAtMs } = pending.query.trace;
      if (pending.state !== "displaceable" || receivedAtMs > sinceMs) continue;
      if (onlyOf !== undefined && pending.query.peer.address !== onlyOf) continue;
      oldest = pending;
      sinceMs = receivedAtMs;
    }
    if (!oldest?.request) return false;
    oldest.state = "displaced";
    oldest.upstream?.cancel(oldest.request);
    return true;
  }
}

let lastDirectiveId = 0;

/** One directive's part of the traffic. It outlives a load that leaves the directive's upstreams as they are. */
export class DirectiveTraffic {
  readonly id = ++lastDirectiveId;
  readonly inFlight: Share = { taken: 0 };
  readonly waiting: Share = { taken: 0 };
  failedAtMs = -Infinity;
  /** When the first query since the last reply came. */
  silentSinceMs = -Infinity;
  private unanswered = 0;
  private lastReplyTookMs = 0;

  noteQuery(nowMs: number): void {
    if (this.unanswered++ === 0) this.silentSinceMs = nowMs;
  }

  /** Counts as several queries, or thousands of dead domains would go on displacing one another for seconds. */
  noteDisplaced(): void {
    if (this.unanswered > 0) this.unanswered += SILENT.queries / 2;
  }

  noteReply(tookMs: number): void {
    this.unanswered = 0;
    this.lastReplyTookMs = tookMs;
  }

  /** Health checks cannot tell this: a resolver that passes them may still have nothing to say of one domain. */
  isSilent(nowMs: number): boolean {
    if (this.unanswered < SILENT.queries) return false;
    return nowMs - this.silentSinceMs >= Math.max(SILENT.ms, PATIENCE * this.lastReplyTookMs);
  }
}

export function tooMany(limit: number): Failure {
  return failure(Rcode.REFUSED, `concurrent queries exceeded maximum ${limit}`);
}

/** The limits are there to bound memory, so a query stuffed with options takes several permits, but only a few. */
export function permitsFor({ options }: Query, bytes: number, limit: number): number {
  return Math.ceil(Math.min((bytes + options.length * BYTES_PER_OPTION) / BYTES_PER_PERMIT, limit / 16));
}
