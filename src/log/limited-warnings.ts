import { TokenBucket } from "../scheduling/token-bucket.ts";
import type { Logger } from "./logger.ts";

/** For a warning that others can cause at any rate. Those past the limit are counted in the next line. */
export class LimitedWarnings {
  private readonly lines: TokenBucket;
  private unreported = 0;

  constructor(
    private readonly log: Logger,
    burst: number,
    perSecond: number,
  ) {
    this.lines = new TokenBucket(burst, perSecond);
  }

  /** `describe` is called only for a line that is written. */
  warn(describe: () => string): void {
    const nowMs = performance.now();
    if (this.lines.available(nowMs) < 1) {
      this.unreported++;
      return;
    }
    const others = this.unreported > 0 ? ` (and ${this.unreported} more since the last such line)` : "";
    this.log.warning(describe() + others);
    this.lines.take(nowMs);
    this.unreported = 0;
  }
}
