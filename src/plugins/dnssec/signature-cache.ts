import type { Bytes } from "../../dns/bytes.ts";
import { noteRead } from "../../memo/footprint.ts";
import { noteChange } from "../../memo/versions.ts";
import type { Gauge } from "../../metrics/series.ts";

/** The signatures of one set. Times are `Date.now()`'s. */
export interface Signatures {
  /** The data of an RRSIG for each key. */
  readonly data: readonly Bytes[];
  readonly validFromMs: number;
  readonly renewAtMs: number;
}

interface Entry {
  readonly signatures: Signatures;
  hits: number;
  /** What `hits` was when the entry was last spared. */
  sparedAtHits: number;
}

/** A clock that has been set back makes a signature as useless as one that has run on. */
export function isFresh({ validFromMs, renewAtMs }: Omit<Signatures, "data">, nowMs: number): boolean {
  return nowMs >= validFromMs && nowMs < renewAtMs;
}

/**
 * Signatures by the digest of what they cover. When full it drops the oldest entry that has had no hit since it was
 * last looked at, so a flood of new names drives out only itself.
 */
export class SignatureCache {
  private readonly entries = new Map<string, Entry>();
  /** All before it have been deleted. A new iterator would have to step over their places each time. */
  private oldest: Iterator<[string, Entry]> | undefined;
  private isClosed = false;

  constructor(
    private readonly capacity: number,
    /** They count the entries of other caches too. */
    private readonly gauges: readonly Gauge[],
  ) {}

  get(digest: string, nowMs: number): Signatures | undefined {
    const entry = this.entries.get(digest);
    if (!entry || !isFresh(entry.signatures, nowMs)) return undefined;
    noteRead(digest);
    entry.hits++;
    return entry.signatures;
  }

  set(digest: string, signatures: Signatures): void {
    if (this.isClosed) return;
    if (this.entries.has(digest)) noteChange(digest);
    else if (this.entries.size < this.capacity) this.count(1);
    else this.evict();
    this.entries.set(digest, { signatures, hits: 0, sparedAtHits: 0 });
  }

  close(): void {
    this.isClosed = true;
    this.count(-this.entries.size);
    this.entries.clear();
  }

  private evict(): void {
    this.oldest ??= this.entries.entries();
    for (;;) {
      const [digest, entry] = this.oldest.next().value as [string, Entry];
      this.entries.delete(digest);
      if (entry.hits === entry.sparedAtHits) {
        // Only a hit can be part of a remembered reply.
        if (entry.hits > 0) noteChange(digest);
        return;
      }
      entry.sparedAtHits = entry.hits;
      this.entries.set(digest, entry);
    }
  }

  private count(change: number): void {
    for (const gauge of this.gauges) gauge.set(gauge.value + change);
  }
}
