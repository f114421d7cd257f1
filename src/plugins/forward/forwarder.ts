import { performance } from "node:perf_hooks";
import type { ExchangeOptions } from "../../client/connection.ts";
import { PAUSE_MS } from "../../client/deadlines.ts";
import { beginsTransfer, truncated } from "../../client/reply.ts";
import { Flag, Opcode, Rcode } from "../../dns/codes.ts";
import { type Failure, failure, type Outcome, type Reply, type Result } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { UpstreamObserver } from "../../server/upstream-observer.ts";
import { isLoopProbe } from "../loop/probe-name.ts";
import { shuffle } from "../shuffle.ts";
import { isFailureCode } from "./failure-streak.ts";
import { bucketOf } from "./identical.ts";
import { inOwnCase, isSignedAnew, toReply, toRequest, wholeExchange, withoutSignature } from "./messages.ts";
import type { ForwardMetrics } from "./metrics.ts";
import type { ForwardRule } from "./options.ts";
import { REMEMBER_MS } from "./recent-failures.ts";
import type { FairSemaphore } from "./semaphore.ts";
import { exchangeStep, notAskedStep, upstreamsStep } from "./steps.ts";
import { type DirectiveTraffic, type PendingQuery, permitsFor, type Traffic, tooMany } from "./traffic.ts";
import type { Upstream } from "./upstream.ts";

/** Stub resolvers give up after 5 s, and should hear from us before they do. */
const QUERY_TIMEOUT_MS = 4500;
/** No real query is this large, and one that no datagram can hold would fail the others on its socket. */
const MAX_DATAGRAM_QUERY_BYTES = 4096;

const NO_HEALTHY_UPSTREAM = failure(Rcode.SERVFAIL, "no healthy proxies");
const OUT_OF_TIME = failure(Rcode.SERVFAIL, "no time was left to ask an upstream");

/** One `forward` directive at work, in one load. What outlives the load is in the objects that it is given. */
export class Forwarder {
  private readonly metrics: ForwardMetrics;
  private nextFirstChoice = 0;

  constructor(
    readonly rule: ForwardRule,
    readonly upstreams: readonly Upstream[],
    private readonly traffic: Traffic,
    private readonly own: DirectiveTraffic,
    /** Under `max_concurrent`, in place of the bound that directives share. */
    private readonly ownLimit: FairSemaphore | undefined,
    private readonly observers: readonly UpstreamObserver[],
  ) {
    this.metrics = traffic.metrics;
  }

  /** Sends the query upstream, unless the same question has just failed, is there already, or too many are. */
  forward(query: Query): Result {
    const { traffic, own, ownLimit } = this;
    query.trace.recorder?.note(upstreamsStep(this.rule, this.upstreams));
    const isSilent = this.isSilent(query);
    const whole = wholeExchange(query);
    // A loop probe that waited for its own earlier round would never come round again, and the loop would go unseen.
    const goesAlone = whole || query.opcode !== Opcode.QUERY || query.authority.length > 0 || isLoopProbe(query);
    const bucket = goesAlone ? undefined : bucketOf(query);
    if (bucket !== undefined) {
      const recent = query.trace.receivedAtMs < own.failedAtMs + REMEMBER_MS && traffic.failures.find(own.id, query);
      if (recent && !this.hasRecoveredSince(recent.atMs)) {
        this.metrics.failedAgain.add();
        query.trace.recorder?.note(notAskedStep("failed", recent.upstream, recent.failure));
        query.trace.upstream = recent.upstream;
        return recent.failure;
      }
      const identical = traffic.pending.find(own.id, query, bucket);
      const result = identical && this.waitFor(identical, query, isSilent);
      if (result) return result;
    }
    const bytes = whole?.wire?.length ?? query.bytes;
    const limit = ownLimit?.capacity ?? traffic.inFlight.limit;
    const permits = permitsFor(query, bytes, limit);
    const client = query.client.address;
    const isAdmitted = ownLimit
      ? traffic.assure(ownLimit, isSilent, client, permits)
      : traffic.admit(own, isSilent, client, permits);
    return isAdmitted ? this.askUpstreams(query, bytes, bucket, permits, whole) : this.refuse(limit);
  }

