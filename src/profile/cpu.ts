// V8 samples by the clock, and cannot tell the addon at work from the addon asleep: both are "(program)". So only its
// samples of JavaScript are kept, and the time outside JavaScript is what is left of the CPU time that the kernel counted.
import type { Profiler } from "node:inspector";
import type { Post } from "./inspector.ts";
import { flatten, mapInOrder, outsideFunctions, type Sample, type Sampler, totalOf } from "./samples.ts";
import { readUsage } from "./usage.ts";

/** V8 keeps every sample, so a longer profile takes them further apart. */
const SAMPLES_PER_THREAD = 5000;
const MIN_INTERVAL_MICROS = 1000;
const PERHAPS_ASLEEP = new Set(["(program)", "(idle)"]);

export const cpuSampler: Sampler = {
  type: "cpu",
  unit: "nanoseconds",
  async start(threads, seconds) {
    const intervalMicros = Math.max(MIN_INTERVAL_MICROS, Math.round((seconds * 1e6) / SAMPLES_PER_THREAD));
    await mapInOrder(threads, (post) => startSampling(post, intervalMicros));
    const before = await Promise.all(threads.map(async (post) => ({ post, ...(await readUsage(post)) })));
    const processBefore = process.cpuUsage();
    return async () => {
      const spent = await Promise.all(
        before.map(async ({ post, thread, cpuNanos }) => {
          const after = (await readUsage(post)).cpuNanos;
          return { post, thread, cpuNanos: cpuNanos === null || after === null ? undefined : after - cpuNanos };
        }),
      );
      const { user, system } = process.cpuUsage(processBefore);
      const byThread = await mapInOrder(spent, async ({ post, thread, cpuNanos }) => {
        const { profile } = await post<Profiler.StopReturnType>("Profiler.stop");
        await post("Profiler.disable");
        return fitToCpuTime(samplesOf(profile), cpuNanos).map((sample) => ({ ...sample, thread }));
      });
      const samples = byThread.flat();
      return [
        ...samples,
        { stack: outsideFunctions("other threads"), value: (user + system) * 1e3 - totalOf(samples) },
      ];
    };
  },
};

async function startSampling(post: Post, intervalMicros: number): Promise<void> {
  await post("Profiler.enable");
  await post("Profiler.setSamplingInterval", { interval: intervalMicros });
  await post("Profiler.start");
}

function samplesOf({ nodes, startTime, endTime }: Profiler.Profile): Sample[] {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  // Samples come later than asked for, so each stands for its share of the whole time.
  const nanosPerHit = ((endTime - startTime) * 1e3) / nodes.reduce((hits, { hitCount = 0 }) => hits + hitCount, 0);
  return flatten(
    nodes[0] as Profiler.ProfileNode,
    ({ children = [] }) => children.flatMap((id) => byId.get(id) ?? []),
    ({ callFrame, hitCount = 0 }) => (PERHAPS_ASLEEP.has(callFrame.functionName) ? 0 : hitCount * nanosPerHit),
  );
}

/** A thread that was kept waiting for a CPU, as under a container's limit, has more samples than it had time. */
function fitToCpuTime(samples: Sample[], cpuNanos: number | undefined): Sample[] {
  if (cpuNanos === undefined) return samples;
  const sampledNanos = totalOf(samples);
  if (sampledNanos <= cpuNanos)
    return [...samples, { stack: outsideFunctions("native"), value: cpuNanos - sampledNanos }];
  return samples.map(({ stack, value }) => ({ stack, value: (value * cpuNanos) / sampledNanos }));
}
