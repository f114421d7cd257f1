import ipaddr from "ipaddr.js";
import { formatIp, unmapIp } from "../dns/ip.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { type Kubelet, kubeletSettings, OVER_LIMIT } from "./kubelet.ts";
import { musl } from "./lookup/musl.ts";
import { countDots } from "./lookup/resolver.ts";
import type { Mention } from "./mentions.ts";
import { baseOf, clusterPolicyFor, describePolicy, MAX_NAMESERVERS, type Pod, parseLegacyIp } from "./pod.ts";
import { formatResolvConf, NO_SETTINGS, Notes } from "./settings.ts";

export interface LintedPod {
  readonly pod: Pod;
  /** Where the Pod's spec lies in its manifest. */
  readonly specPath: FieldPath;
  /** As `MentionFinder.mentionsIn` gives them. */
  readonly mentions: (ndots?: number) => Iterable<Mention>;
  readonly kubelet: Kubelet;
  /** How many Services of the Pod's namespace have a cluster IP. */
  readonly linkableServices: number;
}

interface Fault {
  readonly path: FieldPath;
  readonly problem: string;
  readonly fix: string;
}

type PodRule = (subject: LintedPod) => Fault[];

const MANY_SERVICES = 1000;

const noClusterDns: PodRule = ({ pod, mentions }) => {
  const [first] = baseOf(pod) === "node" ? mentions() : [];
  if (!first) return [];
  const problem = `under ${describePolicy(pod)} the Pod asks the node's resolver, which does not know ${describe(first)}`;
  return [{ path: first.path, problem, fix: `set dnsPolicy: ${clusterPolicyFor(pod)}` }];
};

const publicNameserver: PodRule = ({ pod, specPath, kubelet }) => {
  const added = baseOf(pod) === "cluster" ? (pod.dnsConfig?.nameservers ?? []) : [];
  return added.flatMap((address, at) => {
    if (!isPublic(address) || kubelet.clusterDns.some(({ value }) => value === address)) return [];
    return {
      path: [...specPath, "dnsConfig", "nameservers", at],
      problem:
        `the public nameserver ${address} denies every Service; musl takes its reply whenever it is the faster, ` +
        "and glibc after a timeout",
      fix: "remove it, and forward to it from the Corefile",
    };
  });
};

function isPublic(address: string): boolean {
  const ip = parseLegacyIp(address);
  return ip !== undefined && ipaddr.parse(formatIp(unmapIp(ip))).range() === "unicast";
}

const nameserverLimit: PodRule = ({ pod, specPath, kubelet }) => {
  const notes = new Notes();
  kubeletSettings(pod, kubelet, notes);
  const lost = notes.dropped.filter(({ list, reason }) => list === "nameservers" && reason.startsWith(OVER_LIMIT));
  if (lost.length === 0) return [];
  const base = baseOf(pod) === "cluster" ? "the cluster's DNS address" : "the node's";
  return [
    {
      path: [...specPath, "dnsConfig", "nameservers"],
      problem:
        `with ${base} the Pod has ${MAX_NAMESERVERS + lost.length} nameservers, ` +
        `so the kubelet drops ${lost.map(({ value }) => value).join(", ")}`,
      fix: `keep ${MAX_NAMESERVERS} in all`,
    },
  ];
};

const ndotsTooLow: PodRule = ({ pod, mentions, kubelet }) => {
  if (baseOf(pod) === "node") return [];
  const { options } = kubeletSettings(pod, kubelet, new Notes());
  const { ndots } = musl.read(formatResolvConf({ ...NO_SETTINGS, options }).join("\n"));
  return Array.from(mentions(ndots), ({ name, path, origin }) => ({
    path,
    problem:
      `${describe({ name, origin })} needs the search list, but has ${countDots(name)} dots and ndots is ${ndots}: ` +
      "musl fails to resolve it, and glibc asks upstream first",
    fix: `write ${name}.${kubelet.clusterDomain}, or raise ndots to ${countDots(name) + 1}`,
  }));
};

function describe({ name, origin }: Omit<Mention, "path">): string {
  return origin ? `${name} (from ${origin})` : name;
}

const serviceLinks: PodRule = ({ pod, specPath, linkableServices }) => {
  if (!pod.enableServiceLinks || linkableServices < MANY_SERVICES) return [];
  const problem =
    `each container gets variables for the ${linkableServices} Services of namespace "${pod.namespace}", ` +
    "which slows its start and, with more of them, makes exec fail";
  return [{ path: [...specPath, "enableServiceLinks"], problem, fix: "set enableServiceLinks: false" }];
};

const RULES: Readonly<Record<string, PodRule>> = {
  "pod-no-cluster-dns": noClusterDns,
  "pod-public-nameserver": publicNameserver,
  "pod-nameserver-limit": nameserverLimit,
  "pod-ndots-too-low": ndotsTooLow,
  "pod-service-links": serviceLinks,
};

export function lintPod(subject: LintedPod): (Fault & { readonly rule: string })[] {
  return Object.entries(RULES).flatMap(([rule, faultsOf]) => faultsOf(subject).map((fault) => ({ rule, ...fault })));
}
