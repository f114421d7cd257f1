import { retryAfterMsOf } from "../kube/api-error.ts";
import { backoffMs } from "../kube/backoff.ts";
import { FailureLog } from "../kube/failure-log.ts";
import type { Counter } from "../metrics/series.ts";
import { messageOf } from "../text/printable.ts";
import type { Session } from "./session.ts";

export interface WorkQueueOptions {
  /** For metrics. */
  readonly name: string;
  /** Reads the newest state for its key, since it is told nothing of what has changed. If it throws, it is retried. */
  work(key: string): void | Promise<void>;
  /** The least time between two runs for one key. */
  readonly restMs?: number;
  /** Called after each run, failed or not. */
  onDone?(): void;
}

interface Item {
  /** When it is next wanted. Undefined if it is not. */
  dueAtMs: number | undefined;
  /** The end of its rest or backoff, which no `add` cuts short. */
  notBeforeMs: number;
  isRunning: boolean;
  timer: NodeJS.Timeout | undefined;
  failure: { readonly message: string; readonly count: number; readonly log: FailureLog } | undefined;
}

/** Changes that come in a burst share a run. */
const GATHER_MS = 10;

/** Runs work for each key that is added: never twice at once for a key, and no key holds up another. */
export class WorkQueue {
  readonly #session: Session;
  readonly #options: WorkQueueOptions;
  readonly #items = new Map<string, Item>();
  readonly #runs: Readonly<Record<"success" | "error", Counter>>;

  constructor(session: Session, options: WorkQueueOptions) {
    const help = "Runs of a controller's work, by queue and result.";
    const runs = session.metrics.counter({ name: "portolan_controller_runs_total", help, labels: ["queue", "result"] });
    this.#session = session;
    this.#options = options;
    this.#runs = { success: runs.with(options.name, "success"), error: runs.with(options.name, "error") };
    session.signal.addEventListener("abort", () => {
      for (const { timer } of this.#items.values()) clearTimeout(timer);
    });
  }

  /** Of several requests for a key, the earliest counts. */
  add(key: string, afterMs = GATHER_MS): void {
    const item = this.#items.get(key) ?? newItem();
    this.#items.set(key, item);
    item.dueAtMs = Math.min(item.dueAtMs ?? Infinity, performance.now() + afterMs);
    this.#schedule(key, item);
  }

  /** Why the last run for this key failed, if it did. */
  failureOf(key: string): string | undefined {
    return this.#items.get(key)?.failure?.message;
  }

  #schedule(key: string, item: Item): void {
    if (item.isRunning || this.#session.signal.aborted) return;
    clearTimeout(item.timer);
    const waitMs = Math.max(item.dueAtMs ?? 0, item.notBeforeMs) - performance.now();
    const next = (): unknown => (item.dueAtMs === undefined ? this.#items.delete(key) : this.#run(key, item));
    item.timer = setTimeout(next, Math.max(0, Math.ceil(waitMs)));
  }

  async #run(key: string, item: Item): Promise<void> {
    const { work, restMs = 0, onDone } = this.#options;
    let pauseMs = restMs;
    item.dueAtMs = undefined;
    item.isRunning = true;
    try {
      await work(key);
      item.failure = undefined;
    } catch (error) {
      if (this.#session.signal.aborted) return;
      const { count = 0, log = new FailureLog(this.#session.log) } = item.failure ?? {};
      log.failed(error);
      item.failure = { message: messageOf(error), count: count + 1, log };
      item.dueAtMs = 0;
      pauseMs = backoffMs(count + 1, retryAfterMsOf(error));
    }
    this.#runs[item.failure ? "error" : "success"].add();
    item.isRunning = false;
    item.notBeforeMs = performance.now() + pauseMs;
    this.#schedule(key, item);
    onDone?.();
  }
}

function newItem(): Item {
  return { dueAtMs: undefined, notBeforeMs: 0, isRunning: false, timer: undefined, failure: undefined };
}
