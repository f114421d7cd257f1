import { performance } from "node:perf_hooks";
import { Flag, Opcode, RCODES, Rcode } from "../../dns/codes.ts";
import type { LowerName } from "../../dns/name.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { footprint, isRehearsal, noteUnrepeatable } from "../../memo/footprint.ts";
import { NOBODY, type Peer } from "../../net/peer.ts";
import type { Handler } from "../../server/handler.ts";
import { mapReply, type Outcome, type Reply, type Result, SERVER_FAILURE } from "../../server/outcome.ts";
import type { Assumption, Query, Trace } from "../../server/query.ts";
import { sampler } from "../../server/sampler.ts";
import { wireToPassOn } from "../../server/signed.ts";
import { CacheEntry, kindOf, type Usage } from "./entry.ts";
import type { CacheSeries } from "./metrics.ts";
import type { CacheKind, CacheOptions, Prefetch, Stale } from "./options.ts";
import type { Origins } from "./origins.ts";
import type { RefreshLog } from "./refresh-log.ts";
import { lifetimeOf, ReplyType, replyTypeOf, uniform } from "./reply-type.ts";
import type { Store } from "./store.ts";

/** The memo's repeats do not show that an entry is in use, so one query gets here this often. */
const MAX_UNTOUCHED_MS = 10_000;
const NO_ASSUMPTIONS: readonly Assumption[] = [];
const NO_ZONES = new ZoneSet([]);

/**
 * It never hides data that this server holds: an answer built from the cluster is not stored, and one that relies on
 * something, such as a file being unchanged or an address being unknown, is used only while that holds.
 */
export class Cache {
  private readonly zones: ZoneSet;
  private readonly disabled: Record<CacheKind, ZoneSet>;

  constructor(
    private readonly options: CacheOptions,
    private readonly store: Store,
    private readonly origins: Origins,
    private readonly seriesOf: (query: Query) => CacheSeries,
    private readonly refreshLog: RefreshLog,
    private readonly next: Handler,
  ) {
    this.zones = new ZoneSet(options.zones);
    this.disabled = { success: setOf(options.success.disabled), denial: setOf(options.denial.disabled) };
  }

  handle(query: Query): Result {
    if (!this.zones.covers(query.name)) return this.next(query);
    const entries = this.store.entriesOf(query.name);
    const mayHit = entries && query.opcode === Opcode.QUERY && !wireToPassOn(query);
    const entry = mayHit ? this.choose(entries, query) : undefined;
    const usage = entry?.open();
    if (entry && usage) return this.use(entry, usage, query);
    query.trace.recorder?.note({ kind: "cache", result: "miss" });
    return this.fetch(query, true);
  }

  /** Whether a query at this time could be answered from the entry. */
  isUsable(entry: CacheEntry, nowMs: number, asker?: Query): boolean {
    const graceMs = entry.replyType === ReplyType.ServerFailure ? 0 : (this.options.stale?.maxMs ?? 0);
    const isInTime = nowMs < entry.storedAtMs + entry.lifetimeMs + graceMs;
    return isInTime && this.origins.isCurrent(entry) && allHold(entry.assumptions, asker);
  }

  private choose(entries: CacheEntry, query: Query): CacheEntry | undefined {
    const success = this.ifUsable(this.store.find(entries, query, "success"), query);
    const denial = this.ifUsable(this.store.find(entries, query, "denial"), query);
    if (!success || !denial) return success ?? denial;
    return denial.replyType === ReplyType.ServerFailure ||
      (this.options.prefersPositive && success.replyType === ReplyType.Answer)
      ? success
      : denial;
  }

  private ifUsable(entry: CacheEntry | undefined, query: Query): CacheEntry | undefined {
    return entry && this.isUsable(entry, query.trace.receivedAtMs, query) ? entry : undefined;
  }

