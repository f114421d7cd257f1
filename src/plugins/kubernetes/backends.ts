// What stands behind a name. A Service may have far more endpoints than any reply holds, so they are read on demand.
import { labelOfAddress } from "../../cluster/address-label.ts";
import type { EndpointFilter, PortFilter } from "../../cluster/endpoint-scan.ts";
import {
  type FqdnEndpoint,
  portsOf,
  type ReadyEndpoint,
  type ServicePort,
  type SliceEntry,
} from "../../cluster/entries.ts";
import { type Packed, pack, unpack } from "../../cluster/packed.ts";
import { type Service, WIDE_SERVICE } from "../../cluster/service.ts";
import type { ServiceIndex } from "../../cluster/service-index.ts";
import { type Bytes, uint8 } from "../../dns/bytes.ts";
import { type Ip, isIpv4 } from "../../dns/ip.ts";
import type { Name } from "../../dns/name.ts";

/** One address behind a name, with its ports. */
export interface Backend {
  /** `SERVICE.NAMESPACE`, or for an endpoint `HOST.SERVICE.NAMESPACE`, with its cluster after HOST in an import. */
  readonly labels: Packed;
  readonly address: Ip;
  readonly ports: readonly ServicePort[];
}

/** A domain name behind a name: an endpoint of type FQDN, or a load balancer. */
export interface NamedBackend {
  readonly name: Name;
  readonly ports: readonly ServicePort[];
}

export interface Backends {
  isEmpty(): boolean;
  /** Whether they are so many that a reply is given only what it can hold. */
  isWide(): boolean;
  all(): Iterable<Backend>;
  /** Those that an SRV record can name. */
  withPortNumbers(startsAtRandom: boolean): Iterable<Backend>;
  /** Each address of one family once. It may stop after more than `max`. */
  addresses(wantIpv4: boolean, max: number): readonly Ip[];
}

export class ListedBackends implements Backends {
  constructor(private readonly list: readonly Backend[]) {}

  isEmpty(): boolean {
    return this.list.length === 0;
  }

  isWide(): boolean {
    return false;
  }

  all(): readonly Backend[] {
    return this.list;
  }

  withPortNumbers(): Backend[] {
    return this.list.filter(({ ports }) => ports.some(hasNumber));
  }

  addresses(wantIpv4: boolean): Ip[] {
    return [...new Set(this.list.map(({ address }) => address).filter((address) => isIpv4(address) === wantIpv4))];
  }
}

export const NO_BACKENDS = new ListedBackends([]);

/** The endpoints of a Service that pass a filter. */
export class EndpointBackends implements Backends {
  constructor(
    private readonly service: Service,
    private readonly filter: EndpointFilter,
  ) {}

  isEmpty(): boolean {
    return !this.service.hasEndpoints(this.filter);
  }

  isWide(): boolean {
    return this.service.isWide(this.filter);
  }

  all(): Iterable<Backend> {
    return backendsOf(this.service.endpoints(this.filter, false), this.filter.port);
  }

  withPortNumbers(startsAtRandom: boolean): Iterable<Backend> {
    const { service, filter } = this;
    const port: PortFilter = (one) => hasNumber(one) && (filter.port?.(one) ?? true);
    return backendsOf(service.endpoints({ ...filter, port }, startsAtRandom), port);
  }

  addresses(wantIpv4: boolean, max: number): readonly Ip[] {
    return this.service.endpointAddresses({ ...this.filter, wantIpv4 }, max);
  }
}

/** With a filter, each has only the ports that pass. */
export function* backendsOf(endpoints: Iterable<ReadyEndpoint>, filter?: PortFilter): Generator<Backend> {
  const portsIn = portReader(filter);
  for (const endpoint of endpoints) {
    yield { labels: endpointLabels(endpoint), address: endpoint.address, ports: portsIn(endpoint.slice) };
  }
}

/** Unpacks a slice's ports once for a run of its endpoints. */
function portReader(filter: PortFilter | undefined): (slice: SliceEntry) => readonly ServicePort[] {
  let last: SliceEntry | undefined;
  let ports: readonly ServicePort[] = [];
  return (slice) => {
    if (slice !== last) ports = portsOf(slice).filter(filter ?? Boolean);
    last = slice;
    return ports;
  };
}

export function endpointLabels({ hostname, address, slice }: ReadyEndpoint): Packed {
  const parent = slice.cluster ? slice.cluster + slice.service : slice.service;
  // A Pod's name may have dots, as that of a static Pod on a node with a full domain name does.
  if (hostname.includes(".")) return pack(hostname.split(".")) + parent;
  const label = hostname || labelOfAddress(address);
  return uint8(label.length) + label + parent;
}

/** What the Service's own name stands for. With a filter, only what has such a port. */
export function serviceBackends(service: Service, port?: PortFilter): Backends {
  const { entry } = service;
  if (entry.type === "headless") return new EndpointBackends(service, { port });
  const ports = portsOf(entry).filter(port ?? Boolean);
  if (port && ports.length === 0) return NO_BACKENDS;
  return new ListedBackends(unpack<Ip>(entry.clusterIps).map((address) => ({ labels: entry.key, address, ports })));
}

/** The endpoints that `LABEL.SERVICE` stands for. All Pods of a Deployment may have one hostname. */
export function hostBackends(index: ServiceIndex, service: Service, label: Bytes, cluster?: Packed): Backends {
  const endpoints = index.endpointsNamed(label, service.entry.key, WIDE_SERVICE + 1, cluster);
  const isWide = endpoints.length > WIDE_SERVICE && endpoints.every(({ hostname }) => hostname === label);
  return isWide
    ? new EndpointBackends(service, { hostname: label, cluster })
    : new ListedBackends([...backendsOf(endpoints)]);
}

/** The Service's endpoints of type FQDN that pass both tests. It may be read more than once. */
export function namedBackends(
  service: Service,
  isWanted?: (endpoint: FqdnEndpoint) => boolean,
  filter?: PortFilter,
): Iterable<NamedBackend> {
  if (service.fqdnEndpoints().length === 0) return [];
  return {
    *[Symbol.iterator]() {
      const portsIn = portReader(filter);
      for (const endpoint of service.fqdnEndpoints()) {
        if (isWanted && !isWanted(endpoint)) continue;
        const ports = portsIn(endpoint.slice);
        if (!filter || ports.length > 0) yield { name: endpoint.name, ports };
      }
    },
  };
}

/** One without a hostname is named after its domain name, with dashes for the dots. */
export function isNamed(label: Bytes): (endpoint: FqdnEndpoint) => boolean {
  return ({ name, hostname }) =>
    hostname
      ? label === hostname
      : name.startsWith(label[0] as string, 1) && label === unpack(name.slice(0, -1)).join("-");
}

export function hasNumber(port: ServicePort): port is ServicePort & { readonly number: number } {
  return port.number !== undefined;
}

/** As in CoreDNS, the underscores may be left out, and a lone one matches anything. */
export function portFilter(nameLabel: string, protocolLabel: string): PortFilter {
  const [name, protocol] = [nameLabel, protocolLabel].map((label) => label.replace(/^_/, ""));
  return (port) => (!name || port.name === name) && (!protocol || port.protocol === protocol);
}
