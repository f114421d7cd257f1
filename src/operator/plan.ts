// From the spec and the cluster to what each object should be. It keeps what is in force wherever following the spec
// could take DNS down.
import { isDeepStrictEqual } from "node:util";
import { CONFIG_MAPS, DAEMON_SETS, keyOf, SERVICES } from "../kube/resources.ts";
import { planAdoption } from "./adoption.ts";
import { isSameService } from "./adoption-record.ts";
import { planCanary } from "./canary.ts";
import { type ClusterState, type HasLasted, type Intent, keep, remove } from "./cluster-state.ts";
import * as manifests from "./manifests.ts";
import type { Memory } from "./memory.ts";
import { CLUSTER_ROLE_BINDINGS, CLUSTER_ROLES, type Dns, SERVICE_ACCOUNTS, type Trouble } from "./resources.ts";
import { lacksRights, rulesFor } from "./rights.ts";
import { fits } from "./spec/placement.ts";
import { type Candidate, type Configuration, fallbackFor } from "./spec/review.ts";
import { SpecError } from "./spec/shape.ts";

export interface Facts {
  readonly spec: Dns["spec"];
  readonly reviewed: Candidate | SpecError;
  readonly state: ClusterState;
  readonly memory: Memory;
  readonly installation: manifests.Installation;
  readonly hasLasted: HasLasted;
}

export interface Plan {
  readonly memory: Memory;
  readonly intents: readonly Intent[];
  /** Why the cluster will not get all that the spec asks for, the gravest first. */
  readonly troubles: readonly Trouble[];
  /** A canary has yet to give its first verdict on the spec. */
  readonly isOnTrial: boolean;
}

const MISPLACED: Trouble = {
  reason: "PlacementMatchesNoNode",
  message: "spec.nodePlacement fits no schedulable Node, so the DNS Pods stay where they are.",
};

export function makePlan(facts: Facts): Plan {
  const { reviewed, state, memory, installation, hasLasted } = facts;
  const valid = reviewed instanceof SpecError ? undefined : reviewed;
  const keptPlacement =
    valid && memory.inForce && wouldEvictAll(valid, memory.inForce, state) && memory.inForce.placement;
  const candidate = valid && keptPlacement ? { ...valid, placement: keptPlacement } : valid;
  const wanted = candidate ?? lastGood(facts);

  // A Pod that may not watch what its Corefile needs never becomes ready, so the role goes first.
  const awaitsRights = lacksRights(state.role, wanted);
  const tried = candidate && !awaitsRights && needsTrial(candidate, facts) ? candidate : undefined;
  const lastFailure = memory.canaryFailure;
  const canary = planCanary({ candidate: tried, state: state.canary, lastFailure, installation, hasLasted });
  const isUnproven = tried !== undefined && !canary.hasPassed;
  const inForce = awaitsRights || isUnproven ? memory.inForce : wanted;

  const adoption =
    state.adoption && inForce
      ? planAdoption({ state: state.adoption, inForce, adopted: memory.adopted, binding: state.binding, installation })
      : undefined;
  const adopted = adoption ? adoption.adopted : memory.adopted;
  // A Service of our own that exists may have clients, so it is served until someone else deletes it.
  const isOwnServed = state.service !== undefined || !(inForce?.adopt ?? candidate?.adopt);

  const { namespace } = installation;
  return {
    memory: { inForce, adopted, canaryFailure: canary.failure },
    intents: [
      keep(SERVICE_ACCOUNTS, manifests.serviceAccount(manifests.ownWorkload(namespace)), state.own.account),
      keep(CLUSTER_ROLES, manifests.clusterRole(rulesFor([wanted, inForce, adopted?.configuration])), state.role),
      keep(CLUSTER_ROLE_BINDINGS, manifests.clusterRoleBinding(namespace, adopted), state.binding),
      ...(inForce ? ownIntents(inForce, isOwnServed, facts) : []),
      ...(adoption?.intents ?? []),
      ...canary.intents,
    ],
    troubles: [
      reviewed instanceof SpecError && { reason: "InvalidSpec", message: reviewed.message },
      canary.failure && canaryFailed(canary.failure.cause),
      adoption?.trouble,
      isOwnServed && addressInUse(state),
      keptPlacement && MISPLACED,
    ].flatMap((trouble) => trouble || []),
    isOnTrial: isUnproven && !canary.failure,
  };
}

function lastGood({ memory: { inForce }, spec }: Facts): Configuration {
  if (inForce?.files.Corefile) return inForce;
  const fallback = fallbackFor(spec);
  return { ...(inForce ?? fallback), files: fallback.files };
}

function ownIntents(inForce: Configuration, isOwnServed: boolean, { state, installation }: Facts): Intent[] {
  const { own, address, addressHolder, service, adoption } = state;
  const workload = manifests.ownWorkload(installation.namespace);
  // One that was lost waits for the canary. The running Pods would load a default Corefile, and forget their zones.
  const configMaps = inForce.files.Corefile
    ? [keep(CONFIG_MAPS, manifests.configMap(workload, inForce.files), own.configMap)]
    : [];
  if (!isOwnServed) return [...configMaps, ...(adoption?.daemonSet ? remove(DAEMON_SETS, own.daemonSet) : [])];
  return [
    ...configMaps,
    keep(DAEMON_SETS, manifests.daemonSet(workload, inForce, installation), own.daemonSet),
    ...(address && !addressHolder ? [keep(SERVICES, manifests.service(workload.namespace, address), service)] : []),
  ];
}

function wouldEvictAll({ placement }: Configuration, inForce: Configuration, state: ClusterState): boolean {
  return (
    [state.own, state.adoption].some((workload) => workload?.daemonSet?.status?.numberAvailable) &&
    !isDeepStrictEqual(placement, inForce.placement) &&
    !state.nodes().some((node) => fits(placement, node))
  );
}

/** Before a Corefile reaches clients that another serves: ours as it was, or the old DNS behind an adopted Service. */
function needsTrial({ canary, files, adopt }: Candidate, { memory: { inForce }, state }: Facts): boolean {
  const isChanged = inForce !== undefined && !isDeepStrictEqual(files, inForce.files);
  const isJoining = adopt !== undefined && !isSameService(inForce?.adopt, adopt);
  if (canary === "never" || !(isChanged || isJoining)) return false;
  return canary === "always" || !isDeserted(state);
}

/** No Pod is there to be harmed. One that is not ready counts, as it will be again, and so does a canary at work. */
function isDeserted({ canSeePods, own, adoption, canary }: ClusterState): boolean {
  return canSeePods && !canary.pod && !own.pods.length && !adoption?.pods.length && !adoption?.endpoints.others;
}

function canaryFailed(cause: string): Trouble {
  return { reason: "CanaryFailed", message: `The new Corefile is not used, because its canary failed: ${cause}` };
}

function addressInUse({ address, addressHolder }: ClusterState): Trouble | undefined {
  if (!addressHolder) return undefined;
  const message = `The address ${address} is held by Service ${keyOf(addressHolder)}. Set spec.service.adopt to serve behind it.`;
  return { reason: "ClusterIPInUse", message };
}
