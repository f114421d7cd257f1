import { performance } from "node:perf_hooks";
import { PERIOD_MS, type Sample, type SampleReader, sampler } from "../server/sampler.ts";
import { Counts, MAX_UPSTREAMS, type PackedCounts, VIEWS } from "./counts.ts";
import { MAX_CENSUS_SECONDS } from "./protocol.ts";

/** What is kept of a span, in words: some 2,400 IPv4 clients and codes, 400 names, and 1,400 names by client. */
const KEPT_WORDS = { outcomes: 2 ** 11, clients: 14_336, names: 6656, clientNames: 24_576 };
/** Two spans become one if that is no longer than this share of its age. So 15 minutes take under 20 of them. */
const MAX_SPAN_SHARE = 1 / 3;
const OTHER_UPSTREAMS = "(others)";

/** Times are on the clock of `performance.now()`. */
export interface Span {
  readonly startMs: number;
  readonly endMs: number;
  readonly counts: PackedCounts;
}

/** Who has asked this thread what in the last 15 minutes. */
export class ThreadCensus implements SampleReader {
  /** By the numbers that stand for them in keys. */
  readonly upstreams = [""];
  startedAtMs = 0;
  private readonly numbers = new Map([["", 0]]);
  /** Oldest first. */
  private spans: Span[] = [];
  /** Those of the sampler's latest period. */
  private readonly live = new Counts();
  private liveSinceMs: number | undefined = undefined;

  start(): void {
    this.startedAtMs = performance.now();
    sampler.subscribe(this);
  }

  read(sample: Sample): void {
    if (sample.periodAtMs !== this.liveSinceMs) this.beginPeriod(sample.periodAtMs);
    this.live.add(sample, sample.upstream === "" ? 0 : this.numberOf(sample.upstream));
  }

  /** Those that reach past this time, the one that is still being counted included. */
  spansSince(sinceMs: number): Span[] {
    sampler.catchUp();
    return [...this.spans, ...this.liveSpan()].filter(({ endMs }) => endMs > sinceMs);
  }

  private liveSpan(maxWords?: typeof KEPT_WORDS): Span[] {
    const startMs = this.liveSinceMs;
    return startMs === undefined ? [] : [{ startMs, endMs: startMs + PERIOD_MS, counts: this.live.pack(maxWords) }];
  }

  private beginPeriod(nowMs: number): void {
    const { live } = this;
    const spans = [...this.spans, ...this.liveSpan(KEPT_WORDS)];
    this.spans = spans.filter(({ endMs }) => endMs > nowMs - 1000 * MAX_CENSUS_SECONDS);
    live.clear();
    this.mergeOnePair(nowMs);
    this.liveSinceMs = nowMs;
  }

  /** One is enough, as each period adds one span. It borrows the live counts, which are empty now. */
  private mergeOnePair(nowMs: number): void {
    const { spans, live } = this;
    const fits = (older: Span, newer?: Span): boolean =>
      newer !== undefined && newer.endMs - older.startMs <= MAX_SPAN_SHARE * (nowMs - newer.endMs);
    const at = spans.findIndex((span, index) => fits(span, spans[index + 1]));
    if (at < 0) return;
    const [older, newer] = spans.slice(at) as [Span, Span];
    for (const view of VIEWS) for (const { counts } of [older, newer]) live[view].addAll(counts[view]);
    spans.splice(at, 2, { startMs: older.startMs, endMs: newer.endMs, counts: live.pack(KEPT_WORDS) });
    live.clear();
  }

  private numberOf(upstream: string): number {
    const { numbers, upstreams } = this;
    const known = numbers.get(upstream);
    if (known !== undefined) return known;
    if (upstreams.length >= MAX_UPSTREAMS - 1 && upstream !== OTHER_UPSTREAMS) return this.numberOf(OTHER_UPSTREAMS);
    numbers.set(upstream, upstreams.length);
    return upstreams.push(upstream) - 1;
  }
}

export const census = new ThreadCensus();
