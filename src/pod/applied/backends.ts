// The Pods that a Service would select: those among the manifests, and those that the workloads would make.
import { append } from "../../collections/groups.ts";
import { formatIp } from "../../dns/ip.ts";
import type { Labels } from "../../kube/selector.ts";
import { hasLabels } from "../../kube/selector.ts";
import { fieldAt, type Manifest, podSpecPath } from "../../manifests/manifest.ts";
import { quote } from "../../text/printable.ts";
import { type PodFacts, readPodFacts } from "../pod-facts.ts";
import { type AddressPool, type Family, familyOf } from "./address-pool.ts";
import { addedLabelsOf, PER_POD_LABELS, type PodIdentity, podsOf } from "./workload-pods.ts";

const MAX_PODS_OF_WORKLOAD = 1000;
/** Past this, each further workload gets one. */
const MAX_PODS = 20_000;

export interface Backend extends PodIdentity {
  readonly isReady: boolean;
  addressIn(family: Family): string | undefined;
}

/** The selected Pods of one manifest, which all have the same ports. */
export interface BackendGroup {
  readonly ports: PodFacts["ports"];
  readonly backends: readonly Backend[];
}

interface PodSource {
  readonly manifest: Manifest;
  readonly facts: PodFacts;
  readonly labels: Labels;
  /** Whether it is a Pod that a cluster has reported on. */
  readonly isReal: boolean;
  backends?: readonly Backend[];
}

export class Backends {
  /** The workloads that have met a limit, in words. */
  readonly cutShort: string[] = [];
  /** By namespace, and by each label within it. */
  private readonly index = new Map<string, PodSource[]>();
  private readonly names = new Set<string>();
  private count = 0;

  /** A Pod whose number is in `wanted` is made whatever the limits. */
  constructor(
    manifests: readonly Manifest[],
    private readonly pool: AddressPool,
    private readonly wanted: readonly number[],
  ) {
    // A CronJob has Pods only now and then.
    for (const manifest of manifests.filter((one) => podSpecPath(one) && one.kind !== "CronJob")) {
      const facts = readPodFacts(manifest);
      const labels = { ...facts.labels, ...addedLabelsOf(manifest) };
      const hasStatus = facts.addresses.length > 0 || Boolean(fieldAt(manifest.object, ["status", "phase"]));
      const source = { manifest, facts, labels, isReal: facts.kind === "Pod" && hasStatus };
      this.names.add(`${manifest.namespace}/${manifest.kind}/${manifest.name}`);
      for (const key of keysOf(manifest.namespace, labels)) {
        append(this.index, key, source);
      }
    }
  }

  /** Empty if the manifests have nothing that the selector is meant for. */
  selectedBy(namespace: string, selector: Labels): BackendGroup[] {
    const shared = Object.fromEntries(Object.entries(selector).filter(([key]) => !PER_POD_LABELS.includes(key)));
    return this.sourcesWith(namespace, shared).flatMap((source) => {
      source.backends ??= this.backendsOf(source);
      const backends = source.backends.filter(({ labels }) => hasLabels({ ...source.labels, ...labels }, selector));
      return backends.length > 0 || hasLabels(source.labels, selector) ? { ports: source.facts.ports, backends } : [];
    });
  }

  private sourcesWith(namespace: string | undefined, labels: Labels): PodSource[] {
    const lists = keysOf(namespace, labels).map((key) => this.index.get(key) ?? []);
    const shortest = lists.reduce((least, list) => (list.length < least.length ? list : least));
    return shortest.filter((source) => hasLabels(source.labels, labels));
  }

  private backendsOf(source: PodSource): Backend[] {
    const { manifest, facts, isReal } = source;
    const { kind, name, namespace = "" } = manifest;
    if (facts.hasFinished || this.isReplaced(source)) return [];
    const limit = Math.max(1, Math.min(MAX_PODS_OF_WORKLOAD, MAX_PODS - this.count));
    const { replicas, pods } = podsOf(manifest, limit, this.wanted);
    this.count += pods.length;
    if (replicas > limit) this.cutShort.push(`${limit} of ${replicas} for ${kind} ${quote(name)}`);
    if (isReal) {
      const isReady = facts.unreadiness === undefined;
      const addressIn = (family: Family) => facts.addresses.filter((ip) => familyOf(ip) === family).map(formatIp)[0];
      return pods.map((pod) => ({ ...pod, isReady, addressIn }));
    }
    return pods
      .filter((pod) => kind === "Pod" || !this.names.has(`${namespace}/Pod/${pod.name}`))
      .map((pod) => {
        const addresses: Partial<Record<Family, string>> = {};
        const addressIn = (family: Family): string =>
          (addresses[family] ??= this.pool.take(family, { kind, name, namespace }));
        return { ...pod, isReady: true, addressIn };
      });
  }

  /** Whether other manifests stand for this workload's Pods. A StatefulSet's are replaced one by one, by name. */
  private isReplaced({ manifest, labels }: PodSource): boolean {
    const { kind, name, namespace, object } = manifest;
    if (kind === "Pod" || kind === "StatefulSet") return false;
    const owner = (field: string): unknown => fieldAt(object, ["metadata", "ownerReferences", 0, field]);
    if (kind === "ReplicaSet" && this.names.has(`${namespace}/${owner("kind")}/${owner("name")}`)) return true;
    // In a rollout the old Pods lack some of the template's labels, but none of the selector's.
    const chosen = (fieldAt(object, ["spec", "selector", "matchLabels"]) ?? labels) as Labels;
    return this.sourcesWith(namespace, chosen).some(({ isReal, facts }) => isReal && facts.name.startsWith(`${name}-`));
  }
}

function keysOf(namespace: string | undefined, labels: Labels): string[] {
  return [`${namespace}`, ...Object.entries(labels).map(([key, value]) => `${namespace}/${key}=${value}`)];
}