  private use(entry: CacheEntry, usage: Usage, query: Query): Result {
    const { keepsTtl, prefetch, stale } = this.options;
    const { trace } = query;
    this.store.touch(entry);
    if (!entry.assumptions.some(isOfCluster)) {
      const series = this.seriesOf(query);
      series.requests.add();
      series.hits[entry.kind].add();
    }
    // A cache further out, when this is an internal lookup, must know them too.
    for (const assumption of entry.assumptions) trace.assume(assumption.holds, assumption.isOfCluster);
    const expiresAtMs = entry.storedAtMs + entry.lifetimeMs;
    const isStale = stale && trace.receivedAtMs >= expiresAtMs;
    trace.recorder?.note({
      kind: "cache",
      result: isStale ? "stale" : "hit",
      rcode: RCODES.format(usage.reply.rcode),
      ageSeconds: Math.floor(Math.max(0, trace.receivedAtMs - entry.storedAtMs) / 1000),
      source: entry.source,
    });
    if (entry.replyType === ReplyType.ServerFailure) blame(entry, trace);
    if (isStale || prefetch) noteUnrepeatable();
    if (isStale) return isRehearsal() ? SERVER_FAILURE : this.useStale(entry, usage, query, stale);

    const lifetime = Math.ceil(entry.lifetimeMs / 1000);
    const zeroAtMs = entry.storedAtMs + 1000 * lifetime;
    const remaining = Math.min(lifetime, Math.ceil((zeroAtMs - trace.receivedAtMs) / 1000));
    if (prefetch && !isRehearsal() && isPopular(usage, query, prefetch)) {
      if (remaining <= Math.ceil((prefetch.percent * lifetime) / 100)) this.refreshInBackground(entry, usage, query);
    }
    const reply = replay(usage, query, keepsTtl ? lifetime : remaining);
    if (!footprint) return reply;
    footprint.expiresAtMs = Math.min(footprint.expiresAtMs, expiresAtMs, trace.receivedAtMs + MAX_UNTOUCHED_MS);
    if (keepsTtl) return reply;
    footprint.countdown = { reply, zeroAtMs };
    footprint.nextTickAtMs = Math.min(footprint.nextTickAtMs, zeroAtMs - 1000 * (remaining - 1));
    return reply;
  }

  private useStale(entry: CacheEntry, usage: Usage, query: Query, { verifyMs, ttl }: Stale): Result {
    const answerStale = (): Reply => {
      this.seriesOf(query).servedStale.add();
      return replay(usage, query, ttl);
    };
    if (verifyMs === undefined) this.refreshInBackground(entry, usage, query);
    if (verifyMs === undefined || isResting(usage, query)) return answerStale();
    return new Promise((resolve) => {
      let isAnswered = false;
      const answer = (fresh?: Reply): void => {
        if (!isAnswered) resolve(fresh ?? answerStale());
        isAnswered = true;
        clearTimeout(timer);
      };
      const timer = verifyMs === Infinity ? undefined : setTimeout(answer, verifyMs);
      this.refresh(entry, usage, query, () => this.fetch(query, false)).then(answer);
    });
  }

  private refreshInBackground(entry: CacheEntry, usage: Usage, query: Query): void {
    if (usage.isRefreshing || isResting(usage, query)) return;
    this.seriesOf(query).prefetches.add();
    const askOver = (transport: Peer["transport"]): Result =>
      this.fetch(query.withTrace(query.trace.detached(performance.now()), { ...NOBODY, transport }), false);
    // As the client would ask: an upstream may have no TCP port, or no UDP one.
    void this.refresh(entry, usage, query, () =>
      mapReply(askOver(query.transport), (reply) =>
        reply.flags & Flag.TC && query.transport === "udp" ? askOver("tcp") : reply,
      ),
    );
  }

  /** Gives the new reply if it is one that replaces the entry. */
  private async refresh(entry: CacheEntry, usage: Usage, query: Query, ask: () => Result): Promise<Reply | undefined> {
    const { stale, prefersPositive } = this.options;
    usage.isRefreshing = true;
    const outcome = await Promise.resolve(ask()).catch((error) => query.trace.entrance.recover(error, query));
    usage.isRefreshing = false;
    const isSettled =
      outcome.kind === "reply" &&
      !(outcome.flags & Flag.TC) &&
      (outcome.rcode === Rcode.NOERROR || outcome.rcode === Rcode.NXDOMAIN);
    const mustAnswer = prefersPositive && entry.replyType === ReplyType.Answer;
    if (isSettled && (!mustAnswer || replyTypeOf(query, outcome) === ReplyType.Answer)) {
      // The new reply may be one that is not stored, such as the cluster's.
      this.store.remove(entry);
      return outcome;
    }
    if (!isSettled) this.refreshLog.failed(query, outcome);
    usage.restsUntilMs = performance.now() + (stale?.recheckMs ?? 0);
    return undefined;
  }

  private fetch(query: Query, isMiss: boolean): Result {
    const { clusterReads, assumption } = query.trace;
    // With AD set, a validating upstream says whether the answer is authentic (RFC 6840 §5.7), for later clients too.
    query.trace.upstreamFlags = Flag.AD;
    const result = this.next(query);
    if (result instanceof Promise) return this.admitLater(result, query, isMiss, clusterReads, assumption);
    return this.admit(result, query, isMiss, clusterReads, assumption);
  }

  /** Apart from `fetch`, which would otherwise allocate for this closure on every query. */
  private admitLater(
    pending: Promise<Outcome>,
    query: Query,
    isMiss: boolean,
    clusterReads: number,
    assumption: Assumption | undefined,
  ): Result {
    return pending.then((outcome) => this.admit(outcome, query, isMiss, clusterReads, assumption));
  }

