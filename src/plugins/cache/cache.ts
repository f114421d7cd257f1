import { Flag, Opcode, Rcode } from "../../dns/codes.ts";
import { ANY_IPV4 } from "../../dns/ip.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import type { Peer } from "../../net/peer.ts";
import type { Handler } from "../../server/handler.ts";
import type { Outcome, Reply, Result } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { Assumption } from "../../server/trace.ts";
import type { CacheSeries } from "./metrics.ts";
import { lifetimeOf, Nature, natureOf, uniform } from "./nature.ts";
import type { CacheOptions, Kind, Prefetch, Stale } from "./options.ts";
import { Entry, kindOf, type Store } from "./store.ts";

/** Who asks for a refresh that no client waits for. Over TCP, no answer is too large. */
const NOBODY: Peer = { transport: "tcp", address: ANY_IPV4, port: 0, localAddress: ANY_IPV4, localPort: 0, scope: 0 };

/**
 * It never hides the cluster: an answer built from cluster data is not stored, and one that relies on something
 * about the cluster, such as an address being unknown, is used only while that holds.
 */
export class Cache {
  private readonly zones: ZoneSet;
  private readonly disabled: Record<Kind, ZoneSet>;

  constructor(
    private readonly options: CacheOptions,
    private readonly store: Store,
    private readonly seriesOf: (query: Query) => CacheSeries,
    private readonly next: Handler,
  ) {
    this.zones = new ZoneSet(options.zones);
    this.disabled = { success: new ZoneSet(options.success.disabled), denial: new ZoneSet(options.denial.disabled) };
  }

  handle(query: Query): Result {
    if (!this.zones.covers(query.name)) return this.next(query);
    const entries = this.store.entriesOf(query.name);
    const entry = entries && query.opcode === Opcode.QUERY ? this.choose(entries, query) : undefined;
    return entry ? this.use(entry, query) : this.fetch(query, true);
  }

  private choose(entries: Entry, query: Query): Entry | undefined {
    const success = this.ifUsable(this.store.find(entries, query, "success"), query);
    const denial = this.ifUsable(this.store.find(entries, query, "denial"), query);
    if (!success || !denial) return success ?? denial;
    return denial.nature === Nature.ServerFailure || (this.options.prefersPositive && success.nature === Nature.Answer)
      ? success
      : denial;
  }

  private ifUsable(entry: Entry | undefined, { trace }: Query): Entry | undefined {
    if (!entry) return undefined;
    const graceMs = entry.nature === Nature.ServerFailure ? 0 : (this.options.stale?.maxMs ?? 0);
    const isInTime = trace.receivedAtMs - entry.storedAtMs < entry.lifetimeMs + graceMs;
    return isInTime && entry.assumptions.every(holds) ? entry : undefined;
  }

  private use(entry: Entry, query: Query): Result {
    const { keepsTtl, prefetch, stale } = this.options;
    const ageMs = Math.max(0, query.trace.receivedAtMs - entry.storedAtMs);
    this.store.touch(entry);
    if (entry.assumptions.length === 0) {
      const series = this.seriesOf(query);
      query.trace.count(series.requests);
      query.trace.count(series.hits[entry.kind]);
    }
    // A cache further out, when this is an internal lookup, must know them too.
    for (const assumption of entry.assumptions) query.trace.assume(assumption);
    const isStale = stale && ageMs >= entry.lifetimeMs;
    if (isStale || prefetch) query.trace.varies();
    if (isStale) return this.useStale(entry, query, stale);

    const lifetime = Math.ceil(entry.lifetimeMs / 1000);
    const remaining = lifetime - Math.floor(ageMs / 1000);
    if (prefetch && isPopular(entry, query, prefetch) && remaining <= Math.ceil((prefetch.percent * lifetime) / 100)) {
      this.refreshInBackground(entry, query);
    }
    const { recording } = query.trace;
    if (recording) {
      const nextTickMs = Math.min(entry.lifetimeMs, 1000 * Math.floor(ageMs / 1000 + 1));
      recording.validUntilMs = entry.repeatedUntilMs = entry.storedAtMs + nextTickMs;
    }
    return replay(entry, query, keepsTtl ? lifetime : remaining);
  }

  private useStale(entry: Entry, query: Query, { verifyMs, ttl }: Stale): Result {
    const answerStale = (): Reply => {
      this.seriesOf(query).servedStale.add();
      return replay(entry, query, ttl);
    };
    if (verifyMs === undefined) this.refreshInBackground(entry, query);
    if (verifyMs === undefined || isResting(entry, query)) return answerStale();
    return new Promise((resolve) => {
      let isAnswered = false;
      const answer = (fresh?: Reply): void => {
        if (!isAnswered) resolve(fresh ?? answerStale());
        isAnswered = true;
        clearTimeout(timer);
      };
      const timer = verifyMs === Infinity ? undefined : setTimeout(answer, verifyMs);
      this.refresh(entry, query).then(answer);
    });
  }

  private refreshInBackground(entry: Entry, query: Query): void {
    if (entry.isRefreshing || isResting(entry, query)) return;
    this.seriesOf(query).prefetches.add();
    void this.refresh(entry, query.withTrace(query.trace.detached(), NOBODY));
  }

