import type { Highlight } from "../inspect/top/highlights.ts";
import type { RankedRow } from "../inspect/top/ranking.ts";
import type { TopReport } from "../inspect/top/report.ts";
import { formatDuration } from "../text/duration.ts";
import { formatCount, formatShare } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { COLUMNS, elide, paint, type Style, table, widthOf, wrap } from "./output.ts";
import { countReplicas, unreachedAsJson } from "./replica-output.ts";
import type { ScreenSize } from "./screen.ts";

export interface TopView extends Partial<ScreenSize> {
  readonly limit: number;
  /** Whose queries these are, if not everyone's. */
  readonly only: string | undefined;
  /** Warnings, for a screen on which standard error would be drawn over. */
  readonly problems?: readonly string[];
}

const [MIN_BAR, MAX_BAR] = [10, 24];
const EIGHTHS = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const MIN_ROWS = 3;

export function asJson({ total, seconds, by, rows, highlights, replicas, failures }: TopReport, view: TopView): object {
  const unreached = unreachedAsJson(failures);
  return { total, rows: rows.slice(0, view.limit), by, seconds, highlights, replicas, unreached };
}

export function asText(report: TopReport, view: TopView): string[] {
  const columns = Math.min(COLUMNS, view.columns ?? COLUMNS);
  const head = [
    ...wrap(printable(summary(report, view)), "", columns).map((line) => paint("bold", line)),
    ...(view.problems ?? []).flatMap((problem) => wrap(printable(problem), paint("yellow", "warning: "), columns)),
  ];
  const foot = [...report.highlights.flatMap((one) => highlightLines(one, columns)), ...closing(report, view, columns)];
  // On a screen the rows give way to the advice. Three lines are the gap, the titles and the count of the rest.
  const room = Math.max(MIN_ROWS, (view.lines ?? Infinity) - head.length - foot.length - 3);
  const shown = report.rows.slice(0, Math.min(view.limit, room));
  const rest = report.rows.length - shown.length;
  return [
    ...head,
    ...(shown.length > 0 ? ["", ...rowLines(shown, report, columns)] : []),
    ...(rest > 0 ? [paint("dim", `and ${formatCount(rest)} more`)] : []),
    ...foot,
  ];
}

function summary({ total, seconds, replicas, failures }: TopReport, { only }: TopView): string {
  if (replicas.length === 0) return "No replica answers";
  const queries = `${total === 0 ? "No" : formatCount(total)} ${total === 1 ? "query" : "queries"}`;
  const span = formatDuration(seconds * 1000).replace(/m0s$/, "m");
  const rate = total >= 10 * seconds && seconds > 0 ? ` (${formatCount(total / seconds)} a second)` : "";
  const from = only ? ` from ${only}` : "";
  return `${queries}${from} in the last ${span}${rate}, on ${countReplicas(replicas.length, failures.length)}`;
}

function rowLines(rows: readonly RankedRow[], { by, total }: TopReport, columns: number): string[] {
  const notes = rows.map(({ key, kind = "", addresses }) => {
    if (by === "client") return addresses?.[0] === key ? "" : (addresses?.[0] ?? "");
    return kind === "Namespace" ? "" : kind;
  });
  const part = (count: number, { queries }: RankedRow): string => (count > 0 ? formatShare(count, queries) : "-");
  const figures = [
    alignRight("QUERIES", rows, ({ queries }) => formatCount(queries)),
    alignRight(
      "NXDOMAIN",
      rows,
      (row) => part(row.nxdomain, row),
      ({ nxdomain, queries }) => nxdomain > queries / 2 && "yellow",
    ),
    alignRight(
      "FAILED",
      rows,
      (row) => part(row.failed, row),
      ({ failed }) => failed > 0 && "red",
    ),
    alignRight("SHARE", rows, ({ queries }) => formatShare(queries, total)),
  ];
  const noteTitle = paint("bold", by === "client" ? "ADDRESS" : "KIND");
  const noteColumn = notes.some(Boolean) ? [[noteTitle, ...notes.map((note) => paint("dim", printable(note)))]] : [];
  const cellsOf = (line: number): string[] => [...noteColumn, ...figures].map((column) => column[line] ?? "");
  const middles = table([0, ...rows.map((_, at) => at + 1)].map(cellsOf));
  const room = columns - widthOf(middles[0] ?? "") - 3;
  const keys = rows.map(({ key }) => elide(printable(key), Math.max(16, room - MIN_BAR)));
  const keyWidth = keys.reduce((width, key) => Math.max(width, key.length), by.length);
  const barWidth = Math.max(1, Math.min(MAX_BAR, room - keyWidth));
  return [
    `${paint("bold", by.toUpperCase().padEnd(keyWidth))}  ${middles[0]}`,
    ...rows.map(({ queries }, at) => {
      const length = (barWidth * queries) / (rows[0]?.queries ?? queries);
      return `${keys[at]?.padEnd(keyWidth)}  ${middles[at + 1]} ${paint("cyan", bar(length))}`;
    }),
  ];
}

/** A column with its title. */
function alignRight(
  title: string,
  rows: readonly RankedRow[],
  textOf: (row: RankedRow) => string,
  styleOf?: (row: RankedRow) => Style | false,
): string[] {
  const width = rows.reduce((widest, row) => Math.max(widest, textOf(row).length), title.length);
  const cells = rows.map((row) => {
    const [text, style] = [textOf(row).padStart(width), styleOf?.(row)];
    return style ? paint(style, text) : text;
  });
  return [paint("bold", title.padStart(width)), ...cells];
}

function bar(length: number): string {
  const eighths = Math.max(1, Math.round(length * 8));
  return "█".repeat(Math.floor(eighths / 8)) + EIGHTHS[eighths % 8];
}

function highlightLines({ kind, text, example, fix, next }: Highlight, columns: number): string[] {
  return [
    "",
    ...wrap(printable(text), "", columns).map((line) => paint(kind === "failures" ? "red" : "yellow", line)),
    ...(example ? wrap(printable(example), `  ${paint("bold", "like:")} `, columns) : []),
    ...(fix ? wrap(printable(fix), `  ${paint("bold", "fix:")}  `, columns) : []),
    ...wrap(printable(next), `  ${paint("bold", "next:")} `, columns),
  ];
}

function closing(report: TopReport, { only }: TopView, columns: number): string[] {
  const { total, rows, by, highlights, busiest, replicas } = report;
  if (highlights.length > 0 || replicas.length === 0) return [];
  if (total === 0) return ["", "To look further back, add --since 15m. To see the next queries, run portolan tail."];
  const state = rows.length === 0 && by === "upstream" ? "No query went to an upstream." : "Nothing stands out.";
  const next = only ? `To see each query: portolan tail ${busiest}` : `For the busiest client: portolan top ${busiest}`;
  return ["", ...wrap(printable(busiest ? `${state} ${next}` : state), "", columns)];
}
