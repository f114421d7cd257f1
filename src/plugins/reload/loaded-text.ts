import { createHash } from "node:crypto";
import type { Corefile } from "../../corefile/syntax.ts";
import type { BuiltInContext } from "../../server/context.ts";

/** Tells whoever wrote the Corefile, such as the operator, which text is in force. */
export class LoadedText {
  private corefile: Corefile;
  private sha256: string | undefined;

  constructor(private readonly context: BuiltInContext) {
    this.corefile = context.server.corefile;
  }

  replace(corefile: Corefile): void {
    if (corefile !== this.corefile) [this.corefile, this.sha256] = [corefile, undefined];
  }

  /** Until this load stops. The load after it starts sooner than that, and has the last word in a scrape. */
  export(): void {
    const { metrics } = this.context;
    const help = "The SHA-256 of the Corefile that is in force.";
    const info = metrics.gauge({ name: "portolan_corefile_info", help, labels: ["sha256"] });
    const stopCollecting = metrics.onCollect(() => {
      this.sha256 ??= createHash("sha256")
        .update(this.corefile.text ?? "")
        .digest("hex");
      info.clear();
      info.with(this.sha256).set(1);
    });
    this.context.onStop(() => {
      stopCollecting();
      info.clear();
    });
  }
}
