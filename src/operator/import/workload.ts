// What the resource takes from the Deployment and its Service.
import * as v from "valibot";
import { describe, type Installation, podPathOf } from "../../installation/installation.ts";
import type { ServerContainer } from "../../installation/servers.ts";
import { parseQuantity } from "../../kube/quantity.ts";
import { fieldAt, validate } from "../../manifests/manifest.ts";
import { readPod } from "../../pod/pod.ts";
import { quote } from "../../text/printable.ts";
import { placeOf, type Remarks } from "./remarks.ts";
import type { ImportedSpec, Quantities } from "./spec.ts";

const LEAST_MEMORY_LIMIT = "170Mi";
const QUANTITY = v.pipe(
  v.union([v.string(), v.number()]),
  v.transform(String),
  v.check(
    (text) => parseQuantity(text) !== undefined,
    ({ input }) => `${quote(input)} is not an amount; write it like 100m or 170Mi`,
  ),
);
const QUANTITIES = v.nullish(v.record(v.string(), QUANTITY), {});
const RESOURCES = v.nullish(v.object({ requests: QUANTITIES, limits: QUANTITIES }), {});

/** `namespace` is for objects that name none. */
export function workloadFields(installation: Installation, namespace: string, remarks: Remarks): ImportedSpec {
  const { server, configMap } = installation;
  if (!server) {
    const problem = "no Deployment was given, so its Service, resources and DNS settings are not carried over";
    remarks.note(placeOf(configMap, []), problem);
    return {};
  }
  remarkOnPods(server, remarks);
  return {
    service: serviceField(installation, server, namespace, remarks),
    resources: resourcesField(server, remarks),
  };
}

function serviceField(
  { services }: Installation,
  { workload }: ServerContainer,
  namespace: string,
  remarks: Remarks,
): ImportedSpec["service"] {
  const adopted = services.find(({ dnsTarget }) => dnsTarget !== undefined)?.manifest;
  for (const { manifest, dnsTarget } of services.filter((each) => each.manifest !== adopted)) {
    const problem = `${describe(manifest)} also leads to the old Pods, and is not adopted`;
    if (dnsTarget === undefined) remarks.note(placeOf(manifest, []), problem);
    else remarks.gap(placeOf(manifest, []), problem, "point it or its clients at the new Pods before the old ones go");
  }
  if (adopted)
    return { adopt: { namespace: adopted.namespace ?? workload.namespace ?? namespace, name: adopted.name } };
  const problem = `no Service is known to lead port 53 to ${describe(workload)}, so the operator makes its own`;
  remarks.note(placeOf(workload, []), problem, "set service.adopt to serve behind one that exists");
  return undefined;
}

function resourcesField({ workload, containerPath }: ServerContainer, remarks: Remarks): ImportedSpec["resources"] {
  const path = [...containerPath, "resources"];
  const { requests, limits } = validate(workload, RESOURCES, path);
  if (limits.memory && (parseQuantity(limits.memory) as number) < (parseQuantity(LEAST_MEMORY_LIMIT) as number)) {
    const problem = `the memory limit of ${limits.memory} is left out: Portolan needs one of ${LEAST_MEMORY_LIMIT} or more`;
    remarks.note(placeOf(workload, [...path, "limits", "memory"]), problem);
    delete limits.memory;
  }
  const unlessEmpty = (all: Quantities): Quantities | undefined => (Object.keys(all).length > 0 ? all : undefined);
  return unlessEmpty({ ...requests, ...limits }) && { requests: unlessEmpty(requests), limits: unlessEmpty(limits) };
}

function remarkOnPods(server: ServerContainer, remarks: Remarks): void {
  const { workload, pod, container } = server;
  const path = podPathOf(server);
  const problem = `the replicas and placement of ${describe(workload)} are not carried over`;
  remarks.note(placeOf(workload, []), problem, "the operator runs a Pod on each node that nodePlacement allows");
  for (const [index, other] of pod.containers.entries()) {
    const at = placeOf(workload, [...path, "containers", index]);
    if (other !== container) remarks.note(at, `the container ${quote(other.name)} is left out`);
  }
  const antiAffinity = [...path, "affinity", "podAntiAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];
  if (fieldAt(workload.object, antiAffinity)) {
    const problem = `a required anti-affinity may keep the operator's Pods and those of ${describe(workload)} off each other's nodes`;
    remarks.note(placeOf(workload, antiAffinity), problem, "make it preferred before you adopt the Service");
  }
  const hasHostPort = container.ports.some((_, at) =>
    fieldAt(workload.object, [...server.containerPath, "ports", at, "hostPort"]),
  );
  if (hasHostPort || readPod(workload, "default").hostNetwork) {
    const problem = `${describe(workload)} serves on its nodes' addresses, and the operator's Pods do not`;
    const at = placeOf(workload, hasHostPort ? [...server.containerPath, "ports"] : [...path, "hostNetwork"]);
    remarks.gap(at, problem, "point the clients that ask a node at the DNS Service");
  }
}
