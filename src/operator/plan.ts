import { isDeepStrictEqual } from "node:util";
import type { ConfigMap, DaemonSet } from "./resources.ts";
import { CA_FILE_NAME } from "./spec/forwarding.ts";
import { fits, type NodeFacts } from "./spec/placement.ts";
import { type Configuration, DEFAULT_CONFIGURATION } from "./spec/review.ts";
import { SpecError } from "./spec/shape.ts";

/** A reason for `Degraded`. */
export interface Trouble {
  readonly reason: string;
  readonly message: string;
}

export interface Facts {
  readonly reviewed: Configuration | SpecError;
  /** What the last plan chose. */
  readonly inForce: Configuration;
  readonly podsAvailable: number;
  /** Asked only when the placement changes. */
  nodes(): readonly NodeFacts[];
  /** Set if another Service has the address that ours should have. */
  readonly taken: { readonly address: string; readonly holder: string } | undefined;
}

export interface Plan {
  readonly configuration: Configuration;
  /** Why the cluster will not get all that the spec asks for, the gravest first. */
  readonly troubles: readonly Trouble[];
}

/** Keeps what is in force wherever following the spec would take DNS down. */
export function makePlan({ reviewed, inForce, podsAvailable, nodes, taken }: Facts): Plan {
  const isInvalid = reviewed instanceof SpecError;
  const { files, placement } = isInvalid ? inForce : reviewed;
  const wouldEvictAll =
    podsAvailable > 0 &&
    !isDeepStrictEqual(placement, inForce.placement) &&
    !nodes().some((node) => fits(placement, node));

  const troubles: Trouble[] = [];
  if (isInvalid) troubles.push({ reason: "InvalidSpec", message: reviewed.message });
  if (taken) {
    const message = `The address ${taken.address} is held by Service ${taken.holder}, and is taken over once it is free.`;
    troubles.push({ reason: "ClusterIPInUse", message });
  }
  if (wouldEvictAll) {
    const message = "spec.nodePlacement fits no schedulable Node, so the DNS Pods stay where they are.";
    troubles.push({ reason: "PlacementMatchesNoNode", message });
  }
  return { configuration: { ...inForce, files, placement: wouldEvictAll ? inForce.placement : placement }, troubles };
}

/** A new leader remembers nothing, so what it finds in the cluster counts as the last good configuration. */
export function foundInCluster(configMap: ConfigMap | undefined, daemonSet: DaemonSet | undefined): Configuration {
  const ours = Object.entries(configMap?.data ?? {}).filter(([key]) => key === "Corefile" || CA_FILE_NAME.test(key));
  const { nodeSelector, tolerations } = daemonSet?.spec.template.spec ?? DEFAULT_CONFIGURATION.placement;
  return {
    ...DEFAULT_CONFIGURATION,
    files: configMap?.data?.Corefile ? Object.fromEntries(ours) : DEFAULT_CONFIGURATION.files,
    placement: { nodeSelector, tolerations },
  };
}
