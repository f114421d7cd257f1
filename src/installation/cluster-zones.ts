import type { LowerName } from "../dns/name.ts";
import { isForwardZone } from "../dns/reverse.ts";
import type { PlannedBlock } from "../server/plan.ts";
import { optionsOf } from "./parsed-plugins.ts";

/** The forward zones of `kubernetes` in any block. The first is the cluster domain, so those of `multicluster` come last. */
export function kubernetesZonesOf(blocks: readonly PlannedBlock[]): LowerName[] {
  const served = optionsOf(blocks, "kubernetes");
  const imported = served.flatMap(({ multicluster }) => multicluster);
  const own = served.flatMap(({ zones }) => zones).filter((zone) => !imported.includes(zone));
  return [...new Set([...own, ...imported])].filter(isForwardZone);
}
