// What DNS needs of each kind of object. Every field is a string, so entries are small, compare field by field,
// and cross threads and go into snapshots as they are. Changing a field means a new version of the snapshot format.
import { type Bytes, readUint16 } from "../dns/bytes.ts";
import type { Ip } from "../dns/ip.ts";
import { type Name, nextLabel } from "../dns/name.ts";
import { itemAt, type Packed } from "./packed.ts";

/** An object's name and then its Namespace, packed. For a Service that is just how a query spells the two labels. */
export type Key = Packed;

export interface NamespaceEntry {
  readonly kind: "namespace";
  readonly key: Key;
}

export interface ServiceEntry {
  readonly kind: "service";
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
  readonly kind: "slice";
  readonly key: Key;
  readonly service: Key;
  readonly ports: Packed;
  /** Address, hostname and zone for each address of each ready endpoint. Read with `endpointsOf`. */
  readonly endpoints: Packed;
}

export interface PodEntry {
  readonly kind: "pod";
  readonly key: Key;
  readonly address: Ip;
  /** As JSON. */
  readonly labels: string;
}

export type Entry = NamespaceEntry | ServiceEntry | SliceEntry | PodEntry;
export type Kind = Entry["kind"];

export const KINDS: readonly Kind[] = ["namespace", "service", "slice", "pod"];

export function sameEntry(one: Entry, other: Entry): boolean {
  for (const field in one) if (one[field as keyof Entry] !== other[field as keyof Entry]) return false;
  return true;
}

/** The key of the Namespace that holds the object. */
export function namespaceOf(key: Key): Key {
  return key.slice(nextLabel(key, 0));
}

export interface Port {
  readonly name: string;
  /** In lower case. */
  readonly protocol: string;
  readonly number: number;
}

export function portsOf({ ports }: ServiceEntry | SliceEntry): Port[] {
  return readTriples(ports, (at) => {
    const protocolAt = nextLabel(ports, at);
    const number = readUint16(ports, nextLabel(ports, protocolAt) + 1);
    return { name: itemAt(ports, at), protocol: itemAt(ports, protocolAt), number };
  });
}

export interface Endpoint {
  readonly slice: SliceEntry;
  readonly address: Ip;
  /** Empty if the endpoint is named after its address. */
  readonly hostname: Bytes;
  readonly zone: Bytes;
  /** Where `endpointAt` finds it. */
  readonly offset: number;
}

export function endpointAt(slice: SliceEntry, offset: number): Endpoint {
  const { endpoints } = slice;
  const hostnameAt = nextLabel(endpoints, offset);
  const zone = itemAt(endpoints, nextLabel(endpoints, hostnameAt));
  return { slice, address: itemAt(endpoints, offset), hostname: itemAt(endpoints, hostnameAt), zone, offset };
}

export function endpointsOf(slice: SliceEntry): Endpoint[] {
  return readTriples(slice.endpoints, (at) => endpointAt(slice, at));
}

function readTriples<Value>(packed: Packed, read: (offset: number) => Value): Value[] {
  const values: Value[] = [];
  for (let at = 0; at < packed.length; at = nextLabel(packed, nextLabel(packed, nextLabel(packed, at)))) {
    values.push(read(at));
  }
  return values;
}
