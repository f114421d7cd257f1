// Gathers the questions from the cluster, the Corefile and the logs to replay.
import { labelOfAddress } from "../cluster/address-label.ts";
import type { Key, ServiceEntry } from "../cluster/entries.ts";
import { unpack } from "../cluster/packed.ts";
import type { Ip } from "../dns/ip.ts";
import { isWithin, type LowerName, parseLowerName } from "../dns/name.ts";
import { IN_ADDR_ARPA, IP6_ARPA } from "../dns/reverse.ts";
import type { ExternalOptions } from "../plugins/k8s-external/zone.ts";
import type { KubernetesOptions } from "../plugins/kubernetes/options.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../pod/kubelet.ts";
import type { Plan } from "../server/plan.ts";
import { InputError } from "../text/input-error.ts";
import type { Cluster } from "./cluster.ts";
import { ClusterQuestions } from "./cluster-questions.ts";
import { optionsOf } from "./corefile.ts";
import { CorefileQuestions, type DataFiles } from "./corefile-questions.ts";
import type { Setup } from "./known.ts";
import { Questions } from "./questions.ts";
import { addReplayed } from "./replay.ts";

export interface Sources {
  readonly cluster: Cluster | undefined;
  readonly plan: Plan | undefined;
  readonly files: DataFiles | undefined;
  readonly replay: readonly string[];
  /** A zone of the cluster, beside those that the Corefile names. */
  readonly givenZone: LowerName | undefined;
  readonly warn: (text: string) => void;
}

export interface Gathered {
  readonly questions: Questions;
  readonly setup: Setup;
}

export async function gatherQuestions(sources: Sources): Promise<Gathered> {
  const { cluster, plan, files, replay, givenZone, warn } = sources;
  const blocks = plan?.blocks ?? [];
  const served = optionsOf<KubernetesOptions>(blocks, "kubernetes");
  const named = [...(givenZone ? [givenZone] : []), ...served.flatMap(({ zones }) => zones)].filter(isForward);
  const secondAddresses = new Set<string>();
  const services = new Map<Key, ServiceEntry["type"]>();
  const setup: Setup = {
    zones: named.length > 0 ? [...new Set(named)] : [parseLowerName(DEFAULT_CLUSTER_DOMAIN)],
    externalZones: optionsOf<ExternalOptions>(blocks, "k8s_external").flatMap(({ zones }) => zones.filter(isForward)),
    plugins: new Set(blocks.flatMap(({ plugins }) => plugins.map(({ plugin }) => plugin.name))),
    hasNamespaceLabels: served.some(({ namespaceLabels }) => namespaceLabels !== ""),
    services,
    secondAddresses,
  };

  // A fault in a log is told before the cluster has been listed, but its questions come last.
  const replayed = new Questions();
  for (const path of replay) addReplayed(path, replayed, warn);

  const questions = new Questions();
  if (cluster) {
    const ofCluster = new ClusterQuestions(questions, setup);
    const pods = served.some((options) => options.pods === "verified");
    ofCluster.addZones();
    await cluster.forEach({ pods, podNames: served.some((options) => options.endpointPodNames) }, (entry) => {
      ofCluster.add(entry);
      if (entry.kind === "service") services.set(entry.key, entry.type);
      if (entry.kind !== "pod" || !pods) return;
      for (const address of unpack<Ip>(entry.otherAddresses)) secondAddresses.add(labelOfAddress(address));
    });
  }
  if (plan && files) new CorefileQuestions(questions, files, warn).add(plan);
  for (const { name, type } of replayed) questions.add(name, type);
  if (questions.size === 0) throw new InputError("there is nothing to ask; give -f, --kubeconfig or --replay");
  return { questions, setup };
}

function isForward(zone: LowerName): boolean {
  return !isWithin(zone, IN_ADDR_ARPA) && !isWithin(zone, IP6_ARPA);
}
