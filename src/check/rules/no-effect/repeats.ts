// Lines that another of their kind puts out of force.
import type { Complaint, Directive, Line } from "../../../corefile/syntax.ts";
import type { LowerName } from "../../../dns/name.ts";
import { type OptionsOf, pluginOf } from "../../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { where } from "../block.ts";
import { builtInDirectives } from "../survey.ts";
import { describeZone, ZoneIndex } from "../zones.ts";
import { noEffect } from "./rule.ts";

/** Options that hold one value, or one list of zones, in whichever plugin has them. */
const LAST_COUNTS = new Set(
  `apex client_auth directory disable doh_method endpoint expire fallthrough kubeconfig labels lameduck max_age
  max_concurrent max_connect_attempts max_fails max_idle_conns namespace_labels pods policy prefetch rcode read_timeout
  reload serve_stale servfail snapshot source source_address tls tls_servername ttl`.split(/\s+/),
);
const ONE_IN_A_BLOCK = ["auto", "autopath", "k8s_external", "root"];

export function* overridden(block: PlannedBlock): Iterable<Complaint> {
  const directives = builtInDirectives(block);
  yield* overriddenAmong(directives.filter(({ name }) => ONE_IN_A_BLOCK.includes(name.text)));
  // The words in the braces of `rewrite` are one rule, and not options.
  for (const { options } of directives.filter(({ name }) => name.text !== "rewrite")) {
    yield* overriddenAmong(options.filter(({ name }) => LAST_COUNTS.has(name.text)));
  }

  const zones = pluginOf(block, "file")?.options.zones ?? [];
  const inForce = new Map(zones.map(({ origin, file }) => [origin, file]));
  for (const { origin, file } of zones) {
    const last = inForce.get(origin);
    if (!last || last.text === file.text) continue;
    const problem = `the file at ${where(last)} is for ${describeZone(origin)} too, and takes this one's place`;
    yield noEffect(file, problem, "name each file's own zone after its path, or join the files with $INCLUDE");
  }
}

function* overriddenAmong(lines: readonly (Line | Directive)[]): Iterable<Complaint> {
  const kindOf = ({ name, args }: Line): string => (name.text === "disable" ? `disable ${args[0]?.text}` : name.text);
  const textOf = (line: Line | Directive): string =>
    [line, ...("options" in line ? line.options : [])].flatMap(({ args }) => args.map(({ text }) => text)).join(" ");
  const inForce = new Map(lines.map((line) => [kindOf(line), line]));
  for (const line of lines) {
    const last = inForce.get(kindOf(line)) as Line;
    if (textOf(last) === textOf(line)) continue;
    const problem = `only the last "${kindOf(line)}" counts, which is at ${where(last.name)}`;
    yield noEffect(line.name, problem, "make one line of the two");
  }
}

type LogRule = OptionsOf<"log">[number];

/** A repeat that asks for nothing new is harmless, as when an override file adds `log` to a block that has it. */
export function* shadowedLogs(block: PlannedBlock): Iterable<Complaint> {
  const log = pluginOf(block, "log");
  if (!log) return;
  const earlier = new ZoneIndex<number>();
  const takerOf = (zone: LowerName): number => Math.min(...earlier.covering(zone).map(([first]) => first as number));
  for (const [place, rule] of log.options.entries()) {
    const takers = rule.zones.map(takerOf);
    const taker = takers.includes(Infinity) ? undefined : takers.find((at) => adds(rule, log.options[at] as LogRule));
    const [at, takerAt] = [place, taker].map((index) => log.directives[index ?? -1]?.name);
    if (at && takerAt) {
      const problem = `the first log that covers a name is used, and the one at ${where(takerAt)} covers all of this one's`;
      yield noEffect(at, problem, "move this line above that one, or make one of the two");
    }
    for (const zone of rule.zones) earlier.add(zone, place);
  }
}

function adds(rule: LogRule, { classes, formatText }: LogRule): boolean {
  const hasNewClass = !classes.has("all") && [...rule.classes].some((each) => !classes.has(each));
  return hasNewClass || (rule.formatText !== undefined && rule.formatText !== formatText);
}
