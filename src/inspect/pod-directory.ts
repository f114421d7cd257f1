import { EventEmitter, once } from "node:events";
import { formatIp, parseIp, unmapIp } from "../dns/ip.ts";
import { keyOf } from "../kube/resources.ts";
import { controllerOf, hasFinished, type Owner, type Pod } from "./pod.ts";

/** The little that is kept of a Pod, as a cluster may have 150,000. */
export interface KnownPod {
  readonly namespace: string;
  readonly name: string;
  /** As the server writes them. */
  readonly addresses: readonly string[];
  readonly isOnHostNetwork: boolean;
  readonly controller: Owner | undefined;
  readonly templateHash: string | undefined;
  readonly createdAtMs: number;
  /** Infinity while it runs. */
  endedAtMs: number;
}

/** The kubelet reports an address a moment after the Pod has begun to use it. */
const REPORT_DELAY_MS = 2000;

/** Who has which address. */
export class PodDirectory {
  /** Emits "change". */
  readonly events = new EventEmitter().setMaxListeners(0);
  readonly #pods = new Map<string, KnownPod>();
  /** The last Pod to have each address, which may be gone. */
  readonly #holders = new Map<string, KnownPod>();
  readonly #nodes = new Map<string, string>();
  /** The Pods that have a node, but no address yet. */
  readonly #starting = new Set<string>();

  pods(): KnownPod[] {
    return [...this.#pods.values()];
  }

  /** The Pod that has the address, or else the last that had it since then. */
  podAt(address: string, sinceMs: number): KnownPod | undefined {
    const pod = this.#holders.get(address);
    return pod && pod.endedAtMs >= sinceMs ? pod : undefined;
  }

  nodeAt(address: string): string | undefined {
    return this.#nodes.get(address);
  }

  /** Waits a moment if the address is nobody's, but may be that of a Pod that is starting. */
  async awaitReport(address: string): Promise<void> {
    const isAwaited = (): boolean => this.#starting.size > 0 && !this.podAt(address, Infinity) && !this.nodeAt(address);
    if (!isAwaited()) return;
    const signal = AbortSignal.timeout(REPORT_DELAY_MS);
    while (isAwaited() && !signal.aborted) await once(this.events, "change", { signal }).catch(() => {});
    // A Pod that is stuck is waited for only once.
    if (signal.aborted) this.#starting.clear();
  }

  upsert(pod: Pod): void {
    const { metadata, spec, status = {} } = pod;
    const key = keyOf(metadata);
    const known = summarise(pod);
    this.#forget(key);
    this.#pods.set(key, known);
    if (spec.nodeName) {
      for (const address of addressesIn(status.hostIP, status.hostIPs)) this.#nodes.set(address, spec.nodeName);
      if (known.addresses.length === 0 && !hasFinished(pod)) this.#starting.add(key);
    }
    for (const address of spec.hostNetwork ? [] : known.addresses) {
      const holder = this.#holders.get(address);
      if (!holder || keyOf(holder) === key || isLater(known, holder)) this.#holders.set(address, known);
    }
    this.events.emit("change");
  }

  remove(key: string): void {
    this.#forget(key);
    this.events.emit("change");
  }

  #forget(key: string): void {
    const pod = this.#pods.get(key);
    if (pod) pod.endedAtMs = Math.min(pod.endedAtMs, Date.now());
    this.#pods.delete(key);
    this.#starting.delete(key);
  }
}

function isLater(one: KnownPod, other: KnownPod): boolean {
  return one.endedAtMs === other.endedAtMs ? one.createdAtMs >= other.createdAtMs : one.endedAtMs > other.endedAtMs;
}

function summarise(pod: Pod): KnownPod {
  const { metadata, spec, status = {} } = pod;
  const ends = status.containerStatuses?.map(({ state }) => Date.parse(state?.terminated?.finishedAt ?? "") || 0) ?? [];
  return {
    namespace: metadata.namespace ?? "",
    name: metadata.name,
    addresses: addressesIn(status.podIP, status.podIPs),
    isOnHostNetwork: spec.hostNetwork ?? false,
    controller: controllerOf(pod),
    templateHash: metadata.labels?.["pod-template-hash"],
    createdAtMs: Date.parse(metadata.creationTimestamp ?? "") || 0,
    endedAtMs: hasFinished(pod) ? Math.max(0, ...ends) : Infinity,
  };
}

function addressesIn(first = "", all: readonly { readonly ip: string }[] = [{ ip: first }]): string[] {
  return all.flatMap(({ ip }) => parseIp(ip) ?? []).map((ip) => formatIp(unmapIp(ip)));
}
