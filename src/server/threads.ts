import type { Worker } from "node:worker_threads";
import { type Part, partsOf } from "../corefile/parts.ts";
import type { Corefile } from "../corefile/syntax.ts";
import type { LineLogger } from "../log/logger.ts";
import type { ThreadMetrics } from "../metrics/exposition.ts";
import { isTurnOver, nextTurn } from "../scheduling/turns.ts";
import { allEnded } from "../scheduling/waiting.ts";
import type { Edition } from "./followed.ts";
import type { Editions } from "./staging.ts";
import { Thread } from "./thread.ts";

/** Starts a thread that calls `serveAsWorker`. Further threads are numbered from 1. */
export type StartThread = (thread: number) => Promise<Worker>;

const PARTS_PER_BATCH = 2000;

/** The main thread's side of the further threads under `multisocket`. */
export class Threads {
  /** By number. One that is no longer wanted idles rather than ends, so that the sums of metrics never fall. */
  private readonly threads = new Map<number, Thread>();

  constructor(
    private readonly startThread: StartThread | undefined,
    private readonly log: LineLogger,
    private readonly fatal: (text: string) => void,
  ) {}

  /** `count` includes the main thread. Rejects at the first failure. */
  async prepare(corefile: Corefile, count: number, editions: Editions, signal: AbortSignal): Promise<void> {
    const { threads, startThread, log, fatal } = this;
    for (let number = 1; startThread && number < count; number++) {
      if (threads.has(number)) continue;
      const onFailedStart = (): unknown => threads.delete(number);
      threads.set(number, new Thread(number, await startThread(number), { log, fatal, onFailedStart }));
      signal.throwIfAborted();
    }
    if (threads.size === 0) return;
    await this.send(corefile, signal);
    await Promise.all(this.all().map((each) => each.ask({ step: "prepare", editions, isWanted: each.number < count })));
  }

  /** A thread that is still loading its code, or hangs, gets the order too, but is not waited for. */
  tell(step: "commit" | "abort" | "windDown"): Promise<void> {
    return allEnded(this.all().map((thread) => thread.tell({ step })));
  }

  stop(drainMs: number): Promise<void> {
    return allEnded(this.all().map((thread) => thread.tell({ step: "stop", drainMs })));
  }

  publish(key: string, edition: Edition): void {
    for (const thread of this.all()) void thread.tell({ step: "publish", key, edition });
  }

  gatherMetrics(): Promise<ThreadMetrics[]> {
    return Promise.all(this.all().map((thread) => thread.gatherMetrics()));
  }

  /** Gives each thread's result. Rejects if one fails or hangs. */
  inspect(call: unknown): Promise<unknown[]> {
    return Promise.all(this.all().map((thread) => thread.ask({ step: "inspect", call })));
  }

  hung(): number[] {
    return this.all().flatMap(({ number, isHung }) => (isHung ? number : []));
  }

  /** In batches, because copying a large Corefile to each thread would keep queries waiting. */
  private async send(corefile: Corefile, signal: AbortSignal): Promise<void> {
    const parts: Part[] = [];
    const flush = async (): Promise<void> => {
      for (const thread of this.all()) {
        void thread.tell({ step: "corefile", parts });
        if (isTurnOver()) await nextTurn(signal);
      }
      parts.length = 0;
    };
    for (const part of partsOf(corefile)) if (parts.push(part) === PARTS_PER_BATCH) await flush();
    await flush();
  }

  private all(): Thread[] {
    return [...this.threads.values()];
  }
}
