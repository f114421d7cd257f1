import type { ReuseCounters } from "../../client/client.ts";
import { RCODES, Rcode } from "../../dns/codes.ts";
import { formatName, type LowerName, ROOT } from "../../dns/name.ts";
import type { Registry } from "../../metrics/registry.ts";
import { type Counter, type Histogram, QUERY_SECONDS_BUCKETS } from "../../metrics/series.ts";
import { type FailureStreak, isFailureCode } from "./failure-streak.ts";
import type { ForwardRule } from "./options.ts";

const PROXY_NAME = "forward";
/** Queries wait while they are shown, so not all of many thousands are. */
const MAX_UPSTREAMS_AT_ZERO = 1000;

const DURATIONS = {
  name: "coredns_proxy_request_duration_seconds",
  help: "How long upstreams took to reply.",
  labels: ["proxy_name", "to", "rcode"],
  buckets: QUERY_SECONDS_BUCKETS,
};
const FAILED_CHECKS = {
  name: "coredns_proxy_healthcheck_failures_total",
  help: "Health checks that an upstream failed.",
  labels: ["proxy_name", "to"],
};
const FAILURES = {
  name: "portolan_forward_failures_total",
  help: "Queries to which an upstream gave no reply, SERVFAIL or REFUSED.",
  labels: ["zone", "to"],
};

export interface ForwardMetrics {
  readonly allDown: Counter;
  readonly rejected: Counter;
  readonly droppedInFlight: Counter;
  readonly droppedWaiting: Counter;
  readonly merged: Counter;
  readonly failedAgain: Counter;
}

export function forwardMetrics(registry: Registry): ForwardMetrics {
  const counter = (name: string, help: string): Counter => registry.counter({ name, help }).with();
  return {
    allDown: counter("coredns_forward_healthcheck_broken_total", "Queries that found every upstream down."),
    rejected: counter("coredns_forward_max_concurrent_rejects_total", "Queries refused as too many were in flight."),
    droppedInFlight: registry.dropped("forward_in_flight"),
    droppedWaiting: registry.dropped("forward_waiting"),
    merged: counter("portolan_forward_merged_total", "Queries that shared the upstream query of an identical one."),
    failedAgain: counter("portolan_forward_cached_failures_total", "Queries failed at once as they had just failed."),
  };
}

/** The zone that a directive's series are labelled with: its own, or for `.` its block's first. */
export function zoneOf({ from }: ForwardRule, blockZones: readonly LowerName[]): LowerName {
  return from === ROOT ? (blockZones[0] ?? ROOT) : from;
}

/** Returns a function that shows an upstream's counts before they first rise. */
export function upstreamsAtZero(registry: Registry): (zone: LowerName, to: string) => void {
  const [failures, failedChecks] = [registry.counter(FAILURES), registry.counter(FAILED_CHECKS)];
  const durations = registry.histogram(DURATIONS);
  const shown = new Set<string>();
  let left = MAX_UPSTREAMS_AT_ZERO;
  return (zone, to) => {
    if (left-- <= 0) return;
    failures.showAtZero(formatName(zone), to);
    if (shown.has(to)) return;
    shown.add(to);
    failedChecks.showAtZero(PROXY_NAME, to);
    for (const rcode of ["NOERROR", "NXDOMAIN", "SERVFAIL", "REFUSED"]) durations.showAtZero(PROXY_NAME, to, rcode);
  };
}

export function failedCheckCounter(registry: Registry, to: string): Counter {
  return registry.counter(FAILED_CHECKS).with(PROXY_NAME, to);
}

export function reuseCounters(registry: Registry, to: string, proto: string): ReuseCounters {
  const counter = (name: string, help: string): Counter =>
    registry.counter({ name, help, labels: ["proxy_name", "to", "proto"] }).with(PROXY_NAME, to, proto);
  return {
    hits: counter("coredns_proxy_conn_cache_hits_total", "Queries sent on a socket that was already open."),
    misses: counter("coredns_proxy_conn_cache_misses_total", "Queries for which a socket was opened."),
  };
}

/** What came of the queries that one directive sent to one upstream. */
export class UpstreamMetrics {
  private durations: (Histogram | undefined)[] | undefined = undefined;
  private failures: Counter | undefined = undefined;

  constructor(
    private readonly registry: Registry,
    private readonly zone: LowerName,
    private readonly to: string,
    /** Shared with the directive's other upstreams. */
    readonly streak: FailureStreak,
  ) {}

  noteFailure(): void {
    this.failures ??= this.registry.counter(FAILURES).with(formatName(this.zone), this.to);
    this.failures.add();
    this.streak.noteFailure();
  }

  noteReply(rcode: number, tookMs: number): void {
    if (isFailureCode(rcode)) this.noteFailure();
    else this.streak.noteAnswer();
    // An upstream could send any of 4096 codes, so the unassigned ones share a series.
    const slot = Math.min(rcode, Rcode.BADCOOKIE + 1);
    this.durations ??= [];
    this.durations[slot] ??= this.registry
      .histogram(DURATIONS)
      .with(PROXY_NAME, this.to, rcode > Rcode.BADCOOKIE ? "other" : RCODES.format(rcode));
    this.durations[slot].observe(tookMs / 1000);
  }
}
