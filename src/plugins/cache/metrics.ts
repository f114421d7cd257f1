import { formatName, type LowerName } from "../../dns/name.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { Counter, Gauge } from "../../metrics/series.ts";
import { perRoute } from "../../server/handler.ts";
import type { Query } from "../../server/query.ts";
import type { Kind } from "./options.ts";

export interface CacheSeries {
  readonly requests: Counter;
  readonly misses: Counter;
  readonly prefetches: Counter;
  readonly servedStale: Counter;
  readonly hits: Record<Kind, Counter>;
  readonly evictions: Record<Kind, Counter>;
  readonly entries: Record<Kind, Gauge>;
}

export function cacheSeries(metrics: Registry, zones: readonly LowerName[]): (query: Query) => CacheSeries {
  const zonesText = zones.map(formatName).join(",");
  const labels = ["server", "zones", "view"];
  const typed = [...labels, "type"];
  return perRoute(({ server, view }) => {
    const counter = (name: string, help: string): Counter =>
      metrics.counter({ name: `coredns_cache_${name}_total`, help, labels }).with(server, zonesText, view);
    const byKind = <Series>(metric: { with(...values: string[]): Series }): Record<Kind, Series> => ({
      success: metric.with(server, zonesText, view, "success"),
      denial: metric.with(server, zonesText, view, "denial"),
    });
    return {
      requests: counter("requests", "Hits and misses. Answers that depend on the cluster are neither."),
      misses: counter("misses", "Queries that the cache could not answer."),
      prefetches: counter("prefetch", "Entries refreshed in the background."),
      servedStale: counter("served_stale", "Queries answered from expired entries."),
      hits: byKind(
        metrics.counter({ name: "coredns_cache_hits_total", help: "Queries answered from the cache.", labels: typed }),
      ),
      evictions: byKind(
        metrics.counter({
          name: "coredns_cache_evictions_total",
          help: "Entries dropped to make room.",
          labels: typed,
        }),
      ),
      entries: byKind(
        metrics.gauge({ name: "coredns_cache_entries", help: "Entries in the cache.", labels: typed, summed: true }),
      ),
    };
  });
}
