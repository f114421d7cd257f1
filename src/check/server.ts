// Checks one Corefile together with the container that runs it.

import { parseScopedIp, type ScopedIp } from "../dns/ip.ts";
import type { LowerName } from "../dns/name.ts";
import type { ConfigMaps, MountedFiles } from "../installation/config-maps.ts";
import type { CheckedCorefile } from "../installation/corefiles.ts";
import type { ServerContainer } from "../installation/servers.ts";
import type { Manifest } from "../manifests/manifest.ts";
import { parseResolvConf } from "../net/resolv-conf.ts";
import { baseOf, type Pod, readPod } from "../pod/pod.ts";
import { SYSTEM_RESOLV_CONF } from "../server/host.ts";
import type { Plan } from "../server/plan.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { quote } from "../text/printable.ts";
import { type Argument, type FlagReader, flagsOf, serverArguments } from "./command-line.ts";
import { type CheckSettings, type Examination, examineCorefile } from "./corefile.ts";
import { type Finding, findingOf } from "./finding.ts";
import { PodVolumes } from "./pod-volumes.ts";
import type { Rbac } from "./rbac.ts";
import { missingFiles, missingPrograms, missingVolumes, refusedFlags } from "./rules/container.ts";
import { memoryTooLow, privilegedPort, serviceAddressBound } from "./rules/container-limits.ts";
import { checkDataFiles } from "./rules/data-files/index.ts";
import { isolateOf } from "./rules/exposure.ts";
import { lameduckOverGrace } from "./rules/lameduck.ts";
import { missingKey } from "./rules/missing-key.ts";
import { missingPermission } from "./rules/permissions.ts";
import { probeUnserved } from "./rules/probes.ts";
import { servicePorts, unselectedServer } from "./rules/service-ports.ts";
import { missingProtocols } from "./rules/service-protocols.ts";
import { clusterZonesOf } from "./rules/survey.ts";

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
  /** The cluster's DNS Services that select none of the workloads. */
  readonly strayServices: readonly Manifest[];
  /** Told of what cannot be judged from the input. */
  skip(what: string): void;
}

const FOLDED = 'write "|" after the key, since YAML has folded the lines of its value into one';

export async function checkSubject(
  { source, mounted, server }: CheckedCorefile,
  around: Surroundings,
): Promise<{ findings: Finding[]; clusterZones: readonly LowerName[]; isolates: boolean }> {
  const examination = await examineCorefile(source, {
    ...(server ? settingsOf(server, around) : around),
    mayMatchUnseen: (pattern) => mounted?.isPartlyUnseen(pattern) ?? false,
  });
  const { plan, isCertain } = examination;
  for (const what of examination.skipped) around.skip(what);

  const files = mounted ?? server?.files;
  const data = plan && checkDataFiles(plan, files ? new PodVolumes(files, server) : PodVolumes.none());
  for (const path of data?.unseen ?? []) around.skip(`the content of ${path}, which is not among the manifests`);
  const inCorefile = [...examination.findings, ...(server && plan ? checkFit(server, plan, examination, around) : [])];
  const findings = [
    ...inCorefile.map((finding) => inManifest(finding, mounted)),
    ...(data?.findings.filter(isCertain).map((finding) => inManifest(finding, files)) ?? []),
    ...(server ? checkContainer(server, plan, around) : []),
  ];
  const blocks = plan?.blocks ?? [];
  return { findings, clusterZones: clusterZonesOf(blocks), isolates: blocks.some(isolateOf) };
}

/** Moves a finding from a file of the Pod's to the ConfigMap that holds it. */
function inManifest(finding: Finding, files: MountedFiles | undefined): Finding {
  if (!files?.isFoldedAt(finding)) return files?.relocate(finding) ?? finding;
  // What loads may be one long line that was wrapped on purpose.
  return files.relocate({ ...finding, fix: finding.severity === "error" ? FOLDED : `${finding.fix}; or ${FOLDED}` });
}

/** What can be said even without the Corefile. */
export function checkContainer(server: ServerContainer, plan: Plan | undefined, around: Surroundings): Finding[] {
  const ofPod = [...missingKey(server, around.configMaps), ...missingProtocols(server.fronts, plan)];
  if (!server.isCertain) return ofPod;
  const all = serverArguments(server, around.readFlags);
  return [
    ...ofPod,
    ...missingVolumes(server, around.configMaps),
    ...missingPrograms(server),
    ...(all ? [...refusedFlags(server, all, around.skip), ...missingFiles(server, all)] : []),
    ...memoryTooLow(server, plan),
  ];
}

function checkFit(server: ServerContainer, plan: Plan, examination: Examination, around: Surroundings): Finding[] {
  const { isWhole, isCertain } = examination;
  const arePortsKnown =
    plan.blocks.every(({ source, keys }) => source.keys.every(isCertain) && keys.length > 0) &&
    !serverArguments(server, around.readFlags)?.some(setsUnknownPort);
  const warnings = [...lameduckOverGrace(plan, server), ...serviceAddressBound(server, plan)];
  return [
    ...warnings.map((complaint) => findingOf("warning", complaint)),
    ...missingPermission(plan, server, around.rbac, around.skip),
    ...unselectedServer(plan, server, around.strayServices),
    ...(isWhole ? probeUnserved(plan, server, arePortsKnown) : []),
    ...(arePortsKnown ? privilegedPort(server, plan) : []),
    ...(arePortsKnown && isWhole ? servicePorts(plan, server) : []),
  ];
}

function setsUnknownPort(argument: Argument): boolean {
  return !flagsOf(argument) && /^--?(p|dns\.port|dns\.remap)(=|$)/.test(argument.words[0] ?? "");
}

function settingsOf(server: ServerContainer, around: Surroundings): CheckSettings {
  const { workload, fronts } = server;
  const pod = readPod(workload, "default");
  return {
    plugins: around.plugins,
    dnsPort: server.dnsPort ?? around.dnsPort,
    remap: server.remap,
    nameservers: nameserversOf(server, pod, around),
    asksClusterDns: baseOf(pod) !== "node" && !fronts.some(({ service }) => service.name === "kube-dns"),
    // An excerpt of a Service may leave out its ports.
    addresses: fronts.flatMap(({ addresses, ports }) => (ports.length === 0 ? addresses : [])),
    servicePorts: fronts.flatMap(({ addresses, ports }) =>
      addresses.flatMap((address) => ports.flatMap(({ port, target }) => (target ? { address, port, target } : []))),
    ),
    unloadedModules: unloadedModules(server, around),
  };
}

/** Those of the container's /etc/resolv.conf, if they are known. */
function nameserversOf({ files }: ServerContainer, pod: Pod, around: Surroundings): readonly ScopedIp[] | undefined {
  if (files.isMounted(SYSTEM_RESOLV_CONF)) {
    const text = files.read(SYSTEM_RESOLV_CONF);
    const nameservers = text === undefined ? around.nameservers : parseResolvConf(text).nameservers;
    // A file of the manifests that names no server is reported where it is read.
    return text !== undefined && nameservers?.length === 0 ? undefined : nameservers;
  }
  const base = baseOf(pod);
  const added = (pod.dnsConfig?.nameservers ?? []).flatMap((text) => parseScopedIp(text) ?? []);
  const inherited = base === "none" ? [] : (around.nameservers ?? (base === "cluster" ? around.clusterDns : undefined));
  return inherited || added.length > 0 ? [...(inherited ?? []), ...added] : undefined;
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
