// What DNS needs of each kind of object. Every field is a string, so entries are small, compare field by field,
// and cross threads and go into snapshots as they are. Changing a field means a new version of the snapshot format;
// adding one that may be empty does not, nor does adding a kind that only a new option selects.
import { type Bytes, readUint16 } from "../dns/bytes.ts";
import type { Ip } from "../dns/ip.ts";
import { type Name, nextLabel } from "../dns/name.ts";
import { itemAt, type Packed, unpack } from "./packed.ts";

/** An object's name and then its Namespace, packed. For a Service that is just how a query spells the two labels. */
export type Key = Packed;

export interface NamespaceEntry {
  readonly kind: "namespace";
  readonly key: Key;
  /** Only under `isolate`: its label as `KEY=VALUE`, or empty. */
  readonly tenant?: string;
}

/** A Service, or a ServiceImport. */
export interface ServiceEntry {
  readonly kind: "service" | "import";
  readonly key: Key;
  readonly type: "cluster-ip" | "headless" | "external-name";
  readonly clusterIps: Packed;
  /** Read with `portsOf`. */
  readonly ports: Packed;
  /** Empty unless it is a domain name. */
  readonly externalName: Name | "";
  /** `externalIPs`, then the addresses of load balancers. */
  readonly externalIps: Packed;
  /** The names of load balancers that have no address. */
  readonly externalHosts: Packed;
}

export interface SliceEntry {
  readonly kind: "slice" | "import-slice";
  readonly key: Key;
  readonly service: Key;
  /** Only in an import's slice: the cluster of its endpoints, as the labels that follow the hostname in their names. */
  readonly cluster?: Packed;
  readonly ports: Packed;
  /** Those without a number, kept apart because release 0.1.0 reads a number for each of `ports`. */
  readonly unnumberedPorts: Packed;
  /** Address, hostname and zone for each address of each ready endpoint. Read with `endpointAt`. */
  readonly endpoints: Packed;
  /** The same with a domain name in place of each address, in a slice of type FQDN. Read with `fqdnEndpointsOf`. */
  readonly fqdnEndpoints: Packed;
  /** Under `endpoint_pod_names`, the addresses whose hostname is the endpoint's own and not its Pod's name. */
  readonly withOwnHostname: Packed;
}

export interface PodEntry {
  readonly kind: "pod";
  readonly key: Key;
  readonly address: Ip;
  /** Those of a dual-stack Pod after its first. */
  readonly otherAddresses: Packed;
  /** As JSON. */
  readonly labels: string;
  /** Only under `isolate`: whether the address is its own, soon to be given back, or its Node's. */
  readonly addressUse?: "own" | "leaving" | "node";
}

export type IndexEntry = NamespaceEntry | ServiceEntry | SliceEntry | PodEntry;
export type Kind = IndexEntry["kind"];

export const KINDS: readonly Kind[] = ["namespace", "service", "slice", "pod", "import", "import-slice"];

export function emptyTables(): Record<Kind, Map<Key, IndexEntry>> {
  return Object.fromEntries(KINDS.map((kind) => [kind, new Map()])) as Record<Kind, Map<Key, IndexEntry>>;
}

export function isImported(kind: Kind): boolean {
  return kind === "import" || kind === "import-slice";
}

export function isSlice(entry: IndexEntry): entry is SliceEntry {
  return entry.kind === "slice" || entry.kind === "import-slice";
}

export function sameEntry(one: IndexEntry, other: IndexEntry): boolean {
  for (const field in one) if (one[field as keyof IndexEntry] !== other[field as keyof IndexEntry]) return false;
  return true;
}

/** The key of the Namespace that holds the object. */
export function namespaceOf(key: Key): Key {
  return key.slice(nextLabel(key, 0));
}

/** By name, and then by Namespace. */
export function compareKeys(one: Key, other: Key): number {
  for (let start = 0; start < one.length && start < other.length; start = nextLabel(one, start)) {
    const length = one.charCodeAt(start);
    const otherLength = other.charCodeAt(start);
    for (let at = start + 1; at <= start + Math.min(length, otherLength); at++) {
      if (one.charCodeAt(at) !== other.charCodeAt(at)) return one.charCodeAt(at) - other.charCodeAt(at);
    }
    if (length !== otherLength) return length - otherLength;
  }
  return one.length - other.length;
}

export interface ServicePort {
  readonly name: string;
  /** In lower case. */
  readonly protocol: string;
  /** A slice may leave it out. */
  readonly number: number | undefined;
}

export function portsOf(entry: ServiceEntry | SliceEntry): ServicePort[] {
  const ports = isSlice(entry) ? entry.ports + entry.unnumberedPorts : entry.ports;
  return readTriples(ports, (at) => {
    const protocolAt = nextLabel(ports, at);
    const bytes = itemAt(ports, nextLabel(ports, protocolAt));
    const number = bytes ? readUint16(bytes, 0) : undefined;
    return { name: itemAt(ports, at), protocol: itemAt(ports, protocolAt), number };
  });
}

export interface ReadyEndpoint {
  readonly slice: SliceEntry;
  readonly address: Ip;
  /** Empty if the endpoint is named after its address. */
  readonly hostname: Bytes;
  readonly zone: Bytes;
}

export function endpointAt(slice: SliceEntry, offset: number): ReadyEndpoint {
  const { endpoints } = slice;
  const hostnameAt = nextLabel(endpoints, offset);
  const zone = itemAt(endpoints, nextLabel(endpoints, hostnameAt));
  return { slice, address: itemAt(endpoints, offset), hostname: itemAt(endpoints, hostnameAt), zone };
}

export function endpointCount({ endpoints }: SliceEntry): number {
  let count = 0;
  for (let at = 0; at < endpoints.length; at = nextTriple(endpoints, at)) count++;
  return count;
}

export interface FqdnEndpoint {
  readonly slice: SliceEntry;
  readonly name: Name;
  /** Empty if the endpoint is named after `name`. */
  readonly hostname: Bytes;
  readonly zone: Bytes;
}

export function fqdnEndpointsOf(slice: SliceEntry): FqdnEndpoint[] {
  const packed = slice.fqdnEndpoints;
  return readTriples(packed, (at) => {
    const hostnameAt = nextLabel(packed, at);
    const zone = itemAt(packed, nextLabel(packed, hostnameAt));
    return { slice, name: itemAt<Name>(packed, at), hostname: itemAt(packed, hostnameAt), zone };
  });
}

export function addressesOf({ address, otherAddresses }: PodEntry): Ip[] {
  return [address, ...unpack<Ip>(otherAddresses)];
}

/** Ports and endpoints take three items each. */
export function nextTriple(packed: Packed, offset: number): number {
  return nextLabel(packed, nextLabel(packed, nextLabel(packed, offset)));
}

function readTriples<Value>(packed: Packed, read: (offset: number) => Value): Value[] {
  const values: Value[] = [];
  for (let at = 0; at < packed.length; at = nextTriple(packed, at)) values.push(read(at));
  return values;
}
