import { queriesOf } from "../pod/lookup/walk.ts";
import type { Investigation } from "../pod/pod-lookup.ts";
import type { Verdict } from "../pod/verdicts/evidence.ts";
import type { Verdicts } from "../pod/verdicts/index.ts";
import { printable } from "../text/printable.ts";
import { walkTable } from "./explain-table.ts";
import { traceLines } from "./explain-trace.ts";
import { joinParagraphs, paint, wrap } from "./output.ts";
import { endingIn, type Suggest } from "./suggestions.ts";

export interface ExplainView {
  readonly withTraces: boolean;
  readonly suggest: Suggest;
}

const RESULT_STYLES = { found: "green", failed: "red", unknown: "yellow" } as const;
const FIX = "  fix: ";

export function asText(
  investigation: Investigation,
  verdicts: Verdicts,
  { withTraces, suggest }: ExplainView,
): string[] {
  const { walk } = investigation;
  const [ending, ...reasons] = verdicts;
  const fixes = reasons.filter(({ fix }) => fix);
  return joinParagraphs([
    heading(investigation),
    walk.steps.length > 0 ? walkTable(investigation) : [],
    withTraces ? traceLines(walk) : [],
    filled(ending.text).map((line) => paint(RESULT_STYLES[ending.id], line)),
    // What to do comes last, where the eye ends up.
    ...[...reasons.filter(({ fix }) => !fix), ...fixes].map((verdict) => verdictLines(verdict, suggest)),
    fixes.length === 0 && ending.id !== "found" ? filled(nextStep(investigation)) : [],
  ]);
}

function heading({
  walk,
  resolver,
  config,
  types,
  nameservers,
  route,
  viewpoint,
  omissions = [],
}: Investigation): string[] {
  const settings = {
    search: config.searches.map((domain) => domain || ".").join(" ") || "(none)",
    nameserver: nameservers.join(" "),
    options: [`ndots:${config.ndots}`, ...config.flags].join(" "),
    sent: route.text,
  };
  const type = types.length === 1 ? ` (${types.join()})` : "";
  return [
    ...filled(`Looking up ${walk.name}${type} as ${resolver.name} would, ${viewpoint}`),
    ...Object.entries(settings).flatMap(([label, value]) => filled(value, `  ${label}`.padEnd(14))),
    ...omissions.flatMap((omission) => filled(`(${omission})`, "  ")).map((line) => paint("dim", line)),
  ];
}

function verdictLines({ text, fix = "", command, yaml }: Verdict, suggest: Suggest): string[] {
  const advice = filled(fix, FIX).map((line) => line.replace(/(?<=^ {2})fix:/, (word) => paint("bold", word)));
  return [
    ...filled(text),
    ...(command ? endingIn(advice, suggest(command), " ".repeat(FIX.length)) : advice),
    ...(yaml?.trimEnd().split("\n") ?? []).map((line) => `    ${printable(line)}`),
  ];
}

/** For a failure that no verdict has a fix for. */
function nextStep({ walk, route, cluster }: Investigation): string {
  if (walk.result !== "unknown") return "Check the name's spelling, and that its zone has such a record.";
  if (cluster && !cluster.asksClusterDns) return "To send those queries, name one of those servers with --server.";
  // The zones of etcd and secondary are out of reach under -conf too.
  const isRemoteZone = queriesOf(walk).some(({ trace = [] }) =>
    trace.some((step) => step.kind === "answer" && ["etcd", "secondary"].includes(step.plugin)),
  );
  return route.via === "embedded" && !isRemoteZone
    ? "To send those queries, give a Corefile that has upstreams with -conf."
    : "To send those queries, name a server with --server.";
}

function filled(text: string, lead?: string): string[] {
  return wrap(printable(text), lead);
}
