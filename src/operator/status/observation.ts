import type { ObjectOutcome } from "../applier.ts";
import type { AdoptionState, ClusterState, HasLasted, WorkloadState } from "../cluster-state.ts";
import type { Plan } from "../plan.ts";
import type { Dns } from "../resources.ts";
import type { SurveyResult } from "../survey.ts";

export const GOOD = "AsExpected";

/** All that a status is judged from. */
export interface Observation {
  readonly dns: Dns;
  readonly state: ClusterState;
  readonly plan: Pick<Plan, "memory" | "troubles" | "isOnTrial">;
  readonly isUnmanaged: boolean;
  readonly objects: readonly ObjectOutcome[];
  readonly survey: SurveyResult;
  /** Must hear of every observation, because some troubles count only once they last. */
  readonly hasLasted: HasLasted;
}

export interface PodCounts {
  readonly hasDaemonSet: boolean;
  /** The DaemonSet controller has counted for the present spec. */
  readonly isSeen: boolean;
  /** Some Service is without an available Pod. */
  readonly hasNone: boolean;
  readonly desired: number;
  readonly updated: number;
  readonly available: number;
}

/** The adopted Service, from when the spec in force names it until our Pods have left it. */
export function adoptionOf(state: ClusterState, { inForce, adopted }: Plan["memory"]): AdoptionState | undefined {
  return adopted || inForce?.adopt || !inForce ? state.adoption : undefined;
}

/** Nothing else is ready behind the Service. */
export function isAlone({ service, endpoints }: AdoptionState): boolean {
  return service !== undefined && endpoints.others === 0;
}

/** Those that clients depend on, or soon will. */
export function servingWorkloads(state: ClusterState, memory: Plan["memory"]): WorkloadState[] {
  const adoption = adoptionOf(state, memory);
  if (!adoption || (memory.adopted?.isGivingBack && !adoption.daemonSet && !isAlone(adoption))) return [state.own];
  return state.service ? [adoption, state.own] : [adoption];
}

export function countPods(workloads: readonly WorkloadState[]): PodCounts {
  const sets = workloads.map(({ daemonSet }) => daemonSet);
  const sum = (field: "desiredNumberScheduled" | "updatedNumberScheduled" | "numberAvailable"): number =>
    sets.reduce((total, set) => total + (set?.status?.[field] ?? 0), 0);
  return {
    hasDaemonSet: sets.every(Boolean),
    isSeen: sets.every((set) => set && set.status?.observedGeneration === set.metadata.generation),
    hasNone: sets.some((set) => !set?.status?.numberAvailable),
    desired: sum("desiredNumberScheduled"),
    updated: sum("updatedNumberScheduled"),
    available: sum("numberAvailable"),
  };
}
