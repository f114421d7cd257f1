import { groupBy } from "../../collections/groups.ts";
import { type EndpointSlice, SERVICE_NAME_LABEL } from "../../kube/endpoint-slices.ts";
import { ENDPOINT_SLICES, keyOf, type ObjectReference } from "../../kube/resources.ts";
import { hasLabels, type Labels } from "../../kube/selector.ts";
import type { SourceSettings } from "../settings.ts";
import type { Offer } from "./claims.ts";
import { addressesOf, RELATED_NODES } from "./node-addresses.ts";
import { type Pod, RELATED_PODS } from "./pods.ts";
import type { Lookup, RelatedKind } from "./related.ts";
import { groupsByType } from "./target-groups.ts";

interface Endpoint {
  readonly pod: string;
  readonly isReady: boolean;
  readonly address: string | undefined;
}

interface Slice extends ObjectReference {
  readonly service: string;
  readonly endpoints: readonly Endpoint[];
}

const RELATED_SLICES: RelatedKind<Slice> = {
  versions: [ENDPOINT_SLICES],
  select: ({ namespace }) => ({ namespace, labelSelector: SERVICE_NAME_LABEL }),
  keep({ metadata: { name, namespace, labels }, addressType, endpoints }: EndpointSlice) {
    const ofPods = (endpoints ?? [])
      .filter(({ targetRef }) => targetRef?.kind === "Pod")
      .map(({ targetRef, conditions, addresses }) => ({
        pod: targetRef?.name ?? "",
        isReady: conditions?.ready !== false,
        address: addressType === "FQDN" ? undefined : addresses?.[0],
      }));
    const service = keyOf({ namespace, name: labels?.[SERVICE_NAME_LABEL] ?? "" });
    return ofPods.length > 0 ? { name, namespace, service, endpoints: ofPods } : undefined;
  },
  groupsOf: ({ service }) => [service],
};

/** How a headless Service finds its targets. */
export class Headless {
  constructor(
    private readonly selector: Labels,
    private readonly takesUnready: boolean,
    private readonly endpointsType: string | undefined,
  ) {}

  offer(service: ObjectReference, lookup: Lookup, settings: SourceSettings): Offer {
    const members = lookup
      .find(RELATED_SLICES, keyOf(service))
      .flatMap((slice) => slice.endpoints)
      .flatMap(({ pod: name, isReady, address }) => {
        const pod = (isReady || this.takesUnready) && lookup.get(RELATED_PODS, { namespace: service.namespace, name });
        if (!pod || !hasLabels(pod.labels, this.selector)) return [];
        return { hostname: pod.hostname, targets: pod.targets ?? this.#targetsOf(pod, address, lookup, settings) };
      });
    const groupsOf = (some: typeof members) => groupsByType(some.flatMap(({ targets }) => targets));
    const named = groupBy(
      members.filter(({ hostname }) => hostname),
      ({ hostname }) => hostname,
    );
    const hosts = Array.from(named, ([hostname, some]) => [hostname, groupsOf(some)] as const);
    return {
      groups: groupsOf(members),
      whyNone:
        members.length > 0
          ? "no Pod of the Service has an address of the kind asked for"
          : "the Service has no ready endpoint that is one of its Pods",
      below: (name) => hosts.map(([hostname, groups]) => [`${hostname}.${name}`, groups]),
    };
  }

  #targetsOf(
    { nodeName, hostIp }: Pod,
    address: string | undefined,
    lookup: Lookup,
    settings: SourceSettings,
  ): string[] {
    if (this.endpointsType === "NodeExternalIP") {
      const node = nodeName && lookup.get(RELATED_NODES, { name: nodeName });
      return node ? addressesOf([node], settings, "public") : [];
    }
    const target = this.endpointsType === "HostIP" || settings.publishesHostIp ? hostIp : address;
    return target ? [target] : [];
  }
}
