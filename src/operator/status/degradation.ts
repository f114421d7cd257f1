import { findCondition } from "../../controller/conditions.ts";
import { printable } from "../../text/printable.ts";
import type { Trouble } from "../resources.ts";
import type { Observation, PodCounts } from "./observation.ts";

/** Rollouts and reboots are over sooner, and raise no alarm. */
const GRACE_MS = 60_000;
/** A kubelet's sync and a reload take about two minutes. */
const LOAD_PATIENCE_MS = 5 * 60_000;
const ROLLOUT_PATIENCE_MS = 10 * 60_000;
/** A deletion that only waits for Pods to end has this one. */
const FOREGROUND = "foregroundDeletion";

/** The gravest reason for `Degraded`, if there is one. */
export function degradation(observation: Observation, pods: PodCounts): Trouble | undefined {
  // All are judged, so that each stopwatch sees each observation.
  return [
    observation.plan.troubles[0],
    stuckInDeletion(observation),
    disputed(observation),
    pods.isSeen && pods.hasNone ? { reason: "NoPodsAvailable", message: "No DNS Pod is available." } : undefined,
    applyFailed(observation),
    tooFewPods(observation, pods),
    rolloutStuck(observation, pods),
    notLoaded(observation),
    upstreamsDown(observation),
  ].find(Boolean);
}

/** What is already reported needs no new wait, or a change of leader would announce a recovery. */
function reported({ dns }: Observation, reason: string): Trouble | undefined {
  const degraded = findCondition(dns.status?.conditions, "Degraded");
  return degraded?.reason === reason ? { reason, message: degraded.message } : undefined;
}

function stuckInDeletion({ dns, objects, hasLasted }: Observation): Trouble | undefined {
  const troubles = [{ subject: "DNS default", live: dns }, ...objects].flatMap(({ subject, live }) => {
    const { deletionTimestamp, uid, finalizers = [] } = live?.metadata ?? {};
    const isOverdue = hasLasted(`deletion of ${subject}`, deletionTimestamp && uid, GRACE_MS);
    const isHeld = deletionTimestamp && finalizers.some((finalizer) => finalizer !== FOREGROUND);
    const cause = finalizers.length > 0 ? `waits for the finalizer ${finalizers.join(", ")}` : "has not gone";
    const message = printable(`${subject} is being deleted, and ${cause}. It can be replaced only once it is gone.`);
    return isOverdue || isHeld ? { reason: "StuckInDeletion", message } : [];
  });
  return troubles[0];
}

function disputed({ objects }: Observation): Trouble | undefined {
  const object = objects.find(({ dispute }) => dispute);
  return object && { reason: "ChangedByAnotherWriter", message: `${object.subject}: ${object.dispute}.` };
}

function applyFailed(observation: Observation): Trouble | undefined {
  const { objects, hasLasted } = observation;
  const [refused] = objects.filter(({ subject, failure }) => hasLasted(`write of ${subject}`, !!failure, GRACE_MS));
  if (refused?.failure) return { reason: "ApplyFailed", message: refused.failure };
  return objects.every(({ isDone }) => isDone) ? undefined : reported(observation, "ApplyFailed");
}

function tooFewPods(observation: Observation, { desired, available }: PodCounts): Trouble | undefined {
  const reason = "TooManyPodsUnavailable";
  const isShort = desired - available > Math.ceil(desired / 10);
  const counts = observation.hasLasted("shortage", isShort, GRACE_MS) || (isShort && reported(observation, reason));
  return counts ? { reason, message: `${desired - available} of ${desired} DNS Pods are unavailable.` } : undefined;
}

function rolloutStuck(observation: Observation, { updated, desired }: PodCounts): Trouble | undefined {
  const { own, adoption } = observation.state;
  const reason = "RolloutStuck";
  const generation = (adoption?.daemonSet ?? own.daemonSet)?.metadata.generation;
  const message = updated < desired && `The rollout of generation ${generation} is stuck at ${updated} updated Pods.`;
  const hasLasted = observation.hasLasted("rollout", message, ROLLOUT_PATIENCE_MS);
  return message && (hasLasted || reported(observation, reason)?.message === message) ? { reason, message } : undefined;
}

function notLoaded(observation: Observation): Trouble | undefined {
  const { survey, state, hasLasted } = observation;
  const reason = "CorefileNotLoaded";
  const isBehind = survey.behind > 0;
  const isOverdue = hasLasted("reload", isBehind && (state.own.configMap?.data?.Corefile ?? true), LOAD_PATIENCE_MS);
  if (survey.isPartial && reported(observation, reason)) return reported(observation, reason);
  if (!isOverdue && !(isBehind && reported(observation, reason))) return undefined;
  const message = `${survey.behind} of ${survey.asked} DNS Pods have not loaded the Corefile. Their logs say why.`;
  return { reason, message };
}

function upstreamsDown(observation: Observation): Trouble | undefined {
  const { outages, asked, isPartial } = observation.survey;
  const [first] = outages;
  if (!first) return isPartial ? reported(observation, "UpstreamsDown") : undefined;
  const more = outages.size > 1 ? `, and so are those of ${outages.size - 1} more` : "";
  const message = `Every upstream of the zone ${first[0]} is down for ${first[1]} of ${asked} DNS Pods${more}.`;
  return { reason: "UpstreamsDown", message: printable(message) };
}
