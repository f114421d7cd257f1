// Gathers the questions from the cluster, the Corefile and the logs to replay.

import { labelOfAddress } from "../cluster/address-label.ts";
import type { Key, ServiceEntry } from "../cluster/entries.ts";
import { unpack } from "../cluster/packed.ts";
import type { Ip } from "../dns/ip.ts";
import { isWithin, type LowerName, parseLowerName } from "../dns/name.ts";
import { isForwardZone } from "../dns/reverse.ts";
import { optionsOf } from "../installation/parsed-plugins.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../pod/kubelet.ts";
import type { Plan, PlannedBlock } from "../server/plan.ts";
import type { Cluster } from "./cluster.ts";
import { ClusterQuestions } from "./cluster-questions.ts";
import { CorefileQuestions, type DataFiles } from "./corefile-questions.ts";
import type { Facts } from "./known.ts";
import { Questions } from "./questions.ts";

export interface Sources {
  readonly cluster: Cluster | undefined;
  readonly plan: Plan | undefined;
  readonly files: DataFiles | undefined;
  readonly replayed: Questions;
  /** A zone of the cluster, beside those that the Corefile names. */
  readonly givenZone: LowerName | undefined;
  readonly warn: (text: string) => void;
}

export interface Gathered {
  readonly questions: Questions;
  readonly facts: Facts;
}

const UNDER_ISOLATE =
  "under isolate only the records that this machine's address may see are compared; isolate_trusted lets it see all";

export async function gatherQuestions(sources: Sources): Promise<Gathered> {
  const { cluster, plan, files, replayed, givenZone, warn } = sources;
  const blocks = plan?.blocks ?? [];
  const served = optionsOf(blocks, "kubernetes");
  const named = [...(givenZone ? [givenZone] : []), ...served.flatMap(({ zones }) => zones)].filter(isForwardZone);
  const secondAddresses = new Set<string>();
  const services = new Map<Key, ServiceEntry["type"]>();
  const facts: Facts = {
    zones: named.length > 0 ? [...new Set(named)] : [parseLowerName(DEFAULT_CLUSTER_DOMAIN)],
    externalZones: optionsOf(blocks, "k8s_external").flatMap(({ zones }) => zones.filter(isForwardZone)),
    hasPlugin: (plugin, name) =>
      blocksServing(name, blocks).some(({ plugins }) => plugins.some((each) => each.plugin.name === plugin)),
    hasNamespaceLabels: served.some(({ namespaceLabels }) => namespaceLabels !== ""),
    servedNamespaces: new Set(),
    services,
    secondAddresses,
  };

  const questions = new Questions();
  if (cluster) {
    const ofCluster = new ClusterQuestions(questions, facts);
    const pods = served.some((options) => options.pods === "verified");
    ofCluster.addZones();
    const podNames = served.some((options) => options.endpointPodNames);
    const imports = served.some(({ multicluster }) => multicluster.length > 0);
    await cluster.forEach({ pods, podNames, ...(imports && { imports }) }, (entry) => {
      ofCluster.add(entry);
      if (entry.kind === "service") services.set(entry.key, entry.type);
      if (entry.kind !== "pod" || !pods) return;
      for (const address of unpack<Ip>(entry.otherAddresses)) secondAddresses.add(labelOfAddress(address));
    });
    if (services.size === 0) warn("there is no Service to ask for");
  }
  if (served.some(({ isolation }) => isolation)) warn(UNDER_ISOLATE);
  if (plan && files) new CorefileQuestions(questions, files, warn).add(plan);
  for (const { name, type } of replayed) questions.add(name, type);
  return { questions, facts };
}

/** Those with the longest zone that holds the name. */
function blocksServing(name: LowerName, blocks: readonly PlannedBlock[]): PlannedBlock[] {
  const lengths = blocks.map(({ zones }) =>
    Math.max(0, ...zones.map((zone) => (isWithin(name, zone) ? zone.length : 0))),
  );
  const longest = lengths.reduce((most, length) => Math.max(most, length), 1);
  return blocks.filter((_, at) => lengths[at] === longest);
}
