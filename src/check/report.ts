import type { ScopedIp } from "../dns/ip.ts";
import { type CheckInputs, findSubjects } from "../installation/corefiles.ts";
import { podSpecPath } from "../manifests/manifest.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { quote } from "../text/printable.ts";
import { examineCorefile } from "./corefile.ts";
import { type Finding, findingOf, inReadingOrder } from "./finding.ts";
import { lameduckOverGrace, probeUnserved } from "./rules/deployment.ts";
import { podFindings } from "./rules/pods.ts";
import { invalidFields } from "./rules/validity.ts";

export interface CheckRequest extends CheckInputs {
  readonly plugins: readonly PluginEntry[];
  readonly dnsPort: number;
  /** Those of `--resolv-conf`. */
  readonly nameservers: readonly ScopedIp[];
}

export interface CheckReport {
  readonly findings: readonly Finding[];
  /** What could not be judged from the input. */
  readonly skipped: readonly string[];
  readonly corefiles: number;
  readonly workloads: number;
}

export async function checkAll(request: CheckRequest): Promise<CheckReport> {
  const { plugins, nameservers } = request;
  const findings = request.manifests.map(invalidFields);
  const manifests = request.manifests.filter((_, at) => findings[at]?.length === 0);
  const { subjects, unmatched } = findSubjects({ ...request, manifests });
  const skipped = unmatched.map(
    ({ workload }) => `the Corefile of ${workload.kind} ${quote(workload.name)}, whose ConfigMap was not supplied`,
  );

  for (const { source, mounted, server } of subjects) {
    const ports = { dnsPort: server?.dnsPort ?? request.dnsPort, remap: server?.remap };
    const examination = await examineCorefile(source, { ...ports, plugins, nameservers, addresses: server?.addresses });
    const { plan } = examination;
    const found = [...examination.findings];
    if (plan && server) {
      for (const complaint of probeUnserved(plan, server)) found.push(findingOf("error", complaint));
      for (const complaint of lameduckOverGrace(plan, server)) found.push(findingOf("warning", complaint));
    }
    findings.push(found.map((finding) => mounted?.relocate(finding) ?? finding));
    skipped.push(...examination.skipped);
  }

  findings.push(podFindings(manifests, nameservers));
  const workloads = request.manifests.filter(podSpecPath);

  return {
    findings: inReadingOrder(findings.flat()),
    skipped: [...new Set(skipped)],
    corefiles: new Set(subjects.map(({ source, mounted }) => mounted?.entries.get(source.file)?.configMap)).size,
    workloads: workloads.length,
  };
}
