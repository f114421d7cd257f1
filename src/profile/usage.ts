// What a thread has used in all. V8's samples cover only a part of that, and a profile shows the rest too.
import type { Runtime } from "node:inspector";
import type { Post } from "./inspector.ts";

export interface ThreadUsage {
  /** 0 for the main thread, and null for a worker that a user's plugin started. */
  readonly thread: number | null;
  /** 0 where the kernel does not tell. */
  readonly cpuNanos: number;
  readonly heapBytes: number;
  readonly bufferBytes: number;
}

/** Text, because it runs in the thread that it describes. The inspector lends it `require`. */
const EXPRESSION = `{
  const { isMainThread, workerData } = require("node:worker_threads");
  const { existsSync, readFileSync } = require("node:fs");
  const { used_heap_size, external_memory } = require("node:v8").getHeapStatistics();
  const schedstat = "/proc/thread-self/schedstat";
  ({
    thread: isMainThread ? 0 : (workerData?.thread ?? null),
    cpuNanos: existsSync(schedstat) ? parseInt(readFileSync(schedstat, "latin1")) : 0,
    heapBytes: used_heap_size,
    bufferBytes: external_memory,
  });
}`;

export async function readUsage(post: Post): Promise<ThreadUsage> {
  const { result, exceptionDetails } = await post<Runtime.EvaluateReturnType>("Runtime.evaluate", {
    expression: EXPRESSION,
    includeCommandLineAPI: true,
    returnByValue: true,
  });
  if (exceptionDetails) throw new Error(result.description);
  return result.value as ThreadUsage;
}
