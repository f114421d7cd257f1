// A lookup as a Pod makes it, by whichever route, and what the cluster adds to the picture.
import { randomBytes } from "node:crypto";
import { formatIp, parseIp } from "../dns/ip.ts";
import type { Manifest } from "../manifests/manifest.ts";
import type { ClusterReader } from "./cluster/reader.ts";
import { DNS_NAMESPACES, type PodNameserver, placeNameserver } from "./dns-service.ts";
import { effectiveBase, type Kubelet, kubeletSettings, omissions } from "./kubelet.ts";
import { hostAliasesFor } from "./lookup/host-aliases.ts";
import { absentNameserver, type Nameserver } from "./lookup/nameserver.ts";
import type { Resolver, ResolverConfig } from "./lookup/resolver.ts";
import { tracedNameserver } from "./lookup/traced-nameserver.ts";
import { type Client, walk, withoutQueries } from "./lookup/walk.ts";
import { findMeantService } from "./meant-service.ts";
import { type Pod, plainPod, readPod } from "./pod.ts";
import { readPodFacts } from "./pod-facts.ts";
import { barriersTo } from "./policy/barriers.ts";
import { asTaken, type Errand, type Lookup, type Walks } from "./route.ts";
import { serviceNameOf } from "./service.ts";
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

interface PodSituation {
  readonly reader: ClusterReader;
  readonly manifest: Manifest | undefined;
  readonly kubelet: Kubelet;
  /** An address to take for the Pod's. */
  readonly client: string | undefined;
  /** What answers at an address in the Pod's resolv.conf, unless the route has another way there. */
  readonly reach: (address: string) => Nameserver;
}

export interface PodErrand extends Errand {
  /** The first of its nameservers that is the cluster's. */
  readonly clusterDns: PodNameserver | undefined;
  readonly ownServers: readonly Nameserver[];
}

export async function fromPod(
  question: Question,
  { reader, manifest, kubelet, client: givenClient, reach }: PodSituation,
  route: (errand: PodErrand) => Promise<Lookup>,
): Promise<Investigation> {
  const { name, resolver } = question;
  const pod = podOf(manifest, reader);
  const facts = manifest && readPodFacts(manifest);
  const notes = new Notes();
  const settings = kubeletSettings(pod, kubelet, notes);
  const config = resolver.read(`${formatResolvConf(settings).join("\n")}\n`);
  const client = { ...question, config };
  const domain = kubelet.clusterDomain;

  const all = await reader.services();
  const visible = all ?? (await reader.services(pod.namespace)) ?? [];
  const system = all ?? (await reader.services(DNS_NAMESPACES[0]));
  const target = await findMeantService(readingsOf(name, pod.namespace, domain), visible, reader);

  const isNodeUnknown = effectiveBase(pod, kubelet) === "node" && kubelet.nodeFile === "unknown";
  const addresses = isNodeUnknown ? [] : config.nameservers;
  const nameservers = addresses.map((address) => placeNameserver(address, valuesOf(kubelet.clusterDns), system));
  const ownServers = isNodeUnknown ? [absentNameserver("the node's nameservers")] : addresses.map(reach);
  const clusterDns = nameservers.find(({ isClusterDns }) => isClusterDns);
  const family = parseIp(clusterDns?.address ?? "")?.length;
  const own = facts?.addresses.find(({ length }) => length === family) ?? facts?.addresses[0];

  const aliased = manifest ? hostAliasesFor(name, manifest, client) : [];
  const isHostAlias = aliased.length > 0;
  const sender = { namespace: pod.namespace, facts };
  const barriers = isHostAlias
    ? []
    : (await Promise.all(nameservers.map((one) => barriersTo(one, sender, reader)))).flat();
  const {
    isRedirected = false,
    idleDnsService,
    ...lookup
  }: Lookup = isHostAlias
    ? { nameservers: ownServers.map(({ label }) => label), walk: withoutQueries(name, aliased), route: NOWHERE }
    : await route({
        client: givenClient ?? (own && formatIp(own)),
        clusterDns,
        ownServers,
        serversWith: (server) =>
          ownServers.map((one, at) => (nameservers[at]?.isClusterDns ? tracedNameserver(one.label, server) : one)),
        run: (servers) => walkAndProbe(name, { ...client, servers }),
      });

  const nameOf = (service: Manifest) => serviceNameOf(service, reader.namespace);
  const isDenied = lookup.probe?.steps.every(({ outcome }) => outcome === "NXDOMAIN" || outcome === "NODATA");
  const warnings = [...reader.warnings, ...notes.warnings, ...doubtsAbout(barriers), ...warningsOf(resolver, config)];
  return {
    ...client,
    ...lookup,
    route: asTaken(lookup),
    viewpoint: `from ${manifest ? `${manifest.kind} ${manifest.name}` : "a Pod with default settings"} in ${pod.namespace}`,
    omissions: omissions(pod, kubelet),
    warnings: [...new Set(warnings)],
    isWildcard: lookup.probe?.result === "found" || (isDenied ? false : undefined),
    cluster: {
      pod,
      podName: manifest?.name,
      domain,
      nameservers: addresses,
      asksClusterDns: clusterDns !== undefined,
      otherNameservers: valuesOf(settings.nameservers).filter(
        (address) => !placeNameserver(address, valuesOf(kubelet.clusterDns), system).isClusterDns,
      ),
      isRedirected,
      services: all?.map(nameOf),
      visibleServices: visible.map(nameOf),
      target,
      isHostAlias,
      barriers: barriers.filter(({ isCertain }) => isCertain),
      idleDnsService,
    },
  };
}

const NOWHERE = { via: "none", text: "nowhere: /etc/hosts has the name" } as const;

async function walkAndProbe(name: string, client: Client): Promise<Walks> {
  const lookup = await walk(name, client);
  const suffix = foreignAnswer({ walk: lookup, config: client.config })?.suffix;
  const probe = suffix ? await walk(`portolan-probe-${randomBytes(6).toString("hex")}.${suffix}.`, client) : undefined;
  return { nameservers: client.servers.map(({ label }) => label), walk: lookup, probe };
}

export function podOf(manifest: Manifest | undefined, { namespace }: ClusterReader): Pod {
  return manifest ? readPod(manifest, namespace) : plainPod(namespace);
}

export function warningsOf({ name }: Resolver, { warnings }: ResolverConfig): string[] {
  return [...new Set(warnings)].map((warning) => `${name}: ${warning}`);
}
