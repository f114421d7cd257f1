/** Timers fire late, and this much of it is made up for. */
const CATCH_UP_MS = 20;
/** More than a second, since queries arrive less evenly than they leave. */
const WINDOW_MS = 1050;

/** Spaces turns evenly. Unlike a token bucket, it lets no second, wherever it begins, hold more than `perSecond`. */
export class Pacer {
  #queue: Promise<void> = Promise.resolve();
  #nextMs = 0;
  /** The times of the last `perSecond` turns, as a ring. */
  readonly #takenAtMs: number[] = [];
  #count = 0;

  constructor(private readonly perSecond: number) {}

  turn(): Promise<void> {
    this.#queue = this.#queue.then(() => this.#wait());
    return this.#queue;
  }

  async #wait(): Promise<void> {
    const slot = this.#count++ % this.perSecond;
    const dueMs = Math.max(this.#nextMs, (this.#takenAtMs[slot] ?? -Infinity) + WINDOW_MS);
    while (performance.now() < dueMs)
      await new Promise((wake) => setTimeout(wake, Math.ceil(dueMs - performance.now())));
    const nowMs = performance.now();
    this.#takenAtMs[slot] = nowMs;
    this.#nextMs = Math.max(dueMs, nowMs - CATCH_UP_MS) + WINDOW_MS / this.perSecond;
  }
}
