// The part that each block plays.

import { isWithin, type LowerName, parseLowerName, ROOT } from "../../dns/name.ts";
import { IN_ADDR_ARPA, IP6_ARPA } from "../../dns/reverse.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { DEFAULT_CLUSTER_DOMAIN, IDENTITY_ZONE } from "../names.ts";
import type { Remarks } from "./remarks.ts";
import { spellZone } from "./syntax.ts";

export const REVERSE_TREES = [IN_ADDR_ARPA, IP6_ARPA];
const IDENTITY = parseLowerName(IDENTITY_ZONE);

export interface Layout {
  /** The block that takes the names that no other does. */
  readonly root: PlannedBlock | undefined;
  /** The root block, unless only another has `kubernetes`. */
  readonly cluster: PlannedBlock | undefined;
  readonly clusterZone: LowerName;
  /** In the order of the Corefile. */
  readonly others: readonly PlannedBlock[];
  /** The zones of `others`. */
  readonly elsewhere: ZoneSet;
}

export function layOut(blocks: readonly PlannedBlock[], remarks: Remarks): Layout {
  const root = blocks.find(({ zones, settings }) => zones.includes(ROOT) && settings.view === undefined);
  const others = blocks.filter((block) => block !== root).flatMap((block) => withoutOperatorsZones(block, remarks));
  const withKubernetes = [root ?? [], others].flat().filter((block) => pluginOf(block, "kubernetes"));
  const cluster = withKubernetes.find((block) => block === root || clusterZoneOf(block)) ?? withKubernetes[0];
  const clusterZone = (cluster && clusterZoneOf(cluster)) ?? parseLowerName(DEFAULT_CLUSTER_DOMAIN);
  const elsewhere = new ZoneSet(others.flatMap(({ zones }) => zones));
  for (const { zone, token } of root?.keys ?? []) {
    // The operator gives the cluster domain a key when it needs one.
    if (zone === ROOT || zone === clusterZone || !elsewhere.covers(zone)) continue;
    const problem = `${quote(spellZone(zone))} shares the block of ".", and would now go to the block of a zone above it`;
    remarks.gap(token, problem, "give it a block of its own");
  }
  const above = others.flatMap(({ keys }) => keys).filter(({ zone }) => isWithin(clusterZone, zone));
  if (above[0] && ![root, ...others].some((block) => block?.zones.includes(clusterZone))) {
    const problem = `this block gets the names of ${spellZone(clusterZone)}, which the operator answers itself`;
    remarks.gap(above[0].token, problem, "accept that, or add the cluster domain to the block's zones");
  }
  return { root, cluster, clusterZone, others, elsewhere };
}

export function isReverse(zone: LowerName): boolean {
  return REVERSE_TREES.some((tree) => isWithin(zone, tree));
}

/** The first zone in which the block's `kubernetes` names Services. */
function clusterZoneOf(block: PlannedBlock): LowerName | undefined {
  const options = pluginOf(block, "kubernetes")?.options;
  return options?.zones.find((zone) => zone !== ROOT && !isReverse(zone) && !options.multicluster.includes(zone));
}

function withoutOperatorsZones(block: PlannedBlock, remarks: Remarks): PlannedBlock[] {
  const { directives } = block.source;
  const keys = block.keys.filter(({ zone, token }) => {
    if (zone === ROOT) {
      const problem = `the view ${quote(block.settings.view ?? "")} of "." is left out: the operator's block comes first`;
      remarks.gap(token, problem, "give the view the zones in which it differs, or use the chart");
    } else if (zone !== IDENTITY) return true;
    else if (directives.length === 1 && directives[0]?.name.text === "chaos") remarks.replaced.add(IDENTITY_ZONE);
    else remarks.gap(token, `${IDENTITY_ZONE} is left out: the operator answers it with the Pod's name`, "accept that");
    return false;
  });
  if (keys.length === 0) return [];
  const source = { keys: keys.map(({ token }) => token), directives };
  return [{ ...block, source, keys, zones: keys.map(({ zone }) => zone) }];
}
