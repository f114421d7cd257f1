import type { Complaint } from "../../corefile/syntax.ts";
import { type Ip, inSubnet, isLoopback, parseSubnet, type Subnet } from "../../dns/ip.ts";
import { isWithin, type LowerName } from "../../dns/name.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { ForwardRule } from "../../plugins/forward/index.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { directiveOf } from "./block.ts";
import { forwardsOf } from "./forwarding.ts";
import { targetsOf } from "./loops.ts";
import { scopeOf, zoneOfReplacement } from "./rewrite-scope.ts";
import { rewritesOf } from "./rewriting.ts";
import { hasOtherPlugin, holds, meet, type Survey, USUAL_CLUSTER_ZONE } from "./survey.ts";
import { templatesOf } from "./templates.ts";
import { describeZone, lineage } from "./zones.ts";

/** Where the addresses of Services and of caches on the node lie. */
const PRIVATE = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7"].map(
  (text) => parseSubnet(text) as Subnet,
);

export function* rewriteUnreachable(survey: Survey): Iterable<Complaint> {
  const allZones = [...survey.clusterZones, USUAL_CLUSTER_ZONE];
  const clusterZones = new Set(allZones);
  for (const block of survey.blocks) {
    if (directiveOf(block, "kubernetes") || hasOtherPlugin(block)) continue;
    const renames = rewritesOf(block).filter(({ field }) => field === "name");
    const verdicts = new Map<LowerName, boolean>();
    const lastWayOut = renames.findLastIndex(({ match }) => {
      const scope = match && scopeOf(match);
      return !scope || meet([scope], allZones);
    });
    for (const [place, { at, match, stops }] of renames.entries()) {
      const target = match?.replacement && zoneOfReplacement(match.replacement);
      const zone = target && lineage(target).find((each) => clusterZones.has(each));
      // A later rule may lead out again.
      if (!zone || (!stops && place < lastWayOut)) continue;
      if (!verdicts.has(zone)) verdicts.set(zone, mayAnswer(block, zone, survey));
      if (verdicts.get(zone)) continue;
      yield {
        at,
        rule: "rewrite-unreachable",
        problem: `this rule leads into ${describeZone(zone)}, but its block has no kubernetes and is not chosen again, so the new names never reach the cluster's records`,
        suggestion: `move the rule to the block that has kubernetes, or add "kubernetes ${describeZone(zone)}" to this one`,
      };
    }
  }
}

function mayAnswer(block: PlannedBlock, zone: LowerName, survey: Survey): boolean {
  const named = [
    ...block.zones,
    ...forwardsOf(block).map(({ from }) => from),
    ...templatesOf(block).flatMap(({ zones }) => zones),
    ...(pluginOf(block, "file")?.options.zones.map(({ origin }) => origin) ?? []),
    ...(pluginOf(block, "auto")?.options.zones ?? []),
    ...(pluginOf(block, "secondary")?.options.sources.flatMap(({ zones }) => zones) ?? []),
    ...(pluginOf(block, "etcd")?.options.zones ?? []),
    ...Array.from(pluginOf(block, "hosts")?.options.inlineNames() ?? [], ({ name }) => name),
  ];
  // Whoever names the cluster's zone in the block has seen to it.
  if (named.some((each) => isWithin(each, zone))) return true;
  const forwards = forwardsOf(block).filter(({ from, except }) => isWithin(zone, from) && !holds(except, zone));
  return forwards.some((forward) => mayAskClusterDns(forward, survey));
}

function mayAskClusterDns(forward: ForwardRule, { network, clusterZones }: Survey): boolean {
  const own = [...network.addresses, ...(network.servicePorts ?? []).map(({ address }) => address)];
  const mayBeClusterDns = (address: Ip): boolean => {
    if (isLoopback(address) || own.includes(address)) return true;
    if (!PRIVATE.some((subnet) => inSubnet(address, subnet))) return false;
    // If this server is the cluster's DNS, its address is known, or else is by custom the tenth of its range.
    return clusterZones.length === 0 || (own.length === 0 && address.endsWith("\x0a"));
  };
  const inheritsIt = network.asksClusterDns && clusterZones.length === 0;
  const mayNameIt = forward.to.some(
    (to) => (to.kind === "host" && to.scheme === "dns") || (to.kind === "file" && inheritsIt),
  );
  return mayNameIt || targetsOf(forward, network).some(({ address }) => mayBeClusterDns(address));
}
