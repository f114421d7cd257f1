import { performance } from "node:perf_hooks";
import type { Logger } from "../../log/logger.ts";
import { noteUnrepeatable } from "../../memo/footprint.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { Counter, Gauge } from "../../metrics/series.ts";
import { quote } from "../../text/printable.ts";

/** Between two lines on losses, and between two on connections. */
const QUIET_MS = 10_000;

/** What the log and the metrics say of one endpoint. */
export class Health {
  /** Fit for the log. */
  readonly name: string;
  private readonly dropped: Counter;
  private readonly collectors: Gauge;
  private unreported = 0;
  private quiet: NodeJS.Timeout | undefined;
  private complainedAtMs = -Infinity;
  private awaitsRecovery = false;

  constructor(
    endpoint: string,
    private readonly log: Logger,
    metrics: Registry,
  ) {
    const labels = ["endpoint"];
    this.name = quote(endpoint);
    const dropped = metrics.counter({
      name: "portolan_dnstap_dropped_total",
      help: "dnstap messages that a collector did not get.",
      labels,
    });
    dropped.showAtZero(endpoint);
    this.dropped = dropped.with(endpoint);
    this.collectors = metrics
      .gauge({ name: "portolan_dnstap_collectors", help: "dnstap collectors that are connected.", labels })
      .with(endpoint);
  }

  noteLoss(messages: number): void {
    if (messages === 0) return;
    // The query in hand only filled the batch, and its repeats must not count the loss again.
    noteUnrepeatable();
    this.dropped.add(messages);
    this.unreported += messages;
    if (!this.quiet) this.reportLosses();
  }

  noteCollectors(change: 1 | -1): void {
    this.collectors.set(this.collectors.value + change);
  }

  complain(level: "error" | "warning", text: string): void {
    if (performance.now() < this.complainedAtMs + QUIET_MS) return;
    this.complainedAtMs = performance.now();
    this.awaitsRecovery = true;
    this.log[level](text);
  }

  /** Logged only after a complaint, so that a collector that comes and goes cannot flood the log. */
  noteRecovery(text: string): void {
    if (this.awaitsRecovery) this.log.info(text);
    this.awaitsRecovery = false;
  }

  /** Also for the end, when there will be no later line. */
  reportLosses(): void {
    clearTimeout(this.quiet);
    this.quiet = undefined;
    if (this.unreported === 0) return;
    this.log.warning(`Dropped dnstap messages: ${this.unreported}, for ${this.name}`);
    this.unreported = 0;
    this.quiet = setTimeout(() => this.reportLosses(), QUIET_MS).unref();
  }
}
