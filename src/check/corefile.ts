import { dirname, resolve } from "node:path";
import { isGlob } from "../corefile/files.ts";
import type { KeyPorts } from "../corefile/keys.ts";
import type { Complaint, Position, Token } from "../corefile/syntax.ts";
import { DNS_PORT } from "../dns/message.ts";
import { type OfflineCorefile, parseOffline } from "../installation/offline-parse.ts";
import { podHost } from "../installation/pod-host.ts";
import { BUILT_IN_PLUGINS } from "../plugins/index.ts";
import { type Plan, planCorefile } from "../server/plan.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { quote } from "../text/printable.ts";
import { lint } from "./advise.ts";
import { errorsWithCauses } from "./causes.ts";
import { type Finding, findingOf } from "./finding.ts";
import { where } from "./rules/block.ts";
import { openProxyproto, unisolatedCluster } from "./rules/exposure.ts";
import { forwardTarget } from "./rules/forward-target.ts";
import { withoutEffect } from "./rules/no-effect/index.ts";
import { plaintextListener, portConflict } from "./rules/ports.ts";
import { rewriteUnreachable } from "./rules/rewrite-unreachable.ts";
import { externalWithoutCluster, invalidEndpoint, undefinedKey } from "./rules/start.ts";
import { type PodNetwork, Survey } from "./rules/survey.ts";
import { zoneTypo } from "./rules/zone-typo.ts";
import type { Zones } from "./rules/zones.ts";
import { salvage } from "./salvage.ts";
import { slipBetween } from "./slips.ts";

/** `nameservers` is absent if the server's resolv.conf is not known. */
export interface CheckSettings extends Partial<Omit<PodNetwork, "lacksNameserver">>, Partial<KeyPorts> {
  readonly plugins?: readonly PluginEntry[];
  /** What the server's `-load` names, and `plugins` may lack. */
  readonly unloadedModules?: readonly string[];
  /** Whether a pattern of `import` may match files that only the Pod has. */
  mayMatchUnseen?(pattern: string): boolean;
}

export interface Examination {
  readonly findings: readonly Finding[];
  /** Undefined after a fault that leaves the whole Corefile in doubt. */
  readonly plan: Plan | undefined;
  /** False if an imported file or a variable may hold whatever the plan seems to lack. */
  readonly isWhole: boolean;
  /** What could not be judged from here. */
  readonly skipped: readonly string[];
  /** False for a line with a variable whose value only the Pod knows. */
  isCertain(at: Position): boolean;
}

export async function examineCorefile(source: OfflineCorefile, settings: CheckSettings): Promise<Examination> {
  const { dnsPort = DNS_PORT, remap, unloadedModules = [] } = settings;
  const plugins = withoutNamesakes(settings.plugins ?? BUILT_IN_PLUGINS, unloadedModules);
  const { corefile, errors, unseenFiles, unknownVariableAt } = parseOffline(source);
  const zonesByWord = new Map<Token, Zones>();
  const onZone = (word: Token, zones: Zones): unknown => zonesByWord.set(word, zones);
  const planned =
    corefile && (await planCorefile(corefile, { plugins, dnsPort, remap, host: podHost(source), onZone }));
  const plan = planned && (await salvage(planned, plugins));
  const isCertain = (at: Position): boolean => unknownVariableAt(at) === undefined;

  if (plan?.blocks.length === 0 && unseenFiles.length + plan.warnings.length === 0) {
    const findings = [findingOf("error", emptiness(source.file))];
    return { findings, plan: undefined, isWhole: true, skipped: [], isCertain };
  }

  const unseenPatterns = (corefile?.warnings ?? [])
    .filter(isUnmatchedPattern)
    .map(({ at }) => resolve(dirname(at.file), (at as Token).text))
    .filter((pattern) => settings.mayMatchUnseen?.(pattern));
  const unseen = [...unseenFiles, ...unseenPatterns];
  const hasUnknownLine = corefile?.blocks.some(({ directives }) =>
    directives.some(({ name }) => name.text === "" && !isCertain(name)),
  );
  const isWhole = unseen.length === 0 && !hasUnknownLine;
  const unjudged = plan ? directivesOfModules(plan, plugins, unloadedModules) : [];
  const unjudgedLines = new Set(unjudged.map(where));
  const skipped = new Set([
    ...unseen.map((file) => `the imported file ${file}, which is not here`),
    ...unjudged.map(({ text }) => `the directive ${quote(text)}, which may be that of a plugin from -load`),
  ]);
  const isJudged = (finding: Finding): boolean => {
    const variable = unknownVariableAt(finding);
    if (variable) skipped.add(`what depends on {$${variable}}, which is not set here`);
    return variable === undefined && !unjudgedLines.has(where(finding));
  };
  const findings = [
    ...errors.map((error) => findingOf("error", error)),
    ...(planned && plan ? applyRules({ plugins, planned, salvaged: plan, zonesByWord, isWhole }, settings) : []),
  ].filter(isJudged);
  return { findings, plan, isWhole, skipped: [...skipped], isCertain };
}

