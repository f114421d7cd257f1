// Which names exist in a cluster's zone, and what stands behind them. See the Kubernetes DNS specification, 1.1.0.
import { addressOfLabel, labelOfAddress } from "../../cluster/address-label.ts";
import { slicesWith } from "../../cluster/endpoint-scan.ts";
import { type Key, portsOf, type ReadyEndpoint } from "../../cluster/entries.ts";
import { hasItem, itemAt, type Packed, pack, unpack } from "../../cluster/packed.ts";
import type { Service } from "../../cluster/service.ts";
import type { Bytes } from "../../dns/bytes.ts";
import type { Ip, Subnet } from "../../dns/ip.ts";
import { type LowerName, type Name, nextLabel } from "../../dns/name.ts";
import {
  type Backends,
  EndpointBackends,
  endpointLabels,
  hostBackends,
  isNamed,
  ListedBackends,
  type NamedBackend,
  NO_BACKENDS,
  namedBackends,
  portFilter,
  serviceBackends,
} from "./backends.ts";
import type { Cluster } from "./cluster.ts";

/** The endpoints of type FQDN behind a name. */
type Hosts = Iterable<NamedBackend>;

export type NameData =
  | Service
  | { readonly kind: "backends"; readonly backends: Backends; readonly hosts: Hosts }
  | { readonly kind: "alias"; readonly target: Name; readonly hosts?: Hosts }
  /** Unlike `backends` these have no SRV records, and do not depend on slices. */
  | { readonly kind: "addresses"; readonly backends: Backends }
  | { readonly kind: "pointers"; readonly labels: readonly Packed[] }
  | { readonly kind: "version" | "nothing" };

/** Labels in wire form. */
export const SVC = "\x03svc";
const POD = "\x03pod";
export const NAME_SERVER = "\x02ns\x03dns";
const DNS_VERSION = "\x0bdns-version";

/** More than any reply holds. */
const MAX_POINTERS = 5000;

export const NOTHING: NameData = { kind: "nothing" };
const VERSION: NameData = { kind: "version" };

/** Undefined if the name does not exist. Most queries end here, after one slice and one lookup at most. */
export function findName(cluster: Cluster, name: LowerName, zoneAt: number): NameData | undefined {
  let serviceAt = -1;
  let namespaceAt = -1;
  let kindAt = -1;
  for (let at = 0; at < zoneAt; at = nextLabel(name, at)) {
    serviceAt = namespaceAt;
    namespaceAt = kindAt;
    kindAt = at;
  }
  if (kindAt < 0) return NOTHING;
  const isService = name.startsWith(SVC, kindAt);
  if (isService && serviceAt >= 0) {
    const service = cluster.service(name.slice(serviceAt, kindAt));
    if (!service || isIgnored(cluster, service)) return undefined;
    if (serviceAt > 0) return findBelowService(cluster, service, unpack(name.slice(0, serviceAt)));
    if (service.isAlias) return aliasOf(service);
    return service.entry.type === "headless" && service.slices.length === 0 ? undefined : service;
  }
  if (!isService && !name.startsWith(POD, kindAt)) return findFixedName(cluster, name, zoneAt);
  if (namespaceAt < 0) return NOTHING;
  const namespace = name.slice(namespaceAt, kindAt);
  if (!cluster.hasNamespace(namespace) || (!isService && cluster.options.pods === "disabled")) return undefined;
  if (serviceAt < 0) return NOTHING;
  // CoreDNS reads up to two further labels as a port or an endpoint, and then ignores them.
  return unpack(name.slice(0, serviceAt)).length <= 2
    ? findPod(cluster, itemAt(name, serviceAt), namespace)
    : undefined;
}

function aliasOf(service: Service): NameData | undefined {
  const { type, externalName } = service.entry;
  return type === "external-name"
    ? { kind: "alias", target: externalName as Name }
    : dataOf(NO_BACKENDS, namedBackends(service));
}

function isIgnored({ options }: Cluster, { entry, slices }: Service): boolean {
  if (entry.type === "external-name") return entry.externalName === "";
  return options.ignoreEmptyServices && entry.type === "cluster-ip" && slices.length === 0;
}

function findFixedName(cluster: Cluster, name: LowerName, zoneAt: number): NameData | undefined {
  if (zoneAt === DNS_VERSION.length && name.startsWith(DNS_VERSION)) return VERSION;
  if (zoneAt !== NAME_SERVER.length || !name.startsWith(NAME_SERVER)) return undefined;
  return addressData(nameServers(cluster).map(({ address }) => address));
}

function addressData(addresses: readonly Ip[]): NameData {
  const backends = new ListedBackends(addresses.map((address) => ({ labels: "", address, ports: [] })));
  return { kind: "addresses", backends };
}

/** The labels are all that comes before the zone. */
export function nameServers(cluster: Cluster): { labels: Packed; address: Ip }[] {
  const servers = cluster
    .ownServices()
    .flatMap(({ service, endpoint }) =>
      service.entry.type === "headless"
        ? [{ labels: endpointLabels(endpoint), address: endpoint.address }]
        : [...serviceBackends(service).all()],
    )
    .map(({ labels, address }) => ({ labels: labels + SVC, address }));
  return servers.length > 0 ? servers : cluster.ownAddresses.map((address) => ({ labels: NAME_SERVER, address }));
}

