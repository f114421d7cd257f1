import type { MetricSnapshot } from "./registry.ts";

export const EXPOSITION_TYPE = "text/plain; version=0.0.4; charset=utf-8";

/** Prometheus's text format. `snapshots` may name a metric once for each thread, the main thread first. */
export function expose(snapshots: readonly MetricSnapshot[]): string {
  const merged = new Map<string, { metric: MetricSnapshot; rows: Map<string, readonly number[]> }>();
  for (const metric of snapshots) {
    const earlier = merged.get(metric.name);
    if (earlier && !metric.summed) continue;
    const rows = earlier?.rows ?? new Map<string, readonly number[]>();
    for (const { labelValues, values } of metric.series) {
      const labels = formatLabels(metric.labels ?? [], labelValues);
      const sofar = rows.get(labels);
      rows.set(labels, sofar ? values.map((value, at) => value + (sofar[at] ?? 0)) : values);
    }
    merged.set(metric.name, { metric, rows });
  }
  return [...merged.values()]
    .filter(({ rows }) => rows.size > 0)
    .sort((a, b) => (a.metric.name < b.metric.name ? -1 : 1))
    .flatMap(({ metric, rows }) => [
      `# HELP ${metric.name} ${escapeText(metric.help)}\n# TYPE ${metric.name} ${metric.type}\n`,
      ...[...rows].map(([labels, values]) => formatSeries(metric, labels, values)),
    ])
    .join("");
}

function formatSeries({ name, buckets }: MetricSnapshot, labels: string, values: readonly number[]): string {
  if (!buckets) return sample(name, labels, values[0] ?? 0);
  let count = 0;
  const cumulative = [...buckets, Infinity].map((bound, at) => {
    count += values[at] ?? 0;
    return sample(`${name}_bucket`, `${labels}${labels && ","}le="${formatNumber(bound)}"`, count);
  });
  return (
    cumulative.join("") + sample(`${name}_sum`, labels, values.at(-1) ?? 0) + sample(`${name}_count`, labels, count)
  );
}

function sample(name: string, labels: string, value: number): string {
  return `${name}${labels && `{${labels}}`} ${formatNumber(value)}\n`;
}

function formatLabels(names: readonly string[], values: readonly string[]): string {
  const pairs = names.map((name, at) => `${name}="${escapeText(values[at] ?? "").replaceAll('"', '\\"')}"`);
  return pairs.sort().join(",");
}

function formatNumber(value: number): string {
  return Math.abs(value) === Infinity ? `${value < 0 ? "-" : "+"}Inf` : String(value);
}

function escapeText(text: string): string {
  return text.replaceAll("\\", "\\\\").replaceAll("\n", "\\n");
}