interface Reading {
  readonly plugins: readonly PluginEntry[];
  readonly planned: Plan;
  readonly salvaged: Plan;
  readonly zonesByWord: ReadonlyMap<Token, Zones>;
  readonly isWhole: boolean;
}

function applyRules({ plugins, planned, salvaged, zonesByWord, isWhole }: Reading, settings: CheckSettings): Finding[] {
  const { nameservers, addresses = [], servicePorts = [], asksClusterDns = false } = settings;
  const network = {
    nameservers: nameservers ?? [],
    addresses,
    servicePorts,
    lacksNameserver: nameservers?.length === 0,
    asksClusterDns,
  };
  const survey = new Survey(salvaged.blocks, network, zonesByWord);
  const errors = [
    ...errorsWithCauses(salvaged, plugins),
    ...salvaged.blocks.flatMap((block) => [
      ...invalidEndpoint(block),
      ...(isWhole ? [...externalWithoutCluster(block), ...undefinedKey(block)] : []),
    ]),
  ];
  const warnings = [
    ...loggedWarnings(salvaged),
    ...lint(salvaged, network),
    ...forwardTarget(survey),
    ...zoneTypo(survey),
    ...portConflict(survey),
    ...openProxyproto(survey),
    ...(isWhole ? [...rewriteUnreachable(survey), ...plaintextListener(survey), ...unisolatedCluster(survey)] : []),
  ];
  // A line that has another fault often has no effect because of it, so only that fault is reported.
  const faulty = new Set([...errors, ...warnings].map(({ at }) => where(at)));
  // Salvaged options lack the refused lines, without which another line may seem to do nothing.
  const idle = withoutEffect(planned === salvaged ? survey : new Survey(planned.blocks, network, zonesByWord), isWhole);
  return [
    ...errors.map((error) => findingOf("error", error)),
    ...[...warnings, ...idle.filter(({ at }) => !faulty.has(where(at)))].map((each) => findingOf("warning", each)),
  ];
}

/** A module that is named after a built-in plugin may well take its place, with other options. */
function withoutNamesakes(plugins: readonly PluginEntry[], modules: readonly string[]): PluginEntry[] {
  return plugins.map((entry) => {
    const { name, yieldsToUser } = entry;
    return yieldsToUser && modules.some((module) => module.includes(name)) ? { name } : entry;
  });
}

/** The unknown directives that one of `modules` may supply: all but typos of known ones. */
function directivesOfModules({ blocks }: Plan, plugins: readonly PluginEntry[], modules: readonly string[]): Token[] {
  if (modules.length === 0) return [];
  const known = plugins.flatMap(({ name, load, retired }) => (load || retired ? name : []));
  const isNamed = (text: string): boolean => modules.some((module) => module.includes(text));
  return blocks
    .flatMap(({ source }) => source.directives.map(({ name }) => name))
    .filter(({ text }) => !known.includes(text) && (isNamed(text) || !known.some((name) => slipBetween(text, name))));
}

/** Those that the server logs, except for an import that matches no file, which is how k3s and AKS ship. */
function loggedWarnings({ corefile, warnings }: Plan): Complaint[] {
  const ofPatterns = new Set(corefile.warnings.filter(isUnmatchedPattern));
  return warnings.filter((warning) => !ofPatterns.has(warning));
}

function isUnmatchedPattern({ at }: Complaint): boolean {
  return isGlob((at as Partial<Token>).text ?? "");
}

function emptiness(file: string): Complaint {
  const problem = "the Corefile has no server block, so nothing would be served";
  return { at: { file, line: 1 }, problem, suggestion: 'add one, such as ".:53 { … }"' };
}
