import { stripVTControlCharacters } from "node:util";
import { Option } from "commander";
import { printable } from "../text/printable.ts";
import { printableJson } from "../text/printable-json.ts";

export type OutputFormat = "text" | "json";

export function outputOption(): Option {
  return new Option("-o, --output <format>", "how to print the result").choices(["text", "json"]).default("text");
}

const STYLE_CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 } as const;
export type Style = keyof typeof STYLE_CODES;

interface Terminal {
  readonly isTTY?: boolean;
  readonly columns?: number;
}

/** Colours only on a terminal, and never under NO_COLOR. Pass users' text through `printable` first. */
export function paint(style: Style, text: string, stream: Terminal = process.stdout): string {
  const isWanted = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== "dumb";
  return isWanted && text !== "" ? `\x1b[${STYLE_CODES[style]}m${text}\x1b[0m` : text;
}

/** A line for each row, with the columns aligned. Cells may be painted. */
export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  const pad = (cell: string, column: number): string => cell + " ".repeat((widths[column] ?? 0) - widthOf(cell));
  return rows.map((row) => row.map(pad).join("  ").trimEnd());
}

/** With a blank line between them. Empty ones are left out. */
export function joinParagraphs(paragraphs: readonly (readonly string[])[]): string[] {
  return paragraphs.filter(({ length }) => length > 0).flatMap((lines, at) => (at === 0 ? lines : ["", ...lines]));
}

export function printLines(lines: readonly string[]): void {
  // Unlike a bare write, the console survives a reader that leaves early, as `head` does.
  if (lines.length > 0) console.log(lines.join("\n"));
}

export function printJson(value: unknown): void {
  console.log(printableJson(value, 2));
}

export function printWarnings(warnings: readonly string[]): void {
  const lead = `${paint("yellow", "warning:", process.stderr)} `;
  for (const warning of warnings) console.error(fitted(printable(warning), lead));
}

/** A line for standard error. It is broken only on a terminal, as scripts and logs go by lines. */
export function fitted(line: string, lead = "", stream: Terminal = process.stderr): string {
  const columns = Math.min(COLUMNS, stream.columns || COLUMNS);
  return stream.isTTY && widthOf(lead + line) > columns ? wrap(line, lead, columns).join("\n") : lead + line;
}

export const COLUMNS = 100;

/** Breaks plain text between words. The lines after the first are indented as far as `lead` reaches. */
export function wrap(text: string, lead = "", columns = COLUMNS): string[] {
  const indent = widthOf(lead);
  const room = Math.max(20, columns - indent);
  const lines = text.match(new RegExp(`\\S.{0,${room - 1}}(?= |$)|\\S{${room}}`, "g")) ?? [];
  return lines.map((line, at) => (at === 0 ? lead : " ".repeat(indent)) + line.trimEnd());
}

/** Cuts the middle out of plain text that is too long, as names differ most at their ends. */
export function elide(text: string, width: number, endWidth = Math.floor(width / 2)): string {
  if (text.length <= width) return text;
  return `${text.slice(0, width - endWidth - 1)}…${text.slice(text.length - endWidth)}`;
}

export function widthOf(text: string): number {
  return stripVTControlCharacters(text).length;
}

export function formatElapsed(ms: number): string {
  return ms < 1000 ? `${ms.toFixed(1)} ms` : `${(ms / 1000).toFixed(1)} s`;
}
