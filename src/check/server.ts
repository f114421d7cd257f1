// Checks one Corefile together with the container that runs it.
import { parseScopedIp, type ScopedIp } from "../dns/ip.ts";
import type { ConfigMaps, MountedFiles } from "../installation/config-maps.ts";
import type { CheckedCorefile } from "../installation/corefiles.ts";
import type { ServerContainer } from "../installation/servers.ts";
import type { Manifest } from "../manifests/manifest.ts";
import { baseOf, readPod } from "../pod/pod.ts";
import type { Plan } from "../server/plan.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { quote } from "../text/printable.ts";
import { type Argument, type FlagReader, flagsOf, serverArguments } from "./command-line.ts";
import { type CheckSettings, type Examination, examineCorefile } from "./corefile.ts";
import { type Finding, findingOf } from "./finding.ts";
import { PodVolumes } from "./pod-volumes.ts";
import type { Rbac } from "./rbac.ts";
import { missingFiles, missingPrograms, refusedFlags } from "./rules/container.ts";
import { memoryTooLow, privilegedPort } from "./rules/container-limits.ts";
import { checkDataFiles } from "./rules/data-files.ts";
import { lameduckOverGrace, probeUnserved } from "./rules/deployment.ts";
import { missingKey } from "./rules/missing-key.ts";
import { missingPermission } from "./rules/permissions.ts";
import { servicePorts, unselectedServer } from "./rules/service-ports.ts";

/** What the command line says. */
export interface CommandSettings {
  readonly plugins: readonly PluginEntry[];
  /** Those that `plugins` come from. */
  readonly modules: readonly string[];
  readonly readFlags: FlagReader;
  readonly dnsPort: number;
  /** Those of `--resolv-conf`. */
  readonly nameservers: readonly ScopedIp[] | undefined;
}

/** What all the servers among the manifests have around them. */
export interface Surroundings extends CommandSettings {
  readonly configMaps: ConfigMaps;
  readonly rbac: Rbac;
  /** The address that kubelets give to Pods, if its Service was supplied. */
  readonly clusterDns: readonly ScopedIp[] | undefined;
  /** The Services named kube-dns that select none of the workloads. */
  readonly strayServices: readonly Manifest[];
  /** Told of what cannot be judged from the input. */
  skip(what: string): void;
}

const FOLDED = 'write "|" after the key, since YAML has folded the lines of its value into one';

export async function checkSubject(
  { source, mounted, server }: CheckedCorefile,
  around: Surroundings,
): Promise<Finding[]> {
  const examination = await examineCorefile(source, server ? settingsOf(server, around) : around);
  const { plan, isCertain } = examination;
  for (const what of examination.skipped) around.skip(what);

  const files = mounted ?? server?.files;
  const data = plan && files && checkDataFiles(plan, new PodVolumes(files, server));
  for (const path of data?.unseen ?? []) around.skip(`the content of ${path}, which only the Pod has`);
  const inCorefile = [...examination.findings, ...(server && plan ? checkFit(server, plan, examination, around) : [])];
  return [
    ...inCorefile.map((finding) => inManifest(finding, mounted)),
    ...(data?.findings.filter(isCertain).map((finding) => inManifest(finding, files)) ?? []),
    ...(server ? checkContainer(server, plan, around) : []),
  ];
}

/** Moves a finding from a file of the Pod's to the ConfigMap that holds it. */
function inManifest(finding: Finding, files: MountedFiles | undefined): Finding {
  if (!files?.isFoldedAt(finding)) return files?.relocate(finding) ?? finding;
  // What loads may be one long line that was wrapped on purpose.
  return files.relocate({ ...finding, fix: finding.severity === "error" ? FOLDED : `${finding.fix}; or ${FOLDED}` });
}

/** What can be said even without the Corefile. */
export function checkContainer(server: ServerContainer, plan: Plan | undefined, around: Surroundings): Finding[] {
  const keys = [...missingKey(server, around.configMaps)];
  if (!server.isCertain) return keys;
  const all = serverArguments(server, around.readFlags);
  return [
    ...keys,
    ...missingPrograms(server),
    ...(all ? [...refusedFlags(server, all, around.skip), ...missingFiles(server, all)] : []),
    ...memoryTooLow(server, plan),
  ];
}

function checkFit(server: ServerContainer, plan: Plan, { isCertain }: Examination, around: Surroundings): Finding[] {
  const arePortsKnown =
    plan.blocks.every(({ source, keys }) => source.keys.every(isCertain) && keys.length > 0) &&
    !serverArguments(server, around.readFlags)?.some(setsUnknownPort);
  return [
    ...Array.from(probeUnserved(plan, server), (complaint) => findingOf("error", complaint)),
    ...Array.from(lameduckOverGrace(plan, server), (complaint) => findingOf("warning", complaint)),
    ...missingPermission(plan, server, around.rbac, around.skip),
    ...unselectedServer(plan, server, around.strayServices),
    ...(arePortsKnown ? [...servicePorts(plan, server), ...privilegedPort(server, plan)] : []),
  ];
}

function setsUnknownPort(argument: Argument): boolean {
  return !flagsOf(argument) && /^--?(p|dns\.port|dns\.remap)(=|$)/.test(argument.words[0] ?? "");
}

function settingsOf(server: ServerContainer, around: Surroundings): CheckSettings {
  const { workload, fronts } = server;
  const pod = readPod(workload, "default");
  const base = baseOf(pod);
  const added = (pod.dnsConfig?.nameservers ?? []).flatMap((text) => parseScopedIp(text) ?? []);
  const inherited = base === "none" ? [] : (around.nameservers ?? (base === "cluster" ? around.clusterDns : undefined));
  return {
    plugins: around.plugins,
    dnsPort: server.dnsPort ?? around.dnsPort,
    remap: server.remap,
    nameservers: inherited || added.length > 0 ? [...(inherited ?? []), ...added] : undefined,
    asksClusterDns: base !== "node" && !fronts.some(({ service }) => service.name === "kube-dns"),
    // An excerpt of a Service may leave out its ports.
    addresses: fronts.flatMap(({ addresses, ports }) => (ports.length === 0 ? addresses : [])),
    servicePorts: fronts.flatMap(({ addresses, ports }) =>
      addresses.flatMap((address) => ports.flatMap(({ port, target }) => (target ? { address, port, target } : []))),
    ),
    unloadedModules: unloadedModules(server, around),
  };
}

/** The paths differ between the Pod and this machine, so only the number of modules can be compared. */
function unloadedModules(server: ServerContainer, { modules, readFlags, skip }: Surroundings): string[] {
  const wanted = serverArguments(server, readFlags)?.flatMap((argument) => flagsOf(argument)?.load ?? []) ?? [];
  if (modules.length >= wanted.length) return [];
  const { kind, name } = server.workload;
  skip(
    `the directives of the plugins that ${kind} ${quote(name)} loads (${wanted.join(", ")}): give check each with -load`,
  );
  return wanted;
}
