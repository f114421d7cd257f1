import { withoutFinalDot } from "../../dns/name.ts";
import { SERVICE_NAME_LABEL } from "../../kube/endpoint-slices.ts";
import { closest } from "../../text/suggest.ts";
import { clusterPolicyFor, describePolicy } from "../pod.ts";
import type { ServiceName } from "../service.ts";
import { fullName, hostnameIn, isUnderDomain, type NameReading, readingsOf, shortName } from "../service-names.ts";
import { externalNameIsAddress } from "./aliases.ts";
import { noReadyEndpoints } from "./endpoints.ts";
import { type ClusterEvidence, describeService, type Evidence, type Judge, type Verdict } from "./evidence.ts";
import { isInOtherZone } from "./imports.ts";
import { noSuchPort, noSuchType } from "./records.ts";
import { searchCapture } from "./search-list.ts";

// Verdicts that need the Pod and the cluster's Services.

const MAX_SUGGESTIONS = 5;

function missedTheCluster(evidence: Evidence): boolean {
  return evidence.walk.result !== "found" || searchCapture(evidence) !== undefined;
}

/** The readings that are likely meant. `api.example` is not a Service just because some namespace has an `api`. */
function likelyReadings(name: string, { pod, domain, services = [] }: ClusterEvidence): NameReading[] {
  const namespaces = new Set([pod.namespace, ...services.map(({ namespace }) => namespace)]);
  return readingsOf(name, pod.namespace, domain).filter(({ isExplicit, namespace, prefix }) => {
    if (isExplicit) return true;
    // A StatefulSet numbers its Pods; without the number, `www.shop` could be anything.
    return namespaces.has(namespace) && (prefix === undefined || /-\d+$|^_/.test(prefix));
  });
}

export const otherNamespace: Judge = (evidence) => {
  const { walk, cluster } = evidence;
  if (!cluster?.services || cluster.target || !missedTheCluster(evidence)) return undefined;
  for (const { name, namespace, prefix } of likelyReadings(walk.name, cluster)) {
    const homes = cluster.services.filter((service) => service.name === name).slice(0, MAX_SUGGESTIONS);
    const [first] = homes;
    if (!first) continue;
    const where = homes.map((home) => `"${home.namespace}"`).join(", ");
    const choices = homes.map((home) => `"${shortName(home, prefix)}"`).join(" or ");
    return {
      id: "other-namespace",
      text: `Service "${name}" lives in another namespace: ${where}, not "${namespace}".`,
      fix: `Write ${choices}, or in full "${fullName(first, prefix, cluster.domain)}"`,
    };
  }
  return undefined;
};

/** `web.shpo`, which is no Service's name only because of a slip in its namespace. */
export const misspeltNamespace: Judge = (evidence) => {
  const { walk, cluster } = evidence;
  if (!cluster?.services || cluster.target || !missedTheCluster(evidence)) return undefined;
  const { pod, domain, services } = cluster;
  const reading = readingsOf(walk.name, pod.namespace, domain).at(-1);
  if (!reading || reading.namespace === pod.namespace) return undefined;
  if (services.some(({ namespace }) => namespace === reading.namespace)) return undefined;
  const homes = services.filter(({ name }) => name === reading.name).map(({ namespace }) => namespace);
  const namespace = closest(reading.namespace, homes);
  if (!namespace) return undefined;
  return {
    id: "misspelt-namespace",
    text: `There is no Service in a namespace "${reading.namespace}", but "${reading.name}" is in "${namespace}".`,
    fix: `Did you mean "${shortName({ ...reading, namespace }, reading.prefix)}"?`,
  };
};

export const noSuchService: Judge = (evidence) => {
  const { walk, cluster } = evidence;
  if (!cluster || cluster.target || !missedTheCluster(evidence)) return undefined;
  if ([otherNamespace, misspeltNamespace, misshapenName].some((judge) => judge(evidence))) return undefined;
  const reading = likelyReadings(walk.name, cluster).at(-1);
  // A real lookup of localhost ends in /etc/hosts.
  if (!reading || withoutFinalDot(walk.name.toLowerCase()) === "localhost") return undefined;
  const { services, visibleServices } = cluster;
  const nearest = (some: readonly ServiceName[]): ServiceName | undefined => {
    const names = some.map(({ name }) => name);
    return some[names.indexOf(closest(reading.name, names) ?? "")];
  };
  const neighbour = nearest(visibleServices.filter(({ namespace }) => namespace === reading.namespace));
  if (!services && !neighbour) return undefined;
  const stranger = nearest(visibleServices);
  const guess = neighbour?.name ?? (stranger && shortName(stranger, reading.prefix));
  // The bare name would lose the host name or the port, and resolves only in its own namespace.
  const needsMore = neighbour && (reading.prefix !== undefined || neighbour.namespace !== cluster.pod.namespace);
  const spelling = needsMore ? ` Then write "${shortName(neighbour, reading.prefix)}".` : "";
  return {
    id: "no-such-service",
    text: `${services ? "No namespace has a" : `Namespace "${reading.namespace}" has no`} Service "${reading.name}".`,
    ...(guess
      ? { fix: `Did you mean "${guess}"?${spelling}` }
      : { fix: "List the Services with:", command: `kubectl get services -n ${reading.namespace}` }),
  };
};

