// An adoption is recorded on the ClusterRoleBinding, the one object that outlives both the resource and the Pods.
import { type KubeObject, keyOf } from "../kube/resources.ts";
import { ABSENT } from "./drift.ts";
import type { ServiceReference } from "./resources.ts";

export interface AdoptionRecord {
  readonly service: ServiceReference;
  /** The configuration in force no longer names the Service. */
  readonly isGivingBack: boolean;
}

const SERVICE = "operator.portolan.dev/adopted";
const GIVING_BACK = "operator.portolan.dev/giving-back";

export function annotationsOf(record: AdoptionRecord | undefined): Record<string, string> {
  const annotations = {
    [SERVICE]: record ? keyOf(record.service) : ABSENT,
    [GIVING_BACK]: record?.isGivingBack ? "true" : ABSENT,
  };
  return annotations as Record<string, string>;
}

export function recordOn(binding: KubeObject | undefined): AdoptionRecord | undefined {
  const { annotations = {} } = binding?.metadata ?? {};
  const [, namespace, name] = /^([a-z\d-]+)\/([a-z\d-]+)$/.exec(annotations[SERVICE] ?? "") ?? [];
  return namespace && name ? { service: { namespace, name }, isGivingBack: GIVING_BACK in annotations } : undefined;
}

export function isSameService(one: ServiceReference | undefined, other: ServiceReference): boolean {
  return one !== undefined && keyOf(one) === keyOf(other);
}
