// V8 samples by the clock, and cannot tell the addon at work from the addon asleep: both are "(program)". So only its
// samples of JavaScript are kept, and the time outside JavaScript is what is left of the CPU time that the kernel counted.
import type { Profiler } from "node:inspector";
import { setTimeout as sleep } from "node:timers/promises";
import type { Post } from "./inspector.ts";
import { flatten, inThread, type Measure, mapInOrder, remainder, type Sample, totalOf } from "./samples.ts";
import { readUsage } from "./usage.ts";

/** V8 keeps every sample, so a longer profile takes them further apart. */
const SAMPLES_PER_THREAD = 5000;
const MIN_INTERVAL_MICROS = 2000;
const PERHAPS_ASLEEP = new Set(["(program)", "(idle)"]);

export async function measureCpu(threads: readonly Post[], seconds: number, signal: AbortSignal): Promise<Measure[]> {
  const intervalMicros = Math.max(MIN_INTERVAL_MICROS, Math.round((seconds * 1e6) / SAMPLES_PER_THREAD));
  await mapInOrder(threads, (post) => startSampling(post, intervalMicros));
  const before = await Promise.all(threads.map(readUsage));
  const processBefore = process.cpuUsage();
  await sleep(seconds * 1000, undefined, { signal });
  const after = await Promise.all(threads.map(readUsage));
  const { user, system } = process.cpuUsage(processBefore);

  const sampled = await mapInOrder(threads, stopSampling);
  const samples = after.flatMap(({ thread, cpuNanos }, at) =>
    inThread(thread, fitToCpuTime(sampled[at] ?? [], cpuNanos - (before[at]?.cpuNanos ?? 0))),
  );
  samples.push(remainder("otherThreads", (user + system) * 1e3 - totalOf(samples)));
  return [{ type: "cpu", unit: "nanoseconds", samples }];
}

async function startSampling(post: Post, intervalMicros: number): Promise<void> {
  await post("Profiler.enable");
  await post("Profiler.setSamplingInterval", { interval: intervalMicros });
  await post("Profiler.start");
}

async function stopSampling(post: Post): Promise<Sample[]> {
  const { nodes, startTime, endTime } = (await post<Profiler.StopReturnType>("Profiler.stop")).profile;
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
function fitToCpuTime(samples: Sample[], cpuNanos: number): Sample[] {
  if (cpuNanos === 0) return samples;
  const sampledNanos = totalOf(samples);
  if (sampledNanos <= cpuNanos) return [...samples, remainder("native", cpuNanos - sampledNanos)];
  return samples.map(({ stack, value }) => ({ stack, value: (value * cpuNanos) / sampledNanos }));
}
