// ExternalDNS's metrics under their own names, so that its dashboards and alerts go on working, and two of ours.
import manifest from "../../package.json" with { type: "json" };
import { groupBy } from "../collections/groups.ts";
import type { Metric, Registry } from "../metrics/registry.ts";
import type { Counter, Gauge } from "../metrics/series.ts";
import { isOnlyOwnership } from "./plan/ownership-text.ts";
import { isPublishedType, PUBLISHED_TYPES, type RecordSet } from "./record-set.ts";
import type { RunResult } from "./run.ts";
import { REASONS } from "./wanted.ts";
import type { ZoneCopy } from "./zone-copy.ts";

export class PublishMetrics {
  readonly sourceErrors: Counter;
  readonly registryErrors: Counter;
  readonly #noOpRuns: Counter;
  readonly #sourceTotal: Gauge;
  readonly #registryTotal: Gauge;
  readonly #lastSync: Gauge;
  readonly #lastReconcile: Gauge;
  readonly #failures: Gauge;
  readonly #sourceRecords: Metric<Gauge>;
  readonly #registryRecords: Metric<Gauge>;
  readonly #verifiedRecords: Metric<Gauge>;
  readonly #heldDeletions: Gauge;
  readonly #unpublished: Metric<Gauge>;

  constructor(registry: Registry) {
    const counter = (name: string, help: string): Counter =>
      registry.counter({ name: `external_dns_${name}`, help }).with();
    const gauges = (name: string, help: string, ...labels: string[]): Metric<Gauge> =>
      registry.gauge({ name: `external_dns_${name}`, help, labels });
    const gauge = (name: string, help: string): Gauge => gauges(name, help).with();
    gauges("build_info", "Always 1.", "version").with(manifest.version).set(1);
    this.sourceErrors = counter("source_errors_total", "Runs that could not read the cluster.");
    this.registryErrors = counter("registry_errors_total", "Runs that could not read or write the provider.");
    this.#noOpRuns = counter("controller_no_op_runs_total", "Good runs that had nothing to change.");
    this.#sourceTotal = gauge("source_endpoints_total", "Record sets that the cluster asks for.");
    this.#registryTotal = gauge("registry_endpoints_total", "Record sets at the provider, without ownership records.");
    this.#lastSync = gauge("controller_last_sync_timestamp_seconds", "When the last good run ended.");
    this.#lastReconcile = gauge("controller_last_reconcile_timestamp_seconds", "When the last run ended.");
    this.#failures = gauge("controller_consecutive_soft_errors", "Runs in a row that failed.");
    this.#sourceRecords = gauges("source_records", "Record sets that the cluster asks for.", "record_type");
    this.#registryRecords = gauges("registry_records", "Record sets at the provider.", "record_type");
    this.#verifiedRecords = gauges("controller_verified_records", "Record sets that are in both.", "record_type");
    this.#heldDeletions = registry
      .gauge({ name: "portolan_publish_held_deletions", help: "Deletions that the limit on them holds back." })
      .with();
    this.#unpublished = registry.gauge({
      name: "portolan_publish_unpublished_names",
      help: "Names that an object asks for and does not get.",
      labels: ["reason"],
    });
  }

  noteEnd(isGood: boolean): void {
    const nowSeconds = Math.floor(Date.now() / 1000);
    this.#lastReconcile.set(nowSeconds);
    if (isGood) this.#lastSync.set(nowSeconds);
    this.#failures.set(isGood ? 0 : this.#failures.value + 1);
  }

  noteResult({ problems, hasChanges, heldDeletions, notices }: RunResult): void {
    if (problems.length === 0 && !hasChanges) this.#noOpRuns.add();
    this.#heldDeletions.set(heldDeletions);
    const byReason = groupBy(notices, ({ reason }) => reason);
    for (const reason of REASONS.filter((each) => each !== "Ignored")) {
      this.#unpublished.with(reason).set(new Set(byReason.get(reason)?.map(({ name, origin }) => name ?? origin)).size);
    }
  }

  noteWanted(wanted: readonly RecordSet[]): void {
    const counts = new TypeCounts();
    for (const set of wanted) counts.add(set);
    this.#sourceTotal.set(counts.total);
    counts.show(this.#sourceRecords);
  }

  /** Only for all zones together, since a part would look like records that were lost. */
  noteZones(zones: readonly { readonly copy: ZoneCopy; readonly wanted: readonly RecordSet[] }[]): void {
    const [existing, verified] = [new TypeCounts(), new TypeCounts()];
    for (const { copy, wanted } of zones) {
      for (const name of copy.names()) for (const set of copy.at(name)) if (isCounted(set)) existing.add(set);
      const found = new Set(wanted.map(({ name, type, setIdentifier }) => copy.find(name, type, setIdentifier)));
      for (const set of found) if (set) verified.add(set);
    }
    this.#registryTotal.set(existing.total);
    existing.show(this.#registryRecords);
    verified.show(this.#verifiedRecords);
  }
}

/** ExternalDNS reads no SOA, CAA and the like. */
function isCounted(set: RecordSet): boolean {
  return isPublishedType(set.type) && !isOnlyOwnership(set);
}

class TypeCounts {
  total = 0;
  readonly #byType = new Map<string, number>();

  add({ type }: RecordSet): void {
    this.total++;
    this.#byType.set(type, (this.#byType.get(type) ?? 0) + 1);
  }

  show(metric: Metric<Gauge>): void {
    for (const type of PUBLISHED_TYPES) metric.with(type.toLowerCase()).set(this.#byType.get(type) ?? 0);
  }
}
