import { formatIp, formatScopedIp, type SocketAddress } from "../dns/ip.ts";
import { readText } from "../files/read.ts";
import { type ReplicaOptions, withReplicas } from "../inspect/replicas.ts";
import { ApiError } from "../kube/api-error.ts";
import type { KubeClient } from "../kube/client.ts";
import { readManifests } from "../manifests/read.ts";
import { SYSTEM_RESOLV_CONF } from "../server/host.ts";
import { InputError } from "../text/input-error.ts";
import { MIB } from "../text/numbers.ts";
import { quote } from "../text/printable.ts";
import { withCluster } from "./cluster/api-reader.ts";
import { ManifestReader } from "./cluster/manifest-reader.ts";
import type { ClusterReader } from "./cluster/reader.ts";
import { dnsServiceAddress, readDnsService, USUAL_CLUSTER_DNS } from "./dns-service.ts";
import { absentNameserver, type Nameserver } from "./lookup/nameserver.ts";
import { socketNameserver } from "./lookup/socket-nameserver.ts";
import { tracedNameserver } from "./lookup/traced-nameserver.ts";
import { walk } from "./lookup/walk.ts";
import { type KubeletOptions, kubeletOf, requireClusterDns, type SourceOptions } from "./options.ts";
import { readPodFacts } from "./pod-facts.ts";
import { fromPod, type Investigation, type PendingPodLookup, podOf, type Question, warningsOf } from "./pod-lookup.ts";
import { throughReplicas } from "./replica-route.ts";
import { type Lookup, type PendingLookup, serverAt } from "./route.ts";
import { entries } from "./settings.ts";

export type LookupOptions = SourceOptions &
  KubeletOptions &
  Pick<ReplicaOptions, "admin" | "dnsNamespace" | "dnsSelector"> & {
    readonly resolvConf?: string;
    readonly server?: SocketAddress;
    readonly conf?: string;
    readonly load?: readonly string[];
    readonly client?: string;
    readonly trace?: boolean;
    readonly eachReplica?: boolean;
  };

/** Performs the lookup from where the options say, and gathers what else is known there. */
export async function investigate(question: Question, options: LookupOptions): Promise<Investigation> {
  const { filename, pod, namespace, kubeconfig, context } = options;
  if (filename) return fromManifests(question, options, new ManifestReader(readManifests(filename), namespace));
  const namesCluster = (pod ?? namespace ?? kubeconfig ?? context) !== undefined;
  if (!namesCluster && (options.admin || !wantsReplica(options))) return fromResolvConf(question, options);
  return withCluster({ file: kubeconfig, context, namespace }, (reader, client) =>
    fromCluster(question, options, reader, client),
  );
}

/** Whether an option needs more than plain DNS can give: an admin port, or the server in this process. */
export function wantsReplica({ trace, eachReplica, client, dnsNamespace, dnsSelector }: LookupOptions): boolean {
  return Boolean(trace || eachReplica || client || dnsNamespace || dnsSelector);
}

async function fromResolvConf(question: Question, options: LookupOptions): Promise<Investigation> {
  const { resolvConf = SYSTEM_RESOLV_CONF, admin, server, client = "127.0.0.1" } = options;
  const config = question.resolver.read(readText(resolvConf, MIB));
  const pending: PendingLookup = {
    client,
    serversWith: (replica, name) => [tracedNameserver(name, replica)],
    run: async (servers) => ({
      nameservers: servers.map(({ label }) => label),
      walk: await walk(question.name, { ...question, config, servers }),
    }),
  };
  const warnings = warningsOf(question.resolver, config);
  const servers = server ? [serverAt(server)] : config.nameservers.map((address) => socketNameserver(address));
  const lookup: Lookup = admin
    ? await throughGivenPorts(pending, options, warnings)
    : { ...(await pending.run(servers)), route: { via: "network", text: "from this machine" } };
  return { ...question, ...lookup, config, viewpoint: `with ${resolvConf}`, warnings };
}

