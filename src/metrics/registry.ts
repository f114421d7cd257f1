import type { DropReason } from "./drop-reasons.ts";
import { formatLabels } from "./labels.ts";
import { Counter, DropCounter, Gauge, Histogram } from "./series.ts";

/** Labels come from the configuration, not from clients, so this is far above any real need. */
const MAX_SERIES_PER_METRIC = 10_000;
/** Lines of a scrape, so that thousands of zones that nobody asks for do not make it huge. */
const MAX_ZERO_SAMPLES_PER_METRIC = 4000;

export interface MetricDefinition {
  readonly name: string;
  readonly help: string;
  readonly labels?: readonly string[];
}

interface Shape extends MetricDefinition {
  readonly type: "counter" | "gauge" | "histogram";
  readonly buckets?: readonly number[];
  /** Whether the values of several threads add up. If not, the main thread's is shown. */
  readonly summed: boolean;
}

/** One metric in one thread. */
export interface MetricValues extends Shape {
  /** By their labels, as `formatLabels` writes them. One that is not to be shown yet has no values. */
  readonly series: {
    keys(): Iterable<string>;
    has(labels: string): boolean;
    get(labels: string): readonly number[] | undefined;
  };
}

interface Readable {
  read(): number[];
}

export class Metric<Series extends Readable> {
  private readonly series = new Map<string, Series>();
  private readonly shownAtZero = new Set<string>();

  constructor(
    readonly shape: Shape,
    private readonly create: () => Series,
    private readonly onOverflow: () => void,
  ) {
    if (!shape.labels?.length) this.with();
  }

  /** The series with these label values, in the order of the definition. Too slow to call for each query. */
  with(...labelValues: string[]): Series {
    const key = formatLabels(this.shape.labels ?? [], labelValues);
    const existing = this.series.get(key);
    if (existing) return existing;
    const series = this.create();
    if (this.series.size < MAX_SERIES_PER_METRIC + this.shownAtZero.size) this.series.set(key, series);
    else this.onOverflow();
    return series;
  }

  /** @internal Shows a series before it first rises, since `rate()` cannot see a first value. */
  showAtZero(...labelValues: string[]): void {
    const { shape, series, shownAtZero } = this;
    const samples = shape.buckets ? shape.buckets.length + 3 : 1;
    if ((shownAtZero.size + 1) * samples > MAX_ZERO_SAMPLES_PER_METRIC) return;
    const key = formatLabels(shape.labels ?? [], labelValues);
    shownAtZero.add(key);
    if (!series.has(key)) series.set(key, this.create());
  }

  /** Forgets every series, for a gauge that describes what a new configuration may no longer have. */
  clear(): void {
    this.series.clear();
  }

  /** @internal Each series is read when it is asked for. */
  read(): MetricValues {
    const { shape, series, shownAtZero } = this;
    const get = (labels: string): number[] | undefined => {
      const values = series.get(labels)?.read();
      // Any other count appears on first use, however early its plugin asked for it.
      const isAlwaysShown = shape.type === "gauge" || labels === "" || shownAtZero.has(labels);
      return isAlwaysShown || values?.some(Boolean) ? values : undefined;
    };
    return { ...shape, series: { keys: () => series.keys(), has: (labels) => series.has(labels), get } };
  }
}

/** Asking twice for one name gives one metric, so values outlive a reload. */
export class Registry {
  private readonly metrics = new Map<string, Metric<Readable>>();
  private readonly collectors = new Set<() => void>();

  counter(definition: MetricDefinition): Metric<Counter> {
    return this.define({ ...definition, type: "counter", summed: true }, () => new Counter());
  }

  gauge(definition: MetricDefinition & { readonly summed?: boolean }): Metric<Gauge> {
    return this.define({ summed: false, ...definition, type: "gauge" }, () => new Gauge());
  }

  histogram(definition: MetricDefinition & { readonly buckets: readonly number[] }): Metric<Histogram> {
    return this.define({ ...definition, type: "histogram", summed: true }, () => new Histogram(definition.buckets));
  }

  /** @internal Counts what was refused or thrown away because one of the server's bounds was reached. */
  dropped(reason: DropReason): Counter {
    const help = "Queries, replies, connections, log lines and series dropped at a limit.";
    const shape = { name: "portolan_dropped_total", help, labels: ["reason"], type: "counter", summed: true } as const;
    const metric = this.define(shape, () => new DropCounter());
    metric.showAtZero(reason);
    return metric.with(reason);
  }

  /** Calls `collect` before each scrape, until the returned function is called. */
  onCollect(collect: () => void): () => void {
    // Two loads may bring the same function, and the end of one must not end the other's.
    const own = (): void => collect();
    this.collectors.add(own);
    return () => this.collectors.delete(own);
  }

  /** @internal */
  read(): MetricValues[] {
    for (const collect of this.collectors) collect();
    return [...this.metrics.values()].map((metric) => metric.read());
  }

  private define<Series extends Readable>(shape: Shape, create: () => Series): Metric<Series> {
    if (![shape.name, ...(shape.labels ?? [])].every((name) => /^[a-z_]\w*$/i.test(name))) {
      throw new Error(`the name or a label of the metric "${shape.name}" is not letters, digits and underscores`);
    }
    const metric = this.metrics.get(shape.name) ?? new Metric(shape, create, () => this.dropped("metric_series").add());
    if (metric.shape.type !== shape.type)
      throw new Error(`the metric "${shape.name}" is already a ${metric.shape.type}`);
    this.metrics.set(shape.name, metric);
    return metric as Metric<Series>;
  }
}
