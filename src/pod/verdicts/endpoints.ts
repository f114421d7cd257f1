import { formatSelector, hasLabels, type Labels } from "../../kube/selector.ts";
import { listNames } from "../../text/list-names.ts";
import { counted } from "../../text/numbers.ts";
import { closest } from "../../text/suggest.ts";
import type { MeantService } from "../meant-service.ts";
import type { PodFacts } from "../pod-facts.ts";
import { fullName, hostnameIn } from "../service-names.ts";
import { answeringStep, describeService, type Evidence, type Judge, type Remedy, type Verdict } from "./evidence.ts";

// Verdicts on what stands behind a Service.

const MAX_NEAREST = 3;
/** What a label adds to a Pod's likeness. */
const [SAME, ALIKE] = [4, 3];

interface Backed extends MeantService {
  /** The one endpoint that the name picks, if it does. */
  readonly hostname: string | undefined;
}

/** The Service that is meant, with only the endpoints that the name is about. */
function backed({ walk, cluster }: Evidence): Backed | undefined {
  if (!cluster?.target || cluster.target.service.kind === "alias") return undefined;
  const { service, prefix, endpoints } = cluster.target;
  const step = answeringStep(walk);
  const isOwn =
    step?.name.toLowerCase() === fullName(service, prefix, cluster.domain) ||
    (service.kind === "addressed" && step?.addresses.includes(service.clusterIp));
  // An answer from elsewhere is not about this Service.
  if (step && !isOwn) return undefined;
  const hostname = hostnameIn(prefix);
  const meant = endpoints?.filter((endpoint) => hostname === undefined || endpoint.hostname === hostname);
  return { ...cluster.target, hostname, endpoints: meant };
}

export const noReadyEndpoints: Judge = (evidence) => {
  const { service, hostname, endpoints } = backed(evidence) ?? {};
  if (!service || !endpoints || endpoints.some(({ isReady }) => isReady)) return undefined;
  const isFound = evidence.walk.result === "found";
  // Only a Service with a cluster IP resolves without endpoints.
  if (isFound && (hostname || service.kind !== "addressed")) return undefined;
  const isExplained = podsNotReady(evidence) ?? selectorMatchesNoPod(evidence);
  const verdict = (text: string, remedy: Remedy): Verdict => ({
    id: "no-ready-endpoints",
    text,
    ...(!isExplained && remedy),
  });
  const probes = { fix: "See why with:", command: `kubectl describe pods -n ${service.namespace}` };
  if (hostname) {
    const others = [...new Set(evidence.cluster?.target?.endpoints?.flatMap((one) => one.hostname ?? []))];
    const fix =
      others.length > 0
        ? `It has ${listNames(others)}. Use one of those, or raise the replicas of their workload.`
        : "The Pod needs that hostname and the Service as its subdomain, which a StatefulSet's serviceName gives it.";
    return endpoints.length > 0
      ? verdict(`"${hostname}" of ${describeService(service)} is not ready, so it has no record.`, probes)
      : verdict(`${describeService(service)} has no ready endpoint with the host name "${hostname}".`, { fix });
  }
  const state = endpoints.length > 0 ? ` (${counted(endpoints.length, "is", "are")} not ready)` : "";
  const effect = isFound ? "The name resolves, but connections will fail." : "";
  const headless = service.kind === "headless" ? "It is headless, so its name has no address." : "";
  return verdict(
    `${describeService(service)} has no ready endpoints${state}. ${effect || headless}`.trim(),
    endpoints.length > 0 ? probes : { fix: "Check that its selector matches the labels of running Pods." },
  );
};

export const podsNotReady: Judge = (evidence) => {
  const { service, hostname, endpoints = [], pods = [] } = backed(evidence) ?? {};
  if (!service) return undefined;
  const reasons = new Map<string, string | undefined>();
  for (const { pod, isReady } of endpoints) if (pod && !isReady) reasons.set(pod, undefined);
  for (const { name, labels, unreadiness } of pods) {
    const isMeant = hostname === undefined ? hasLabels(labels, service.selector) : name === hostname;
    if (unreadiness && (isMeant || reasons.has(name))) reasons.set(name, unreadiness);
  }
  const [first] = reasons.keys();
  if (first === undefined) return undefined;
  const listed = listNames([...reasons].map(([name, reason]) => (reason ? `${name} (${reason})` : name)));
  return {
    id: "pods-not-ready",
    text: `${describeService(service)} has ${counted(reasons.size, "Pod that is", "Pods that are")} not ready: ${listed}.`,
    fix: "See why with:",
    command: `kubectl describe pod -n ${service.namespace} ${first}`,
  };
};

export const selectorMatchesNoPod: Judge = (evidence) => {
  const { service, pods } = backed(evidence) ?? {};
  const endpoints = evidence.cluster?.target?.endpoints;
  if (!service || !pods || endpoints?.length) return undefined;
  const { selector, namespace } = service;
  if (pods.some(({ labels }) => hasLabels(labels, selector))) return undefined;
  const nearest = pods
    .map((pod) => ({ pod, score: likeness(selector, pod.labels) }))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score);
  // Manifests without EndpointSlices may be a part of the whole, with no more than the Pod that asks.
  const isTelling = nearest.some(({ pod, score }) => score >= ALIKE || pod.name !== evidence.cluster?.podName);
  if (!endpoints && !isTelling) return undefined;
  const shown = nearest.filter(({ score }) => score === nearest[0]?.score).slice(0, MAX_NEAREST);
  const near = shown.map(({ pod }) => describePod(pod, selector)).join("; ");
  return {
    id: "selector-matches-no-pod",
    text: `The selector of ${describeService(service)}, ${formatSelector(selector)}, matches no Pod.${near && ` Nearest: ${near}.`}`,
    ...(near
      ? { fix: "Change the selector or the Pods' labels, so that they agree." }
      : {
          fix: "Start its Pods, or find their labels with:",
          command: `kubectl get pods -n ${namespace} --show-labels`,
        }),
  };
};

/** For each label wanted: most if it is there, less for a slip in its value or its key, and least for another value. */
function likeness(selector: Labels, labels: Labels): number {
  const scores = Object.entries(selector).map(([key, wanted]): number => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    if (value === wanted) return SAME;
    const isAlike = value && (closest(wanted, [value]) || value.includes(wanted) || wanted.includes(value));
    return isAlike || Object.values(labels).includes(wanted) ? ALIKE : Number(value !== undefined);
  });
  return scores.reduce((sum, score) => sum + score, 0);
}

function describePod({ kind, name, labels }: PodFacts, selector: Labels): string {
  const wanted = Object.values(selector);
  const telling = Object.entries(labels).filter(
    ([key, value]) => Object.hasOwn(selector, key) || wanted.includes(value),
  );
  return `${kind} ${name} has ${formatSelector(Object.fromEntries(telling))}`;
}
