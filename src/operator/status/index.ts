import { findCondition, type Verdict, withVerdicts } from "../../controller/conditions.ts";
import type { Event } from "../../controller/events.ts";
import { keyOf } from "../../kube/resources.ts";
import { isSameService } from "../adoption.ts";
import type { AdoptionState } from "../cluster-state.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../names.ts";
import type { DnsStatus, Service, Trouble } from "../resources.ts";
import { degradation } from "./degradation.ts";
import { adoptionOf, countPods, type Observation, type PodCounts, servingWorkloads } from "./observation.ts";

const GOOD = "AsExpected";
const UNMANAGED = { reason: "OperatorUnmanaged", message: "spec.managementState is Unmanaged." };

export function judgeStatus(observation: Observation): DnsStatus {
  const { dns, state, plan, objects, isUnmanaged } = observation;
  const adoption = adoptionOf(state, plan.memory);
  const workloads = servingWorkloads(state, plan.memory);
  const service = workloads[0] === adoption ? adoption?.service : state.service;
  const pods = countPods(workloads);
  const adopted = adoption && adoptionVerdict(adoption, observation);
  const isWritten = objects.every(({ isDone }) => isDone) && !plan.isOnTrial;
  const observedGeneration = isWritten ? dns.metadata.generation : dns.status?.observedGeneration;

  const Available = availability(observation, service, pods);
  const Progressing = badIf("True", progress(observation, service, pods, adopted), "Every DNS Pod is up to date.");
  const Degraded = badIf("True", degradation(observation, pods), "Nothing is wrong.");
  const Upgradeable = badIf("False", isUnmanaged ? UNMANAGED : undefined, "The operator manages cluster DNS.");
  // Degraded comes first, as it names the cause of what the others show.
  const gravest = [Degraded, Available, Progressing, Upgradeable, adopted].find((each) => each && each.reason !== GOOD);
  const clusterIP = service?.spec.clusterIP ?? "";
  return {
    clusterIP: clusterIP === "None" ? "" : clusterIP,
    clusterDomain: plan.memory.inForce?.clusterDomain ?? DEFAULT_CLUSTER_DOMAIN,
    ...(observedGeneration !== undefined && { observedGeneration }),
    conditions: withVerdicts(dns.status?.conditions, {
      Available,
      Progressing,
      Degraded,
      Upgradeable,
      Adopted: adopted,
    }),
    reason: (gravest ?? Degraded).reason,
    message: (gravest ?? Degraded).message,
  };
}

/** What a change of status is worth announcing, if anything. */
export function newsOf(before: DnsStatus | undefined, after: DnsStatus): Event | undefined {
  const [was, is] = [before, after].map((status) => findCondition(status?.conditions, "Degraded"));
  if (is?.status === "True") {
    return is.reason === was?.reason ? undefined : { type: "Warning", reason: is.reason, message: is.message };
  }
  if (was?.status !== "True") return undefined;
  return { type: "Normal", reason: "Recovered", message: `${was.reason} has cleared.` };
}

function badIf(bad: "True" | "False", trouble: Trouble | undefined, goodMessage: string): Verdict {
  if (trouble) return { status: bad, ...trouble };
  return { status: bad === "True" ? "False" : "True", reason: GOOD, message: goodMessage };
}

function missingObject(service: Service | undefined, { hasDaemonSet }: PodCounts): Trouble | undefined {
  if (!service) return { reason: "NoService", message: "The Service does not exist." };
  return hasDaemonSet ? undefined : { reason: "NoDaemonSet", message: "The DaemonSet does not exist." };
}

/** False means that lookups fail. How well another DNS serves them is not ours to know. */
function availability({ state }: Observation, service: Service | undefined, pods: PodCounts): Verdict {
  const noPods = { reason: "NoDaemonSetPods", message: "The DaemonSet has no available Pod." };
  const outage = missingObject(service, pods) ?? (pods.hasNone ? noPods : undefined);
  const { adoption, addressHolder } = state;
  const isShared = adoption && adoption.endpoints.others > 0;
  const other = isShared ? keyOf(adoption.reference) : !service && addressHolder;
  if (!outage || !other) return badIf("False", outage, "The Service exists and has DNS Pods.");
  const message = `Lookups go to the DNS behind Service ${other}, and not to the operator's Pods.`;
  return { status: "Unknown", reason: "AnotherDNSServes", message };
}

function progress(
  { plan, findings: { behind, asked } }: Observation,
  service: Service | undefined,
  pods: PodCounts,
  adopted: Verdict | undefined,
): Trouble | undefined {
  const { isSeen, updated, desired } = pods;
  const message = [
    plan.isOnTrial && "A canary is trying the new Corefile.",
    adopted?.reason === "GivingBack" && adopted.message,
    missingObject(service, pods)?.message,
    !isSeen && "The DaemonSet controller has not yet seen the latest change.",
    updated < desired && `${updated} of ${desired} DNS Pods are up to date.`,
    behind > 0 && `${asked - behind} of ${asked} DNS Pods have loaded the present Corefile.`,
    adopted?.status === "False" && adopted.message,
  ].find(Boolean);
  return message ? { reason: "Reconciling", message } : undefined;
}

function adoptionVerdict(adoption: AdoptionState, { plan: { memory }, findings }: Observation): Verdict {
  const { ours, others } = adoption.endpoints;
  const service = `Service ${keyOf(adoption.reference)}`;
  if (memory.adopted && !isSameService(memory.inForce?.adopt, adoption.reference)) {
    const message =
      adoption.daemonSet && others === 0
        ? `The DNS Pods stay behind ${service} until another Pod serves it. Scale the old Deployment up.`
        : `The DNS Pods are leaving ${service}.`;
    return { status: "False", reason: "GivingBack", message };
  }
  if (ours > 0 && others === 0) return { status: "True", reason: GOOD, message: `Only the DNS Pods serve ${service}.` };
  const { isSeen, hasNone, available, desired } = countPods([adoption]);
  const isSound = isSeen && !hasNone && available >= desired && findings.behind === 0;
  if (isSound && ours >= desired) {
    const message = `The DNS Pods serve ${service}. The old Deployment can be scaled to zero.`;
    return { status: "True", reason: "OldDNSCanBeScaledDown", message };
  }
  const message = `${ours} of ${desired} DNS Pods serve ${service}. Keep the old DNS running.`;
  return { status: "False", reason: "Joining", message };
}
