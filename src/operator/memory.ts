import type { Adopted } from "./adoption.ts";
import type { CanaryFailure } from "./canary.ts";
import type { ClusterState, WorkloadState } from "./cluster-state.ts";
import { ADOPTED_ANNOTATION } from "./manifests.ts";
import { SNAPSHOT_VOLUME } from "./pod-spec.ts";
import type { Dns, ServiceReference } from "./resources.ts";
import { CA_FILE_NAME } from "./spec/forwarding.ts";
import { type Configuration, DEFAULT_CONFIGURATION } from "./spec/review.ts";

/** What one plan hands to the next. */
export interface Memory {
  /** The last configuration that was accepted. Undefined before the first. */
  readonly inForce: Configuration | undefined;
  readonly adopted: Adopted | undefined;
  readonly canaryFailure: CanaryFailure | undefined;
}

/** The Service that an earlier leader put Pods behind. */
export function recordedAdoption({ binding }: ClusterState): ServiceReference | undefined {
  const record = binding?.metadata.annotations?.[ADOPTED_ANNOTATION] ?? "";
  const [, namespace, name] = /^([a-z\d-]+)\/([a-z\d-]+)$/.exec(record) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

/** A new leader remembers nothing, so what it finds in the cluster counts as the last good configuration. */
export function recall(state: ClusterState, dns: Dns): Memory {
  const service = recordedAdoption(state);
  const own = configurationOf(state.own, dns);
  if (!service) return { inForce: own, adopted: undefined, canaryFailure: undefined };
  const found = (state.adoption && configurationOf(state.adoption, dns)) ?? own ?? DEFAULT_CONFIGURATION;
  const configuration = { ...found, adopt: service };
  return { inForce: configuration, adopted: { service, configuration }, canaryFailure: undefined };
}

function configurationOf({ configMap, daemonSet }: WorkloadState, dns: Dns): Configuration | undefined {
  const data = configMap?.data?.Corefile ? configMap.data : undefined;
  if (!data && !daemonSet) return undefined;
  const ours = Object.entries(data ?? {}).filter(([key]) => key === "Corefile" || CA_FILE_NAME.test(key));
  const pod = daemonSet?.spec.template.spec;
  return {
    ...DEFAULT_CONFIGURATION,
    ...(data && { files: Object.fromEntries(ours) }),
    ...(dns.status?.clusterDomain && { clusterDomain: dns.status.clusterDomain }),
    ...(pod && {
      placement: { nodeSelector: pod.nodeSelector, tolerations: pod.tolerations },
      resources: pod.containers[0]?.resources ?? {},
      hasSnapshot: pod.volumes?.some(({ name }) => name === SNAPSHOT_VOLUME) ?? false,
    }),
  };
}
