import { findCondition, type Verdict, withVerdicts } from "../../controller/conditions.ts";
import type { Event } from "../../controller/events.ts";
import { keyOf } from "../../kube/resources.ts";
import type { WorkloadState } from "../cluster-state.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../names.ts";
import type { DnsStatus, Service, Trouble } from "../resources.ts";
import { adoptionVerdict } from "./adoption.ts";
import { degradation } from "./degradation.ts";
import { adoptionOf, countPods, GOOD, type Observation, type PodCounts, servingWorkloads } from "./observation.ts";

const LOADED = "DNS Pods have loaded the present Corefile.";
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
  const image = imageOf(workloads, pods, dns.status?.image);
  return {
    ...(image && { image }),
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
  const { adoption, addressHolder, isHolderEmpty } = state;
  const other = adoption?.endpoints.others ? adoption.reference : !service && !isHolderEmpty && addressHolder;
  if (!outage || !other) return badIf("False", outage, "The Service exists and has DNS Pods.");
  const message = `Lookups go to the DNS behind Service ${keyOf(other)}, and not to the operator's Pods.`;
  return { status: "Unknown", reason: "AnotherDNSServes", message };
}

function progress(
  observation: Observation,
  service: Service | undefined,
  pods: PodCounts,
  adopted: Verdict | undefined,
): Trouble | undefined {
  const { isSeen, updated, desired } = pods;
  const unwritten = observation.objects.find(({ failure }) => failure);
  const message = [
    observation.plan.isOnTrial && "A canary is trying the new Corefile.",
    adopted?.status === "False" && adopted.message,
    missingObject(service, pods)?.message,
    unwritten && `${unwritten.subject} is not yet written.`,
    !isSeen && "The DaemonSet controller has not yet seen the latest change.",
    updated < desired && `${updated} of ${desired} DNS Pods are up to date.`,
    loading(observation),
  ].find(Boolean);
  return message ? { reason: "Reconciling", message } : undefined;
}

function loading({ dns, survey: { behind, asked, isPartial } }: Observation): string | undefined {
  const reported = findCondition(dns.status?.conditions, "Progressing")?.message;
  if (isPartial && reported?.endsWith(LOADED)) return reported;
  return behind > 0 ? `${asked - behind} of ${asked} ${LOADED}` : undefined;
}

/** The image that the Pods run. It changes when a rollout has ended. */
function imageOf(
  [workload]: readonly WorkloadState[],
  pods: PodCounts,
  reported: string | undefined,
): string | undefined {
  const wanted = workload?.daemonSet?.spec.template.spec.containers[0]?.image;
  return pods.isSeen && pods.updated >= pods.desired ? wanted : (reported ?? wanted);
}
