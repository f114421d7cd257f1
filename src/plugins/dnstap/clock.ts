// The time of day, finer than `Date.now()`, for a moment on the clock of `performance.now()`.
import { performance } from "node:perf_hooks";

/** A smaller difference is left alone, or one query's two messages would often disagree on when it came. */
const TOLERANCE_MS = 5;

let originMs = performance.timeOrigin;

export function unixMs(atMs: number): number {
  return originMs + atMs;
}

/** The system's clock may have been set, or the machine suspended. */
export function correctClock(): void {
  const beforeMs = performance.now();
  const nowMs = Date.now();
  const afterMs = performance.now();
  if (nowMs < unixMs(beforeMs) - TOLERANCE_MS || nowMs > unixMs(afterMs) + TOLERANCE_MS) originMs = nowMs - afterMs;
}
