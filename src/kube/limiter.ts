import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { TokenBucket } from "../scheduling/token-bucket.ts";

/** Absent or 0 means no limit. */
export interface RequestLimits {
  readonly qps?: number | undefined;
  /** Requests that may start at once under `qps`; by default 10, as in client-go. */
  readonly burst?: number | undefined;
  readonly maxInFlight?: number | undefined;
}

/** A token bucket, and a cap on the requests in flight. */
export class Limiter {
  private readonly departures = new EventEmitter().setMaxListeners(0);
  private inFlight = 0;
  private readonly bucket: TokenBucket | undefined;
  private readonly maxInFlight: number;

  constructor({ qps, burst, maxInFlight }: RequestLimits) {
    this.bucket = qps ? new TokenBucket(burst || 10, qps) : undefined;
    this.maxInFlight = maxInFlight || Infinity;
  }

  /** Waits for a turn. Each call that returns must be followed by one `leave`. */
  async enter(signal: AbortSignal | undefined): Promise<void> {
    const waitMs = this.bucket?.take(performance.now()) ?? 0;
    if (waitMs >= 1) await sleep(waitMs, undefined, { signal });
    while (this.inFlight >= this.maxInFlight) await once(this.departures, "left", { signal });
    this.inFlight++;
  }

  leave(): void {
    this.inFlight--;
    this.departures.emit("left");
  }
}
