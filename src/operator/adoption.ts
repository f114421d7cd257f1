// An adopted Service is never written to. Pods with its selector's labels join those that are behind it already, so
// Kubernetes keeps its endpoints, and NetworkPolicies that name those labels and port 53 cover ours too.

import { CONFIG_MAPS, DAEMON_SETS, type KubeObject, keyOf } from "../kube/resources.ts";
import { type AdoptionRecord, isSameService, recordOn } from "./adoption-record.ts";
import { type AdoptionState, type Intent, keep, remove } from "./cluster-state.ts";
import { conforms } from "./drift.ts";
import * as manifests from "./manifests.ts";
import {
  ADOPTED_NAME,
  ADOPTED_POD_LABELS,
  HEALTH_PORT,
  METRICS_PORT,
  READY_PORT,
  SERVICE_PORT,
  WORKLOAD_NAME,
} from "./names.ts";
import { type PodPorts, SERVER_PORTS } from "./pod-spec.ts";
import { SERVICE_ACCOUNTS, type Service, type Trouble } from "./resources.ts";
import type { Configuration } from "./spec/review.ts";

/** A Service that has our Pods behind it, and what they run. */
export interface Adopted extends AdoptionRecord {
  readonly configuration: Configuration;
}

export interface AdoptionFacts {
  readonly state: AdoptionState;
  readonly inForce: Configuration;
  /** What the last plan chose. */
  readonly adopted: Adopted | undefined;
  readonly binding: KubeObject | undefined;
  readonly installation: manifests.Installation;
}

export interface AdoptionPlan {
  readonly adopted: Adopted | undefined;
  readonly intents: readonly Intent[];
  readonly trouble?: Trouble;
}

const MISSING = "does not exist. Create it again, or remove this field to get a Service of the operator's own.";

export function planAdoption(facts: AdoptionFacts): AdoptionPlan {
  const { state, inForce, installation } = facts;
  const { reference, service, unreadable, endpoints } = state;
  const wanted = isSameService(inForce.adopt, reference) ? { service: reference, configuration: inForce } : undefined;
  // Pods that only wait to be relieved go on as they are. The spec no longer speaks of their clients.
  const chosen = wanted ?? facts.adopted;
  if (!chosen) return { adopted: undefined, intents: [] };
  const adopted = { ...chosen, isGivingBack: !wanted };
  const failed = (problem: string): AdoptionPlan => {
    const message = `spec.service.adopt: Service ${keyOf(reference)} ${problem}`;
    return { adopted: facts.adopted && adopted, intents: [], trouble: { reason: "AdoptionFailed", message } };
  };
  if (unreadable) return failed(`needs the rights of the overlay deploy/adopt; ${unreadable}`);

  const workload = service ? workloadBehind(service, installation.namespace) : MISSING;
  const isNeeded = endpoints.others === 0 && (typeof workload !== "string" || endpoints.ours > 0);
  if (!wanted && !isNeeded) return leave(adopted, state);
  return typeof workload === "string" ? failed(workload) : { adopted, intents: join(workload, adopted, facts) };
}

function join(workload: manifests.Workload, { service, configuration }: Adopted, facts: AdoptionFacts): Intent[] {
  const { state, binding, installation } = facts;
  const configMap = manifests.configMap(workload, configuration.files);
  const daemonSet = keep(DAEMON_SETS, manifests.daemonSet(workload, configuration, installation), state.daemonSet);
  // A Pod gets queries once it is ready. By then it must be on record, and not run a Corefile left from before.
  const isPrepared = isSameService(recordOn(binding)?.service, service) && conforms(state.configMap, configMap);
  return [
    keep(SERVICE_ACCOUNTS, manifests.serviceAccount(workload), state.account),
    ...(configuration.files.Corefile ? [keep(CONFIG_MAPS, configMap, state.configMap)] : []),
    ...(state.daemonSet || isPrepared ? [daemonSet] : []),
  ];
}

/** The Pods answer through their lameduck time, and keep their account and their Corefile until they are gone. */
function leave(adopted: Adopted, { daemonSet, pods, configMap, account }: AdoptionState): AdoptionPlan {
  if (daemonSet || pods.length > 0) return { adopted, intents: remove(DAEMON_SETS, daemonSet) };
  const intents = [...remove(CONFIG_MAPS, configMap), ...remove(SERVICE_ACCOUNTS, account)];
  return { adopted: intents.length > 0 ? adopted : undefined, intents };
}

/** Or why no Pod of ours could serve there. */
function workloadBehind({ metadata, spec }: Service, ownNamespace: string): manifests.Workload | string {
  const { namespace = "", name } = metadata;
  const { selector = {} } = spec;
  if (namespace === ownNamespace && name === WORKLOAD_NAME) return "is the operator's own.";
  if (Object.keys(selector).length === 0) return "has no selector, so no Pod can join it.";
  const ports = portsBehind(spec);
  if (typeof ports === "string") return ports;
  const usual = { "app.kubernetes.io/name": "portolan", ...(name === "kube-dns" && { "k8s-app": name }) };
  const names = { namespace, name: ADOPTED_NAME, account: ADOPTED_NAME };
  return { ...names, selector: ADOPTED_POD_LABELS, moreLabels: { ...usual, ...selector }, ports };
}

function portsBehind({ ports = [] }: Service["spec"]): PodPorts | string {
  const targetOf = (port: number, protocol: string): number | string | undefined =>
    ports.find((each) => each.port === port && each.protocol === protocol)?.targetPort;
  const [udp, tcp] = [targetOf(SERVICE_PORT, "UDP"), targetOf(SERVICE_PORT, "TCP")];
  if (udp === undefined) return `has no UDP port ${SERVICE_PORT}.`;
  const [dns = SERVICE_PORT, other = dns] = [udp, tcp].filter((target) => typeof target === "number");
  if (dns !== other) return `leads UDP to port ${dns} and TCP to port ${other}, but the server has one port for both.`;
  if ([METRICS_PORT, HEALTH_PORT, READY_PORT].includes(dns)) return `leads to port ${dns}, which serves HTTP.`;
  const nameOf = (target: unknown, usual: string): string => (typeof target === "string" ? target : usual);
  const names = {
    udpName: nameOf(udp, SERVER_PORTS.udpName),
    tcpName: nameOf(tcp, SERVER_PORTS.tcpName),
    metricsName: nameOf(targetOf(METRICS_PORT, "TCP"), SERVER_PORTS.metricsName),
  };
  return new Set(Object.values(names)).size < 3 ? "leads two ports to one name." : { dns, ...names };
}
