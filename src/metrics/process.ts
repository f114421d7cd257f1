import { readdirSync, readFileSync } from "node:fs";
import { getHeapSpaceStatistics, getHeapStatistics } from "node:v8";
import { busyMs } from "../native/addon.ts";
import type { MetricValues } from "./registry.ts";

type Measure = readonly [name: string, help: string, read: () => number];

const MEASURES: readonly Measure[] = [
  ["process_cpu_seconds_total", "User and system CPU time of all threads.", cpuSeconds],
  ["process_start_time_seconds", "When the process started, in Unix time.", () => performance.timeOrigin / 1000],
  ["process_resident_memory_bytes", "Resident memory.", () => process.memoryUsage.rss()],
  ["process_virtual_memory_bytes", "Address space in use.", () => fromProc("status", /^VmSize:\s*(\d+)/m) * 1024],
  ["process_open_fds", "Open file descriptors.", () => readdirSync("/proc/self/fd").length],
  ["process_max_fds", "The limit on file descriptors.", () => fromProc("limits", /^Max open files\s*(\d+)/m)],
  ["nodejs_heap_size_used_bytes", "The main thread's heap in use.", () => getHeapStatistics().used_heap_size],
  ["nodejs_heap_size_total_bytes", "The main thread's whole heap.", () => getHeapStatistics().total_heap_size],
  ["nodejs_external_memory_bytes", "The main thread's buffers.", () => getHeapStatistics().external_memory],
  [
    "nodejs_eventloop_active_seconds_total",
    "Time that the main thread was busy. At a rate of 1 it can take no more queries.",
    () => busyMs() / 1000,
  ],
];

/** Measured at each scrape, so it costs nothing in between. */
export function measureProcess(): MetricValues[] {
  return MEASURES.flatMap(([name, help, read]) => {
    try {
      const type = name.endsWith("_total") ? "counter" : "gauge";
      return { name, help, type, summed: false, series: new Map([["", [read()]]]) };
    } catch {
      // No /proc, or no descriptor left to read it with: the other series matter all the more.
      return [];
    }
  });
}

export function measureHeapSpaces(): MetricValues[] {
  const spaces = getHeapSpaceStatistics();
  const sizes = { total: "space_size", used: "space_used_size", available: "space_available_size" } as const;
  return Object.entries(sizes).map(([kind, field]) => ({
    name: `nodejs_heap_space_size_${kind}_bytes`,
    help: `The ${kind} size of each space in the main thread's heap.`,
    type: "gauge",
    summed: false,
    labels: ["space"],
    series: new Map(spaces.map((space) => [`space="${space.space_name.replace(/_space$/, "")}"`, [space[field]]])),
  }));
}

function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

function fromProc(file: string, pattern: RegExp): number {
  return Number(pattern.exec(readFileSync(`/proc/self/${file}`, "latin1"))?.[1]);
}
