import { randomInt } from "node:crypto";
import type { Query } from "../../server/query.ts";
import type { Flight } from "./flight.ts";
import { questionKey } from "./question-key.ts";

const BUCKET_BITS = 12;
/** Only one name asked in many ways at once fills a bucket. The rest of those then go upstream unmerged. */
const MAX_PER_BUCKET = 16;
const SEED = randomInt(2 ** 31);

/**
 * The flights that others may join. Not a Map: one whose keys come and go this fast keeps replacing its table, and
 * the discarded tables drag every flight, with its promises and its reply, into the collector's old generation.
 */
export class OpenQuestions {
  private readonly buckets: (Flight | undefined)[] = Array.from({ length: 2 ** BUCKET_BITS });

  find(query: Query, bucket: number): Flight | undefined {
    let key: string | undefined;
    for (let flight = this.buckets[bucket]; flight; flight = flight.nextInBucket) {
      if (flight.query.name !== query.name) continue;
      key ??= questionKey(query);
      flight.key ??= questionKey(flight.query);
      if (flight.key === key) return flight;
    }
    return undefined;
  }

  add(flight: Flight, bucket: number): void {
    let count = 0;
    for (let other = this.buckets[bucket]; other; other = other.nextInBucket) count++;
    if (count === MAX_PER_BUCKET) return;
    flight.nextInBucket = this.buckets[bucket];
    this.buckets[bucket] = flight;
  }

  remove(flight: Flight, bucket: number): void {
    let before = this.buckets[bucket];
    if (before === flight) this.buckets[bucket] = flight.nextInBucket;
    while (before && before.nextInBucket !== flight) before = before.nextInBucket;
    if (before) before.nextInBucket = flight.nextInBucket;
    flight.nextInBucket = undefined;
  }
}

export function bucketOf({ name, type }: Query): number {
  let hash = SEED ^ type;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ name.charCodeAt(at), 0x9e3779b1);
  return hash >>> (32 - BUCKET_BITS);
}
