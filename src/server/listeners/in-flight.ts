/** Counts a listener's unanswered queries or open connections, so that closing can wait for them. */
export class InFlight {
  private count = 0;
  private onEmpty: (() => void) | undefined = undefined;

  enter(): void {
    this.count++;
  }

  readonly leave = (): void => {
    if (--this.count === 0) this.onEmpty?.();
  };

  drain(maxMs: number): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, this.count === 0 ? 0 : maxMs);
      this.onEmpty = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}
