import { formatName, type LowerName } from "../../dns/name.ts";
import type { Metric, Registry } from "../../metrics/registry.ts";
import type { Counter, Gauge } from "../../metrics/series.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { perRoute } from "../../server/handler.ts";
import type { Query } from "../../server/query.ts";
import type { CacheKind } from "./options.ts";
import type { Store } from "./store.ts";

export interface CacheSeries {
  readonly requests: Counter;
  readonly misses: Counter;
  readonly prefetches: Counter;
  readonly servedStale: Counter;
  readonly hits: Record<CacheKind, Counter>;
  readonly evictions: Record<CacheKind, Counter>;
}

const LABELS = ["server", "zones", "view"];
const LABELS_WITH_TYPE = [...LABELS, "type"];
const KINDS = ["success", "denial"] as const;
const HITS = { name: "coredns_cache_hits_total", help: "Queries answered from the cache.", labels: LABELS_WITH_TYPE };
const MISSES = { name: "coredns_cache_misses_total", help: "Queries that the cache could not answer.", labels: LABELS };

export function cacheSeries(metrics: Registry, zonesText: string): (query: Query) => CacheSeries {
  return perRoute(({ server, view }) => {
    const counter = (name: string, help: string): Counter =>
      metrics.counter({ name: `coredns_cache_${name}_total`, help, labels: LABELS }).with(server, zonesText, view);
    const byKind = <Series>(metric: { with(...values: string[]): Series }): Record<CacheKind, Series> => ({
      success: metric.with(server, zonesText, view, "success"),
      denial: metric.with(server, zonesText, view, "denial"),
    });
    return {
      requests: counter("requests", "Hits and misses. Answers that depend on the cluster are neither."),
      misses: metrics.counter(MISSES).with(server, zonesText, view),
      prefetches: counter("prefetch", "Entries refreshed in the background."),
      servedStale: counter("served_stale", "Queries answered from expired entries."),
      hits: byKind(metrics.counter(HITS)),
      evictions: byKind(
        metrics.counter({
          name: "coredns_cache_evictions_total",
          help: "Entries dropped to make room.",
          labels: LABELS_WITH_TYPE,
        }),
      ),
    };
  });
}

/** Shows the serving caches, asked or not. Their sizes are read at each scrape, as one may evict another's entries. */
export class CacheCollector {
  readonly close: () => void;
  private readonly reports = new Set<(gauge: Metric<Gauge>) => void>();
  private readonly hits: Metric<Counter>;
  private readonly misses: Metric<Counter>;

  constructor(metrics: Registry) {
    this.hits = metrics.counter(HITS);
    this.misses = metrics.counter(MISSES);
    const labels = LABELS_WITH_TYPE;
    const gauge = metrics.gauge({ name: "coredns_cache_entries", help: "Entries in the cache.", labels, summed: true });
    const stopCollecting = metrics.onCollect(() => {
      gauge.clear();
      for (const report of this.reports) report(gauge);
    });
    this.close = () => {
      stopCollecting();
      gauge.clear();
    };
  }

  showWhileServing(store: Store, zonesText: string, context: BuiltInContext): void {
    const { listenAddresses, view } = context.block;
    let isScraped = false;
    const report = (gauge: Metric<Gauge>): void => {
      for (const { label } of listenAddresses) {
        if (!isScraped) this.showAtZero(label, zonesText, view);
        if (store.hasBeenUsed) for (const kind of KINDS) gauge.with(label, zonesText, view, kind).set(store.size(kind));
      }
      isScraped = true;
    };
    context.onServing(() => this.reports.add(report));
    context.onStop(() => this.reports.delete(report));
  }

  private showAtZero(...labels: string[]): void {
    this.misses.showAtZero(...labels);
    for (const kind of KINDS) this.hits.showAtZero(...labels, kind);
  }
}

/** The value of the label `zones`. */
export async function zonesLabelOf(zones: readonly LowerName[]): Promise<string> {
  const names: string[] = [];
  await eachInTurns(zones, (zone) => names.push(formatName(zone)));
  return names.join(",");
}
