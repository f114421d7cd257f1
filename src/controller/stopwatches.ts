/** For decisions that depend on how long something has lasted. Nothing polls: it asks for a pass when one is due. */
export class Stopwatches {
  readonly #states = new Map<string, { readonly state: unknown; readonly sinceMs: number }>();

  constructor(private readonly wakeAfter: (ms: number) => void) {}

  /** Whether `subject` has been in this state for so long. A falsy state never lasts, and resets the watch. */
  hasLasted(subject: string, state: unknown, forMs: number): boolean {
    const nowMs = performance.now();
    const known = this.#states.get(subject);
    if (!state) {
      this.#states.delete(subject);
      return false;
    }
    const sinceMs = known?.state === state ? known.sinceMs : nowMs;
    this.#states.set(subject, { state, sinceMs });
    const leftMs = sinceMs + forMs - nowMs;
    if (leftMs > 0) this.wakeAfter(leftMs);
    return leftMs <= 0;
  }
}
