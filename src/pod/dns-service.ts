import { isLinkLocal, parseIp } from "../dns/ip.ts";
import { DNS_PORT } from "../dns/message.ts";
import { dnsRankOfManifest, hasDnsName } from "../inspect/usual-dns.ts";
import type { Labels } from "../kube/selector.ts";
import { fieldAt, type Manifest, manifestOf } from "../manifests/manifest.ts";
import type { ClusterReader } from "./cluster/reader.ts";
import { type DeclaredPort, readEndpoints, readService, type ServiceName, type SliceEndpoint } from "./service.ts";
import { entries, type ResolvValue } from "./settings.ts";

/** The likeliest first. */
function likelyDnsServices(services: readonly Manifest[]): Manifest[] {
  const ranked = services.flatMap((service) => {
    const rank = dnsRankOfManifest(service);
    return rank !== undefined && (hasDnsName(service) || mayServeDns(service)) ? { service, rank } : [];
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ service }) => service);
}

function mayServeDns({ object }: Manifest): boolean {
  const ports = fieldAt(object, ["spec", "ports"]);
  const hasPort = Array.isArray(ports) && ports.some((port) => fieldAt(port, ["port"]) === DNS_PORT);
  return hasPort && fieldAt(object, ["spec", "clusterIP"]) !== "None";
}

export function dnsServiceAddress(services: readonly Manifest[]): ResolvValue[] | undefined {
  for (const { name, namespace, object } of likelyDnsServices(services)) {
    const address = fieldAt(object, ["spec", "clusterIP"]) || fieldAt(object, ["spec", "clusterIPs", 0]);
    if (typeof address === "string" && parseIp(address)) return entries([address], `Service ${namespace}/${name}`);
  }
  return undefined;
}

/** For manifests that do not say. It is where kubeadm, and most that follow it, put the Service. */
export const USUAL_CLUSTER_DNS = entries(["10.96.0.10"], "the usual address");

const USUAL_PORTS: readonly DeclaredPort[] = [
  { name: "dns", port: DNS_PORT, protocol: "UDP" },
  { name: "dns-tcp", port: DNS_PORT, protocol: "TCP" },
];

const USUAL_SERVICE = manifestOf(
  { metadata: { name: "kube-dns", namespace: "kube-system" }, spec: { selector: { "k8s-app": "kube-dns" } } },
  "the usual Service",
);

/** One of a Pod's nameservers. */
export interface PodNameserver {
  readonly address: string;
  readonly isClusterDns: boolean;
  /** The Service at that address, if there is one. */
  readonly service: Manifest | undefined;
  /** Whether the usual Service stands in for one that we may not see. */
  readonly isGuessed: boolean;
}

/** `clusterDns` are the kubelet's addresses. */
export function placeNameserver(
  address: string,
  clusterDns: readonly string[],
  services: readonly Manifest[] | undefined,
): PodNameserver {
  const ip = parseIp(address);
  const found = services?.find(({ object }) =>
    ["clusterIP", "clusterIPs"]
      .flatMap((field) => fieldAt(object, ["spec", field]) ?? [])
      .some((written) => ip && typeof written === "string" && parseIp(written) === ip),
  );
  const isClusterDns = clusterDns.includes(address) || likelyDnsServices(found ? [found] : []).length > 0;
  // A link-local address is that of a cache on the node.
  if (found || !isClusterDns || (ip && isLinkLocal(ip)))
    return { address, isClusterDns, service: found, isGuessed: false };
  return {
    address,
    isClusterDns,
    service: likelyDnsServices(services ?? [])[0] ?? USUAL_SERVICE,
    isGuessed: !services,
  };
}

export interface DnsService extends ServiceName {
  readonly selector: Labels;
  /** Its port 53 over UDP, and over TCP. */
  readonly ports: readonly DeclaredPort[];
  /** Undefined if no EndpointSlice was seen. */
  readonly endpoints: readonly SliceEndpoint[] | undefined;
}

export async function readDnsService(manifest: Manifest, reader: ClusterReader): Promise<DnsService> {
  const { name, namespace, selector, ports } = readService(manifest, reader.namespace);
  const own = ports.filter(({ port }) => port === DNS_PORT);
  const slices = await reader.endpointSlices({ name, namespace });
  return {
    name,
    namespace,
    selector,
    ports: USUAL_PORTS.map(
      (usual) =>
        own.find(({ protocol }) => protocol === usual.protocol) ?? { ...usual, targetPort: own[0]?.targetPort },
    ),
    endpoints: slices?.length ? slices.flatMap(readEndpoints) : undefined,
  };
}
