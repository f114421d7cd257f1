import type { KeyPorts } from "../corefile/keys.ts";
import type { Complaint } from "../corefile/syntax.ts";
import { type OfflineCorefile, parseOffline } from "../installation/offline-parse.ts";
import { podHost } from "../installation/pod-host.ts";
import { BUILT_IN_PLUGINS } from "../plugins/index.ts";
import { type Plan, planCorefile } from "../server/plan.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { lint } from "./advise.ts";
import { type Finding, findingOf } from "./finding.ts";
import type { Network } from "./rules/loops.ts";
import { salvage } from "./salvage.ts";

export interface CheckSettings extends Partial<Network>, Partial<KeyPorts> {
  readonly plugins?: readonly PluginEntry[];
}

export interface Examination {
  readonly findings: readonly Finding[];
  /** Undefined unless the whole Corefile could be read. */
  readonly plan: Plan | undefined;
  /** What could not be judged from here. */
  readonly skipped: readonly string[];
}

export async function examineCorefile(source: OfflineCorefile, settings: CheckSettings): Promise<Examination> {
  const { plugins = BUILT_IN_PLUGINS, dnsPort = 53, remap, nameservers = [], addresses = [] } = settings;
  const { corefile, errors, unseenFiles, unknownVariableAt } = parseOffline(source);
  const planned = corefile && (await planCorefile(corefile, { plugins, dnsPort, remap, host: podHost(source) }));
  const plan = planned && (await salvage(planned, plugins));
  const warnings = plan ? [...pluginWarnings(plan), ...lint(plan, { nameservers, addresses })] : [];

  if (plan?.blocks.length === 0 && unseenFiles.length + plan.warnings.length === 0) {
    return { findings: [findingOf("error", emptiness(source.file))], plan: undefined, skipped: [] };
  }

  const skipped = new Set(unseenFiles.map((file) => `the imported file ${file}, which is not here`));
  const isCertain = ({ at }: Complaint): boolean => {
    const variable = unknownVariableAt(at);
    if (variable) skipped.add(`what depends on {$${variable}}, which is not set here`);
    return variable === undefined;
  };
  const findings = [
    ...[...errors, ...(plan?.errors ?? [])].filter(isCertain).map((error) => findingOf("error", error)),
    ...warnings.filter(isCertain).map((warning) => findingOf("warning", warning)),
  ];
  return { findings, plan: unseenFiles.length === 0 ? plan : undefined, skipped: [...skipped] };
}

/** Those of the parser are left out: an import that matches no file, for one, is how k3s and AKS ship. */
function pluginWarnings({ corefile, warnings }: Plan): Complaint[] {
  const parsers = new Set(corefile.warnings);
  return warnings.filter((warning) => !parsers.has(warning));
}

function emptiness(file: string): Complaint {
  const problem = "the Corefile has no server block, so nothing would be served";
  return { at: { file, line: 1 }, problem, suggestion: 'add one, such as ".:53 { … }"' };
}
