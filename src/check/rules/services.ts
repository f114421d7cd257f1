// Services whose names will not lead where their authors think.

import { parseIp } from "../../dns/ip.ts";
import { withoutFinalDot } from "../../dns/name.ts";
import { NamespacedObjects } from "../../installation/namespaced.ts";
import { fieldAt, type Manifest, ofKind } from "../../manifests/manifest.ts";
import { quote } from "../../text/printable.ts";
import { type Finding, findingIn } from "../finding.ts";

export function* externalNameAddress(manifests: readonly Manifest[]): Iterable<Finding> {
  for (const service of ofKind(manifests, "Service")) {
    const name = specField(service, "externalName");
    if (specField(service, "type") !== "ExternalName" || typeof name !== "string") continue;
    if (!parseIp(withoutFinalDot(name))) continue;
    yield findingIn(service, ["spec", "externalName"], {
      severity: "warning",
      rule: "external-name-address",
      problem: `Service ${quote(service.name)} is an alias for ${quote(name)}, which is taken for a name and never resolves`,
      fix: "make it a Service without a selector, and put the address in an EndpointSlice",
    });
  }
}

export function* missingService(manifests: readonly Manifest[]): Iterable<Finding> {
  const all = ofKind(manifests, "Service");
  const services = new NamespacedObjects(all);
  const supplied = new Set(all.map(({ namespace }) => namespace));
  for (const set of ofKind(manifests, "StatefulSet")) {
    const name = specField(set, "serviceName");
    if (typeof name !== "string" || name === "") continue;
    const service = services.find(name, set);
    if (service ? isHeadless(service) : !supplied.has(set.namespace)) continue;
    yield findingIn(set, ["spec", "serviceName"], {
      severity: "warning",
      rule: "missing-service",
      problem: `${service ? `Service ${quote(name)} is not headless` : `there is no Service ${quote(name)}`}, so the Pods of StatefulSet ${quote(set.name)} have no names`,
      fix: service
        ? 'give it "clusterIP: None", or add a headless Service for these Pods and name that one here'
        : `add a Service ${quote(name)} with "clusterIP: None" that selects these Pods`,
    });
  }
}

export function isHeadless(service: Manifest): boolean {
  return (specField(service, "clusterIP") || specField(service, "clusterIPs", 0)) === "None";
}

export function specField({ object }: Manifest, ...path: (string | number)[]): unknown {
  return fieldAt(object, ["spec", ...path]);
}
