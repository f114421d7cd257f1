// Counts by key in a fixed space. When it is full, rare keys are dropped at random and those that stay are credited
// for them (threshold sampling). So a frequent key is counted almost exactly, and any sum of estimates is unbiased.
//
// Keys are 32-bit words, and entries lie one after another. A Map of strings would make garbage for each query.
// A key is known by its hash alone: about one in a million is taken for another.

/** The words of an entry. Its key follows them. */
export enum Field {
  /** The key's length in words, and above its lowest byte a tag of the owner's. */
  Shape = 0,
  Hash = 1,
  Queries = 2,
  /** A float. */
  Estimate = 3,
  Key = 4,
}

const LENGTH_BITS = 8;
const LENGTH_MASK = 2 ** LENGTH_BITS - 1;
const MAX_CAPACITY = 2 ** 16;
/** Clients choose the names. */
const SEED = Math.floor(Math.random() * 2 ** 31);
/** Thinning aims a little lower than it must, so that chance seldom makes it run twice. */
const MARGIN = 0.95;

/** Entries, as a sketch packs them. Plain data, so that threads can pass it on. */
export type Entries = Int32Array;

/** How much more than its estimate says a key is worth keeping. */
export type Favour = (shape: number, source: Int32Array, start: number) => number;

export function shapeOf(keyWords: number, tag: number): number {
  return keyWords | (tag << LENGTH_BITS);
}

export function tagOf(shape: number): number {
  return shape >> LENGTH_BITS;
}

/** Goes on from `hash`, if that is given. */
export function hashWords(source: Int32Array, start: number, end: number, hash = SEED): number {
  let mixed = hash;
  for (let at = start; at < end; at++) {
    mixed = Math.imul(mixed ^ (source[at] as number), 0x9e3779b1);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x85ebca6b);
    mixed ^= mixed >>> 16;
  }
  return mixed;
}

export function entryAfter(words: Entries, at: number): number {
  return at + Field.Key + ((words[at] as number) & LENGTH_MASK);
}

export function floatsOf(words: Entries): Float32Array {
  return new Float32Array(words.buffer, words.byteOffset, words.length);
}

/** For one thinning at a time: each entry's claim to stay. */
const scores = new Float32Array(MAX_CAPACITY / Field.Key);

export class Sketch {
  private readonly words: Int32Array;
  private readonly floats: Float32Array;
  /** An open-addressed table of where the entries start, plus 1. It is never half full. */
  private readonly index: Uint16Array;
  private used = 0;
  private keys = 0;
  /** Of all that was added. */
  private total = 0;
  /** The score that was sure to stay at the last thinning. */
  private threshold = 0;

  /** `capacity` is in words: a power of two, up to MAX_CAPACITY. */
  constructor(
    capacity: number,
    private readonly favour: Favour = () => 1,
  ) {
    this.words = new Int32Array(capacity);
    this.floats = floatsOf(this.words);
    this.index = new Uint16Array(capacity / 2);
  }

  /** In words. */
  get room(): number {
    return this.words.length - this.used;
  }

  get meanEstimate(): number {
    return this.total / this.keys;
  }

  /** The key is in `source`, from `start` on. */
  add(hash: number, shape: number, source: Int32Array, start: number, queries: number, estimate: number): void {
    const at = (this.index[this.slotOf(hash)] as number) - 1;
    this.total += estimate;
    if (at < 0) this.admit(hash, shape, source, start, queries, estimate);
    else {
      (this.words[at + Field.Queries] as number) += queries;
      (this.floats[at + Field.Estimate] as number) += estimate;
    }
  }

  addAll(entries: Entries, isWanted: (at: number) => boolean = () => true): void {
    const floats = floatsOf(entries);
    for (let at = 0; at < entries.length; at = entryAfter(entries, at)) {
      if (!isWanted(at)) continue;
      const hash = entries[at + Field.Hash] as number;
      const queries = entries[at + Field.Queries] as number;
      this.add(hash, entries[at] as number, entries, at + Field.Key, queries, floats[at + Field.Estimate] as number);
    }
  }

  estimateOf(hash: number): number {
    const at = (this.index[this.slotOf(hash)] as number) - 1;
    return at < 0 ? 0 : (this.floats[at + Field.Estimate] as number);
  }

  /** A copy of the entries, after thinning them to at most so many words. */
  pack(maxWords = Infinity): Entries {
    this.thin(maxWords);
    return this.words.slice(0, this.used);
  }

  clear(): void {
    this.total = 0;
    this.restart(0);
  }

  private restart(threshold: number): void {
    this.used = 0;
    this.keys = 0;
    this.threshold = threshold;
    this.index.fill(0);
  }

  /** The slot of the index that leads to this key, or else the empty one that is to. */
  private slotOf(hash: number): number {
    const { words, index } = this;
    const mask = index.length - 1;
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      const at = (index[slot] as number) - 1;
      if (at < 0 || words[at + Field.Hash] === hash) return slot;
    }
  }

  /** A new key gets the chance that the last thinning would have given it, so a flood of them costs little. */
  private admit(
    hash: number,
    shape: number,
    source: Int32Array,
    start: number,
    queries: number,
    estimate: number,
  ): void {
    const { words, threshold } = this;
    const chance = threshold > 0 ? Math.min(1, (estimate * this.favour(shape, source, start)) / threshold) : 1;
    if (chance < 1 && Math.random() >= chance) return;
    const length = shape & LENGTH_MASK;
    if (this.used + Field.Key + length > words.length) this.thin(words.length / 2);
    const at = this.used;
    this.used = at + Field.Key + length;
    this.keys++;
    this.index[this.slotOf(hash)] = at + 1;
    words[at] = shape;
    words[at + Field.Hash] = hash;
    words[at + Field.Queries] = queries;
    this.floats[at + Field.Estimate] = estimate / chance;
    for (let word = 0; word < length; word++) words[at + Field.Key + word] = source[start + word] as number;
  }

  private thin(maxWords: number): void {
    const { words, floats, index, favour } = this;
    while (this.used > maxWords) {
      const end = this.used;
      for (let at = 0, entry = 0; at < end; at = entryAfter(words, at), entry++) {
        scores[entry] = (floats[at + Field.Estimate] as number) * favour(words[at] as number, words, at + Field.Key);
      }
      const threshold = this.thresholdFor(MARGIN * maxWords);
      this.restart(threshold);
      for (let at = 0, next = 0, entry = 0; at < end; at = next, entry++) {
        next = entryAfter(words, at);
        const chance = Math.min(1, (scores[entry] as number) / threshold);
        if (Math.random() >= chance) continue;
        (floats[at + Field.Estimate] as number) /= chance;
        const to = this.used;
        index[this.slotOf(words[at + Field.Hash] as number)] = to + 1;
        for (let from = at; from < next; from++) words[to + from - at] = words[from] as number;
        this.used = to + next - at;
        this.keys++;
      }
    }
  }

  /** The score that is sure to stay, if those below it stay in proportion and so many words are to be left. */
  private thresholdFor(wantedWords: number): number {
    const { words, used } = this;
    for (let threshold = Infinity; ; ) {
      let sureWords = 0;
      let claimed = 0;
      for (let at = 0, entry = 0; at < used; entry++) {
        const size = entryAfter(words, at) - at;
        if ((scores[entry] as number) >= threshold) sureWords += size;
        else claimed += size * (scores[entry] as number);
        at += size;
      }
      const lower = claimed / (wantedWords - sureWords);
      if (!(lower < MARGIN * threshold)) return threshold;
      threshold = lower;
    }
  }
}