async function fromManifests(question: Question, options: LookupOptions, reader: ManifestReader) {
  const [only, ...others] = reader.candidates();
  const manifest = options.pod === undefined ? (others.length > 0 ? undefined : only) : await reader.pod(options.pod);
  const given = kubeletOf(options, { clusterDns: dnsServiceAddress(await reader.services()) });
  const kubelet = given.clusterDns.length > 0 ? given : { ...given, clusterDns: USUAL_CLUSTER_DNS };
  const situation = { reader, manifest, kubelet, client: options.client, reach: absentNameserver };
  const { server, admin } = options;
  if (server) return fromPod(question, situation, (pending) => redirected(pending, server));
  if (admin) return fromPod(question, situation, (pending) => throughGivenPorts(pending, options, reader.warnings));
  return (await import("./offline-lookup.ts")).lookUpOffline(question, situation, options);
}

async function fromCluster(question: Question, options: LookupOptions, reader: ClusterReader, kube: KubeClient) {
  const { pod, server, admin, client } = options;
  const named = pod === undefined ? undefined : await reader.pod(pod);
  const manifest = named && (await reader.instanceOf(named));
  const given = kubeletOf(options, await reader.kubelet(manifest));
  const standIn = server ? entries([formatScopedIp(server)], "--server") : admin ? USUAL_CLUSTER_DNS : [];
  const kubelet = given.clusterDns.length > 0 ? given : { ...given, clusterDns: standIn };
  requireClusterDns(options, podOf(manifest, reader), kubelet);
  const situation = { reader, manifest, kubelet, client, reach: (address: string) => socketNameserver(address) };
  return fromPod(question, situation, async (pending) => {
    if (server) return redirected(pending, server);
    if (!pending.clusterDns || !(pod || admin || wantsReplica(options)))
      return overNetwork(pending, pending.ownServers);
    if (admin) return asSomePod(pending, reader, (each) => throughGivenPorts(each, options, reader.warnings));
    try {
      return await asSomePod(pending, reader, (each) => throughDnsPods(each, options, reader, kube));
    } catch (error) {
      // Under --each-replica, one lookup from this machine would give nothing to compare.
      if (!(error instanceof InputError || error instanceof ApiError) || options.eachReplica) throw error;
      reader.warnings.push(`no replica could be asked, so this machine sends the queries: ${error.message}`);
      return overNetwork(pending, pending.ownServers);
    }
  });
}

/** `isolate` tells an unknown client less than any Pod, so one that has no address borrows a neighbour's. */
async function asSomePod(
  pending: PendingPodLookup,
  reader: ClusterReader,
  route: (pending: PendingPodLookup) => Promise<Lookup>,
) {
  const lookup = await route(pending);
  if (pending.client || pending.isOnHostNetwork || !lookup.isolation) return lookup;
  const pods = (await reader.pods(reader.namespace))?.map(readPodFacts);
  const neighbour = pods?.find(({ isRunning, hostNetwork }) => isRunning && !hostNetwork);
  if (!neighbour?.addresses[0]) return lookup;
  reader.warnings.push(`isolate goes by the client's address, so that of Pod ${quote(neighbour.name)} is used`);
  return route({ ...pending, client: formatIp(neighbour.addresses[0]) });
}

async function redirected(pending: PendingPodLookup, server: SocketAddress): Promise<Lookup> {
  return { ...(await overNetwork(pending, [serverAt(server)])), isRedirected: true };
}

async function overNetwork(pending: PendingLookup, servers: readonly Nameserver[]): Promise<Lookup> {
  const text = "from this machine; the Pod's own way was not tried";
  return { ...(await pending.run(servers)), route: { via: "network", text } };
}

function throughGivenPorts(pending: PendingLookup, options: LookupOptions, warnings: string[]): Promise<Lookup> {
  const asksEach = Boolean(options.eachReplica);
  return withReplicas(options, (replicas) => throughReplicas(pending, { replicas, asksEach }, warnings));
}

async function throughDnsPods(
  pending: PendingPodLookup,
  options: LookupOptions,
  reader: ClusterReader,
  kube: KubeClient,
) {
  const service = pending.clusterDns?.service;
  const isChosen = options.dnsNamespace !== undefined || options.dnsSelector !== undefined;
  const dns = service && !isChosen ? await readDnsService(service, reader) : undefined;
  const asksEach = Boolean(options.eachReplica);
  return withReplicas(
    options,
    (replicas) => throughReplicas(pending, { replicas, asksEach, dns }, reader.warnings),
    kube,
  );
}
