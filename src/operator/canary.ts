// The verdict is read from the canary's Pod, so a new leader takes a trial up where the last one left it.
import { createHash } from "node:crypto";
import { CONFIG_MAPS, PODS } from "../kube/resources.ts";
import { printable } from "../text/printable.ts";
import { type ClusterState, type HasLasted, type Intent, keep, remove } from "./cluster-state.ts";
import { conforms } from "./drift.ts";
import * as manifests from "./manifests.ts";
import { ACCOUNT_NAME, CANARY_NAME, MANAGED_LABELS } from "./names.ts";
import { canaryPodSpec } from "./pod-spec.ts";
import type { Candidate } from "./spec/review.ts";

export interface CanaryFailure {
  readonly trial: string;
  readonly cause: string;
}

export interface CanaryFacts {
  /** Undefined if nothing is to be tried. */
  readonly candidate: Candidate | undefined;
  readonly state: ClusterState["canary"];
  /** It stands while the same trial is run again. */
  readonly lastFailure: CanaryFailure | undefined;
  readonly installation: manifests.Installation;
  readonly hasLasted: HasLasted;
}

export interface CanaryPlan {
  readonly hasPassed: boolean;
  readonly failure: CanaryFailure | undefined;
  readonly intents: readonly Intent[];
}

const TRIAL_ANNOTATION = "operator.portolan.dev/trial";
/** Twice what the trial itself waits for the server, which leaves time to pull the image. */
const PATIENCE_MS = 120_000;
/** The cause may have been an upstream that was down. Until then the Pod stays, for its log. */
const RETRY_MS = 300_000;
const MAX_CAUSE_CHARACTERS = 1000;

export function planCanary({ candidate, state, lastFailure, installation, hasLasted }: CanaryFacts): CanaryPlan {
  const { pod } = state;
  const hasFailed = pod?.phase === "Failed";
  const isOverdue = hasLasted("canary", pod?.metadata.uid, PATIENCE_MS);
  const isDueAgain = hasLasted("failed canary", (hasFailed || isOverdue) && pod?.metadata.uid, RETRY_MS);
  if (!candidate) {
    const intents = [...remove(PODS, pod), ...remove(CONFIG_MAPS, state.configMap)];
    return { hasPassed: false, failure: undefined, intents };
  }

  const { trial, ...wanted } = canaryManifests(candidate, installation);
  const earlier = lastFailure?.trial === trial ? lastFailure : undefined;
  const configMap = keep(CONFIG_MAPS, wanted.configMap, state.configMap);
  if (!pod) {
    const create: Intent = { action: "create", resource: PODS, manifest: wanted.pod, live: undefined };
    const intents = conforms(state.configMap, wanted.configMap) ? [configMap, create] : [configMap];
    return { hasPassed: false, failure: earlier, intents };
  }
  const isCurrent = pod.metadata.annotations?.[TRIAL_ANNOTATION] === trial && !pod.metadata.deletionTimestamp;
  if (isCurrent && pod.phase === "Succeeded") return { hasPassed: true, failure: undefined, intents: [] };
  if (!isCurrent || isDueAgain)
    return { hasPassed: false, failure: earlier, intents: [configMap, ...remove(PODS, pod)] };
  const explanation = printable(pod.explanation.slice(0, MAX_CAUSE_CHARACTERS)) || "its Pod gives no reason";
  const cause = hasFailed ? explanation : `it has not ended after two minutes: ${explanation}`;
  return { hasPassed: false, failure: hasFailed || isOverdue ? { trial, cause } : earlier, intents: [configMap] };
}

function canaryManifests(
  candidate: Candidate,
  installation: manifests.Installation,
): { trial: string; configMap: manifests.Manifest; pod: manifests.Manifest } {
  const { namespace } = installation;
  const trial = createHash("sha256")
    .update(JSON.stringify([candidate, installation]))
    .digest("hex")
    .slice(0, 16);
  // The kubelet may have the last trial's ConfigMap in its cache, and that one lacks this key.
  const files = { ...candidate.files, [`trial-${trial}`]: "" };
  const settings = { ...candidate, ...installation, account: ACCOUNT_NAME, configMap: CANARY_NAME };
  const probes = [`kubernetes.default.svc.${candidate.clusterDomain}`, ...candidate.probes];
  const labels = { ...MANAGED_LABELS, "app.kubernetes.io/name": "portolan-canary" };
  return {
    trial,
    configMap: manifests.configMap({ namespace, name: CANARY_NAME }, files),
    pod: {
      metadata: { namespace, name: CANARY_NAME, labels, annotations: { [TRIAL_ANNOTATION]: trial } },
      spec: canaryPodSpec(settings, Object.keys(files), probes),
    },
  };
}
