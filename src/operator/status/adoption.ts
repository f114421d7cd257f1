import { findCondition, type Verdict } from "../../controller/conditions.ts";
import { keyOf } from "../../kube/resources.ts";
import { printable } from "../../text/printable.ts";
import type { AdoptionState } from "../cluster-state.ts";
import { countPods, GOOD, isAlone, type Observation } from "./observation.ts";

const CAN_SCALE_DOWN = "OldDNSCanBeScaledDown";

/** The condition `Adopted`. */
export function adoptionVerdict(adoption: AdoptionState, observation: Observation): Verdict {
  const { ours, others } = adoption.endpoints;
  const service = `Service ${keyOf(adoption.reference)}`;
  if (observation.plan.memory.adopted?.isGivingBack) {
    const message = isAlone(adoption)
      ? `The DNS Pods stay behind ${service} until another Pod serves it. Scale the old Deployment up.`
      : `The DNS Pods are leaving ${service}.`;
    return { status: "False", reason: "GivingBack", message };
  }
  if (ours > 0 && others === 0) return { status: "True", reason: GOOD, message: `Only the DNS Pods serve ${service}.` };
  const doubt = doubtOf(adoption, observation);
  if (!doubt) {
    const message = `The DNS Pods serve ${service}. The old Deployment can be scaled to zero.`;
    return { status: "True", reason: CAN_SCALE_DOWN, message };
  }
  return { status: "False", reason: "Joining", message: others > 0 ? `${doubt} Keep the old DNS running.` : doubt };
}

/** Why our Pods could not yet do without the old ones. */
function doubtOf(adoption: AdoptionState, { dns, plan, survey }: Observation): string | undefined {
  const { isSeen, available, desired } = countPods([adoption]);
  const { reference, endpoints, pods } = adoption;
  // A large cluster always has a node that is down.
  const enough = Math.max(1, desired - Math.floor(desired / 10));
  if (!isSeen || Math.min(available, endpoints.ours) < enough) {
    const waiting = pods.find(({ phase, explanation }) => phase === "Pending" && explanation);
    const cause = waiting
      ? printable(` ${waiting.metadata.name} waits: ${waiting.explanation.replace(/\.?$/, ".")}`)
      : "";
    return `${endpoints.ours} of ${desired} DNS Pods serve Service ${keyOf(reference)}.${cause}`;
  }
  if (plan.troubles.length > 0 || plan.isOnTrial || survey.behind > 0)
    return "The DNS Pods do not yet follow the spec.";
  if (survey.outages.size > 0) return "The DNS Pods cannot reach some upstreams.";
  const isReported = findCondition(dns.status?.conditions, "Adopted")?.reason === CAN_SCALE_DOWN;
  return survey.isPartial && !isReported ? "Some DNS Pods have yet to answer the operator." : undefined;
}
