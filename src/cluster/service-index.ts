import type { Bytes } from "../dns/bytes.ts";
import { type Ip, inSubnet, type Subnet } from "../dns/ip.ts";
import { nextLabel } from "../dns/name.ts";
import { noteRead, readSerial } from "../memo/footprint.ts";
import { noteChange, noteChangeOfAll } from "../memo/versions.ts";
import { addressOfLabel, labelOfAddress } from "./address-label.ts";
import {
  endpointAt,
  isSlice,
  type Key,
  namespaceOf,
  nextTriple,
  type ReadyEndpoint,
  type ServiceEntry,
  type SliceEntry,
} from "./entries.ts";
import { Locator } from "./locator.ts";
import { itemAt, type Packed, unpack } from "./packed.ts";
import { type Namespace, NO_ENTRY, Service } from "./service.ts";
import { countedSubnet, SubnetCounts } from "./subnet-counts.ts";
import { ZoneSerial } from "./zone-serial.ts";

/** Keys for the lookups that read more than one object. */
const EVERY_SERVICE = "every Service";
const EVERY_SUBNET = "every subnet";

/**
 * Services joined with their slices, and the serial of the zones that show them. Only a `ClusterIndex` changes it.
 * Each lookup notes the key that it read, and each change those that it touched, for the memo.
 */
export class ServiceIndex {
  /** How many changes have touched a Service. */
  changes = 0;
  private readonly currentSerial: ZoneSerial;
  /** Each key that a Service or a slice names. */
  private readonly servicesByKey = new Map<Key, Service>();
  /** Those that `servicesByKey` refers to. */
  private readonly namespacesInUse = new Map<Key, Namespace>();
  private readonly servicesByAddress = new Locator<ServiceEntry>();
  private readonly endpointsByAddress = new Locator<SliceEntry>();
  private readonly endpointsByName = new Locator<SliceEntry>();
  private readonly subnets = new SubnetCounts();

  /** A replica has the serial of the index that it copies, and never one of its own. */
  constructor(
    protected readonly isReplica: boolean,
    private readonly namespaces: ReadonlyMap<Key, unknown>,
    onSerial: (serial: number) => void,
  ) {
    this.currentSerial = new ZoneSerial(() => onSerial(this.currentSerial.value));
  }

  get serial(): number {
    return readSerial(this.currentSerial);
  }

  /** Makes the serial differ soon, and be at least `floor` from now on. */
  advanceSerial(floor = 0): void {
    if (this.isReplica) return;
    this.currentSerial.raiseTo(floor);
    this.currentSerial.advance();
  }

  /** Returns whether it made a difference. */
  setSerial(serial: number): boolean {
    if (serial === this.currentSerial.value) return false;
    this.currentSerial.value = serial;
    return true;
  }

  service(key: Key): Service | undefined {
    noteRead(key);
    const service = this.servicesByKey.get(key);
    return service && exists(service) ? service : undefined;
  }

  *services(): Generator<Service> {
    noteRead(EVERY_SERVICE);
    for (const service of this.servicesByKey.values()) if (exists(service)) yield service;
  }

  servicesAt(address: Ip, field: "clusterIps" | "externalIps", max = Infinity): ServiceEntry[] {
    noteRead(address);
    const found = this.servicesByAddress.find(
      address,
      (service) => (unpack(service[field]).includes(address) ? service : undefined),
      max,
    );
    return [...new Set(found)];
  }

  /** Up to `max` of the endpoints that have this address and are wanted. */
  endpointsAt(address: Ip, isWanted: (endpoint: ReadyEndpoint) => unknown = Boolean, max = Infinity): ReadyEndpoint[] {
    noteRead(address);
    const read = endpointReader((endpoint) => endpoint.address === address && isWanted(endpoint));
    return this.endpointsByAddress.find(address, read, max);
  }

  /** Up to `max` with this hostname, and then those without one whose address the label spells. */
  endpointsNamed(label: Bytes, service: Key, max = Infinity, cluster: Packed = ""): ReadyEndpoint[] {
    noteRead(service);
    const having =
      (name: Bytes) =>
      ({ hostname, slice }: ReadyEndpoint) =>
        hostname === name && slice.service === service && (slice.cluster ?? "") === cluster;
    const named = this.endpointsByName.find(label + cluster + service, endpointReader(having(label)), max);
    const address = addressOfLabel(label);
    return address && labelOfAddress(address) === label ? named.concat(this.endpointsAt(address, having(""))) : named;
  }

