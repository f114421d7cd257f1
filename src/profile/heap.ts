// A snapshot would stop the server for seconds and double its memory. Sampling sees only what is allocated while it
// runs, and reports what of that is still in use, which is where a leak shows. Older memory is given as a sum.
import type { HeapProfiler } from "node:inspector";
import type { Post } from "./inspector.ts";
import { flatten, mapInOrder, outsideFunctions, type Sample, type Sampler, totalOf } from "./samples.ts";
import { readUsage } from "./usage.ts";

const BYTES_PER_SAMPLE = 16 * 1024;

export const heapSampler: Sampler = {
  type: "inuse_space",
  unit: "bytes",
  async start(threads) {
    await mapInOrder(threads, (post) => post("HeapProfiler.startSampling", { samplingInterval: BYTES_PER_SAMPLE }));
    return async () => (await mapInOrder(threads, stopSampling)).flat();
  },
};

async function stopSampling(post: Post): Promise<Sample[]> {
  const { profile } = await post<HeapProfiler.StopSamplingReturnType>("HeapProfiler.stopSampling");
  const { thread, heapBytes, bufferBytes } = await readUsage(post);
  const sampled = flatten(
    profile.head,
    ({ children }) => children,
    ({ selfSize }) => selfSize,
  );
  return [
    ...sampled,
    { stack: outsideFunctions("older objects"), value: heapBytes - totalOf(sampled) },
    { stack: outsideFunctions("buffers"), value: bufferBytes },
  ].map((sample) => ({ ...sample, thread }));
}
