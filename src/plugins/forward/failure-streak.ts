import { performance } from "node:perf_hooks";
import { Rcode } from "../../dns/codes.ts";

/** More than one lookup's worth: two types, each asked twice. */
const FAILURES_IN_A_ROW = 5;
/** Only queries can show that a zone works again, so without any its failures are forgotten after this long. */
const FORGET_MS = 120_000;

export function isFailureCode(rcode: number): boolean {
  return rcode === Rcode.SERVFAIL || rcode === Rcode.REFUSED;
}

/** Whether all that one directive sends is failing. Health checks cannot tell: any reply passes them, for any zone. */
export class FailureStreak {
  private failures = 0;
  private lastAtMs = 0;

  /** An upstream that has come back since the last failure gets the benefit of the doubt. */
  isFailing(recoveredAtMs: number): boolean {
    return this.failures >= FAILURES_IN_A_ROW && this.lastAtMs > recoveredAtMs && !this.isForgotten;
  }

  noteFailure(): void {
    this.failures = this.isForgotten ? 1 : this.failures + 1;
    this.lastAtMs = performance.now();
  }

  noteAnswer(): void {
    this.failures = 0;
  }

  private get isForgotten(): boolean {
    return performance.now() - this.lastAtMs > FORGET_MS;
  }
}