  /** Asks one upstream after another, until one answers or time or attempts run out. */
  private async askUpstreams(
    query: Query,
    bytes: number,
    bucket: number | undefined,
    permits: number,
    whole: ExchangeOptions | undefined,
  ): Promise<Outcome> {
    const { rule, traffic, own, ownLimit } = this;
    const pending: PendingQuery = {
      directiveId: own.id,
      query,
      key: undefined,
      next: undefined,
      request: undefined,
      upstream: undefined,
      waiters: undefined,
      state: ownLimit ? "assured" : "displaceable",
    };
    if (bucket !== undefined) traffic.pending.add(pending, bucket);
    // What the client gets if nothing better comes.
    let outcome: Reply | Failure = NO_HEALTHY_UPSTREAM;
    try {
      const request = toRequest(query);
      pending.request = request;
      own.noteQuery(query.trace.receivedAtMs);
      const order = this.nextOrder();
      const fitsUdp = bytes <= MAX_DATAGRAM_QUERY_BYTES && !whole?.isTransfer;
      const wantsUdp = (query.transport === "udp" || rule.preferUdp) && fitsUdp;
      let endMs = waitingSinceMs(query.trace) + Math.max(QUERY_TIMEOUT_MS, rule.readTimeoutMs);
      let attemptsLeft = rule.maxFailedAttempts ?? 2 * order.length;
      let failoversLeft = order.length;
      let turn = 0;
      let isLastResort = false;
      let retryOverTcp: Upstream | undefined;
      // A query that came with its time used up may fail, but that says nothing about the upstreams.
      let hadFairTry = false;

      while (retryOverTcp || !isLastResort) {
        let upstream = retryOverTcp;
        for (let left = order.length; !upstream && left > 0; left--) {
          const candidate = order[turn++ % order.length] as Upstream;
          if (!candidate.isDown(rule.maxFails)) upstream = candidate;
          else query.trace.recorder?.note(notAskedStep("down", candidate.label));
        }
        if (!upstream) {
          this.metrics.allDown.add();
          if (rule.failFast) break;
          // It may be the health checks that are broken.
          upstream = order[Math.floor(Math.random() * order.length)] as Upstream;
          isLastResort = true;
        }

        const sentAtMs = performance.now();
        const timeoutMs = Math.min(rule.readTimeoutMs, endMs - sentAtMs);
        if (timeoutMs <= 0 || sentAtMs > (query.trace.deadlineMs ?? Infinity)) {
          if (outcome === NO_HEALTHY_UPSTREAM) outcome = OUT_OF_TIME;
          break;
        }
        hadFairTry ||= timeoutMs >= rule.readTimeoutMs / 2;
        pending.upstream = upstream;
        const udp = wantsUdp && !retryOverTcp ? upstream.udp : undefined;
        retryOverTcp = undefined;
        // A check tells an upstream that is silent from one that is only busy with slow names.
        if (!udp && upstream.stream.needsHealthCheckToDial) upstream.checkHealth(rule.maxFails);
        const client = udp ?? (whole?.isTransfer ? upstream.transfers : upstream.stream);
        const awaited = client.exchange(request, sentAtMs, timeoutMs, whole);
        if (this.observers.length > 0) {
          noteUpstream(query, upstream);
          const transport = udp ? "udp" : "tcp";
          const exchange = {
            query,
            request,
            wire: whole?.wire,
            upstream: upstream.address,
            transport,
            sentAtMs,
            result: awaited,
          } as const;
          for (const observe of this.observers) observe(exchange);
        }
        const result = await awaited;
        if (result.kind === "failure" && pending.state === "displaced") {
          own.noteDisplaced();
          outcome = this.refuse(traffic.inFlight.limit);
          return outcome;
        }
        const tookMs = result.endedAtMs - sentAtMs;
        query.trace.recorder?.note(exchangeStep(upstream.label, result, tookMs));
        // Only a pause of our own makes an exchange overrun, and that must not cost the next upstream its turn.
        if (tookMs > timeoutMs + PAUSE_MS) endMs += tookMs - timeoutMs;

        if (result.kind === "reply") {
          own.noteReply(tookMs);
          const message = udp && result.bytes > query.maxReplyBytes ? truncated(result.message) : result.message;
          const seal = whole?.wire && isSignedAnew(message, whole.wire) ? result.raw?.wire : undefined;
          const { rcode } = message;
          upstream.metrics.noteReply(rcode, tookMs);
          if (isFailureCode(rcode)) traffic.rcodeLog.note(upstream, query, rcode);
          if (whole?.isTransfer && result.raw && beginsTransfer(message)) {
            return traffic.transfers.relay(query, upstream.label, result.raw, seal !== undefined, rule.readTimeoutMs);
          }
          // We send no cookie of our own. A server that insists on one may yet answer over TCP (RFC 7873 §5.3).
          const lacksCookie = rcode === Rcode.BADCOOKIE && !seal;
          if (udp && (lacksCookie || (rule.preferUdp && message.flags & Flag.TC))) {
            retryOverTcp = upstream;
            continue;
          }
          if (!lacksCookie) {
            outcome = toReply(whole && !seal ? withoutSignature(message) : message, seal);
            if (rule.failover.includes(rcode) && --failoversLeft > 0) continue;
            break;
          }
        } else {
          upstream.metrics.noteFailure();
          upstream.checkHealth(rule.maxFails);
        }

        if (outcome.kind === "failure") {
          const problem = result.kind === "failure" ? result.problem : "it answered BADCOOKIE";
          outcome = failure(Rcode.SERVFAIL, `read ${udp ? "udp" : "tcp"} ${upstream.label}: ${problem}`);
        }
        if (--attemptsLeft === 0) break;
      }
      if (outcome.kind === "failure" && hadFairTry && bucket !== undefined) {
        traffic.failures.add(own.id, query, outcome, pending.upstream?.label ?? "");
        own.failedAtMs = performance.now();
      }
      return outcome;
    } finally {
      if (ownLimit) traffic.releaseAssured(ownLimit, query.client.address, permits);
      else traffic.inFlight.release(own.inFlight, query.client.address, permits);
      if (bucket !== undefined) traffic.pending.remove(pending, bucket);
      noteUpstream(query, pending.upstream);
      if (pending.waiters) for (const tell of pending.waiters) tell(outcome);
    }
  }

