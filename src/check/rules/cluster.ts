import { isForwardZone } from "../../dns/reverse.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { isRefused, lineOf, type RuleSearch } from "./block.ts";
import { describeZone, intersect, servedZones, without } from "./zones.ts";

const CLIENT_LABEL = /kubernetes\/client-[\w-]+/;

export function* needsPodsVerified(block: PlannedBlock): RuleSearch {
  const kubernetes = pluginOf(block, "kubernetes");
  if (kubernetes?.options.pods === "verified" || isRefused(block, "kubernetes")) return;
  const rule = "needs-pods-verified";
  const suggestion = `set "pods verified" in ${kubernetes ? "kubernetes" : "a kubernetes directive of this block"}; it watches every Pod, which costs memory`;
  const source = pluginOf(block, "autopath")?.options.source;
  if (source?.text === "@kubernetes") {
    const problem = 'without "pods verified", autopath knows no client and does nothing';
    yield { at: source, rule, problem, suggestion };
  }
  // Any plugin may read a label, a user's too, so every word is searched.
  for (const directive of block.source.directives) {
    for (const { args } of [directive, ...directive.options]) {
      for (const at of args) {
        const label = CLIENT_LABEL.exec(at.text)?.[0];
        yield label
          ? { at, rule, problem: `without "pods verified", the label ${label} is never set`, suggestion }
          : undefined;
      }
    }
  }
}

export function* staleClusterNames(block: PlannedBlock): RuleSearch {
  const kubernetes = pluginOf(block, "kubernetes");
  const cache = pluginOf(block, "cache");
  if (!kubernetes || !cache?.options.stale || cache.options.stale.verifyMs !== undefined) return;
  const cached = yield* intersect(yield* servedZones(kubernetes.options.zones, block), cache.options.zones);
  const zone = (yield* without(cached, cache.options.success.disabled)).find(isForwardZone);
  if (!zone) return;
  const { name, args } = lineOf(cache.directives, "serve_stale");
  yield {
    at: name,
    rule: "stale-cluster-names",
    problem: `serve_stale covers ${describeZone(zone)}, so CoreDNS, unlike Portolan, gives clients the addresses of Pods long gone`,
    suggestion: `write "serve_stale ${args[0]?.text ?? "1h"} verify", or disable caching for that zone`,
  };
}
