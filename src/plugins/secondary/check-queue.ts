import { setTimeout as sleep } from "node:timers/promises";
import { MemoryShortage } from "../../memory/guard.ts";

/** By default BIND sends ten zones at once, and refuses more. */
const MAX_AT_ONCE = 8;
/** A primary that is down refuses at once, and thousands of members would keep the thread and the log busy. */
const PAUSE_AFTER_FAILURE_MS = 50;
/** Finding that memory is short takes a full collection, which thousands of members must not repeat one by one. */
const REST_AFTER_SHORTAGE_MS = 10_000;

export interface Checked {
  /** Never rejects. Resolves to what went wrong, if anything did. */
  check(): Promise<unknown>;
}

/** The zones that wait for the same primaries. */
export class CheckQueue {
  private readonly urgent = new Set<Checked>();
  private readonly routine = new Set<Checked>();
  private running = 0;
  private rest: NodeJS.Timeout | undefined;

  add(zone: Checked, isUrgent: boolean): void {
    if (isUrgent) this.routine.delete(zone);
    (isUrgent || this.urgent.has(zone) ? this.urgent : this.routine).add(zone);
    this.advance();
  }

  remove(zone: Checked): void {
    this.urgent.delete(zone);
    this.routine.delete(zone);
  }

  close(): void {
    clearTimeout(this.rest);
  }

  private advance(): void {
    while (this.running < MAX_AT_ONCE) {
      const [zone] = this.urgent.size > 0 || this.rest ? this.urgent : this.routine;
      if (!zone) return;
      this.remove(zone);
      void this.run(zone);
    }
  }

  private async run(zone: Checked): Promise<void> {
    this.running++;
    const problem = await zone.check();
    if (problem instanceof MemoryShortage)
      this.rest ??= setTimeout(() => this.resume(), REST_AFTER_SHORTAGE_MS).unref();
    if (problem) await sleep(PAUSE_AFTER_FAILURE_MS, undefined, { ref: false });
    this.running--;
    this.advance();
  }

  private resume(): void {
    this.rest = undefined;
    this.advance();
  }
}
