import type { ClusterIndex } from "../../cluster/cluster-index.ts";
import { type Key, namespaceOf, type PodEntry, type ReadyEndpoint } from "../../cluster/entries.ts";
import { pack } from "../../cluster/packed.ts";
import type { Service } from "../../cluster/service.ts";
import type { ServiceIndex } from "../../cluster/service-index.ts";
import type { ClusterSource } from "../../cluster/source.ts";
import { type Ip, isLoopback, type Subnet } from "../../dns/ip.ts";
import { capability } from "../../server/capabilities.ts";
import type { Query } from "../../server/query.ts";
import { Isolation, type Visibility } from "./isolation.ts";
import type { KubernetesOptions } from "./options.ts";

export const CLUSTER = capability<Cluster>("cluster lookup");

/** Every client sees the API server's Service, and so that its Namespace exists. */
const API_SERVICE = pack(["kubernetes", "default"]);
const API_NAMESPACE = namespaceOf(API_SERVICE);

/** The index, which blocks may share, as one block's options expose it, to all clients or to one. */
export class Cluster {
  readonly index: ClusterIndex;
  /** The Services, or for the multicluster zones the ServiceImports. */
  readonly services: ServiceIndex;

  private constructor(
    readonly source: ClusterSource,
    readonly options: KubernetesOptions,
    readonly ownAddresses: readonly Ip[],
    private readonly namespaces: ReadonlySet<Key> | undefined,
    readonly isolation: Isolation | undefined,
    readonly isMulticluster = false,
    private readonly visibility: Visibility | undefined = undefined,
  ) {
    this.index = source.index;
    this.services = isMulticluster ? this.index.imports : this.index;
  }

  static of(source: ClusterSource, options: KubernetesOptions, hostAddresses: readonly Ip[]): Cluster {
    const ownAddresses = hostAddresses.filter((address) => !isLoopback(address));
    const keys = options.namespaces.map((name) => pack([name.toLowerCase()]));
    const isolation = options.isolation && new Isolation(source.index, options.isolation);
    return new Cluster(source, options, ownAddresses, keys.length > 0 ? new Set(keys) : undefined, isolation);
  }

  /** With the ServiceImports in place of the Services. */
  imported(): Cluster {
    return this.copy(true, this.visibility);
  }

  /** Without what `isolate` hides from the query's client. Whatever answers a query must look through this. */
  seenBy(query: Query | undefined): Cluster {
    const visibility = this.isolation?.visibilityFor(query);
    return visibility ? this.copy(this.isMulticluster, visibility) : this;
  }

  hasNamespace(key: Key): boolean {
    const isExposed = (this.namespaces?.has(key) ?? true) && (key === API_NAMESPACE || this.shows(key));
    return isExposed && this.index.hasNamespace(key);
  }

  service(key: Key): Service | undefined {
    const service = this.services.service(key);
    return service && this.exposes(service) ? service : undefined;
  }

  exposes({ entry: { key } }: Service): boolean {
    return (this.namespaces?.has(namespaceOf(key)) ?? true) && this.showsService(key, this.isMulticluster);
  }

  hasPod(address: Ip, namespace: Key): boolean {
    return this.shows(namespace) && this.index.podAt(address, namespace) !== undefined;
  }

  /** The Pod that a client with this address is taken for. */
  clientPod(address: Ip): PodEntry | undefined {
    return this.isolation ? this.isolation.clientPod(address) : this.index.podAt(address);
  }

  /** Whether a Service or an endpoint has an address there. */
  usesSubnet(subnet: Subnet): boolean {
    return this.index.usesSubnet(subnet, this.visibility && ((key) => this.showsService(key)));
  }

  /** The Services in front of this server, whatever `namespaces` says, each with the endpoint that is this server. */
  ownServices(): { service: Service; endpoint: ReadyEndpoint }[] {
    return this.ownAddresses
      .flatMap((address) => this.index.endpointsAt(address))
      .flatMap((endpoint) => {
        const key = endpoint.slice.service;
        const service = this.showsService(key) && this.index.service(key);
        return service ? [{ service, endpoint }] : [];
      });
  }

  private shows(namespace: Key): boolean {
    return this.visibility?.includes(namespace) ?? true;
  }

  private showsService(key: Key, isImport = false): boolean {
    return !this.visibility || (key === API_SERVICE && !isImport) || this.visibility.includes(namespaceOf(key));
  }

  private copy(isMulticluster: boolean, visibility: Visibility | undefined): Cluster {
    const { source, options, ownAddresses, namespaces, isolation } = this;
    return new Cluster(source, options, ownAddresses, namespaces, isolation, isMulticluster, visibility);
  }
}