function findBelowService(cluster: Cluster, service: Service, labels: Bytes[]): NameData | undefined {
  const { type } = service.entry;
  if (type === "external-name") return undefined;
  const { isMulticluster } = cluster;
  if (cluster.options.zonal && !isMulticluster && labels.at(-1) === "_zone")
    return findInTopologyZone(service, labels.slice(0, -1));
  const [first = "", second = ""] = labels;
  // In a multicluster zone, two plain labels are a host and its cluster.
  if (labels.length === 2 && (!isMulticluster || first.startsWith("_") || second.startsWith("_"))) {
    const filter = portFilter(first, second);
    const named = type === "headless" ? namedBackends(service, undefined, filter) : [];
    const ofPort = dataOf(serviceBackends(service, filter), named);
    if (ofPort) return ofPort;
  }
  if (labels.length === 1 && first.startsWith("_")) {
    // `_tcp` has names below it, so it must not be denied (RFC 8020).
    const filter = portFilter("_", first);
    const matches =
      type === "headless" ? slicesWith(service.slices, { port: filter }) : portsOf(service.entry).filter(filter);
    return matches.length > 0 ? NOTHING : undefined;
  }
  if (labels.some((label) => label.includes("."))) return undefined;
  if (isMulticluster) return findInSourceCluster(cluster, service, pack(labels));
  const label = labels.join(".");
  return dataOf(hostBackends(cluster.services, service, label), namedBackends(service, isNamed(label)));
}

/** `HOST.CLUSTER` below an import. Either may have several labels, so the import's own clusters say where they part. */
function findInSourceCluster({ services }: Cluster, service: Service, labels: Packed): NameData | undefined {
  let hasNamesBelow = false;
  for (const source of new Set(service.slices.map(({ cluster = "" }) => cluster))) {
    // `CLUSTER` has names below it, so it must not be denied (RFC 8020).
    if (labelsBefore(source, labels)) hasNamesBelow = true;
    const host = labelsBefore(labels, source)?.join(".");
    if (!host) continue;
    const named = namedBackends(service, (endpoint) => endpoint.slice.cluster === source && isNamed(host)(endpoint));
    const found = dataOf(hostBackends(services, service, host, source), named);
    if (found) return found;
  }
  return hasNamesBelow ? NOTHING : undefined;
}

/** Undefined unless `labels` end in those of `end`. */
function labelsBefore(labels: Packed, end: Packed): Bytes[] | undefined {
  let at = 0;
  while (labels.length - at > end.length) at = nextLabel(labels, at);
  return labels.slice(at) === end ? unpack(labels.slice(0, at)) : undefined;
}

/** A CNAME can stand beside nothing else (RFC 1034 §3.6.2), so addresses win, and then the first name. */
function dataOf(backends: Backends, hosts: Hosts): NameData | undefined {
  if (!backends.isEmpty()) return { kind: "backends", backends, hosts };
  const [named] = hosts;
  return named && { kind: "alias", target: named.name, hosts };
}

function findInTopologyZone(service: Service, labels: Bytes[]): NameData | undefined {
  const mode = labels.at(-1) ?? "pin";
  if (service.entry.type !== "headless" || (mode !== "pin" && mode !== "prefer")) return undefined;
  if (labels.length < 2) return NOTHING;
  const wanted = labels.slice(0, -1).join(".");
  const inZone = namedBackends(service, ({ zone }) => zone === wanted);
  const found =
    dataOf(new EndpointBackends(service, { zone: wanted }), inZone) ??
    (mode === "prefer" ? dataOf(serviceBackends(service), namedBackends(service)) : undefined);
  return found ?? { kind: "backends", backends: NO_BACKENDS, hosts: [] };
}

function findPod(cluster: Cluster, label: Bytes, namespace: Key): NameData | undefined {
  const address = addressOfLabel(label);
  if (!address) return undefined;
  const exists =
    cluster.options.pods === "insecure" ||
    (labelOfAddress(address) === label.replace(/-$/, "-0") && cluster.hasPod(address, namespace));
  return exists ? addressData([address]) : undefined;
}

export function isOneAddress({ base, prefixBits }: Subnet): boolean {
  return prefixBits === base.length * 8;
}

/** A cluster IP points at its Service. Any other address points at its name in each Service that it backs. */
export function findAddress(cluster: Cluster, address: Ip): NameData | undefined {
  const { index } = cluster;
  const services = index.servicesAt(address, "clusterIps").filter(({ key }) => cluster.service(key));
  if (services.length > 0) return { kind: "pointers", labels: services.map(({ key }) => key).sort() };
  const endpoints = index.endpointsAt(address, ({ slice }) => cluster.service(slice.service), MAX_POINTERS);
  if (endpoints.length === 0) return undefined;
  const ranked = endpoints.map((endpoint) => ({ rank: rankOf(cluster, endpoint), labels: endpointLabels(endpoint) }));
  ranked.sort((one, other) => one.rank - other.rank || (one.labels < other.labels ? -1 : 1));
  return { kind: "pointers", labels: ranked.map(({ labels }) => labels) };
}

/** `getnameinfo` takes the first PTR, so a Pod's own name leads: its hostname, in the headless Service that gives it. */
function rankOf(cluster: Cluster, { address, hostname, slice }: ReadyEndpoint): number {
  const naming = hasItem(slice.withOwnHostname, address) ? 0 : hostname ? 1 : 2;
  return 2 * naming + (cluster.service(slice.service)?.entry.type === "headless" ? 0 : 1);
}
