// `kubernetes`. The operator writes its own, with the cluster domain and both reverse trees.

import { lineOf } from "../../check/rules/block.ts";
import type { Directive, Position } from "../../corefile/syntax.ts";
import { isWithin, type LowerName, overlap } from "../../dns/name.ts";
import { type ParsedPlugin, pluginOf } from "../../installation/parsed-plugins.ts";
import { quote } from "../../text/printable.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../names.ts";
import { clusterTtlsOf } from "./caching.ts";
import { isReverse, type Layout, REVERSE_TREES } from "./layout.ts";
import { quoteLine, type Remarks } from "./remarks.ts";
import type { ImportedSpec, IsolateFields } from "./spec.ts";
import { hasOption, spellZone } from "./syntax.ts";

const DEFAULT_TTL = 5;
const CARRIED = ["pods", "ttl", "fallthrough", "isolate", "isolate_shared", "isolate_trusted"];
const TUNING = ["apiserver_qps", "apiserver_burst", "apiserver_max_inflight", "startup_timeout"];

export function clusterFields(layout: Layout, start: Position, remarks: Remarks): ImportedSpec {
  const { cluster, root, clusterZone } = layout;
  const kubernetes = cluster && pluginOf(cluster, "kubernetes");
  if (!cluster || !kubernetes) {
    const problem = `no block has kubernetes, and the operator always answers for ${DEFAULT_CLUSTER_DOMAIN}`;
    remarks.gap(start, problem, "import the Corefile of the cluster's DNS, not that of a cache or a forwarder");
    return {};
  }
  // In another block it stays as it was written.
  if (cluster === root) remarkOnOptions(kubernetes, layout, remarks);
  remarkOnReverseZones(kubernetes, layout, remarks);
  const { ttl: written, pods } = kubernetes.options;
  // A cache may have raised a short TTL, and the operator's does not.
  const ttl = Math.max(written, Math.min(DEFAULT_TTL, clusterTtlsOf(cluster)?.success ?? 0));
  const clusterDomain = spellZone(clusterZone);
  return {
    clusterDomain: clusterDomain === DEFAULT_CLUSTER_DOMAIN ? undefined : clusterDomain,
    clusterTTL: ttl === DEFAULT_TTL ? undefined : `${ttl}s`,
    podRecords: pods === "disabled" ? "Disabled" : undefined,
    isolate: isolateFields(kubernetes.directives[0]),
  };
}

function isolateFields(kubernetes: Directive): IsolateFields | undefined {
  if (!hasOption(kubernetes, "isolate")) return undefined;
  const wordsOf = (option: string): string[] | undefined => {
    const words = kubernetes.options.flatMap(({ name, args }) => (name.text === option ? args : []));
    return words.length > 0 ? [...new Set(words.map(({ text }) => text.toLowerCase()))] : undefined;
  };
  const label = kubernetes.options.find(({ name }) => name.text === "isolate")?.args[0]?.text;
  return { enabled: true, label, shared: wordsOf("isolate_shared"), trusted: wordsOf("isolate_trusted") };
}

function remarkOnOptions(kubernetes: ParsedPlugin<"kubernetes">, { clusterZone }: Layout, remarks: Remarks): void {
  const { options, directives } = kubernetes;
  const [directive] = directives;
  const domain = spellZone(clusterZone);
  const ownBlock = `give ${domain} a block in extraServerBlocks, with this kubernetes`;
  for (const zone of new Set(options.zones.filter((each) => each !== clusterZone && !isReverse(each)))) {
    const problem = `the zone ${quote(spellZone(zone))} is left out: the operator's kubernetes has only ${domain}`;
    remarks.gap(directive.name, problem, "give it a block in extraServerBlocks, with a kubernetes of its own");
  }
  if (options.fallthrough.some((zone) => overlap(zone, clusterZone))) {
    const problem = `unknown names in ${domain} fall through, and with the operator they get NXDOMAIN`;
    remarks.gap(lineOf(directives, "fallthrough").name, problem, ownBlock);
  }
  for (const option of directive.options.filter(({ name }) => !CARRIED.includes(name.text))) {
    if (TUNING.includes(option.name.text)) remarks.harmless(option);
    else {
      const suggestion =
        option.name.text === "multicluster" ? "put it in the kubernetes of its zones' block" : ownBlock;
      remarks.gap(option.name, `${quoteLine(option)} is left out: no field sets it`, suggestion);
    }
  }
}

function remarkOnReverseZones(kubernetes: ParsedPlugin<"kubernetes">, layout: Layout, remarks: Remarks): void {
  const { options, directives } = kubernetes;
  const covers = (zones: readonly LowerName[], tree: LowerName): boolean => zones.some((zone) => isWithin(tree, zone));
  const trees = REVERSE_TREES.filter((tree) => !layout.elsewhere.covers(tree));
  const unserved = trees.filter((tree) => layout.cluster !== layout.root || !covers(options.zones, tree));
  const closed = trees.filter((tree) => !unserved.includes(tree) && !covers(options.fallthrough, tree));
  const list = (zones: readonly LowerName[]): string => zones.map(spellZone).join(" and ");
  const suggestion = "accept that, or give the reverse zones a block in extraServerBlocks";
  if (unserved.length > 0) {
    const problem = `kubernetes does not serve all of ${list(unserved)}, where the operator answers for the cluster's addresses and forwards the rest`;
    remarks.gap(directives[0].name, problem, suggestion);
  }
  if (closed.length > 0) {
    const problem = `unknown addresses in ${list(closed)} get NXDOMAIN, and the operator forwards them`;
    remarks.gap(lineOf(directives, "fallthrough").name, problem, suggestion);
  }
}
