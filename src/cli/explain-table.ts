import { stripVTControlCharacters } from "node:util";
import type { LookupExchange } from "../pod/lookup/resolver.ts";
import type { WalkStep } from "../pod/lookup/walk.ts";
import type { Investigation } from "../pod/pod-lookup.ts";
import { counted } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { COLUMNS, formatElapsed, paint, type Style, table, widthOf, wrap } from "./output.ts";

const OUTCOME_STYLES: Partial<Record<LookupExchange["outcome"], Style>> = {
  ADDRESS: "green",
  ANSWER: "green",
  NXDOMAIN: "dim",
  NODATA: "dim",
  CANCELLED: "dim",
  NOT_SENT: "cyan",
};

/** One server's part in one name. Only a name's first row has `number` and `name`, and only its last `time` and `sequel`. */
interface Row {
  readonly number: string;
  readonly name: string;
  readonly server: string;
  readonly outcomes: readonly string[];
  readonly time: string;
  readonly sequel: string;
}

/** The queries, in the first layout that fits. */
export function walkTable({ walk, probe, types, nameservers }: Investigation): string[] {
  const rows = [
    ...walk.steps.flatMap((step, at) => rowsOf(step, types, String(at + 1), step.reason)),
    ...(probe?.steps.flatMap((step) => rowsOf(step, types, "+", "our own test for a wildcard")) ?? []),
  ];
  const head: Row = { number: "#", name: "NAME", server: "SERVER", outcomes: types, time: "TIME", sequel: "THEN" };
  const layOut = (withServer: boolean): string[] =>
    table(
      [head, ...rows].map((row) =>
        [row.number, row.name, ...(withServer ? [row.server] : []), ...row.outcomes, row.time, row.sequel].map(
          (text) => (row === head ? paint("bold", text) : text),
        ),
      ),
    );
  const fits = (lines: string[]): boolean => lines.every((line) => widthOf(line) <= COLUMNS);
  return [layOut(true), layOut(nameservers.length > 1)].find(fits) ?? rows.flatMap((row) => stacked(row, types));
}

function stacked({ number, name, server, outcomes, time, sequel }: Row, types: readonly string[]): string[] {
  const indent = " ".repeat(4);
  const replies = outcomes.map((outcome, at) => `${types[at]} ${stripVTControlCharacters(outcome)}`).join(", ");
  const line = `${server}: ${replies}${sequel && ` (${time}); ${sequel}`}`;
  return [...wrap(name, number.padEnd(indent.length)), ...wrap(line, `${indent}  `)];
}

function rowsOf(
  { name, queries, outcome, ms }: WalkStep,
  types: readonly string[],
  number: string,
  sequel: string,
): Row[] {
  const servers = [...new Set(queries.map(({ server }) => server))];
  const first = { number, name: printable(name) };
  if (servers.length === 0) {
    return [{ ...first, server: "-", outcomes: types.map((_, at) => (at ? "-" : outcome)), time: "-", sequel }];
  }
  return servers.map((server, at) => ({
    ...(at === 0 ? first : { number: "", name: "" }),
    server: printable(server),
    outcomes: types.map((type) => cell(queries.filter((query) => query.server === server && query.type === type))),
    ...(at === servers.length - 1 ? { time: formatElapsed(ms), sequel } : { time: "", sequel: "" }),
  }));
}

/** How the last of these queries ended, and how many there were. */
function cell(queries: readonly LookupExchange[]): string {
  const last = queries.findLast(({ outcome }) => outcome !== "CANCELLED") ?? queries.at(-1);
  if (!last) return "-";
  const [address, ...more] = last.addresses;
  const text = last.outcome === "ANSWER" ? counted(last.records.length, "record") : (address ?? last.outcome);
  const notes = [
    more.length > 0 && `+${more.length}`,
    last.transport === "tcp" && "(TCP)",
    queries.length > 1 && `x${queries.length}`,
  ];
  return [paint(OUTCOME_STYLES[last.outcome] ?? "red", text), ...notes].filter(Boolean).join(" ");
}
