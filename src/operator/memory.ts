import type { Adopted } from "./adoption.ts";
import { recordOn } from "./adoption-record.ts";
import type { CanaryFailure } from "./canary.ts";
import type { ClusterState, WorkloadState } from "./cluster-state.ts";
import { SNAPSHOT_VOLUME } from "./pod-spec.ts";
import type { Dns } from "./resources.ts";
import { CA_FILE_NAME } from "./spec/forwarding.ts";
import { type Configuration, DEFAULT_CONFIGURATION } from "./spec/review.ts";

/** What one plan hands to the next. */
export interface Memory {
  /** The last configuration that was accepted. Undefined before the first. */
  readonly inForce: Configuration | undefined;
  readonly adopted: Adopted | undefined;
  readonly canaryFailure: CanaryFailure | undefined;
}

/** A new leader remembers nothing, so what it finds in the cluster counts as the last good configuration. */
export function recall({ own, adoption, binding }: ClusterState, dns: Dns): Memory {
  const unrecorded = adoption?.daemonSet && { service: adoption.reference, isGivingBack: false };
  const record = recordOn(binding) ?? unrecorded;
  if (!record) {
    const inForce = own.configMap?.data?.Corefile || own.daemonSet ? foundIn([own], dns) : undefined;
    return { inForce, adopted: undefined, canaryFailure: undefined };
  }
  // The own ConfigMap has the same Corefile as the adopted one, until the Service is to be given back.
  const configuration = { ...foundIn(record.isGivingBack ? [adoption] : [adoption, own], dns), adopt: record.service };
  const inForce = record.isGivingBack ? foundIn([own, adoption], dns) : configuration;
  return { inForce, adopted: { ...record, configuration }, canaryFailure: undefined };
}

/** From the first workload that has each part. It has no files if the ConfigMaps were lost. */
function foundIn(workloads: readonly (WorkloadState | undefined)[], dns: Dns): Configuration {
  const data = workloads.map((each) => each?.configMap?.data).find((files) => files?.Corefile) ?? {};
  const pod = workloads.find((each) => each?.daemonSet)?.daemonSet?.spec.template.spec;
  return {
    ...DEFAULT_CONFIGURATION,
    files: Object.fromEntries(Object.entries(data).filter(([key]) => key === "Corefile" || CA_FILE_NAME.test(key))),
    ...(dns.status?.clusterDomain && { clusterDomain: dns.status.clusterDomain }),
    ...(pod && {
      placement: { nodeSelector: pod.nodeSelector, tolerations: pod.tolerations },
      resources: pod.containers[0]?.resources ?? {},
      hasSnapshot: pod.volumes?.some(({ name }) => name === SNAPSHOT_VOLUME) ?? false,
    }),
  };
}
