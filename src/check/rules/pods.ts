import { formatScopedIp, type ScopedIp } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";
import { ConfigMaps } from "../../installation/config-maps.ts";
import { type Manifest, ofKind, podSpecPath } from "../../manifests/manifest.ts";
import { dnsServiceAddress, USUAL_CLUSTER_DNS } from "../../pod/dns-service.ts";
import { DEFAULT_CLUSTER_DOMAIN, type Kubelet } from "../../pod/kubelet.ts";
import { lintPod } from "../../pod/lint.ts";
import { MentionFinder } from "../../pod/mentions.ts";
import { readPod } from "../../pod/pod.ts";
import { type Finding, findingIn } from "../finding.ts";
import { isHeadless, specField } from "./services.ts";
import { describeZone } from "./zones.ts";

/** The `pod-*` rules, for every workload. `nameservers` are the node's, if they were given. */
export function podFindings(
  manifests: readonly Manifest[],
  nameservers: readonly ScopedIp[],
  clusterZones: Iterable<LowerName> = [],
): Finding[] {
  const services = ofKind(manifests, "Service");
  const domains = Array.from(clusterZones, describeZone);
  const finder = new MentionFinder(services, new ConfigMaps(manifests), new Set(domains));
  const linkable = linkableNames(services);
  const kubelet: Kubelet = {
    clusterDns: dnsServiceAddress(services) ?? USUAL_CLUSTER_DNS,
    clusterDomain: domains[0] ?? DEFAULT_CLUSTER_DOMAIN,
    nodeFile: { name: "--resolv-conf", text: nameservers.map((ip) => `nameserver ${formatScopedIp(ip)}\n`).join("") },
  };
  return manifests.flatMap((workload) => {
    const specPath = podSpecPath(workload);
    if (!specPath) return [];
    const pod = readPod(workload, "default");
    const linkableServices = linkable.get(pod.namespace)?.size ?? 0;
    const faults = lintPod({
      pod,
      specPath,
      mentions: (ndots) => finder.mentionsIn(workload, ndots),
      kubelet,
      linkableServices,
    });
    return faults.map((fault) => findingIn(workload, fault.path, { severity: "warning", ...fault }));
  });
}

/** By namespace, the Services that have a cluster IP or will be given one. */
function linkableNames(services: readonly Manifest[]): Map<string, Set<string>> {
  const names = new Map<string, Set<string>>();
  for (const service of services) {
    const { name, namespace = "default" } = service;
    if (specField(service, "type") === "ExternalName" || isHeadless(service)) continue;
    names.set(namespace, (names.get(namespace) ?? new Set<string>()).add(name));
  }
  return names;
}
