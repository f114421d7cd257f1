// A lookup as a Pod makes it, by whichever route, and what the cluster adds to the picture.

import { randomBytes } from "node:crypto";
import { formatIp, parseIp } from "../dns/ip.ts";
import type { Manifest } from "../manifests/manifest.ts";
import type { AppliedCluster } from "./applied/applied-cluster.ts";
import type { ClusterReader } from "./cluster/reader.ts";
import { type PodNameserver, placeNameserver } from "./dns-service.ts";
import { isolationIn } from "./isolation.ts";
import { effectiveBase, type Kubelet, kubeletSettings, omissions } from "./kubelet.ts";
import { hostAliasesFor } from "./lookup/host-aliases.ts";
import { absentNameserver, type Nameserver } from "./lookup/nameserver.ts";
import type { Resolver, ResolverConfig } from "./lookup/resolver.ts";
import { tracedNameserver } from "./lookup/traced-nameserver.ts";
import { type Client, walk, withoutQueries } from "./lookup/walk.ts";
import { findMeantService } from "./meant-service.ts";
import { type Pod, plainPod, readPod } from "./pod.ts";
import { readPodFacts } from "./pod-facts.ts";
import { barriersFor } from "./policy/barriers.ts";
import { asTaken, type Lookup, type PendingLookup, type Walks } from "./route.ts";
import { type ServiceName, serviceNameOf } from "./service.ts";
import { readingsOf } from "./service-names.ts";
import { formatResolvConf, Notes, valuesOf } from "./settings.ts";
import type { Evidence } from "./verdicts/evidence.ts";
import { doubtsAbout } from "./verdicts/policies.ts";
import { foreignAnswer } from "./verdicts/search-list.ts";

export interface Question extends Pick<Client, "resolver" | "types"> {
  readonly name: string;
}

export interface Investigation extends Evidence, Pick<Lookup, "nameservers" | "probe" | "route"> {
  /** Completes "Looking up NAME …". */
  readonly viewpoint: string;
  /** What the settings lack. Unlike a warning, this is the usual case. */
  readonly omissions?: readonly string[];
  readonly warnings: readonly string[];
}

export interface PodSituation {
  readonly reader: ClusterReader;
  /** What the server answers from, if that is more than `reader` has. Policies are never judged by it. */
  readonly applied?: AppliedCluster;
  readonly manifest: Manifest | undefined;
  readonly kubelet: Kubelet;
  /** An address to take for the Pod's. */
  readonly client: string | undefined;
  /** What answers at an address in the Pod's resolv.conf, unless the route has another way there. */
  readonly reach: (address: string) => Nameserver;
}

export interface PendingPodLookup extends PendingLookup {
  /** The first of its nameservers that is the cluster's. */
  readonly clusterDns: PodNameserver | undefined;
  readonly ownServers: readonly Nameserver[];
  readonly isOnHostNetwork: boolean;
}

export async function fromPod(
  question: Question,
  situation: PodSituation,
  route: (pending: PendingPodLookup) => Promise<Lookup>,
): Promise<Investigation> {
  const { name, resolver } = question;
  const { reader, manifest, kubelet } = situation;
  const pod = podOf(manifest, reader);
  const notes = new Notes();
  const settings = kubeletSettings(pod, kubelet, notes);
  const config = resolver.read(`${formatResolvConf(settings).join("\n")}\n`);
  const domain = kubelet.clusterDomain;
  const { dnsCandidates, ...known } = await servicesFor(name, pod, domain, situation);

  const place = (address: string): PodNameserver =>
    placeNameserver(address, valuesOf(kubelet.clusterDns), dnsCandidates);
  const isNodeUnknown = effectiveBase(pod, kubelet) === "node" && kubelet.nodeFile === "unknown";
  const nameservers = isNodeUnknown ? [] : config.nameservers.map(place);
  const pending = pendingLookupOf({ ...question, config }, nameservers, situation);
  const aliased = manifest ? hostAliasesFor(name, manifest, question) : [];
  const isHostAlias = aliased.length > 0;
  const barriers = isHostAlias ? [] : await barriersFor(manifest, pod.namespace, nameservers, reader);
  const lookup = isHostAlias ? fromHostsFile(name, aliased, pending) : await route(pending);

  const { isRedirected, idleDnsService, probe } = lookup;
  const isDenied = probe?.steps.every(({ outcome }) => outcome === "NXDOMAIN" || outcome === "NODATA");
  const warnings = [...reader.warnings, ...notes.warnings, ...doubtsAbout(barriers), ...warningsOf(resolver, config)];
  return {
    ...question,
    ...lookup,
    config,
    route: asTaken(lookup),
    viewpoint: `from ${manifest ? `${manifest.kind} ${manifest.name}` : "a Pod with default settings"} in ${pod.namespace}`,
    omissions: omissions(pod, kubelet),
    warnings: [...new Set(warnings)],
    isWildcard: probe?.result === "found" || (isDenied ? false : undefined),
    cluster: {
      ...known,
      pod,
      podName: manifest?.name,
      domain,
      nameservers: nameservers.map(({ address }) => address),
      asksClusterDns: pending.clusterDns !== undefined,
      otherNameservers: valuesOf(settings.nameservers).filter((address) => !place(address).isClusterDns),
      isRedirected,
      idleDnsService,
      isHostAlias,
      barriers: barriers.filter(({ isCertain }) => isCertain),
    },
  };
}