/** `web.shop.cluster.local`, `web.svc.cluster.local`, or a full name under another cluster's domain. */
export const misshapenName: Judge = (evidence) => {
  const { walk, cluster } = evidence;
  if (!cluster?.services || cluster.target || !missedTheCluster(evidence)) return undefined;
  const { pod, domain, services } = cluster;
  if (isInOtherZone(walk, domain)) return undefined;
  const labels = withoutFinalDot(walk.name.toLowerCase()).split(".");
  const endsInDomain = isUnderDomain(walk.name, domain);
  const isWellFormed = readingsOf(walk.name, pod.namespace, domain).some(({ isExplicit }) => isExplicit);
  if (isWellFormed || !(endsInDomain || labels.includes("svc"))) return undefined;
  const namesakes = services.filter(({ name }) => name === labels[0]);
  const lacksNamespace = endsInDomain
    ? labels[1] === "svc" || labels.length === withoutFinalDot(domain).split(".").length + 1
    : labels.length === 2;
  const meant = lacksNamespace
    ? (namesakes.find(({ namespace }) => namespace === pod.namespace) ?? namesakes[0])
    : namesakes.find(({ namespace }) => namespace === labels[1]);
  if (!meant) return undefined;
  return {
    id: "misshapen-name",
    text: `${describeService(meant)} exists, but its full name has the form SERVICE.NAMESPACE.svc.${domain}`,
    fix: `Write "${shortName(meant)}", or in full "${fullName(meant, undefined, domain)}"`,
  };
};

export const bypassesClusterDns: Judge = (evidence) => {
  const { walk, cluster } = evidence;
  if (!cluster || cluster.asksClusterDns) return undefined;
  const { pod, target, isRedirected, otherNameservers } = cluster;
  const isClusterName = target || likelyReadings(walk.name, cluster).length > 0;
  // A server that the Pod names for itself may well forward to the cluster's.
  if (!isClusterName || !(missedTheCluster(evidence) || isRedirected)) return undefined;
  const asked = otherNameservers.join(", ") || "the node's nameservers";
  const caveat = walk.result === "found" && isRedirected ? " The address above is from --server, not from there." : "";
  return {
    id: "bypasses-cluster-dns",
    text: `The Pod bypasses cluster DNS: under ${describePolicy(pod)} it asks ${asked}.${caveat}`,
    fix: `Set dnsPolicy: ${clusterPolicyFor(pod)}.`,
  };
};

export const serviceNotServed: Judge = (evidence) => {
  const { walk, cluster } = evidence;
  if (!cluster?.target || !cluster.asksClusterDns || !missedTheCluster(evidence)) return undefined;
  if ([noReadyEndpoints, noSuchPort, noSuchType, externalNameIsAddress].some((judge) => judge(evidence)))
    return undefined;
  const { service, prefix, endpoints } = cluster.target;
  const full = fullName(service, prefix, cluster.domain);
  const step = walk.steps.find(({ name }) => name.toLowerCase() === full);
  const verdict = (problem: string, fix: string, command?: string): Verdict => ({
    id: "service-not-served",
    text: `${describeService(service)} exists, but ${problem}`,
    fix,
    command,
  });
  if (!step) return verdict("the resolver never asked for its full name.", `Write "${full}"`);
  if (step.aliases.length > 0 || (step.outcome !== "NXDOMAIN" && step.outcome !== "NODATA")) return undefined;
  if (service.kind === "unallocated") {
    return verdict(
      "its manifest has no clusterIP yet.",
      "Apply it. A cluster assigns one, and then this name resolves.",
    );
  }
  if (!endpoints && (service.kind === "headless" || hostnameIn(prefix))) {
    return verdict(
      "this name needs ready endpoints, and its EndpointSlices were not seen.",
      cluster.madeUp ? "Add its workload to the manifests, or the slices that this lists:" : "List them with:",
      `kubectl get endpointslices -n ${service.namespace} -l ${SERVICE_NAME_LABEL}=${service.name}`,
    );
  }
  return verdict(
    `the server answered ${step.outcome} for ${full}`,
    `Check that the server's kubernetes plugin serves ${cluster.domain} and this namespace, and is in sync.` +
      (step.queries.some(({ trace }) => trace) ? "" : " Under isolate, the answer depends on who asks: try --pod."),
  );
};
