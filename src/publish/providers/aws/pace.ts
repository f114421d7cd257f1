import { setTimeout as sleep } from "node:timers/promises";

/**
 * Lets a server see at most `count` jobs within `windowMs`, and holds none back below that. A job's slot is free one
 * window after its end, since we cannot know when its request arrived. A token bucket would add its burst to its rate.
 */
export class Pace {
  /** When each slot will be free. */
  private readonly slots: Promise<number>[];

  constructor(
    count: number,
    private readonly windowMs: number,
    private readonly signal: AbortSignal,
  ) {
    this.slots = Array(count).fill(Promise.resolve(0));
  }

  run<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = (this.slots.shift() as Promise<number>).then(async (freeAtMs) => {
      const waitMs = Math.ceil(freeAtMs - performance.now());
      if (waitMs > 0) await sleep(waitMs, undefined, { signal: this.signal });
      return job();
    });
    const free = (): number => performance.now() + this.windowMs;
    this.slots.push(result.then(free, free));
    return result;
  }
}
