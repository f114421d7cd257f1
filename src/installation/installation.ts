// Finds the cluster's DNS among objects, which may be all those of a namespace.
import type { Position } from "../corefile/syntax.ts";
import { DNS_PORT } from "../dns/message.ts";
import { dnsRankOfManifest } from "../inspect/usual-dns.ts";
import { fieldAt, type Manifest } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { quote } from "../text/printable.ts";
import type { ConfigMapKey, MountedFiles } from "./config-maps.ts";
import { type CheckedCorefile, findSubjects } from "./corefiles.ts";
import type { OfflineCorefile } from "./offline-parse.ts";
import type { ServerContainer } from "./servers.ts";

export interface Installation {
  readonly manifests: readonly Manifest[];
  readonly configMap: Manifest;
  readonly source: OfflineCorefile;
  readonly mounted: MountedFiles;
  readonly server: ServerContainer | undefined;
  /** Those that lead to the server. The one that Pods are most likely to ask is first. */
  readonly services: readonly FrontService[];
}

export interface FrontService {
  readonly manifest: Manifest;
  /** The container's port behind port 53. Undefined if the Service has no such port, or no address. */
  readonly dnsTarget: number | undefined;
}

/** In order of preference: the Pods and ReplicaSets of a Deployment run its Corefile too. */
const OWNER_KINDS = ["Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Pod"];

/** Reasons why a Corefile may not be that of the cluster's DNS, the weightiest first. */
const DOUBTS: readonly ((installation: Installation) => number)[] = [
  // NodeLocal DNSCache, for one, has a Corefile that only forwards.
  ({ source }) => Number(!/^[ \t]*kubernetes\b/m.test(source.text)),
  ({ services: [first] }) => (first && dnsRankOfManifest(first.manifest)) ?? Infinity,
  ({ server }) => Number(server === undefined),
];

export interface Installations {
  /** Those that are equally likely to be the cluster's DNS. There is a clear choice if it is one. */
  readonly likeliest: readonly Installation[];
  /** The rest, one for each other Corefile. */
  readonly others: readonly Installation[];
  /** Servers whose ConfigMap was not supplied. */
  readonly unmatched: readonly ServerContainer[];
}

export function findInstallations(manifests: readonly Manifest[]): Installations {
  const { subjects, unmatched } = findSubjects({ manifests, env: {} });
  const all = subjects.map((subject) => installationOf(subject, manifests)).sort((a, b) => rankOf(a) - rankOf(b));
  const distinct = all.filter(({ configMap }, at) => all.findIndex((each) => each.configMap === configMap) === at);
  const likeliest = DOUBTS.reduce((left, doubtOf) => {
    const least = Math.min(...left.map(doubtOf));
    return left.filter((each) => doubtOf(each) === least);
  }, distinct);
  return { likeliest, others: distinct.filter((each) => !likeliest.includes(each)), unmatched };
}

/** Why there is no clear choice. */
export function whyNoChoice({ likeliest, unmatched }: Installations): string {
  const user = unmatched[0]?.workload;
  if (likeliest.length > 1) {
    return `there are several Corefiles, in ${likeliest.map(({ configMap }) => describe(configMap)).join(", ")}`;
  }
  return user ? `the ConfigMap of ${describe(user)} is missing` : 'no ConfigMap has the key "Corefile"';
}

export function describe({ kind, namespace, name }: Manifest): string {
  return `${kind} ${quote(namespace ? `${namespace}/${name}` : name)}`;
}

export function podPathOf({ containerPath }: ServerContainer): FieldPath {
  return containerPath.slice(0, -2);
}

export function startOf({ source }: Installation): Position {
  return { file: source.file, line: 1 };
}

function installationOf(subject: CheckedCorefile, manifests: readonly Manifest[]): Installation {
  const { source, server } = subject;
  // Only a Corefile on disk is not mounted.
  const mounted = subject.mounted as MountedFiles;
  const { configMap } = mounted.entries.get(source.file) as ConfigMapKey;
  return { manifests, configMap, source, mounted, server, services: server ? servicesOf(server) : [] };
}

function servicesOf({ fronts }: ServerContainer): FrontService[] {
  const services = fronts.map(({ service: manifest, ports }) => {
    const isHeadless = fieldAt(manifest.object, ["spec", "clusterIP"]) === "None";
    const dns = isHeadless ? undefined : ports.find(({ port }) => port === DNS_PORT);
    // An excerpt of a workload may leave out its ports' names.
    return { manifest, dnsTarget: dns && (dns.target ?? DNS_PORT) };
  });
  const rank = ({ manifest, dnsTarget }: FrontService): number =>
    dnsTarget === undefined ? 3 : manifest.name === "kube-dns" ? 0 : manifest.name.endsWith("-upstream") ? 2 : 1;
  return services.sort((a, b) => rank(a) - rank(b));
}

function rankOf({ server }: Installation): number {
  const rank = OWNER_KINDS.indexOf(server?.workload.kind ?? "");
  return rank < 0 ? OWNER_KINDS.length : rank;
}
