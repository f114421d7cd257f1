import { type Ip, isIpv4 } from "../dns/ip.ts";
import { type NodeFile, readAsKubelet } from "./node-file.ts";
import {
  baseOf,
  describePolicy,
  MAX_DOMAIN_CHARACTERS,
  MAX_NAMESERVERS,
  MAX_SEARCH_LIST_CHARACTERS,
  MAX_SEARCHES,
  type Pod,
} from "./pod.ts";
import {
  entries,
  type ListName,
  NO_SETTINGS,
  type Notes,
  optionName,
  type ResolvSettings,
  type ResolvValue,
} from "./settings.ts";
import { unreachableServers } from "./unreachable.ts";

export const DEFAULT_CLUSTER_DOMAIN = "cluster.local";
/** How the reason begins when a value is dropped for one of the limits. */
export const OVER_LIMIT = "the kubelet allows";

/** How the kubelet of a Pod's node is set up. */
export interface Kubelet {
  readonly clusterDns: readonly ResolvValue[];
  readonly clusterDomain: string;
  /** `none` for a kubelet that is told to read no file; `unknown` if we have not seen the one that it reads. */
  readonly nodeFile: NodeFile | "none" | "unknown";
  readonly nodeIp?: Ip | undefined;
}

/** What the kubelet hands to the container runtime. Throws an InputError if it would start no Pod. */
export function kubeletSettings(pod: Pod, kubelet: Kubelet, notes: Notes): ResolvSettings {
  const base = baseSettings(pod, kubelet, notes);
  const settings = withinLimits(pod.dnsConfig ? merge(base, pod.dnsConfig, notes) : base, notes);
  const network = { owner: "Pod", isHostNetwork: pod.hostNetwork, mayHaveIpv6: true } as const;
  notes.warnings.push(...unreachableServers(settings.nameservers, network));
  return settings;
}

/** A kubelet that knows no cluster DNS address treats ClusterFirst as Default. */
export function effectiveBase(pod: Pod, { clusterDns }: Kubelet): ReturnType<typeof baseOf> {
  return baseOf(pod) === "cluster" && clusterDns.length === 0 ? "node" : baseOf(pod);
}

/** What the result lacks because the node's file was not seen. */
export function omissions(pod: Pod, kubelet: Kubelet): string[] {
  const base = effectiveBase(pod, kubelet);
  if (kubelet.nodeFile !== "unknown" || base === "none") return [];
  const missing = base === "node" ? "nameservers, search domains and options" : "search domains";
  return [`the node's ${missing} are left out; give its file with --node-resolv-conf`];
}

function clusterSearches(namespace: string, clusterDomain: string): string[] {
  return clusterDomain ? [`${namespace}.svc.${clusterDomain}`, `svc.${clusterDomain}`, clusterDomain] : [];
}

function baseSettings(pod: Pod, kubelet: Kubelet, notes: Notes): ResolvSettings {
  const { clusterDns, clusterDomain, nodeFile, nodeIp } = kubelet;
  const node = typeof nodeFile === "object" ? readAsKubelet(nodeFile, notes) : NO_SETTINGS;
  const base = effectiveBase(pod, kubelet);
  const policy = describePolicy(pod);
  if (base === "none") {
    notes.dropAll(node, `${policy} takes nothing from the node`);
    return NO_SETTINGS;
  }
  if (base !== baseOf(pod)) {
    notes.warnings.push("with no cluster DNS address the kubelet falls back to the node's settings; see --cluster-dns");
  }
  if (base === "cluster") {
    notes.dropAll({ ...node, searches: [] }, `${policy} takes only search domains from the node`);
    const searches = [...entries(clusterSearches(pod.namespace, clusterDomain), policy), ...node.searches];
    return {
      nameservers: clusterDns,
      searches: clusterDomain ? withoutRepeats("searches", searches, notes) : searches,
      options: entries(["ndots:5"], policy),
    };
  }
  if (nodeFile !== "none") return node;
  const origin = "a kubelet that reads no resolv.conf";
  const loopback = nodeIp && !isIpv4(nodeIp) ? "::1" : "127.0.0.1";
  return { nameservers: entries([loopback], origin), searches: entries(["."], origin), options: [] };
}

function merge(base: ResolvSettings, config: NonNullable<Pod["dnsConfig"]>, notes: Notes): ResolvSettings {
  const append = (list: "nameservers" | "searches"): ResolvValue[] => {
    const added = config[list].map((value, index) => ({ value, origin: `dnsConfig.${list}[${index}]` }));
    return withoutRepeats(list, [...base[list], ...added], notes);
  };
  const options = new Map(base.options.map((option) => [optionName(option), option]));
  for (const [index, { name, value }] of config.options.entries()) {
    const origin = `dnsConfig.options[${index}]`;
    const replaced = options.get(name);
    if (replaced) notes.drop("options", [replaced], `${origin} replaces it`);
    options.set(name, { value: value ? `${name}:${value}` : name, origin });
  }
  return { nameservers: append("nameservers"), searches: append("searches"), options: [...options.values()] };
}

function withoutRepeats(list: ListName, all: readonly ResolvValue[], notes: Notes): ResolvValue[] {
  const seen = new Set<string>();
  return notes.keep(list, all, "it is listed already", ({ value }) => !seen.has(value) && Boolean(seen.add(value)));
}

function withinLimits({ nameservers, searches, options }: ResolvSettings, notes: Notes): ResolvSettings {
  function cut(
    list: ListName,
    all: readonly ResolvValue[],
    limit: string,
    fits: (entry: ResolvValue, at: number) => boolean,
  ) {
    const before = notes.dropped.length;
    const kept = notes.keep(list, all, `${OVER_LIMIT} ${limit}`, fits);
    const lost = notes.dropped.slice(before).map(({ value }) => value);
    if (lost.length > 0) notes.warnings.push(`${OVER_LIMIT} ${limit}, and drops ${lost.join(", ")}`);
    return kept;
  }
  const servers = cut("nameservers", nameservers, `${MAX_NAMESERVERS} nameservers`, (_, at) => at < MAX_NAMESERVERS);
  const few = cut("searches", searches, `${MAX_SEARCHES} search domains`, (_, at) => at < MAX_SEARCHES);
  const isShort = ({ value }: ResolvValue): boolean => value.length <= MAX_DOMAIN_CHARACTERS;
  const short = cut("searches", few, `${MAX_DOMAIN_CHARACTERS} characters in a search domain`, isShort);
  let characters = -1;
  const fitting = cut("searches", short, `${MAX_SEARCH_LIST_CHARACTERS} characters in the search list`, ({ value }) => {
    characters += 1 + value.length;
    return characters <= MAX_SEARCH_LIST_CHARACTERS;
  });
  return { nameservers: servers, searches: fitting, options };
}
