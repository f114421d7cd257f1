const NOT_QUEUED = -1;

/**
 * Something that may run out of time. Nearly all deadlines are cleared within a millisecond, so they share one
 * timer, which clearing never touches.
 */
export abstract class Deadline {
  /** A binary heap, the earliest first. */
  private static readonly queue: Deadline[] = [];
  private static timer: NodeJS.Timeout | undefined;
  private static timerDueMs = Infinity;

  private dueMs = 0;
  private position = NOT_QUEUED;

  protected abstract onDeadline(): void;

  /** `dueMs` is on the clock of `performance.now()`. */
  setDeadline(dueMs: number): void {
    this.clearDeadline();
    this.dueMs = Math.ceil(dueMs);
    this.settle(Deadline.queue.push(this) - 1);
    Deadline.wakeBy(this.dueMs);
  }

  clearDeadline(): void {
    if (this.position === NOT_QUEUED) return;
    const last = Deadline.queue.pop() as Deadline;
    if (last !== this) last.settle(this.position);
    this.position = NOT_QUEUED;
  }

  /** Moves up or down from a free position until the heap is in order. */
  private settle(free: number): void {
    const { queue } = Deadline;
    let at = free;
    while (at > 0) {
      const parent = queue[(at - 1) >> 1] as Deadline;
      if (parent.dueMs <= this.dueMs) break;
      at = parent.moveTo(at);
    }
    for (let left = 2 * at + 1; left < queue.length; left = 2 * at + 1) {
      let child = queue[left] as Deadline;
      const right = left + 1 < queue.length ? (queue[left + 1] as Deadline) : child;
      if (right.dueMs < child.dueMs) child = right;
      if (child.dueMs >= this.dueMs) break;
      at = child.moveTo(at);
    }
    this.moveTo(at);
  }

  /** Returns the position that it left. */
  private moveTo(position: number): number {
    const left = this.position;
    this.position = position;
    Deadline.queue[position] = this;
    return left;
  }

  private static wakeBy(dueMs: number): void {
    if (dueMs >= Deadline.timerDueMs) return;
    clearTimeout(Deadline.timer);
    Deadline.timerDueMs = dueMs;
    Deadline.timer = setTimeout(Deadline.wake, Math.max(1, dueMs - performance.now())).unref();
  }

  private static wake(): void {
    const { queue } = Deadline;
    const nowMs = performance.now();
    Deadline.timerDueMs = Infinity;
    for (let first = queue[0]; first && first.dueMs <= nowMs; first = queue[0]) {
      first.clearDeadline();
      first.onDeadline();
    }
    if (queue[0]) Deadline.wakeBy(queue[0].dueMs);
  }
}
