// Users set no Node flags, so how V8's heap grows is set from here.
import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";
import type { Worker } from "node:worker_threads";
import { loadAddon } from "../native/addon.ts";
import { BusyGauge } from "../scheduling/busy-gauge.ts";

/** Both semi-spaces. With less, queries that wait for an upstream outlive two collections and move to the old generation. */
const BUSY_YOUNG_BYTES = 8 * 2 ** 20;
const BUSY_SHARE = 0.3;
const QUERIES_PER_CHECK = 2048;
const TIDY_STEP_MS = 1000;

const gauge = new BusyGauge();
/** Counts down. Below zero it never checks: in a further thread, or once V8 has refused. */
let queriesUntilCheck = -1;

export function tuneHeap(): void {
  holdYoungGenerations();
  // Left alone, the old generation grows to four times what is alive.
  setFlagsFromString("--heap-growing-percent=30");
  queriesUntilCheck = QUERIES_PER_CHECK;
  loadAddon().addon?.releaseFreed();
}

/** A further thread is there to be busy, so its young generation has that size from the start. */
export function startTunedWorker(start: () => Worker): Worker {
  setFlagsFromString(`--min-semi-space-size=${BUSY_YOUNG_BYTES / 2 / 2 ** 20}`);
  // Node 20 resets the growth factor, for all threads, whenever it makes a heap.
  return start().once("online", holdYoungGenerations);
}

/** Left alone, each grows to 32 MiB on Node 20 and to 128 MiB on Node 24. */
export function holdYoungGenerations(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}

/** A start leaves some 4 MiB of garbage, which a quiet server would keep, or collect at any later moment. */
export function tidyAfterStart(): void {
  const { addon } = loadAddon();
  if (!addon) return;
  // The first lists may leave the heap just short of a collection, which the first queries would then set off.
  addon.startCollecting();
  setTimeout(addon.startCollecting, TIDY_STEP_MS).unref();
  setTimeout(addon.releaseFreed, 2 * TIDY_STEP_MS).unref();
}

/** After a burst of work. V8 sets its next collection by what was alive at the last, which may have been in the burst. */
export function tidyAfterBurst(): void {
  loadAddon().addon?.startCollecting();
}

/** For each query that takes the chain. A timer would do as well, but would wake a server at rest. */
export function paceHeap(): void {
  if (queriesUntilCheck > 0 && --queriesUntilCheck === 0) setImmediate(checkYoungGeneration);
}

/** Again and again, because V8 shrinks it in quiet times. */
function checkYoungGeneration(): void {
  const isBusy = gauge.read() > BUSY_SHARE;
  // Under a small memory limit V8 allows less, and each further try would only fill the old generation.
  if (!isBusy || isYoungLargeEnough() || growYoungGeneration()) queriesUntilCheck = QUERIES_PER_CHECK;
}

/**
 * V8 grows it when enough survives a collection, so this keeps a few MiB alive for some milliseconds.
 * Returns whether it is now large enough.
 */
function growYoungGeneration(): boolean {
  const survivors: number[][] = [];
  setFlagsFromString("--semi-space-growth-factor=2");
  while (!isYoungLargeEnough() && survivors.length < 200) survivors.push(new Array(8192).fill(0));
  holdYoungGenerations();
  return isYoungLargeEnough();
}

function isYoungLargeEnough(): boolean {
  const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
  return !young || young.space_size >= 0.75 * BUSY_YOUNG_BYTES;
}
