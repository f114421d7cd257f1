// Whether Pods can leave without taking DNS away from a Service that they have joined.

import { DNS_PORT } from "../dns/message.ts";
import type { KubeClient } from "../kube/client.ts";
import { type EndpointSlice, readyPods, slicesOf } from "../kube/endpoint-slices.ts";
import { ENDPOINT_SLICES, type KubeObject, PODS, type Resource, SERVICES } from "../kube/resources.ts";
import { hasLabels, type Labels } from "../kube/selector.ts";

export interface Handover {
  readonly namespace: string;
  /** Of the Pods that leave. */
  readonly selector: string;
  /** Those of the Pods that take their place. */
  readonly keptLabels: Labels;
  /** Where those listen. Undefined if any port will do. */
  readonly keptPort: number | undefined;
}

interface Service extends KubeObject {
  readonly spec: {
    readonly selector?: Labels;
    readonly ports?: readonly { readonly port: number; readonly targetPort?: number | string }[];
  };
}

/** The names of the Services on port 53 that have ready Pods now, and would have none. */
export async function findStranded(
  client: KubeClient,
  { namespace, selector, keptLabels, keptPort }: Handover,
): Promise<string[]> {
  async function list<T extends KubeObject>(resource: Resource, labelSelector?: string): Promise<T[]> {
    const items: T[] = [];
    await client.list<T>(resource, { namespace, labelSelector }, (item) => items.push(item));
    return items;
  }

  const leaving = new Set((await list(PODS, selector)).map(({ metadata }) => metadata.name));
  const stranded: string[] = [];
  for (const { metadata, spec } of await list<Service>(SERVICES)) {
    const selectsSuccessors = hasLabels(keptLabels, spec.selector ?? {});
    const targets = spec.ports?.filter(({ port }) => port === DNS_PORT).map(({ targetPort }) => targetPort) ?? [];
    const missesSuccessors = targets.some((target) => typeof target === "number" && target !== (keptPort ?? target));
    if (targets.length === 0 || (selectsSuccessors && !missesSuccessors)) continue;
    const ready = readyPods(await list<EndpointSlice>(ENDPOINT_SLICES, slicesOf(metadata.name)));
    if (ready.length > 0 && ready.every((pod) => leaving.has(pod))) stranded.push(metadata.name);
  }
  return stranded;
}
