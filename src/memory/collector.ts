// V8 does not count shared buffers when it decides to collect, and one is freed only when every thread has let go of it.
// Left alone, a quiet server would keep each table that it has ever loaded.
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { loadAddon } from "../native/addon.ts";

/** The first waits for the work that made the garbage to return. The second frees what was still in use or marked then. */
const DELAYS_MS = [100, 2000];

let hasLargeGarbage = false;
let compactionHolds = 0;
let timers: NodeJS.Timeout[] | undefined;
let collect: (() => void) | undefined;

/** Holds up queries for as long as marking the whole heap takes, so it is the last resort. */
export function collectNow(): void {
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc") as () => void;
  }
  collect();
}

/** Queries are answered meanwhile, if there is an addon. */
export function startCollecting(): void {
  if (!loadAddon().addon?.startCollecting()) collectNow();
}

/** Until the returned function is called, a collection moves nothing, and so needs no room for copies. */
export function holdCompaction(): () => void {
  if (compactionHolds++ === 0) setFlagsFromString("--no-compact");
  return () => {
    if (--compactionHolds === 0) setFlagsFromString("--compact");
  };
}

/** Says that this thread handles memory that is worth a collection, now and whenever data is dropped. */
export function expectLargeGarbage(): void {
  hasLargeGarbage = true;
  collectDropped();
}

/** For when data has been replaced or given up. Does nothing in a thread that has had only small data. */
export function collectDropped(): void {
  if (!hasLargeGarbage) return;
  timers ??= DELAYS_MS.map((delayMs) => setTimeout(startCollecting, delayMs).unref());
  for (const timer of timers) timer.refresh();
}
