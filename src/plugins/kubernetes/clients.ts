import type { ClusterIndex } from "../../cluster/cluster-index.ts";
import { unpack } from "../../cluster/packed.ts";
import type { Ip } from "../../dns/ip.ts";
import type { Metric, Registry } from "../../metrics/registry.ts";
import type { Counter } from "../../metrics/series.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { type Sample, type SampleReader, sampler } from "../../server/sampler.ts";

/** Counts the queries to all blocks by the Namespace of the Pod that sent them, while a block knows the Pods. */
export async function countClients(index: ClusterIndex, context: BuiltInContext): Promise<void> {
  const counter = await context.shared("clients", () => new ClientCounter(context.metrics));
  const use = { index };
  context.onServing(() => {
    counter.uses.add(use);
    counter.metric.showAtZero("");
  });
  context.onStop(() => counter.uses.delete(use));
}

class ClientCounter implements SampleReader {
  readonly uses = new Set<{ readonly index: ClusterIndex }>();
  readonly close: () => void;
  readonly metric: Metric<Counter>;
  /** For one batch only, as addresses pass to other Pods. */
  private readonly series = new Map<Ip, Counter>();
  private batch = 0;

  constructor(metrics: Registry) {
    this.metric = metrics.counter({
      name: "portolan_client_queries_total",
      help: "Queries by the Namespace of the Pod that sent them, which is empty for any other client.",
      labels: ["namespace"],
    });
    const stops = [sampler.subscribe(this), metrics.onCollect(sampler.catchUp)];
    this.close = () => {
      for (const stop of stops) stop();
    };
  }

  read({ client, weight, batch }: Sample): void {
    if (batch !== this.batch) this.series.clear();
    this.batch = batch;
    (this.series.get(client) ?? this.find(client)).add(weight);
  }

  private find(client: Ip): Counter {
    let namespace: string | undefined;
    for (const { index } of this.uses) namespace ??= unpack(index.podAt(client)?.key ?? "")[1];
    const series = this.metric.with(namespace ?? "");
    this.series.set(client, series);
    return series;
  }
}
