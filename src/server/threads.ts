import type { Worker } from "node:worker_threads";
import type { Corefile } from "../corefile/syntax.ts";
import type { MetricSnapshot } from "../metrics/registry.ts";
import { InputError } from "../text/input-error.ts";
import type { LineLogger } from "../text/logger.ts";
import { messageOf } from "../text/printable.ts";
import { allEnded } from "./lifecycle.ts";

/** Starts a thread that calls `serveAsWorker`. They count from 1. */
export type StartThread = (thread: number) => Promise<Worker>;

export type Order =
  | { readonly step: "prepare"; readonly corefile: Corefile }
  | { readonly step: "stop"; readonly drainMs: number }
  | { readonly step: "listen" | "commit" | "abort" | "metrics" };

export type Report =
  | { readonly kind: "done"; readonly id: number; readonly value?: unknown; readonly error?: string }
  | { readonly kind: "log"; readonly lines: readonly string[] }
  | { readonly kind: "fatal"; readonly text: string };

const NOTHING_TO_SERVE: Corefile = { blocks: [], warnings: [] };

/** The main thread's side of the further threads under `multisocket`. */
export class Threads {
  /** One that is no longer wanted idles rather than ends, so that the sums of metrics never fall. */
  private readonly workers: Worker[] = [];
  private readonly waiting = new Map<number, (report: Extract<Report, { kind: "done" }>) => void>();
  private lastId = 0;

  constructor(
    private readonly startThread: StartThread | undefined,
    private readonly log: LineLogger,
    private readonly fatal: (text: string) => void,
  ) {}

  /** `count` includes the main thread. */
  async prepare(corefile: Corefile, count: number): Promise<void> {
    while (this.startThread && this.workers.length + 1 < count)
      this.adopt(await this.startThread(this.workers.length + 1));
    await allEnded(
      this.workers.map((worker, at) =>
        this.ask(worker, { step: "prepare", corefile: at + 1 < count ? corefile : NOTHING_TO_SERVE }),
      ),
    );
  }

  tell(step: "listen" | "commit" | "abort"): Promise<void> {
    return allEnded(this.workers.map((worker) => this.ask(worker, { step })));
  }

  async gatherMetrics(): Promise<MetricSnapshot[]> {
    const snapshots = await Promise.all(this.workers.map((worker) => this.ask(worker, { step: "metrics" })));
    return snapshots.flat() as MetricSnapshot[];
  }

  stop(drainMs: number): Promise<void> {
    return allEnded(this.workers.map((worker) => this.ask(worker, { step: "stop", drainMs })));
  }

  private adopt(worker: Worker): void {
    this.workers.push(worker);
    worker.on("error", (error) => this.fatal(`a thread has failed: ${messageOf(error)}`));
    worker.on("message", (report: Report) => {
      if (report.kind === "done") this.waiting.get(report.id)?.(report);
      else if (report.kind === "fatal") this.fatal(report.text);
      else for (const line of report.lines) this.log.write(line);
    });
  }

  private ask(worker: Worker, order: Order): Promise<unknown> {
    const id = ++this.lastId;
    worker.postMessage({ id, order });
    return new Promise((resolve, reject) => {
      this.waiting.set(id, ({ value, error }) => {
        this.waiting.delete(id);
        if (error === undefined) resolve(value);
        else reject(new InputError(error));
      });
    });
  }
}
