import { compareKeys } from "../../cluster/entries.ts";
import type { Service } from "../../cluster/service.ts";
import { swap } from "../shuffle.ts";
import type { Cluster } from "./cluster.ts";

/** The Services of a zone, for its transfers. Those that begin between the same two changes share one list. */
export class ServiceList {
  private latest: WeakRef<SortedServices> | undefined;
  private changes = -1;

  constructor(
    private readonly cluster: Cluster,
    private readonly isWanted: (service: Service) => boolean,
  ) {}

  /** Those that `seen` exposes, as they are now, whatever changes later, in the order of their names. */
  now(seen: Cluster): Iterable<Service> {
    return seen === this.cluster ? this.shared() : this.collect(seen);
  }

  private shared(): SortedServices {
    const index = this.cluster.services;
    const known = this.changes === index.changes ? this.latest?.deref() : undefined;
    if (known) return known;
    const sorted = this.collect(this.cluster);
    this.latest = new WeakRef(sorted);
    this.changes = index.changes;
    return sorted;
  }

  private collect(cluster: Cluster): SortedServices {
    const services: Service[] = [];
    for (const service of cluster.services.services()) {
      if (cluster.exposes(service) && this.isWanted(service)) services.push(service.frozen());
    }
    return new SortedServices(services);
  }
}

/** A heapsort that goes only as far as its fastest reader, since sorting all at once would hold up queries. */
class SortedServices {
  /** The heap is the array's beginning. The rest is sorted, from the end backwards. */
  private heapSize: number;

  constructor(private readonly services: Service[]) {
    this.heapSize = services.length;
    for (let at = (services.length >> 1) - 1; at >= 0; at--) this.sink(at);
  }

  *[Symbol.iterator](): Generator<Service> {
    for (let at = this.services.length - 1; at >= 0; at--) {
      if (at < this.heapSize) {
        swap(this.services, 0, --this.heapSize);
        this.sink(0);
      }
      yield this.services[at] as Service;
    }
  }

  private sink(from: number): void {
    for (let at = from, child = 2 * at + 1; child < this.heapSize; at = child, child = 2 * at + 1) {
      if (child + 1 < this.heapSize && this.isBefore(child + 1, child)) child++;
      if (!this.isBefore(child, at)) return;
      swap(this.services, at, child);
    }
  }

  private isBefore(one: number, other: number): boolean {
    return compareKeys((this.services[one] as Service).entry.key, (this.services[other] as Service).entry.key) < 0;
  }
}
