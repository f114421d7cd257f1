// A lookup that a server in this process answers, from manifests that need not have been applied yet.
import { MAX_COREFILE_BYTES } from "../corefile/files.ts";
import { parseIp } from "../dns/ip.ts";
import { readText } from "../files/read.ts";
import { AppliedCluster } from "./applied/applied-cluster.ts";
import type { ManifestReader } from "./cluster/manifest-reader.ts";
import { placeNameserver, USUAL_CLUSTER_DNS } from "./dns-service.ts";
import { chooseCorefile } from "./lookup/choose-corefile.ts";
import { type OfflineCluster, type OfflineServer, startPlainServer, startWithConf } from "./lookup/offline-server.ts";
import type { KubeletOptions } from "./options.ts";
import { fromPod, type Investigation, type PendingPodLookup, type PodSituation, type Question } from "./pod-lookup.ts";
import { describeClient, type Lookup, NO_CLIENT } from "./route.ts";
import { valuesOf } from "./settings.ts";

export interface OfflineOptions extends KubeletOptions {
  readonly conf?: string;
  readonly load?: readonly string[];
}

type OfflineSituation = PodSituation & { readonly reader: ManifestReader };

export async function lookUpOffline(
  question: Question,
  situation: OfflineSituation,
  { conf, load = [], nodeResolvConf, clusterDomain }: OfflineOptions,
): Promise<Investigation> {
  const { reader, kubelet, client = "" } = situation;
  const addresses = valuesOf(kubelet.clusterDns);
  const confText = conf === undefined ? "" : readText(conf, MAX_COREFILE_BYTES);
  const applied = new AppliedCluster(reader, {
    name: question.name,
    clusterDns: kubelet.clusterDns === USUAL_CLUSTER_DNS ? [] : addresses,
    otherInputs: [client, confText, typeof kubelet.nodeFile === "object" ? kubelet.nodeFile.text : ""],
  });
  const warn = (text: string): void => void reader.warnings.push(text);
  const madeUp = applied.madeUpClient(situation.manifest, situation.client);
  const cluster = { manifests: applied.manifests, madeUpClient: madeUp?.pod, load, nodeResolvConf, warn };
  const server = await (conf === undefined
    ? startFromManifests(cluster, situation)
    : startWithConf(cluster, conf, confText));
  try {
    // Kubelets are given the domain that the cluster's DNS serves.
    const { domains = [] } = server;
    const served = domains.includes(kubelet.clusterDomain) ? undefined : domains.find(Boolean);
    const domain = clusterDomain ?? served ?? kubelet.clusterDomain;
    const completed = { ...situation, applied, kubelet: { ...kubelet, clusterDomain: domain } };
    return await fromPod(question, completed, (pending) =>
      runAt(server, pending, addresses, server.isolates ? madeUp?.address : undefined),
    );
  } finally {
    await server.close();
  }
}

async function startFromManifests(
  cluster: OfflineCluster,
  { reader, kubelet }: OfflineSituation,
): Promise<OfflineServer> {
  const addresses = valuesOf(kubelet.clusterDns);
  const { service } = placeNameserver(addresses[0] ?? "", addresses, await reader.services());
  const choice = chooseCorefile(reader.manifests, service);
  const started =
    typeof choice === "object"
      ? await (await import("./lookup/installed-server.ts")).startInstalledServer(cluster, choice)
      : choice;
  if (typeof started === "object") return started;
  if (started)
    cluster.warn(`no Corefile of the manifests is used, and only the cluster's own names are served: ${started}`);
  return startPlainServer(cluster, kubelet.clusterDomain);
}

async function runAt(
  server: OfflineServer,
  pending: PendingPodLookup,
  addresses: readonly string[],
  madeUpClient: string | undefined,
): Promise<Lookup> {
  const client = pending.client ?? madeUpClient;
  const { corefile } = server;
  const own = addresses.flatMap((address) => parseIp(address) ?? []);
  const walks = await pending.run(
    pending.serversWith((query) => server.ask({ ...query, client: client ?? NO_CLIENT }, own), ""),
  );
  const source = server.domains ? ` with the Corefile of ${corefile}` : "";
  const asker = `, ${describeClient(client)}${client === pending.client ? "" : " (made up)"}`;
  const text = `to a server in this process${source}${corefile === undefined ? "" : asker}`;
  return { ...walks, route: { via: "embedded", text, client, corefile } };
}
