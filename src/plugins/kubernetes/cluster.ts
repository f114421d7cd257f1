import type { ClusterIndex } from "../../cluster/cluster-index.ts";
import { type Key, namespaceOf, type ReadyEndpoint } from "../../cluster/entries.ts";
import { pack } from "../../cluster/packed.ts";
import type { Service } from "../../cluster/service.ts";
import type { ServiceIndex } from "../../cluster/service-index.ts";
import type { ClusterSource } from "../../cluster/source.ts";
import { type Ip, isLoopback } from "../../dns/ip.ts";
import { capability } from "../../server/capabilities.ts";
import type { KubernetesOptions } from "./options.ts";

export const CLUSTER = capability<Cluster>("cluster lookup");

/** The index, which blocks may share, as one block's options expose it. */
export class Cluster {
  readonly index: ClusterIndex;
  /** The Services, or for the multicluster zones the ServiceImports. */
  readonly services: ServiceIndex;
  private readonly namespaces: ReadonlySet<Key> | undefined;
  readonly ownAddresses: readonly Ip[];

  constructor(
    readonly source: ClusterSource,
    readonly options: KubernetesOptions,
    hostAddresses: readonly Ip[],
    readonly isMulticluster = false,
  ) {
    this.index = source.index;
    this.services = isMulticluster ? this.index.imports : this.index;
    this.ownAddresses = hostAddresses.filter((address) => !isLoopback(address));
    const keys = options.namespaces.map((name) => pack([name.toLowerCase()]));
    this.namespaces = keys.length > 0 ? new Set(keys) : undefined;
  }

  hasNamespace(key: Key): boolean {
    return this.index.hasNamespace(key) && (this.namespaces?.has(key) ?? true);
  }

  service(key: Key): Service | undefined {
    const service = this.services.service(key);
    return service && this.exposes(service) ? service : undefined;
  }

  exposes(service: Service): boolean {
    return this.namespaces?.has(namespaceOf(service.entry.key)) ?? true;
  }

  /** The Services in front of this server, exposed or not, each with the endpoint that is this server. */
  ownServices(): { service: Service; endpoint: ReadyEndpoint }[] {
    return this.ownAddresses
      .flatMap((address) => this.index.endpointsAt(address))
      .flatMap((endpoint) => {
        const service = this.index.service(endpoint.slice.service);
        return service ? [{ service, endpoint }] : [];
      });
  }
}
