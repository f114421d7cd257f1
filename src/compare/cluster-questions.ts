// The records that a cluster should have, by the Kubernetes DNS specification. The Corefile may hide some of them, and
// those are asked too: both servers must deny them.
import { labelOfAddress } from "../cluster/address-label.ts";
import {
  addressesOf,
  endpointAt,
  fqdnEndpointsOf,
  type IndexEntry,
  isSlice,
  type Key,
  nextTriple,
  portsOf,
  type ServiceEntry,
  type SliceEntry,
} from "../cluster/entries.ts";
import { unpack } from "../cluster/packed.ts";
import { RecordType } from "../dns/codes.ts";
import type { Ip } from "../dns/ip.ts";
import { type LowerName, splitLabels } from "../dns/name.ts";
import { addressType } from "../dns/record.ts";
import { ABSENT_LABEL, ADDRESS_TYPES, type Questions } from "./questions.ts";

export interface ClusterZones {
  /** Without the reverse zones. */
  readonly zones: readonly LowerName[];
  /** Those of `k8s_external`. */
  readonly externalZones: readonly LowerName[];
}

const { A, CNAME, NS, SOA, SRV, TXT } = RecordType;
/** What a Pod's search list makes of an outside name stays in the cluster's zone, so no upstream hears of it. */
const OUTSIDE_LABELS = ["www", "example", "com"];

export class ClusterQuestions {
  constructor(
    private readonly questions: Questions,
    private readonly cluster: ClusterZones,
  ) {}

  addZones(): void {
    this.#add([], SOA, NS);
    this.#add(["dns-version"], TXT);
    this.#add([...OUTSIDE_LABELS, "svc"], ...ADDRESS_TYPES);
    this.#add(OUTSIDE_LABELS, ...ADDRESS_TYPES);
  }

  add(entry: IndexEntry): void {
    if (entry.kind === "service" || entry.kind === "import") this.#addService(entry);
    else if (isSlice(entry)) this.#addSlice(entry);
    else if (entry.kind === "pod") for (const address of addressesOf(entry)) this.#addPod(address, entry.key);
    else this.#addNamespace(entry.key);
  }

  #addNamespace(key: Key): void {
    const labels = [...unpack(key), "svc"];
    this.#add(labels, A);
    this.#add([ABSENT_LABEL, ...labels], A);
    this.#add([...OUTSIDE_LABELS, ...labels], ...ADDRESS_TYPES);
    for (const zone of this.cluster.zones)
      this.#add(["kubernetes", "default", "svc", ...splitLabels(zone), ...labels], A);
  }

  #addService(service: ServiceEntry): void {
    const [name = "", namespace = ""] = unpack(service.key);
    const isAlias = service.type === "external-name";
    this.#add([name, namespace, "svc"], ...ADDRESS_TYPES, isAlias ? CNAME : SRV);
    // The first try of a Pod of that Namespace for `name.namespace`.
    this.#add([name, namespace, namespace, "svc"], A);
    if (!isAlias) this.#addPorts(service, service.key);
    for (const address of unpack<Ip>(service.clusterIps)) this.questions.addReverse(address);
    if (!service.externalIps && !service.externalHosts) return;
    for (const zone of this.cluster.externalZones)
      this.questions.addBelow(zone, [name, namespace], ...ADDRESS_TYPES, SRV);
  }

  #addSlice(slice: SliceEntry): void {
    const service = [...unpack(slice.cluster ?? ""), ...unpack(slice.service), "svc"];
    this.#addPorts(slice, slice.service);
    for (let at = 0; at < slice.endpoints.length; at = nextTriple(slice.endpoints, at)) {
      const { address, hostname } = endpointAt(slice, at);
      this.#add([hostname || labelOfAddress(address), ...service], addressType(address));
      this.#addPod(address, slice.key);
      this.questions.addReverse(address);
    }
    for (const { hostname } of fqdnEndpointsOf(slice)) this.#add([hostname, ...service], A);
  }

  #addPorts(entry: ServiceEntry | SliceEntry, service: Key): void {
    for (const { name, protocol } of portsOf(entry)) {
      if (name) this.#add([`_${name}`, `_${protocol}`, ...unpack(service), "svc"], SRV);
    }
  }

  /** `key` is that of any object in the Pod's Namespace. */
  #addPod(address: Ip, key: Key): void {
    this.#add([labelOfAddress(address), ...unpack(key).slice(1), "pod"], addressType(address));
  }

  #add(labels: readonly string[], ...types: readonly number[]): void {
    for (const zone of this.cluster.zones) this.questions.addBelow(zone, labels, ...types);
  }
}
