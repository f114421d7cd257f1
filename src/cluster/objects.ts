// From Kubernetes objects to entries.

import { type Bytes, uint16 } from "../dns/bytes.ts";
import { type Ip, parseIp } from "../dns/ip.ts";
import { MAX_LABEL_BYTES, type Name, tryParseName } from "../dns/name.ts";
import { SERVICE_NAME_LABEL } from "../kube/endpoint-slices.ts";
import type { Labels } from "../kube/selector.ts";
import type { Key, NamespaceEntry, PodEntry, ServiceEntry, SliceEntry } from "./entries.ts";
import { intern, type Packed, pack } from "./packed.ts";

/** Both the API server and hand-written files have null for "absent" here and there. */
type Sparse<Fields> = { readonly [Field in keyof Fields]?: Fields[Field] | null };

export interface ClusterObject {
  readonly metadata: { readonly name: string } & Sparse<{
    namespace: string;
    labels: Labels;
    annotations: Labels;
    deletionTimestamp: unknown;
  }>;
}

type PortFields = Sparse<{ name: string; protocol: string; port: number }>;

export type ServiceObject = ClusterObject &
  Sparse<{
    spec: Sparse<{
      type: string;
      clusterIP: string;
      clusterIPs: string[];
      externalName: string;
      externalIPs: string[];
      ports: PortFields[];
    }>;
    status: Sparse<{ loadBalancer: Sparse<{ ingress: Sparse<{ ip: string; hostname: string }>[] }> }>;
  }>;

type EndpointFields = Sparse<{
  addresses: string[];
  conditions: Sparse<{ ready: boolean }>;
  hostname: string;
  targetRef: Sparse<{ name: string }>;
  zone: string;
}>;

export type SliceObject = ClusterObject &
  Sparse<{ addressType: string; ports: PortFields[]; endpoints: EndpointFields[] }>;
export type PodObject = ClusterObject &
  Sparse<{
    spec: Sparse<{ hostNetwork: boolean }>;
    status: Sparse<{ phase: string; podIP: string; podIPs: Sparse<{ ip: string }>[] }>;
  }>;

/** Pods in these phases have given their addresses back. */
export const ENDED_PHASES: readonly string[] = ["Succeeded", "Failed", "Unknown"];
const MAX_ITEM_BYTES = 255;
export const EMPTY_LABEL = /^\.|\.\.|\.$/;

export function keyOf({ metadata: { name, namespace } }: ClusterObject): Key {
  return pack(namespace ? [name, namespace] : [name]);
}

/** The key of the Service that a slice belongs to, if any, by the label that names it. */
export function serviceKeyOf(
  { metadata: { namespace, labels } }: ClusterObject,
  label = SERVICE_NAME_LABEL,
): Key | undefined {
  const name = labels?.[label];
  return name ? keyOf({ metadata: { name, namespace } }) : undefined;
}

export function namespaceEntry({ metadata }: ClusterObject): NamespaceEntry {
  return { kind: "namespace", key: intern(pack([metadata.name])) };
}

export function serviceEntry(service: ServiceObject): ServiceEntry {
  const { type, clusterIP, clusterIPs, externalName, externalIPs, ports } = service.spec ?? {};
  const clusterIps = clusterIPs?.length ? clusterIPs : [clusterIP];
  const ingress = service.status?.loadBalancer?.ingress ?? [];
  return {
    kind: "service",
    key: intern(keyOf(service)),
    type: type === "ExternalName" ? "external-name" : clusterIps[0] === "None" ? "headless" : "cluster-ip",
    clusterIps: pack(parseAddresses(clusterIps)),
    ports: packPorts(ports),
    externalName: domainName(externalName) ?? "",
    externalIps: pack(parseAddresses([...(externalIPs ?? []), ...ingress.map(({ ip }) => ip)])),
    externalHosts: pack(ingress.flatMap(({ ip, hostname }) => (ip ? [] : (domainName(hostname) ?? [])))),
  };
}

/** Undefined for a slice that belongs to no Service or has no ready endpoint. */
export function sliceEntry(
  slice: SliceObject,
  usePodNames: boolean,
  label = SERVICE_NAME_LABEL,
): SliceEntry | undefined {
  const service = serviceKeyOf(slice, label);
  const isFqdn = slice.addressType === "FQDN";
  const items: Bytes[] = [];
  const fqdnItems: Bytes[] = [];
  const withOwnHostname: Bytes[] = [];
  for (const { addresses, conditions, hostname, targetRef, zone } of slice.endpoints ?? []) {
    if (conditions?.ready === false) continue;
    const podName =
      usePodNames && !EMPTY_LABEL.test(targetRef?.name ?? "") ? fitting(targetRef?.name, MAX_LABEL_BYTES) : "";
    for (const text of addresses ?? []) {
      const address = parseIp(text);
      const target = address ?? (isFqdn ? domainName(text) : undefined);
      if (!target) continue;
      (address ? items : fqdnItems).push(target, hostname || podName, fitting(zone, MAX_ITEM_BYTES));
      if (usePodNames && hostname && address) withOwnHostname.push(address);
    }
  }
  if (!service || items.length + fqdnItems.length === 0) return undefined;
  return {
    kind: "slice",
    key: intern(keyOf(slice)),
    service: intern(service),
    ports: packPorts(slice.ports),
    unnumberedPorts: packPorts(slice.ports, false),
    endpoints: pack(items),
    fqdnEndpoints: pack(fqdnItems),
    withOwnHostname: pack(withOwnHostname),
  };
}

/** Undefined for a Pod that holds no address. */
export function podEntry(pod: PodObject): PodEntry | undefined {
  const { phase, podIP, podIPs } = pod.status ?? {};
  const [address, ...others] = parseAddresses([podIP, ...(podIPs ?? []).map(({ ip }) => ip)]);
  if (!address || ENDED_PHASES.includes(phase ?? "")) return undefined;
  const labels = intern(JSON.stringify(pod.metadata.labels ?? {}));
  return { kind: "pod", key: keyOf(pod), address, otherAddresses: pack(others), labels };
}

/** The API server checks these fields little or not at all. One that no query could spell counts as absent. */
export function fitting(text: string | null | undefined, maxBytes: number): Bytes {
  return text && text.length <= maxBytes && /^[!-~]+$/.test(text) ? text.toLowerCase() : "";
}

function domainName(text: string | null | undefined): Name | undefined {
  return text && !parseIp(text) ? tryParseName(text) : undefined;
}

function parseAddresses(texts: readonly (string | null | undefined)[]): Ip[] {
  const addresses = new Set<Ip>();
  for (const text of texts) {
    const address = text && text !== "None" ? parseIp(text) : undefined;
    if (address) addresses.add(address);
  }
  return [...addresses];
}

function packPorts(ports: readonly PortFields[] | null | undefined, numbered = true): Packed {
  const items: Bytes[] = [];
  for (const { name, protocol, port } of ports ?? []) {
    if ((typeof port === "number") !== numbered) continue;
    items.push(name ?? "", (protocol || "TCP").toLowerCase(), typeof port === "number" ? uint16(port) : "");
  }
  return items.length > 0 ? intern(pack(items)) : "";
}
