import type { Comparison } from "../compare/comparison.ts";
import { formatDuration } from "../text/duration.ts";
import { formatCount, formatShare } from "../text/numbers.ts";
import { paint } from "./output.ts";

const REDRAW_MS = 200;
/** Where lines cannot be drawn over, as in a CI log. */
const LINE_MS = 5000;
const CLEAR_LINE = "\r\x1b[K";

/** On standard error, until the function that it returns is called. */
export function showProgress(comparison: Comparison, rate: number): () => void {
  const { stderr } = process;
  const isTerminal = stderr.isTTY && process.env.TERM !== "dumb";
  const startedAtMs = performance.now();
  let shown = "";
  const show = (): void => {
    const elapsedMs = performance.now() - startedAtMs;
    // Until enough have been asked to tell, the rate is taken to be kept.
    const msEach = Math.max(1000 / rate, comparison.begun < rate ? 0 : elapsedMs / comparison.begun);
    const line = describe(comparison, msEach);
    if (line === shown) return;
    shown = line;
    stderr.write(
      isTerminal ? CLEAR_LINE + paint("dim", line.slice(0, (stderr.columns || 80) - 1), stderr) : `${line}\n`,
    );
  };
  show();
  const timer = setInterval(show, isTerminal ? REDRAW_MS : LINE_MS);
  return () => {
    clearInterval(timer);
    if (isTerminal) stderr.write(CLEAR_LINE);
  };
}

function describe({ begun, suspects: { size: suspected }, questions: { size } }: Comparison, msEach: number): string {
  if (begun === size) return `Asking ${formatCount(suspected)} again, once caches have let go of them`;
  const left = formatDuration(1000 * Math.ceil(((size - begun) * msEach) / 1000));
  const doubts = suspected > 0 ? `, ${formatCount(suspected)} to ask again` : "";
  return `Asked ${formatCount(begun)} of ${formatCount(size)} (${formatShare(begun, size)}), ${left} left${doubts}`;
}
