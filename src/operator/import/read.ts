// From the text of a Corefile to a plan without errors. Whatever is dropped on the way is remarked on.
import { dirname, resolve } from "node:path";
import { where } from "../../check/rules/block.ts";
import { ConfigError, ConfigErrors } from "../../corefile/config-error.ts";
import { isGlob } from "../../corefile/files.ts";
import { readKey } from "../../corefile/keys.ts";
import type { Complaint, Line, Position, ServerBlock, Token } from "../../corefile/syntax.ts";
import { type Installation, startOf } from "../../installation/installation.ts";
import { type Parsed, parseOffline } from "../../installation/offline-parse.ts";
import { podHost } from "../../installation/pod-host.ts";
import { BUILT_IN_PLUGINS } from "../../plugins/index.ts";
import { type Plan, planCorefile } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { mayBeUnseen } from "./pod-files.ts";
import type { Remarks } from "./remarks.ts";
import { withoutSecrets } from "./secrets.ts";
import { canPrint } from "./syntax.ts";

/** Plugins that only watch. Portolan lacks `trace`, and `portolan profile` does the work of `pprof` in any Pod. */
const OBSERVERS = ["pprof", "trace"];
/** The operator has its own endpoints and its own reload, so nothing in these matters. */
const OPERATORS_OWN = ["health", "ready", "prometheus", "reload"];

/** Throws ConfigErrors if the structure of the Corefile is in doubt. */
export async function readCorefile(installation: Installation, remarks: Remarks): Promise<Plan> {
  const parsed = parseOffline(installation.source);
  const { corefile, errors, unseenFiles } = parsed;
  if (!corefile || errors.length > 0) throw new ConfigErrors(errors);
  for (const file of unseenFiles) reportUnseen(importOf(file, installation), file, remarks);
  for (const warning of corefile.warnings) reportWarning(warning, installation, remarks);
  if (corefile.blocks.length + remarks.gaps.length === 0) {
    throw new ConfigError(startOf(installation), "the Corefile has no server block", "give the one that is in use");
  }
  const blocks = corefile.blocks.flatMap((block) => readableOf(block, parsed, remarks));
  const plan = await planWhatLoads(blocks, installation, remarks);
  for (const { at, problem } of plan.warnings) remarks.note(at, problem);
  return plan;
}

/** Drops the keys and lines that Portolan refuses, until it refuses none. */
export async function planWhatLoads(
  blocks: readonly ServerBlock[],
  { source, server }: Installation,
  remarks: Remarks,
): Promise<Plan> {
  const settings = { plugins: BUILT_IN_PLUGINS, host: podHost(source), dnsPort: server?.dnsPort ?? 53 };
  for (let left = blocks; ; ) {
    const plan = await planCorefile({ blocks: left, warnings: [] }, settings);
    if (plan.errors.length === 0) return plan;
    const fewer = withoutRefused(left, plan.errors);
    if (sizeOf(fewer) === sizeOf(left)) throw new ConfigErrors(plan.errors);
    for (const { at, problem, suggestion } of plan.errors) {
      // The operator's Pods load no plugins.
      const advice = suggestion.includes("-load")
        ? "keep a CoreDNS for its zones, and list them in servers"
        : suggestion;
      remarks.gap(at, `${problem}, so it is left out`, advice);
    }
    left = fewer;
  }
}

function withoutRefused(blocks: readonly ServerBlock[], errors: readonly Complaint[]): ServerBlock[] {
  const places = new Set(errors.map(({ at }) => where(at)));
  const duplicates = new Set<Position>(errors.filter(({ rule }) => rule === "duplicate-zone").map(({ at }) => at));
  const isSound = ({ name, args }: Line): boolean => ![name, ...args].some((word) => places.has(where(word)));
  return filterBlocks(blocks, (key) => !duplicates.has(key) && isKey(key), isSound);
}

function isKey(token: Token): boolean {
  try {
    return readKey(token, 53).length > 0;
  } catch (error) {
    if (error instanceof ConfigError) return false;
    throw error;
  }
}

function sizeOf(blocks: readonly ServerBlock[]): number {
  const directives = blocks.flatMap((block) => block.directives);
  return [blocks.flatMap(({ keys }) => keys), directives, directives.flatMap(({ options }) => options)].flat().length;
}

function filterBlocks(
  blocks: readonly ServerBlock[],
  keepsKey: (key: Token) => boolean,
  keepsLine: (line: Line) => boolean,
): ServerBlock[] {
  return blocks
    .map(({ keys, directives }) => ({
      keys: keys.filter(keepsKey),
      directives: directives.filter(keepsLine).map((each) => ({ ...each, options: each.options.filter(keepsLine) })),
    }))
    .filter(({ keys }) => keys.length > 0);
}

/** The block without what is not needed, and without lines whose words are not known or cannot be written. */
function readableOf({ keys, directives }: ServerBlock, parsed: Parsed, remarks: Remarks): ServerBlock[] {
  const needed = directives.flatMap((directive) => {
    const { name } = directive;
    if (OBSERVERS.includes(name.text)) remarks.harmless(directive);
    else if (OPERATORS_OWN.includes(name.text)) remarks.replaced.add(name.text);
    else return withoutSecrets(directive, remarks);
    // Its presence says that the block's queries are counted.
    return name.text === "prometheus" ? { name, args: [], options: [] } : [];
  });
  const isKnown = (at: Token): boolean => {
    // A word in quotes may take several lines.
    const variable = at.text
      .split("\n")
      .map((_, below) => parsed.unknownVariableAt({ file: at.file, line: at.line + below }))
      .find(Boolean);
    if (variable) {
      const problem = `the value of {$${variable}} is not known here, so what this line says is left out`;
      remarks.gap(at, problem, "write the value in its place, or give a Deployment that states it");
    }
    return variable === undefined;
  };
  const isReadable = (line: Line): boolean => {
    if (line.name.text === "prometheus") return true;
    if (![line.name, ...line.args].every(isKnown)) return false;
    if ([line.name, ...line.args].every(canPrint)) return true;
    const problem = "this line has a word that cannot be put in quotes, so it is left out";
    remarks.gap(line.name, problem, "write it without a backslash before a quotation mark or at its end");
    return false;
  };
  return filterBlocks([{ keys, directives: needed }], isKnown, isReadable);
}

function reportWarning({ at, problem }: Complaint, installation: Installation, remarks: Remarks): void {
  const { text = "" } = at as Partial<Token>;
  const pattern = resolve(dirname(at.file), text);
  if (isGlob(text) && mayBeUnseen(pattern, installation)) reportUnseen(at, pattern, remarks);
  else remarks.note(at, problem);
}

function reportUnseen(at: Position, path: string, remarks: Remarks): void {
  const suggestion = "give the ConfigMap that is mounted there too; if there is none, nothing is missing";
  remarks.gap(at, `${quote(path)} is imported, and is not in the ConfigMaps at hand`, suggestion);
}

/** The parser keeps no trace of an import that it has followed. */
function importOf(path: string, installation: Installation): Position {
  const { mounted } = installation;
  for (const file of mounted.entries.keys()) {
    const targets = (mounted.read(file) ?? "").split("\n").map((line) => /^\s*import\s+"?([^\s"#]+)/.exec(line)?.[1]);
    const index = targets.findIndex((target) => target && resolve(dirname(file), target) === path);
    if (index >= 0) return { file, line: index + 1 };
  }
  return startOf(installation);
}
