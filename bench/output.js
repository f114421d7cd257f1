import { stopwatch } from "./lab/time.js";

const elapsed = stopwatch();

export function progress(text) {
  const seconds = Math.floor(elapsed());
  console.log(`[${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}] ${text}`);
}

function formatCell(value) {
  if (value === undefined) return "";
  // A percentile that falls among the lost queries.
  if (value === null) return "lost";
  return value.toLocaleString("en-US");
}

/** Prints `{ row: { column: value } }`. */
export function printTable(title, rows) {
  const columns = [...new Set(Object.values(rows).flatMap(Object.keys))];
  const body = Object.entries(rows).map(([label, row]) => [label, ...columns.map((name) => formatCell(row[name]))]);
  const lines = [[title, ...columns], ...body];
  const widths = lines[0].map((_, i) => Math.max(...lines.map((cells) => cells[i].length)));
  const align = (cell, i) => (i === 0 ? cell.padEnd(widths[i]) : cell.padStart(widths[i]));
  console.log(`\n${lines.map((cells) => `  ${cells.map(align).join("  ")}`.trimEnd()).join("\n")}\n`);
}

/** Runs a program's `main`, which returns whether all went well. */
export async function exitAfter(main) {
  try {
    process.exit((await main()) ? 0 : 1);
  } catch (error) {
    console.error(error.message);
    process.exit(1);
  }
}
