import type { Counter, Histogram } from "../../metrics/series.ts";

/** All that answering a query did besides building its reply, so that a repeat of the query can do the same. */
export class Recording {
  readonly counters: Counter[] = [];
  readonly sizes: (readonly [Histogram, number])[] = [];
  /** Gets the seconds since the query arrived. */
  timer: Histogram | undefined = undefined;
  /** On the clock of `performance.now()`. */
  validUntilMs = Infinity;
}
