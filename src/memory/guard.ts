// Refuses work that would not fit in memory, so that the process lives and what it has serves on.

import { getHeapStatistics } from "node:v8";
import { InputError } from "../text/input-error.ts";
import { MIB } from "../text/numbers.ts";
import { collectNow, expectLargeGarbage, holdCompaction, startCollecting } from "./collector.ts";
import { containerLimit, heapLimit } from "./limits.ts";

const MIN_CHECK_MS = 10;
const MAX_CHECK_MS = 1000;
/** More than any of our work allocates and keeps. */
const MAX_BYTES_PER_MS = MIB / 2;
/** Above this share V8 may decide that collecting is futile, and abort. */
const USABLE_HEAP_SHARE = 0.8;
/** With less room, a collection that compacts took Node 24 and 26 up to 9 MiB past the container's limit. */
const ROOM_TO_COMPACT_BYTES = 16 * MIB;

export class MemoryShortage extends InputError {
  override readonly name = "MemoryShortage";
}

interface Ceiling {
  readonly limit: () => number;
  readonly used: () => number;
  readonly describe: (mebibytes: number) => string;
  readonly usableShare: number;
}

/** The resident size leaves out the page cache, which the kernel takes back when it must. */
const CONTAINER: Ceiling = {
  limit: containerLimit,
  used: () => process.memoryUsage.rss(),
  describe: (size) => `the container's memory limit of ${size} MiB; raise that limit, or load less data`,
  usableShare: 1,
};

const HEAP: Ceiling = {
  limit: heapLimit,
  used: () => getHeapStatistics().used_heap_size,
  describe: (size) => `Node's heap limit of ${size} MiB; raise it with --max-old-space-size, or load less data`,
  usableShare: USABLE_HEAP_SHARE,
};

/** One look at a ceiling. */
class Headroom {
  private readonly limit: number;
  /** What is kept free for queries, and for what grows between two looks. */
  readonly margin: number;

  constructor(private readonly ceiling: Ceiling) {
    this.limit = ceiling.limit();
    this.margin = Number.isFinite(this.limit) ? Math.max(5 * MIB, this.limit / 50) : 0;
  }

  get room(): number {
    return this.limit * this.ceiling.usableShare - this.margin - this.ceiling.used();
  }

  /** Garbage does not count. A collection must win a second margin, or the work would do little but collect. */
  shortageOf(bytes: number): MemoryShortage | undefined {
    if (this.room >= bytes) return undefined;
    // What one collection finds is freed in the background, and the next waits for that.
    for (let round = 0; round < 2; round++) {
      collectNow();
      if (this.room >= bytes + this.margin) return undefined;
    }
    expectLargeGarbage();
    return new MemoryShortage(`the data does not fit in ${this.ceiling.describe(Math.round(this.limit / MIB))}`);
  }
}

/** To be asked before a large buffer is allocated. Throws a MemoryShortage. */
export function requireMemory(bytes: number): void {
  const shortage = new Headroom(CONTAINER).shortageOf(bytes);
  if (shortage) throw shortage;
}

/**
 * Calls `giveUp` if memory runs short before the returned function is called. Only work in turns can be saved so.
 * Work that is over in a few milliseconds is never looked at, and the looks are rare while there is much room.
 */
export function guardMemory(giveUp: (reason: MemoryShortage) => void): () => void {
  const watches = [CONTAINER, HEAP].map(watch);
  let allowCompaction: (() => void) | undefined;
  const check = (): void => {
    if (new Headroom(CONTAINER).room < ROOM_TO_COMPACT_BYTES) allowCompaction ??= holdCompaction();
    let waitMs = MAX_CHECK_MS;
    for (const look of watches) {
      const found = look();
      if (found instanceof MemoryShortage) {
        giveUp(found);
        return;
      }
      waitMs = Math.min(waitMs, found / MAX_BYTES_PER_MS);
    }
    timer = setTimeout(check, Math.max(MIN_CHECK_MS, waitMs)).unref();
  };
  let timer = setTimeout(check, MIN_CHECK_MS).unref();
  return () => {
    clearTimeout(timer);
    allowCompaction?.();
    allowCompaction = undefined;
  };
}

/** Each look gives the bytes that the work may still take, or the shortage. */
function watch(ceiling: Ceiling): () => number | MemoryShortage {
  let firstRoom: number | undefined;
  let collectsBelow = Number.POSITIVE_INFINITY;
  return () => {
    const headroom = new Headroom(ceiling);
    const { room, margin } = headroom;
    firstRoom ??= room;
    // A server that was nearly full before may still take an edit that needs next to nothing.
    const allowance = Math.max(0, margin / 2 - firstRoom);
    if (room + allowance < 0) return headroom.shortageOf(-allowance) ?? 0;
    if (room < Math.min(4 * margin, collectsBelow)) {
      collectsBelow = room - 2 * margin;
      startCollecting();
    }
    return room + allowance;
  };
}
