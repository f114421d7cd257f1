// What each question may be answered with, and when. Times are in milliseconds on one clock.

/** How long after a write was confirmed the old answer is still right. */
const IN_FLIGHT_MS = 2000;
/** The same, after the end of an outage. */
const RECOVERY_MS = 10_000;
/** Longer than any reply is waited for. */
const KEEP_MS = 30_000;

export class Truth {
  /** By question, its answers from oldest to newest: `{ answer, replacedAt, overtakenAt }`. */
  #versions = new Map();
  #outages = [];

  constructor(now = () => performance.now()) {
    this.now = now;
  }

  /** States the answer that a question has from the start. */
  set(question, answer) {
    this.#versions.set(question, [{ answer, replacedAt: Infinity, overtakenAt: Infinity }]);
  }

  /** The new answers, as `[question, answer]`, are right from the start of `write`; the old until soon after its end. */
  async change(answers, write) {
    const replaced = answers.map(([question, answer]) => {
      const kept = this.#versions.get(question).filter((version) => this.#endOf(version) > this.now() - KEEP_MS);
      this.#versions.set(question, [...kept, { answer, replacedAt: Infinity, overtakenAt: Infinity }]);
      return kept.at(-1);
    });
    await write();
    for (const version of replaced) version.replacedAt = this.now();
  }

  /** The server can learn of no change while `outage` runs. */
  async excuse(outage) {
    const span = { from: this.now(), to: Infinity };
    this.#outages.push(span);
    await outage();
    span.to = this.now();
  }

  /** The answers that are right for a question sent at `sentAt`. */
  allowed(question, sentAt) {
    return this.#current(question, sentAt).map((version) => version.answer);
  }

  /** Whether a reply is right. Once the server has given an answer, it may never go back to an older one. */
  accepts(question, sentAt, answer) {
    const current = this.#current(question, sentAt);
    const index = current.findIndex((version) => version.answer === answer);
    for (let i = 0; i < index; i++) current[i].overtakenAt = Math.min(current[i].overtakenAt, this.now());
    return index >= 0;
  }

  #current(question, sentAt) {
    return this.#versions.get(question).filter((version) => sentAt <= this.#endOf(version));
  }

  #endOf({ replacedAt, overtakenAt }) {
    let end = replacedAt + IN_FLIGHT_MS;
    for (const { from, to } of this.#outages) if (from <= end) end = Math.max(end, to + RECOVERY_MS);
    return Math.min(end, overtakenAt);
  }
}
