// A series is found by its labels once and then kept, so that counting a query is an addition and nothing more.

export class Counter {
  value = 0;

  add(amount = 1): void {
    this.value += amount;
  }

  read(): number[] {
    return [this.value];
  }
}

export class Gauge {
  value = 0;

  set(value: number): void {
    this.value = value;
  }

  read(): number[] {
    return [this.value];
  }
}

export class Histogram {
  private readonly bounds: Float64Array;
  /** The count in each bucket, the count above them all, and last the sum. */
  private readonly cells: Float64Array;

  constructor(bounds: readonly number[]) {
    this.bounds = Float64Array.from([...bounds, Infinity]);
    this.cells = new Float64Array(bounds.length + 2);
  }

  observe(value: number): void {
    const { bounds, cells } = this;
    let bucket = 0;
    while (value > (bounds[bucket] as number)) bucket++;
    (cells[bucket] as number)++;
    (cells[bounds.length] as number) += value;
  }

  read(): number[] {
    return [...this.cells];
  }
}

export function exponentialBuckets(first: number, factor: number, count: number): number[] {
  return Array.from({ length: count }, (_, step) => first * factor ** step);
}

/** CoreDNS's buckets for the seconds that a query takes. */
export const QUERY_SECONDS_BUCKETS = exponentialBuckets(0.00025, 2, 16);
