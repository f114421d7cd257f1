// The two ceilings that end the process: the container's, where the kernel kills it, and the heap's, where V8 does.

import { totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";
import { loadAddon } from "../native/addon.ts";
import { MIB } from "../text/numbers.ts";

/** About what the process needs outside the heap. */
const BESIDE_HEAP_BYTES = 64 * MIB;

let isLifted = false;

/** Asked anew each time, since a Pod can be resized while it runs. Infinite without a limit. */
export function containerLimit(): number {
  const limit = process.constrainedMemory();
  return limit > 0 && limit < totalmem() ? limit : Number.POSITIVE_INFINITY;
}

/** What this thread's heap can hold. Infinite if only the container limits it. */
export function heapLimit(): number {
  return isLifted ? Number.POSITIVE_INFINITY : (chosenHeapLimit() ?? getHeapStatistics().heap_size_limit);
}

/**
 * V8 gives a thread's heap half of the container's memory, and reads its flags before any script runs. Starting Node
 * again with a flag would slow every start. The addon's callback costs nothing until the heap is full.
 */
export function liftHeapLimit(): void {
  const limit = containerLimit();
  if (!Number.isFinite(limit) || chosenHeapLimit() !== undefined) return;
  isLifted = loadAddon().addon?.liftHeapLimit(Math.max(0, limit - BESIDE_HEAP_BYTES)) ?? false;
}

/** V8's own figure adds the young generation, which dwarfs a small limit. */
function chosenHeapLimit(): number | undefined {
  const flags = [process.env.NODE_OPTIONS, ...process.execArgv].join(" ");
  const mebibytes = [...flags.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1];
  return Number(mebibytes) * MIB || undefined;
}
