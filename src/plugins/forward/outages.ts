import { formatName, type LowerName, ROOT } from "../../dns/name.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { Forwarder } from "./forwarder.ts";

export interface ForwardingBlock {
  readonly zones: readonly LowerName[];
  readonly directives: readonly { readonly forwarder: Forwarder }[];
}

/** Names, at each scrape, the directives that have no upstream left. */
export class Outages {
  /** Those that serve. */
  readonly blocks = new Set<ForwardingBlock>();
  readonly close: () => void;

  constructor(metrics: Registry) {
    const gauge = metrics.gauge({
      name: "portolan_forward_all_upstreams_down",
      help: "Threads that find every upstream of a forward directive down.",
      labels: ["zone", "to"],
      summed: true,
    });
    const stopCollecting = metrics.onCollect(() => {
      gauge.clear();
      for (const { zones, directives } of this.blocks) {
        for (const { forwarder } of directives) {
          const { rule, upstreams } = forwarder;
          if (!upstreams.every((upstream) => upstream.isDown(rule.maxFails))) continue;
          const zone = rule.from === ROOT ? (zones[0] ?? ROOT) : rule.from;
          gauge.with(formatName(zone), upstreams.map(({ label }) => label).join(" ")).set(1);
        }
      }
    });
    this.close = () => {
      stopCollecting();
      gauge.clear();
    };
  }
}