  /** Gives the new reply if it is one that replaces the entry. */
  private async refresh(entry: Entry, query: Query): Promise<Reply | undefined> {
    const { stale, prefersPositive } = this.options;
    entry.isRefreshing = true;
    const outcome = await Promise.resolve(this.fetch(query, false)).catch((error) =>
      query.trace.entrance.recover(error, query),
    );
    entry.isRefreshing = false;
    const isSettled =
      outcome.kind === "reply" &&
      !(outcome.flags & Flag.TC) &&
      (outcome.rcode === Rcode.NOERROR || outcome.rcode === Rcode.NXDOMAIN);
    const mustAnswer = prefersPositive && entry.nature === Nature.Answer;
    if (isSettled && (!mustAnswer || natureOf(query, outcome) === Nature.Answer)) {
      // The new reply may be one that is not stored, such as the cluster's.
      this.store.remove(entry);
      return outcome;
    }
    entry.restsUntilMs = performance.now() + (stale?.recheckMs ?? 0);
    return undefined;
  }

  private fetch(query: Query, isMiss: boolean): Result {
    const { clusterReads, assumptions } = query.trace;
    // With AD set, a validating upstream says whether the answer is authentic (RFC 6840 §5.7), for later clients too.
    query.trace.upstreamFlags = Flag.AD;
    const result = this.next(query);
    if (result instanceof Promise) return this.admitLater(result, query, isMiss, clusterReads, assumptions.length);
    return this.admit(result, query, isMiss, clusterReads, assumptions.length);
  }

  /** Apart from `fetch`, which would otherwise allocate for this closure on every query. */
  private admitLater(
    pending: Promise<Outcome>,
    query: Query,
    isMiss: boolean,
    clusterReads: number,
    assumptions: number,
  ): Result {
    return pending.then((outcome) => this.admit(outcome, query, isMiss, clusterReads, assumptions));
  }

  /** The last two arguments say what the trace held before the query went down the chain. */
  private admit(outcome: Outcome, query: Query, isMiss: boolean, clusterReads: number, assumptions: number): Outcome {
    const { trace } = query;
    const isFromCluster = trace.clusterReads > clusterReads;
    if (!isFromCluster) trace.varies();
    if (isMiss && !isFromCluster && trace.assumptions.length === assumptions) {
      const series = this.seriesOf(query);
      series.requests.add();
      series.misses.add();
    }
    if (outcome.kind !== "reply") return outcome;
    const nature = natureOf(query, outcome);
    const lifetime = lifetimeOf(outcome, nature, this.options);
    const reply = uniform(outcome, outcome.flags, Math.floor(lifetime));
    if (!isFromCluster && lifetime > 0 && nature !== Nature.Incomplete && nature !== Nature.Other) {
      const relied = assumptions === 0 ? trace.assumptions : trace.assumptions.slice(assumptions);
      this.keep(query, reply, nature, lifetime, relied);
    }
    return withAdIfWanted(reply, query);
  }

  private keep(query: Query, reply: Reply, nature: Nature, lifetime: number, assumptions: readonly Assumption[]): void {
    const { store } = this;
    const kind = kindOf(nature);
    const entries = store.entriesOf(query.name);
    const success = store.find(entries, query, "success");
    const denial = store.find(entries, query, "denial");
    // A failure says nothing about the name, so it replaces nothing that does.
    if (nature === Nature.ServerFailure && denial?.nature === Nature.Denial && this.ifUsable(denial, query)) return;
    const keepsAnswer = this.options.prefersPositive && success?.nature === Nature.Answer && nature !== Nature.Answer;
    if (keepsAnswer && kind === "success" && this.ifUsable(success, query)) return;
    store.remove(denial);
    if (kind === "success" || (nature === Nature.Denial && !keepsAnswer)) store.remove(success);
    if (this.disabled[kind].covers(query.name)) return;

    const entry = new Entry(query, reply, nature, lifetime * 1000, performance.now(), assumptions);
    entry.hits = (success ?? denial)?.hits ?? 0;
    entry.lastHitMs = (success ?? denial)?.lastHitMs ?? 0;
    const series = this.seriesOf(query);
    series.evictions[kind].add(store.add(entry));
    series.entries.success.set(store.size("success"));
    series.entries.denial.set(store.size("denial"));
  }
}

function holds(assumption: Assumption): boolean {
  return assumption();
}

function isResting(entry: Entry, { trace }: Query): boolean {
  return trace.receivedAtMs < entry.restsUntilMs;
}

/** Counts the hit. */
function isPopular(entry: Entry, { trace }: Query, { hits, gapMs }: Prefetch): boolean {
  entry.hits = trace.receivedAtMs - entry.lastHitMs > gapMs ? 1 : entry.hits + 1;
  entry.lastHitMs = trace.receivedAtMs;
  return entry.hits >= hits;
}

function withAdIfWanted(reply: Reply, query: Query): Reply {
  const isUnwanted = reply.flags & Flag.AD && !query.dnssecOk && !(query.flags & Flag.AD);
  return isUnwanted ? reply.with({ flags: reply.flags & ~Flag.AD }) : reply;
}

/** A hit has AA, as in CoreDNS: some stub resolvers take a reply with neither AA nor RA for a lame server's. */
function replay(entry: Entry, query: Query, ttl: number): Reply {
  const kept = Flag.RA | Flag.AD;
  entry.reply = uniform(entry.reply, query.replyFlags(Flag.AA | (entry.reply.flags & kept)), ttl);
  return withAdIfWanted(entry.reply, query);
}
