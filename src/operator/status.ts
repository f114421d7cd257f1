import { DEFAULT_CLUSTER_DOMAIN } from "./names.ts";
import type { Trouble } from "./plan.ts";
import type { Condition, DaemonSet, Dns, DnsStatus, Service } from "./resources.ts";

export interface Observation {
  readonly dns: Dns;
  readonly service: Service | undefined;
  readonly daemonSet: DaemonSet | undefined;
  readonly isUnmanaged: boolean;
  /** Every managed object is as the plan wants it. */
  readonly isWritten: boolean;
  /** Those of the plan. */
  readonly troubles: readonly Trouble[];
  readonly failedWrites: readonly { readonly message: string; readonly forMs: number }[];
}

const GRACE_MS = 60_000;
const ROLLOUT_PATIENCE_MS = 10 * 60_000;
const GOOD = "AsExpected";

/** Tells how long a value has been the same. */
class Stopwatch {
  #value: unknown;
  #sinceMs = performance.now();

  unchangedForMs(value: unknown): number {
    if (value !== this.#value) this.#sinceMs = performance.now();
    this.#value = value;
    return performance.now() - this.#sinceMs;
  }
}

/** Turns observations into a status. It must see every observation, because some troubles count only once they last. */
export class StatusJudge {
  readonly #shortage = new Stopwatch();
  readonly #rollout = new Stopwatch();

  judge(observation: Observation): DnsStatus {
    const { dns, service, isUnmanaged, isWritten } = observation;
    const pods = countPods(observation.daemonSet);
    const clusterIP = service?.spec.clusterIP ?? "";
    const observedGeneration = isWritten ? dns.metadata.generation : dns.status?.observedGeneration;
    const unmanaged = { reason: "OperatorUnmanaged", message: "spec.managementState is Unmanaged." };

    function condition(type: Condition["type"], good: boolean, goodMessage: string, trouble?: Trouble): Condition {
      const status = (trouble ? !good : good) ? "True" : "False";
      const before = conditionOf(dns.status, type);
      const lastTransitionTime = (before?.status === status && before.lastTransitionTime) || timestamp();
      return { type, status, ...(trouble ?? { reason: GOOD, message: goodMessage }), lastTransitionTime };
    }

    return {
      clusterIP: clusterIP === "None" ? "" : clusterIP,
      clusterDomain: DEFAULT_CLUSTER_DOMAIN,
      ...(observedGeneration !== undefined && { observedGeneration }),
      conditions: [
        condition("Available", true, "The Service exists and has DNS Pods.", outage(observation, pods)),
        condition("Progressing", false, "Every DNS Pod is up to date.", progress(observation, pods)),
        condition("Degraded", false, "Nothing is wrong.", this.#degradation(observation, pods)),
        condition("Upgradeable", true, "The operator manages cluster DNS.", isUnmanaged ? unmanaged : undefined),
      ],
    };
  }

  #degradation({ dns, daemonSet, troubles, failedWrites, isWritten }: Observation, pods: Pods): Trouble | undefined {
    const unavailable = pods.desired - pods.available;
    const isShort = unavailable > Math.ceil(pods.desired / 10);
    const shortForMs = this.#shortage.unchangedForMs(isShort);
    const stuck = `The rollout of generation ${daemonSet?.metadata.generation} is stuck at ${pods.updated} updated Pods.`;
    const isRolling = pods.updated < pods.desired;
    const stuckForMs = this.#rollout.unchangedForMs(isRolling && stuck);
    // What is already reported needs no new wait, or a change of leader would announce a recovery.
    const reported = conditionOf(dns.status, "Degraded");
    const refused = failedWrites.find(({ forMs }) => forMs >= GRACE_MS);

    if (troubles[0]) return troubles[0];
    if (pods.isSeen && pods.available === 0) return { reason: "NoPodsAvailable", message: "No DNS Pod is available." };
    if (refused) return { reason: "ApplyFailed", message: refused.message };
    if (reported?.reason === "ApplyFailed" && !isWritten) return { reason: reported.reason, message: reported.message };
    if (isShort && (shortForMs >= GRACE_MS || reported?.reason === "TooManyPodsUnavailable")) {
      return {
        reason: "TooManyPodsUnavailable",
        message: `${unavailable} of ${pods.desired} DNS Pods are unavailable.`,
      };
    }
    if (isRolling && (stuckForMs >= ROLLOUT_PATIENCE_MS || reported?.message === stuck)) {
      return { reason: "RolloutStuck", message: stuck };
    }
    return undefined;
  }
}

interface Pods {
  /** The DaemonSet controller has counted for the DaemonSet's present spec. */
  readonly isSeen: boolean;
  readonly desired: number;
  readonly updated: number;
  readonly available: number;
}

function countPods(daemonSet: DaemonSet | undefined): Pods {
  const status = daemonSet?.status;
  return {
    isSeen: daemonSet !== undefined && status?.observedGeneration === daemonSet.metadata.generation,
    desired: status?.desiredNumberScheduled ?? 0,
    updated: status?.updatedNumberScheduled ?? 0,
    available: status?.numberAvailable ?? 0,
  };
}

function missingObject({ service, daemonSet }: Observation): Trouble | undefined {
  if (!service) return { reason: "NoService", message: "The Service does not exist." };
  return daemonSet ? undefined : { reason: "NoDaemonSet", message: "The DaemonSet does not exist." };
}

function outage(observation: Observation, { available }: Pods): Trouble | undefined {
  const noPods = { reason: "NoDaemonSetPods", message: "The DaemonSet has no available Pod." };
  return missingObject(observation) ?? (available === 0 ? noPods : undefined);
}

function progress(observation: Observation, { isSeen, updated, desired }: Pods): Trouble | undefined {
  const reason = "Reconciling";
  const missing = missingObject(observation);
  if (missing) return { reason, message: missing.message };
  if (!isSeen) return { reason, message: "The DaemonSet controller has not yet seen the latest change." };
  return updated < desired ? { reason, message: `${updated} of ${desired} DNS Pods are up to date.` } : undefined;
}

export function conditionOf(status: DnsStatus | undefined, type: Condition["type"]): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

/** The present time, in whole seconds as the API keeps it. */
export function timestamp(): string {
  return new Date().toISOString().replace(/\.\d+/, "");
}
