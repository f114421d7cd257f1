// A snapshot would stop the server for seconds and double its memory. Sampling sees only what is allocated while it
// runs. V8 reports either all of that, or what is still in use, so a profile asks for one and then for the other.
import type { HeapProfiler } from "node:inspector";
import { setTimeout as sleep } from "node:timers/promises";
import type { Post } from "./inspector.ts";
import { flatten, inThread, type Measure, mapInOrder, remainder, type Sample, totalOf } from "./samples.ts";
import { readUsage, type ThreadUsage } from "./usage.ts";

const ALL_ALLOCATED = {
  samplingInterval: 32 * 1024,
  includeObjectsCollectedByMajorGC: true,
  includeObjectsCollectedByMinorGC: true,
};
const STILL_IN_USE = { samplingInterval: 16 * 1024 };

/** V8 keeps every sample of garbage, and a busy thread gives thousands a second, so this part is short. */
export function allocationSeconds(profileSeconds: number): number {
  return Math.min(1, profileSeconds / 2);
}

export async function measureHeap(threads: readonly Post[], seconds: number, signal: AbortSignal): Promise<Measure[]> {
  const sampleFor = async (seconds: number, settings: object): Promise<ThreadHeap[]> => {
    await mapInOrder(threads, (post) => post("HeapProfiler.startSampling", settings));
    await sleep(seconds * 1000, undefined, { signal });
    return mapInOrder(threads, stopSampling);
  };
  const allocated = await sampleFor(allocationSeconds(seconds), ALL_ALLOCATED);
  const inUse = await sampleFor(seconds - allocationSeconds(seconds), STILL_IN_USE);
  return [
    { type: "inuse_space", unit: "bytes", samples: inUse.flatMap(withRemainders) },
    { type: "alloc_space", unit: "bytes", samples: allocated.flatMap(({ samples }) => samples) },
  ];
}

interface ThreadHeap extends ThreadUsage {
  readonly samples: readonly Sample[];
}

async function stopSampling(post: Post): Promise<ThreadHeap> {
  const { profile } = await post<HeapProfiler.StopSamplingReturnType>("HeapProfiler.stopSampling");
  const usage = await readUsage(post);
  const samples = flatten(
    profile.head,
    ({ children }) => children,
    ({ selfSize }) => selfSize,
  );
  return { ...usage, samples: inThread(usage.thread, samples) };
}

function withRemainders({ thread, samples, heapBytes, bufferBytes }: ThreadHeap): Sample[] {
  const remainders = [remainder("olderObjects", heapBytes - totalOf(samples)), remainder("buffers", bufferBytes)];
  return [...samples, ...inThread(thread, remainders)];
}
