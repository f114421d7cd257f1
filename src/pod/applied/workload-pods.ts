// The Pods that a workload's controller would make.
import * as v from "valibot";
import type { Labels } from "../../kube/selector.ts";
import { type Manifest, podSpecPath, validate } from "../../manifests/manifest.ts";
import { DNS_LABEL } from "../fields.ts";

/** What sets one Pod of a workload apart. */
export interface PodIdentity {
  /** Undefined if the controller picks one at random. */
  readonly name: string | undefined;
  readonly hostname: string;
  readonly subdomain: string;
  /** Those that the controller adds to the template's. */
  readonly labels: Labels;
}

export interface WorkloadPods {
  /** How many there would be, which may be more than `pods` holds. */
  readonly replicas: number;
  readonly pods: readonly PodIdentity[];
}

const POD_NAME_LABEL = "statefulset.kubernetes.io/pod-name";
const POD_INDEX_LABEL = "apps.kubernetes.io/pod-index";
const JOB_INDEX_LABEL = "batch.kubernetes.io/job-completion-index";
/** These differ between the Pods of one workload. */
export const PER_POD_LABELS = [POD_NAME_LABEL, POD_INDEX_LABEL, JOB_INDEX_LABEL];

const COUNT = v.pipe(
  v.number(),
  v.check((count) => Number.isInteger(count) && count >= 0 && count < 2 ** 31, "must be a whole number, 0 or more"),
);

const NAMES = v.nullish(v.object({ hostname: DNS_LABEL, subdomain: DNS_LABEL }), {});
const STATEFUL_SET = v.object({
  replicas: v.nullish(COUNT, 1),
  serviceName: v.nullish(v.string(), ""),
  ordinals: v.nullish(v.object({ start: v.nullish(COUNT, 0) }), {}),
});
const JOB = v.object({
  parallelism: v.nullish(COUNT, 1),
  completions: v.nullish(COUNT),
  completionMode: v.nullish(v.string()),
  suspend: v.nullish(v.boolean()),
});

/** The labels that a controller adds to all of its Pods, as far as they can be foreseen. */
export function addedLabelsOf({ kind, name }: Manifest): Labels {
  return kind === "Job" ? { "job-name": name, "batch.kubernetes.io/job-name": name } : {};
}

/** The first `limit` of them, and any whose number is `wanted`. Throws an InputError for a field that is wrong. */
export function podsOf(workload: Manifest, limit: number, wanted: readonly number[]): WorkloadPods {
  const names = validate(workload, NAMES, podSpecPath(workload));
  const alike: PodIdentity = { ...names, name: workload.kind === "Pod" ? workload.name : undefined, labels: {} };
  const numbered = (start: number, replicas: number, podAt: (number: number) => PodIdentity): WorkloadPods => {
    const first = Array.from({ length: Math.min(replicas, limit) }, (_, at) => start + at);
    const others = wanted.filter((number) => number >= start + limit && number < start + replicas);
    // The API server would refuse a Pod with such a host name.
    const pods = [...first, ...new Set(others)].map(podAt).filter(({ hostname }) => v.is(DNS_LABEL, hostname));
    return { replicas, pods };
  };
  switch (workload.kind) {
    case "StatefulSet": {
      const { replicas, serviceName, ordinals } = validate(workload, STATEFUL_SET, ["spec"]);
      return numbered(ordinals.start, replicas, (ordinal) => {
        const name = `${workload.name}-${ordinal}`;
        const labels = { [POD_NAME_LABEL]: name, [POD_INDEX_LABEL]: String(ordinal) };
        return { name, hostname: name, subdomain: serviceName, labels };
      });
    }
    case "Job": {
      const { parallelism, completions, completionMode, suspend } = validate(workload, JOB, ["spec"]);
      const running = suspend ? 0 : Math.min(parallelism, completions ?? parallelism);
      return numbered(0, running, (index) =>
        completionMode === "Indexed"
          ? { ...alike, hostname: `${workload.name}-${index}`, labels: { [JOB_INDEX_LABEL]: String(index) } }
          : alike,
      );
    }
    case "Deployment":
    case "ReplicaSet":
    case "ReplicationController":
      return numbered(0, validate(workload, v.nullish(COUNT, 1), ["spec", "replicas"]), () => alike);
    default:
      // A Pod, or a DaemonSet on a cluster of one node.
      return { replicas: 1, pods: [alike] };
  }
}