  /** Undefined if other directives have filled the queue, and the query is to go upstream by itself. */
  private waitFor(identical: PendingQuery, query: Query, isSilent: boolean): Result | undefined {
    const { waiting } = this.traffic;
    const share = this.own.waiting;
    const permits = permitsFor(query, query.bytes, waiting.limit);
    if (!waiting.tryAcquire(share, isSilent, query.client.address, permits)) {
      if (!isSilent && waiting.isCrowdedOut(share)) return undefined;
      this.metrics.droppedWaiting.add();
      return tooMany(waiting.limit);
    }
    this.metrics.merged.add();
    return new Promise((resolve) => {
      identical.waiters ??= [];
      identical.waiters.push((outcome) => {
        waiting.release(share, query.client.address, permits);
        noteUpstream(query, identical.upstream);
        query.trace.recorder?.note(notAskedStep("pending", query.trace.upstream, outcome));
        resolve(query.askedName === identical.query.askedName ? outcome : inOwnCase(outcome, query));
      });
    });
  }

  private refuse(limit: number): Failure {
    this.metrics.rejected.add();
    this.metrics.droppedInFlight.add();
    return tooMany(limit);
  }

  private isSilent({ trace }: Query): boolean {
    const { own } = this;
    if (!own.isSilent(trace.receivedAtMs)) return false;
    if (!this.hasRecoveredSince(own.silentSinceMs)) return true;
    own.noteReply(0);
    return false;
  }

  private hasRecoveredSince(sinceMs: number): boolean {
    for (const { health } of this.upstreams) if (health.recoveredAtMs > sinceMs) return true;
    return false;
  }

  /** The order in which the next query tries the upstreams. */
  private nextOrder(): readonly Upstream[] {
    const { upstreams, rule } = this;
    if (upstreams.length === 1 || rule.policy === "sequential") return upstreams;
    if (rule.policy === "random") return shuffle(upstreams.slice());
    const first = this.nextFirstChoice;
    this.nextFirstChoice = (first + 1) % upstreams.length;
    return [upstreams[first] as Upstream, ...upstreams.toSpliced(first, 1)];
  }
}

/** An internal lookup uses up the time of the client that caused it. */
function waitingSinceMs({ parent, receivedAtMs }: Query["trace"]): number {
  return parent ? waitingSinceMs(parent) : receivedAtMs;
}

function noteUpstream({ trace }: Query, upstream: Upstream | undefined): void {
  if (!upstream) return;
  trace.upstream = upstream.label;
  trace.metadata?.set("forward/upstream", upstream.readLabel);
}
