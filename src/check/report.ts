import { parseScopedIp } from "../dns/ip.ts";
import type { LowerName } from "../dns/name.ts";
import { hasDnsName } from "../inspect/usual-dns.ts";
import { ConfigMaps } from "../installation/config-maps.ts";
import { type CheckInputs, findSubjects } from "../installation/corefiles.ts";
import { Fronts, frontOf } from "../installation/fronts.ts";
import { type Manifest, ofKind, podSpecPath } from "../manifests/manifest.ts";
import { dnsServiceAddress } from "../pod/dns-service.ts";
import { quote } from "../text/printable.ts";
import { type Finding, inReadingOrder } from "./finding.ts";
import { withoutCopies } from "./owners.ts";
import { Rbac } from "./rbac.ts";
import { nodeCacheBesideIsolate } from "./rules/exposure.ts";
import { podFindings } from "./rules/pods.ts";
import { missingProtocols } from "./rules/service-protocols.ts";
import { externalNameAddress, missingService, specField } from "./rules/services.ts";
import { invalidFields, invalidObject } from "./rules/validity.ts";
import { type CommandSettings, checkContainer, checkSubject, type Surroundings } from "./server.ts";

export type CheckRequest = CheckInputs & CommandSettings;

export interface CheckReport {
  readonly findings: readonly Finding[];
  /** What could not be judged from the input. */
  readonly skipped: readonly string[];
  readonly corefiles: number;
  readonly workloads: number;
  readonly services: number;
}

export async function checkAll(request: CheckRequest): Promise<CheckReport> {
  const findings = request.manifests.map(invalidFields);
  const manifests = request.manifests.filter((_, at) => findings[at]?.length === 0);
  const services = ofKind(manifests, "Service");
  const workloads = request.manifests.filter(podSpecPath);
  const skipped = new Set<string>();
  const around: Surroundings = {
    ...request,
    configMaps: new ConfigMaps(manifests),
    rbac: new Rbac(manifests),
    clusterDns: dnsServiceAddress(services)?.flatMap(({ value }) => parseScopedIp(value) ?? []),
    strayServices: strayServices(services, workloads),
    skip: (what) => void skipped.add(what),
  };

  const { subjects, unmatched } = findSubjects({ ...request, manifests: withoutCopies(manifests) });
  for (const server of unmatched) {
    skipped.add(
      `the Corefile of ${server.workload.kind} ${quote(server.workload.name)}, which no supplied ConfigMap gives it`,
    );
    findings.push(checkContainer(server, undefined, around));
  }
  const clusterZones = new Set<LowerName>();
  const unisolated = [...unmatched];
  let isolates = false;
  for (const subject of subjects) {
    const result = await checkSubject(subject, around);
    findings.push(result.findings);
    for (const zone of result.clusterZones) clusterZones.add(zone);
    isolates ||= result.isolates;
    if (subject.server && !result.isolates) unisolated.push(subject.server);
  }
  if (isolates) findings.push([...nodeCacheBesideIsolate(unisolated)]);
  findings.push(around.strayServices.flatMap((service) => [...missingProtocols([frontOf(service, [])], undefined)]));
  findings.push(podFindings(manifests, request.nameservers ?? [], clusterZones));
  findings.push([...externalNameAddress(manifests), ...missingService(manifests)]);
  findings.push(request.manifests.flatMap(invalidObject));

  return {
    findings: inReadingOrder(findings.flat()),
    skipped: [...skipped],
    corefiles: new Set(subjects.map(({ source, mounted }) => mounted?.entries.get(source.file)?.configMap)).size,
    workloads: workloads.length,
    services: services.length,
  };
}

function strayServices(services: readonly Manifest[], workloads: readonly Manifest[]): Manifest[] {
  const named = services.filter(
    (service) => (service.name === "kube-dns" || hasDnsName(service)) && specField(service, "selector"),
  );
  const fronts = new Fronts(named);
  const selecting = new Set(workloads.flatMap((workload) => fronts.selecting(workload, podSpecPath(workload) ?? [])));
  return named.filter((service) => !selecting.has(service));
}
