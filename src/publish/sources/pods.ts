import { type KubeObject, PODS } from "../../kube/resources.ts";
import { hasLabels, type Labels } from "../../kube/selector.ts";
import { NONE } from "../record-set.ts";
import { Annotations } from "./annotations.ts";
import type { Lookup, RelatedKind } from "./related.ts";
import { holds } from "./shape.ts";

interface PodObject extends KubeObject {
  readonly spec?: { readonly nodeName?: string; readonly hostname?: string };
  readonly status?: {
    readonly phase?: string;
    readonly hostIP?: string;
    readonly conditions?: readonly { readonly type: string; readonly status: string }[];
  };
}

/** Of a running Pod, the best first. */
export const STANDINGS = ["ready", "terminating", "unready"] as const;

export interface Pod {
  readonly name: string;
  readonly namespace: string | undefined;
  readonly labels: Labels;
  readonly nodeName: string | undefined;
  readonly hostname: string | undefined;
  readonly hostIp: string | undefined;
  /** Of its `target` annotation, if that has any. */
  readonly targets: readonly string[] | undefined;
  /** Undefined unless it is running. */
  readonly standing: (typeof STANDINGS)[number] | undefined;
}

export const RELATED_PODS: RelatedKind<Pod> = {
  versions: [PODS],
  select: ({ namespace }) => ({ namespace }),
  keep({ metadata, spec, status }: PodObject, settings) {
    const targets = new Annotations(metadata, settings).list("target");
    const standing = !holds(status?.conditions, "Ready")
      ? "unready"
      : metadata.deletionTimestamp
        ? "terminating"
        : "ready";
    return {
      name: metadata.name,
      namespace: metadata.namespace,
      labels: metadata.labels ?? NONE,
      nodeName: spec?.nodeName,
      hostname: spec?.hostname,
      hostIp: status?.hostIP,
      targets: targets.length > 0 ? targets : undefined,
      standing: status?.phase === "Running" ? standing : undefined,
    };
  },
  groupsOf: ({ namespace = "", labels, standing }) => (standing ? [namespace, ...labelGroups(namespace, labels)] : []),
};

/** An empty selector matches every Pod of the namespace. */
export function runningPods(lookup: Lookup, namespace: string, selector: Labels): Pod[] {
  const groups = labelGroups(namespace, selector);
  return (groups.length > 0 ? groups : [namespace])
    .map((group) => lookup.find(RELATED_PODS, group))
    .reduce((fewest, pods) => (pods.length < fewest.length ? pods : fewest))
    .filter((pod) => hasLabels(pod.labels, selector));
}

function labelGroups(namespace: string, labels: Labels): string[] {
  return Object.entries(labels).map(([key, value]) => `${namespace} ${key}=${value}`);
}
