import type { Worker } from "node:worker_threads";
import type { Part } from "../corefile/parts.ts";
import type { LineLogger } from "../log/logger.ts";
import type { ThreadMetrics } from "../metrics/exposition.ts";
import type { MetricValues } from "../metrics/registry.ts";
import { Coalescer } from "../scheduling/coalescer.ts";
import { withinTime } from "../scheduling/waiting.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf } from "../text/printable.ts";
import type { Edition } from "./followed.ts";
import type { Editions } from "./staging.ts";

export type ThreadOrder =
  | { readonly step: "corefile"; readonly parts: readonly Part[] }
  | { readonly step: "prepare"; readonly editions: Editions; readonly isWanted: boolean }
  | { readonly step: "publish"; readonly key: string; readonly edition: Edition }
  | { readonly step: "inspect"; readonly call: unknown }
  | { readonly step: "stop"; readonly drainMs: number }
  | { readonly step: "commit" | "abort" | "windDown" | "metrics" | "ping" };

type ReportedMetric = MetricValues & { readonly series: Map<string, readonly number[]> };

export type ThreadReport =
  | { readonly kind: "done"; readonly id: number; readonly value?: unknown; readonly error?: string }
  | { readonly kind: "metric"; readonly metric: ReportedMetric }
  | { readonly kind: "log"; readonly lines: readonly string[] }
  | { readonly kind: "fatal"; readonly text: string };

interface ThreadOwner {
  readonly log: LineLogger;
  fatal(text: string): void;
  onFailedStart(): void;
}

/** Silence is counted in pings and not by the clock, so that a pause of the whole process is blamed on no thread. */
const PING_MS = 1000;
const PINGS_UNTIL_HUNG = 3;
const PINGS_UNTIL_FATAL = 30;
const METRICS_WAIT_MS = 1000;

/**
 * One further thread, as the main thread sees it. If it ends before its first answer, only the load that wanted it
 * fails. If it ends or hangs later the process must end, because its sockets swallow their share of the queries.
 */
export class Thread {
  private hasStarted = false;
  private unansweredPings = 0;
  private readonly metrics = new Map<string, ReportedMetric>();
  private readonly gathering = new Coalescer(() => this.tell({ step: "metrics" }));
  private readonly waiting = new Map<number, (value: unknown, error: string | undefined) => void>();
  private lastId = 0;

  constructor(
    readonly number: number,
    private readonly worker: Worker,
    private readonly owner: ThreadOwner,
  ) {
    const pings = setInterval(() => this.ping(), PING_MS).unref();
    let cause: string | undefined;
    worker.on("error", (error) => (cause = messageOf(error)));
    worker.on("exit", (status) => {
      clearInterval(pings);
      const problem = `a thread has failed: ${cause ?? `it ended with status ${status}`}`;
      if (this.hasStarted) owner.fatal(problem);
      else owner.onFailedStart();
      this.failAll(problem);
    });
    worker.on("message", (report: ThreadReport) => this.receive(report));
  }

  get isHung(): boolean {
    return this.unansweredPings > PINGS_UNTIL_HUNG;
  }

  /** Rejects if the thread cannot carry out the order, ends or hangs. */
  ask(order: ThreadOrder): Promise<unknown> {
    const id = ++this.lastId;
    this.worker.postMessage({ id, order });
    return new Promise((resolve, reject) => {
      this.waiting.set(id, (value, error) => {
        this.waiting.delete(id);
        if (error === undefined) resolve(value);
        else reject(new InputError(error));
      });
    });
  }

  /** For an order that cannot fail. It holds up no reload and no shutdown for a thread that does not answer. */
  async tell(order: ThreadOrder): Promise<void> {
    const done = this.ask(order).catch(() => {});
    if (this.hasStarted && !this.isHung) await done;
  }

  /** If the thread does not answer in time, these are the metrics that it gave last. */
  async gatherMetrics(): Promise<ThreadMetrics> {
    await withinTime(METRICS_WAIT_MS, "gathering", this.gathering.run(undefined)).catch(() => {});
    return this.metrics;
  }

  private receive(report: ThreadReport): void {
    const { log, fatal } = this.owner;
    if (this.isHung) log.info(`Thread ${this.number} answers again`);
    this.unansweredPings = 0;
    if (report.kind === "log") for (const line of report.lines) log.write(line);
    else if (report.kind === "metric") this.update(report.metric);
    else if (report.kind === "fatal") fatal(report.text);
    else {
      this.hasStarted = true;
      this.waiting.get(report.id)?.(report.value, report.error);
    }
  }

  /** In place, or each scraper that has stopped reading would keep the values that it began with. */
  private update(metric: ReportedMetric): void {
    const known = this.metrics.get(metric.name)?.series;
    if (!known) return void this.metrics.set(metric.name, metric);
    for (const labels of known.keys()) if (!metric.series.has(labels)) known.delete(labels);
    for (const [labels, values] of metric.series) known.set(labels, values);
  }

  private ping(): void {
    if (!this.hasStarted) return;
    const { log, fatal } = this.owner;
    const seconds = this.unansweredPings++;
    const problem = `thread ${this.number} has not answered for ${seconds}s`;
    if (seconds === 0) void this.tell({ step: "ping" });
    if (seconds === PINGS_UNTIL_HUNG) log.error(`${problem}, and its share of the queries is lost; /health fails`);
    if (seconds === PINGS_UNTIL_FATAL) fatal(problem);
    if (this.isHung) this.failAll(problem);
  }

  private failAll(problem: string): void {
    for (const settle of this.waiting.values()) settle(undefined, problem);
  }
}
