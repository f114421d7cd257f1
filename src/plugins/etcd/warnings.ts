import type { Logger } from "../../log/logger.ts";

const PERIOD_MS = 60_000;
const MAX_PER_PERIOD = 20;

/** Any query may meet the same fault again, so each is logged once a minute at most. */
export class Warnings {
  private readonly logged = new Set<string>();
  private periodEndsAtMs = 0;

  constructor(private readonly log: Logger) {}

  add(text: string): void {
    const nowMs = performance.now();
    if (nowMs >= this.periodEndsAtMs) {
      this.logged.clear();
      this.periodEndsAtMs = nowMs + PERIOD_MS;
    }
    if (this.logged.size >= MAX_PER_PERIOD || this.logged.has(text)) return;
    this.logged.add(text);
    this.log.warning(text);
  }
}
