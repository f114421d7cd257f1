import type { LookupExchange } from "../pod/lookup/resolver.ts";
import { queriesOf, type Walk } from "../pod/lookup/walk.ts";
import { isCause } from "../pod/verdicts/traces.ts";
import type { TraceStep } from "../server/trace-steps.ts";
import { printable } from "../text/printable.ts";
import { formatElapsed, paint, wrap } from "./output.ts";

const LABEL_COLUMNS = 10;
const NO_TRACE = "There is no trace, as no query went to a server that tells what it does.";
const NOT_ASKED = {
  failed: "not asked, as it has just failed",
  pending: "already being asked the same",
  down: "not asked",
  offline: "not asked",
} as const;

/** What the server did for each name. Queries that it treated alike are told once. */
export function traceLines(walk: Walk): string[] {
  const { steps } = walk;
  if (steps.length > 0 && !queriesOf(walk).some(({ trace }) => trace)) return [NO_TRACE];
  return steps.flatMap(({ name, queries }, at) => {
    const types = new Map<string, Set<string>>();
    for (const { type, transport, trace } of queries.filter(isNews)) {
      const text = trace?.flatMap(linesOf).join("\n");
      if (text) types.set(text, (types.get(text) ?? new Set()).add(transport === "tcp" ? `${type} over TCP` : type));
    }
    return [...types].flatMap(([text, asked]) => [
      ...wrap(printable(`${name} ${[...asked].join(" and ")}`), `${at + 1}  `).map((line) => paint("bold", line)),
      ...text.split("\n"),
    ]);
  });
}

/** A resolver's retry that ends as before would only bury the first. */
function isNews(query: LookupExchange, at: number, all: readonly LookupExchange[]): boolean {
  const keyOf = ({ type, transport, outcome, trace }: LookupExchange) => [type, transport, outcome, !trace].join();
  return all.findIndex((other) => keyOf(other) === keyOf(query)) === at;
}

function linesOf(step: TraceStep): string[] {
  const label = printable(step.kind === "rule" ? step.plugin : step.kind);
  const lines = wrap(printable(describe(step)), "  ".repeat(step.depth + 2) + label.padEnd(LABEL_COLUMNS));
  return isCause(step) ? lines.map((line) => paint("red", line)) : lines;
}

function describe(step: TraceStep): string {
  switch (step.kind) {
    case "block":
      if (step.zone === undefined) return `none at ${step.server} serves the name`;
      return `${step.zone} at ${step.server}${step.view && `, view ${step.view}`}${step.at && ` (${step.at})`}`;
    case "lookup":
      return `${step.plugin} asks for ${step.name} ${step.type}`;
    case "rule":
      return `${step.effect} (${step.at})`;
    case "cache":
      if (step.result === "miss") return step.result;
      return `${step.result}: ${step.rcode} from ${step.source}, ${step.ageSeconds} s old`;
    case "upstream": {
      const { upstream, rcode, problem, notAsked, ms } = step;
      return `${upstream} ${notAsked ? NOT_ASKED[notAsked] : `after ${formatElapsed(ms)}`}: ${rcode ?? problem}`;
    }
    case "answer":
      if (step.rcode === "NOT_SENT") return "none: the query would go upstream";
      return `${step.rcode}${step.plugin && ` from ${step.plugin}`}${step.problem ? `: ${step.problem}` : ""}`;
    default:
      // A newer server may tell more.
      return JSON.stringify(step);
  }
}
