import type { Highlight } from "../inspect/top/highlights.ts";
import type { RankedRow } from "../inspect/top/ranking.ts";
import type { TopReport } from "../inspect/top/report.ts";
import { formatDuration } from "../text/duration.ts";
import { counted, formatCount, formatShare } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { COLUMNS, elide, paint, type Style, table, widthOf, wrap } from "./output.ts";
import { countReplicas, unreachedAsJson } from "./replica-output.ts";
import type { ScreenSize } from "./screen.ts";
import { commandLines, endingIn, type Suggest } from "./suggestions.ts";

export interface TopView extends Partial<ScreenSize> {
  readonly limit: number;
  /** Whose queries these are, if not everyone's: in words, and as options. */
  readonly only: { readonly text: string; readonly options: string } | undefined;
  readonly suggest: Suggest;
  /** Warnings, for a screen on which standard error would be drawn over. */
  readonly problems?: readonly string[];
}

const [MIN_KEY, MIN_BAR, MAX_BAR] = [16, 10, 24];
const EIGHTHS = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
const MIN_ROWS = 3;

export function asJson({ total, seconds, by, rows, highlights, replicas, failures }: TopReport, view: TopView): object {
  const unreached = unreachedAsJson(failures);
  const advice = highlights.map((one) => ({ ...one, next: view.suggest(one.next) }));
  return { total, rows: rows.slice(0, view.limit), by, seconds, highlights: advice, replicas, unreached };
}

export function asText(report: TopReport, view: TopView): string[] {
  const columns = Math.min(COLUMNS, view.columns ?? COLUMNS);
  const head = [
    ...wrap(printable(summary(report, view)), "", columns).map((line) => paint("bold", line)),
    ...(view.problems ?? []).flatMap((problem) => wrap(printable(problem), paint("yellow", "warning: "), columns)),
  ];
  const foot = [
    ...report.highlights.flatMap((one) => highlightLines(one, view, columns)),
    ...closing(report, view, columns),
  ];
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
  const queries = total === 0 ? "No queries" : counted(total, "query", "queries");
  const span = formatDuration(seconds * 1000).replace(/m0s$/, "m");
  const rate = total >= 10 * seconds && seconds > 0 ? ` (${formatCount(total / seconds)} a second)` : "";
  const from = only ? ` from ${only.text}` : "";
  return `${queries}${from} in the last ${span}${rate}, on ${countReplicas(replicas.length, failures.length)}`;
}

/** The figures take the room that they need, and the keys and the bars share the rest. */
function rowLines(rows: readonly RankedRow[], report: TopReport, columns: number): string[] {
  const [titles = "", ...figures] = figureLines(rows, report);
  const room = columns - widthOf(titles) - 3;
  const keys = rows.map(({ key }) => elide(printable(key), Math.max(MIN_KEY, room - MIN_BAR)));
  const keyWidth = keys.reduce((width, key) => Math.max(width, key.length), report.by.length);
  const barPerQuery = Math.max(1, Math.min(MAX_BAR, room - keyWidth)) / (rows[0]?.queries ?? 1);
  return [
    `${paint("bold", report.by.toUpperCase().padEnd(keyWidth))}  ${titles}`,
    ...rows.map(({ queries }, at) => `${keys[at]?.padEnd(keyWidth)}  ${figures[at]} ${bar(queries * barPerQuery)}`),
  ];
}

/** With their titles. */
function figureLines(rows: readonly RankedRow[], { by, total }: TopReport): string[] {
  const countWidth = Math.max("QUERIES".length, formatCount(rows[0]?.queries ?? 0).length);
  const titles = [by === "client" ? "ADDRESS" : "KIND", "QUERIES".padStart(countWidth), "NXDOMAIN", "FAILED", "SHARE"];
  const cells = rows.map((row) => {
    const { queries, nxdomain, failed } = row;
    const part = (count: number, title: string, style: Style | false): string => {
      const text = (count > 0 ? formatShare(count, queries) : "-").padStart(title.length);
      return style ? paint(style, text) : text;
    };
    return [
      paint("dim", printable(noteOn(row))),
      formatCount(queries).padStart(countWidth),
      part(nxdomain, "NXDOMAIN", nxdomain > queries / 2 && "yellow"),
      part(failed, "FAILED", failed > 0 && "red"),
      formatShare(queries, total).padStart("SHARE".length),
    ];
  });
  const firstColumn = rows.some(noteOn) ? 0 : 1;
  return table([titles.map((title) => paint("bold", title)), ...cells].map((line) => line.slice(firstColumn)));
}

/** What the key leaves unsaid. */
function noteOn({ kind = "", addresses }: RankedRow): string {
  if (kind === "" || kind === "Namespace") return "";
  return addresses?.[0] ?? kind;
}

function bar(length: number): string {
  const eighths = Math.max(1, Math.round(length * 8));
  return paint("cyan", "█".repeat(Math.floor(eighths / 8)) + EIGHTHS[eighths % 8]);
}

function highlightLines({ kind, text, example, fix, next }: Highlight, view: TopView, columns: number): string[] {
  return [
    "",
    ...wrap(printable(text), "", columns).map((line) => paint(kind === "failures" ? "red" : "yellow", line)),
    ...(example ? wrap(printable(example), `  ${paint("bold", "like:")} `, columns) : []),
    ...(fix ? wrap(printable(fix), `  ${paint("bold", "fix:")}  `, columns) : []),
    ...commandLines(view.suggest(next), `  ${paint("bold", "next:")} `, columns),
  ];
}

function closing(report: TopReport, { only, suggest }: TopView, columns: number): string[] {
  const { total, rows, by, highlights, busiest, isOfOneSender, replicas } = report;
  if (highlights.length > 0 || replicas.length === 0) return [];
  const advise = (text: string, command: string): string[] => [
    "",
    ...endingIn(wrap(text, "", columns), suggest(command), "  ", columns),
  ];
  if (total === 0 || !busiest) {
    const tail = only ? `portolan tail ${only.options}` : "portolan tail";
    return advise("--since looks back as far as 15m. To see the next queries:", tail);
  }
  const state = rows.length === 0 && by === "upstream" ? "No query went to an upstream." : "Nothing stands out.";
  return isOfOneSender
    ? advise(`${state} To see each query:`, `portolan tail ${busiest}`)
    : advise(`${state} For the busiest client:`, `portolan top ${busiest}`);
}
