import { hashOf } from "../../corefile/hash.ts";
import type { Corefile } from "../../corefile/syntax.ts";
import type { Metric } from "../../metrics/registry.ts";
import type { Counter, Gauge } from "../../metrics/series.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { messageOf } from "../../text/printable.ts";
import { LoadedText } from "./loaded-text.ts";

/** Reloads the server when the Corefile on disk is no longer the one that it runs. */
export class CorefileWatcher {
  private readonly failures: Counter;
  private readonly version: Metric<Gauge>;
  private readonly loaded: LoadedText;
  private lastParseProblem: string | undefined;
  /** Of the Corefile that runs, or of the last that failed to load: that one is not tried again. */
  private lastHash: string;

  static async open(context: BuiltInContext): Promise<CorefileWatcher> {
    return new CorefileWatcher(context, await hashOf(context.server.corefile));
  }

  private constructor(
    private readonly context: BuiltInContext,
    private readonly runningHash: string,
  ) {
    const { metrics } = context;
    this.lastHash = runningHash;
    this.loaded = new LoadedText(context);
    this.failures = metrics
      .counter({ name: "coredns_reload_failed_total", help: "Changed Corefiles that could not be loaded." })
      .with();
    this.version = metrics.gauge({
      name: "coredns_reload_version_info",
      help: "The hash of the Corefile at its last change.",
      labels: ["hash", "value"],
    });
  }

  announce(): void {
    this.context.log.info(`Running configuration SHA512 = ${this.runningHash}`);
    this.loaded.export();
  }

  async check(): Promise<void> {
    const corefile = await this.read();
    if (!corefile) return;
    const hash = await hashOf(corefile);
    // An edit of comments or layout needs no reload, and is in force as it is.
    if (hash === this.runningHash) this.loaded.replace(corefile);
    if (hash === this.lastHash || this.context.signal.aborted) return;
    this.lastHash = hash;
    this.version.clear();
    this.version.with("sha512", hash).set(1);
    // Not awaited: it may wait long for its data, and a later edit must still be seen.
    this.context.server.reload(corefile).catch((error) => {
      this.failures.add();
      for (const line of linesOf(error)) this.context.log.error(`Corefile changed but reload failed: ${line}`);
    });
  }

  private async read(): Promise<Corefile | undefined> {
    try {
      const corefile = await this.context.server.readCorefile();
      this.lastParseProblem = undefined;
      return corefile;
    } catch (error) {
      // A cause is the system's error: the file may be away for a moment while it is being replaced.
      if (error instanceof Error && error.cause) return undefined;
      // CoreDNS does not count these, but the next Pod to start will fail on them, so they must reach an alert.
      if (messageOf(error) !== this.lastParseProblem) this.failures.add();
      this.lastParseProblem = messageOf(error);
      for (const line of linesOf(error)) this.context.log.warning(`Corefile parse failed: ${line}`);
      return undefined;
    }
  }
}

function linesOf(error: unknown): string[] {
  return messageOf(error).split("\n");
}