  /** The last two arguments say what the trace held before the query went down the chain. */
  private admit(
    outcome: Outcome,
    query: Query,
    isMiss: boolean,
    clusterReads: number,
    assumption: Assumption | undefined,
  ): Outcome {
    const { trace } = query;
    const isFromCluster = trace.clusterReads > clusterReads;
    const relied = isFromCluster ? NO_ASSUMPTIONS : assumedSince(assumption, trace.assumption);
    // Its repeat would be a hit.
    if (!isFromCluster) noteUnrepeatable();
    if (isMiss && !isFromCluster && !relied.some(isOfCluster)) {
      const series = this.seriesOf(query);
      series.requests.add();
      series.misses.add();
    }
    if (outcome.kind !== "reply" || outcome.wire) return outcome;
    const replyType = replyTypeOf(query, outcome);
    const lifetime = lifetimeOf(outcome, replyType, this.options);
    const reply = uniform(outcome, outcome.flags, Math.floor(lifetime));
    const isStorable = lifetime > 0 && replyType !== ReplyType.Incomplete && replyType !== ReplyType.Other;
    if (isStorable && !isFromCluster && !isRehearsal()) this.keep(query, reply, replyType, lifetime, relied);
    return withAdIfWanted(reply, query);
  }

  private keep(
    query: Query,
    reply: Reply,
    replyType: ReplyType,
    lifetime: number,
    assumptions: readonly Assumption[],
  ): void {
    const { store } = this;
    if (query.trace.receivedAtMs < store.flushedAtMs) return;
    // What an upstream tells the holder of a key is for nobody else, even if it does not sign it.
    if (wireToPassOn(query)) return;
    const kind = kindOf(replyType);
    const entries = store.entriesOf(query.name);
    const success = store.find(entries, query, "success");
    const denial = store.find(entries, query, "denial");
    // A failure says nothing about the name, so it replaces nothing that does.
    if (replyType === ReplyType.ServerFailure && denial?.replyType === ReplyType.Denial && this.ifUsable(denial, query))
      return;
    const keepsAnswer =
      this.options.prefersPositive && success?.replyType === ReplyType.Answer && replyType !== ReplyType.Answer;
    if (keepsAnswer && kind === "success" && this.ifUsable(success, query)) return;
    store.remove(denial);
    if (kind === "success" || (replyType === ReplyType.Denial && !keepsAnswer)) store.remove(success);
    if (this.disabled[kind].covers(query.name)) return;

    const origin = this.origins.of(query);
    const entry = new CacheEntry(query, reply, replyType, lifetime * 1000, performance.now(), assumptions, origin);
    // A name that was popular still is.
    const earlier = this.options.prefetch && (success ?? denial)?.usage;
    if (earlier) Object.assign(entry.open() ?? {}, { hits: earlier.hits, lastHitMs: earlier.lastHitMs });
    this.seriesOf(query).evictions[kind].add(store.add(entry, entries && store.entriesOf(query.name)));
  }
}

/** Or `top` would show one failure of an upstream, and then all its repeats as the server's own. */
function blame({ upstream }: CacheEntry, trace: Trace): void {
  trace.upstream = upstream;
  if (upstream !== "" && sampler.isOpen) noteUnrepeatable();
}

function setOf(zones: readonly LowerName[]): ZoneSet {
  return zones.length > 0 ? new ZoneSet(zones) : NO_ZONES;
}

function allHold(assumptions: readonly Assumption[], asker: Query | undefined): boolean {
  for (const { holds } of assumptions) if (!holds(asker)) return false;
  return true;
}

function isOfCluster(assumption: Assumption): boolean {
  return assumption.isOfCluster;
}

function assumedSince(before: Assumption | undefined, latest: Assumption | undefined): readonly Assumption[] {
  if (latest === before) return NO_ASSUMPTIONS;
  const added: Assumption[] = [];
  for (let next = latest; next && next !== before; next = next.earlier) added.push(next);
  return added;
}

function isResting(usage: Usage, { trace }: Query): boolean {
  return trace.receivedAtMs < usage.restsUntilMs;
}

/** Counts the hit. */
function isPopular(usage: Usage, { trace }: Query, { hits, gapMs }: Prefetch): boolean {
  usage.hits = trace.receivedAtMs - usage.lastHitMs > gapMs ? 1 : usage.hits + 1;
  usage.lastHitMs = trace.receivedAtMs;
  return usage.hits >= hits;
}

function withAdIfWanted(reply: Reply, query: Query): Reply {
  const isUnwanted = reply.flags & Flag.AD && !query.dnssecOk && !(query.flags & Flag.AD);
  return isUnwanted ? reply.with({ flags: reply.flags & ~Flag.AD }) : reply;
}

/** A hit has AA, as in CoreDNS: some stub resolvers take a reply with neither AA nor RA for a lame server's. */
function replay(usage: Usage, query: Query, ttl: number): Reply {
  const kept = Flag.RA | Flag.AD;
  usage.reply = uniform(usage.reply, query.replyFlags(Flag.AA | (usage.reply.flags & kept)), ttl);
  return withAdIfWanted(usage.reply, query);
}