  /** Whether a Service or an endpoint has an address there. To count only some Services costs a look at each. */
  usesSubnet(subnet: Subnet, counts?: (service: Key) => boolean): boolean {
    noteRead(EVERY_SUBNET);
    const isInUse = this.subnets.isInUse(subnet);
    if (!isInUse || !counts) return isInUse;
    const counted = countedSubnet(subnet);
    for (const [key, service] of this.servicesByKey) if (counts(key) && hasAddressIn(service, counted)) return true;
    return false;
  }

  /** Whether a Service or a slice is in this Namespace. */
  usesNamespace(key: Key): boolean {
    return this.namespacesInUse.has(key);
  }

  deriveNamespace(key: Key, isAdded: boolean): void {
    const namespace = this.namespacesInUse.get(key);
    if (!namespace) return;
    namespace.exists = isAdded;
    this.changes++;
    // Rare, as a Namespace is empty when it is created and when it is deleted. Its Services may be thousands.
    noteChangeOfAll();
  }

  derive(entry: ServiceEntry | SliceEntry, isAdded: boolean): void {
    if (isSlice(entry)) this.deriveSlice(entry, isAdded);
    else this.deriveService(entry, isAdded);
    this.changes++;
  }

  private deriveService(service: ServiceEntry, isAdded: boolean): void {
    for (const address of unpack<Ip>(service.clusterIps + service.externalIps)) {
      this.servicesByAddress[isAdded ? "add" : "remove"](address, service);
      noteChange(address);
    }
    for (const address of unpack<Ip>(service.clusterIps)) this.subnets.count(address, isAdded ? 1 : -1);
    const joined = this.open(service.key);
    joined.setEntry(isAdded ? service : NO_ENTRY);
    this.close(service.key, joined);
  }

  private deriveSlice(slice: SliceEntry, isAdded: boolean): void {
    const { endpoints, service: key, cluster = "" } = slice;
    const verb = isAdded ? "add" : "remove";
    for (let at = 0; at < endpoints.length; at = nextTriple(endpoints, at)) {
      const address = itemAt<Ip>(endpoints, at);
      const hostname = itemAt(endpoints, nextLabel(endpoints, at));
      this.endpointsByAddress[verb](address, slice, at);
      if (hostname) this.endpointsByName[verb](hostname + cluster + key, slice, at);
      this.subnets.count(address, isAdded ? 1 : -1);
      noteChange(address);
    }
    const service = this.open(key);
    if (isAdded) service.addSlice(slice);
    else service.removeSlice(slice);
    this.close(key, service);
  }

  /** Begins a change to a Service, which need not exist yet. */
  private open(key: Key): Service {
    const known = this.servicesByKey.get(key);
    if (known) return known;
    const namespaceKey = namespaceOf(key);
    const namespace = this.namespacesInUse.get(namespaceKey) ?? {
      exists: this.namespaces.has(namespaceKey),
      services: 0,
    };
    if (namespace.services++ === 0) this.namespacesInUse.set(namespaceKey, namespace);
    const service = new Service(namespace);
    this.servicesByKey.set(key, service);
    return service;
  }

  /** Ends the change, and drops the Service if nothing is left of it. */
  private close(key: Key, { entry, slices, namespace }: Service): void {
    for (const touched of [key, EVERY_SERVICE, EVERY_SUBNET]) noteChange(touched);
    if (entry !== NO_ENTRY || slices.length > 0) return;
    this.servicesByKey.delete(key);
    if (--namespace.services === 0) this.namespacesInUse.delete(namespaceOf(key));
  }
}

function exists({ entry, namespace }: Service): boolean {
  return entry !== NO_ENTRY && namespace.exists;
}

function hasAddressIn({ entry, slices }: Service, subnet: Subnet): boolean {
  for (const { endpoints } of slices) {
    for (let at = 0; at < endpoints.length; at = nextTriple(endpoints, at)) {
      if (inSubnet(itemAt<Ip>(endpoints, at), subnet)) return true;
    }
  }
  return unpack<Ip>(entry.clusterIps).some((address) => inSubnet(address, subnet));
}

function endpointReader(isWanted: (endpoint: ReadyEndpoint) => unknown) {
  return (slice: SliceEntry, offset: number): ReadyEndpoint | undefined => {
    const endpoint = endpointAt(slice, offset);
    return isWanted(endpoint) ? endpoint : undefined;
  };
}
