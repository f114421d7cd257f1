import { isInteger } from "../../corefile/arguments.ts";
import type { Complaint } from "../../corefile/syntax.ts";
import { ROOT } from "../../dns/name.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import {
  covers,
  describeZone,
  directivesOf,
  intersect,
  isForwardZone,
  optionsOf,
  servedZones,
  tokensOf,
  zonesIn,
} from "./block.ts";

const CLIENT_LABEL = /kubernetes\/client-[\w-]+/;

export function* needsPodsVerified(block: PlannedBlock): Iterable<Complaint> {
  const [kubernetes] = directivesOf(block, "kubernetes");
  if (kubernetes && optionsOf(kubernetes, "pods").at(-1)?.args[0]?.text === "verified") return;
  const rule = "needs-pods-verified";
  const suggestion = `set "pods verified" in ${kubernetes ? "kubernetes" : "a kubernetes directive of this block"}; it watches every Pod, which costs memory`;
  for (const directive of block.source.directives) {
    for (const at of tokensOf(directive)) {
      const label = CLIENT_LABEL.exec(at.text)?.[0];
      if (label) yield { at, rule, problem: `without "pods verified", the label ${label} is never set`, suggestion };
      if (directive.name.text === "autopath" && at.text === "@kubernetes") {
        yield { at, rule, problem: 'without "pods verified", autopath knows no client and does nothing', suggestion };
      }
    }
  }
}

export function* staleClusterNames(block: PlannedBlock): Iterable<Complaint> {
  const clusterZones = directivesOf(block, "kubernetes").flatMap((directive) => servedZones(directive, block));
  for (const cache of directivesOf(block, "cache")) {
    const serveStale = optionsOf(cache, "serve_stale").at(-1);
    if (!serveStale || serveStale.args[1]?.text.toLowerCase() === "verify") continue;
    const cached = zonesIn(cache.args.slice(cache.args[0] && isInteger(cache.args[0]) ? 1 : 0), block.zones);
    const disable = optionsOf(cache, "disable").findLast(({ args }) => args[0]?.text === "success");
    const disabled = disable ? zonesIn(disable.args.slice(1), [ROOT]) : [];
    const zone = intersect(clusterZones, cached).find((name) => isForwardZone(name) && !covers(disabled, name));
    if (!zone) continue;
    yield {
      at: serveStale.name,
      rule: "stale-cluster-names",
      problem: `serve_stale covers ${describeZone(zone)}, so CoreDNS, unlike Portolan, gives clients the addresses of Pods long gone`,
      suggestion: `write "serve_stale ${serveStale.args[0]?.text ?? "1h"} verify", or disable caching for that zone`,
    };
  }
}
