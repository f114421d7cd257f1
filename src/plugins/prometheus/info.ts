import manifest from "../../../package.json" with { type: "json" };
import type { ServerKey } from "../../corefile/keys.ts";
import { formatName } from "../../dns/name.ts";
import { SERVER_DROP_REASONS } from "../../metrics/drop-reasons.ts";
import { capability } from "../../server/capabilities.ts";
import type { BlockContext, BuiltInContext } from "../../server/context.ts";
import { showQueriesAtZero } from "./queries.ts";

const MEASURED_BLOCK = capability<BlockContext>("block with metrics");

/** The gauges that say what is running, and the counts that are to be there from the start. */
export function describeServer(context: BuiltInContext): void {
  const { metrics, block } = context;
  context.provide(MEASURED_BLOCK, block);
  context.onServing(() => {
    const blocks = context.findEverywhere(MEASURED_BLOCK);
    if (blocks[0] !== block) return;
    for (const reason of SERVER_DROP_REASONS) metrics.dropped(reason);
    showQueriesAtZero(metrics, blocks);
    metrics
      .gauge({
        name: "coredns_build_info",
        help: "The server's version.",
        labels: ["version", "revision", "goversion"],
      })
      .with(manifest.version, "portolan", `node${process.versions.node}`)
      .set(1);

    const enabled = metrics.gauge({
      name: "coredns_plugin_enabled",
      help: "The plugins that handle a block's queries.",
      labels: ["server", "zone", "view", "name"],
    });
    enabled.clear();
    for (const { keys, listenAddresses, view, chain } of blocks) {
      const { scheme, port, zone } = keys[0] as ServerKey;
      for (const { label } of listenAddresses.filter((at) => at.scheme === scheme && at.port === port)) {
        for (const name of chain) enabled.with(label, formatName(zone), view, name).set(1);
      }
    }
  });
}