/** What the verdicts need to know of Services. `dnsCandidates` are those that may stand behind a nameserver. */
async function servicesFor(name: string, { namespace }: Pod, domain: string, { reader, applied }: PodSituation) {
  const all = await reader.services();
  const visible = all ?? (await reader.services(namespace)) ?? [];
  const nameOf = (service: Manifest): ServiceName => serviceNameOf(service, reader.namespace);
  return {
    dnsCandidates: all ?? (await systemServices(reader)),
    services: all?.map(nameOf),
    visibleServices: visible.map(nameOf),
    target: await findMeantService(
      readingsOf(name, namespace, domain),
      applied?.services ?? visible,
      applied ?? reader,
    ),
    madeUp: applied?.madeUp,
  };
}

/** For a user who may not list all Services. Undefined if none of those that matter can be seen. */
async function systemServices(reader: ClusterReader): Promise<Manifest[] | undefined> {
  const [system, dns] = await Promise.all([reader.services("kube-system"), reader.dnsServices()]);
  return system || dns.length > 0 ? [...dns, ...(system ?? [])] : undefined;
}

/** No `nameservers` means that they are the node's, and not known. */
function pendingLookupOf(
  question: Question & Pick<Client, "config">,
  nameservers: readonly PodNameserver[],
  { manifest, client, reach }: PodSituation,
): PendingPodLookup {
  const known = nameservers.map(({ address }) => reach(address));
  const ownServers = known.length > 0 ? known : [absentNameserver("the node's nameservers")];
  const clusterDns = nameservers.find(({ isClusterDns }) => isClusterDns);
  const { addresses = [], hostNetwork = false } = manifest ? readPodFacts(manifest) : {};
  const source = addresses.find(({ length }) => length === parseIp(clusterDns?.address ?? "")?.length) ?? addresses[0];
  return {
    client: client ?? (source && formatIp(source)),
    clusterDns,
    ownServers,
    isOnHostNetwork: hostNetwork,
    serversWith: (server) =>
      ownServers.map((own, at) => (nameservers[at]?.isClusterDns ? tracedNameserver(own.label, server) : own)),
    run: (servers) => walkAndProbe(question.name, { ...question, servers }),
  };
}

function fromHostsFile(name: string, addresses: readonly string[], { ownServers }: PendingPodLookup): Lookup {
  return {
    nameservers: ownServers.map(({ label }) => label),
    walk: withoutQueries(name, addresses),
    route: { via: "none", text: "nowhere: /etc/hosts has the name" },
  };
}

async function walkAndProbe(name: string, client: Client): Promise<Walks> {
  const lookup = await walk(name, client);
  const suffix = foreignAnswer({ walk: lookup, config: client.config })?.suffix;
  const probe = suffix ? await walk(`portolan-probe-${randomBytes(6).toString("hex")}.${suffix}.`, client) : undefined;
  return { nameservers: client.servers.map(({ label }) => label), walk: lookup, probe, isolation: isolationIn(lookup) };
}

export function podOf(manifest: Manifest | undefined, { namespace }: ClusterReader): Pod {
  return manifest ? readPod(manifest, namespace) : plainPod(namespace);
}

export function warningsOf({ name }: Resolver, { warnings }: ResolverConfig): string[] {
  return [...new Set(warnings)].map((warning) => `${name}: ${warning}`);
}
