// Counts by key in a fixed space. When it is full, rare keys are dropped at random and those that stay are credited
// for them (threshold sampling). So a frequent key is counted almost exactly, and any sum of estimates is unbiased.
//
// Keys are 32-bit words, and entries lie one after another. A Map of strings would make garbage for each query.

/** The words of an entry. Its key follows them. */
export enum Field {
  /** The key's length in words, and above its lowest byte a tag that is part of the key. */
  Shape = 0,
  Queries = 1,
  /** A float. */
  Estimate = 2,
  Key = 3,
}

const LENGTH_BITS = 8;
const LENGTH_MASK = 2 ** LENGTH_BITS - 1;
const SEED = Math.floor(Math.random() * 2 ** 31);
/** Thinning aims a little lower than it must, so that chance seldom makes it run twice. */
const MARGIN = 0.95;

/** Entries, as a sketch packs them. Plain data, so that threads can pass it on. */
export type Entries = Int32Array;

/** How much more than its estimate says an entry is worth keeping. */
export type Favour = (words: Int32Array, at: number) => number;

export function shapeOf(keyWords: number, tag: number): number {
  return keyWords | (tag << LENGTH_BITS);
}

export function tagOf(shape: number): number {
  return shape >> LENGTH_BITS;
}

export function entryAfter(words: Entries, at: number): number {
  return at + Field.Key + ((words[at] as number) & LENGTH_MASK);
}

export function floatsOf(words: Entries): Float32Array {
  return new Float32Array(words.buffer, words.byteOffset, words.length);
}

/** For one thinning at a time: each entry's claim to stay. */
let scores: Float32Array | undefined;

export class Sketch {
  private readonly words: Int32Array;
  private readonly floats: Float32Array;
  /** An open-addressed table of where the entries start, plus 1. It is never more than half full. */
  private readonly index: Uint16Array;
  private used = 0;

  /** `capacity` is in words: a power of two, up to 2 ** 16. */
  constructor(
    capacity: number,
    private readonly favour: Favour = () => 1,
  ) {
    this.words = new Int32Array(capacity);
    this.floats = floatsOf(this.words);
    this.index = new Uint16Array(capacity / 2);
  }

  /** The key is in `source`, from `start` on. */
  add(shape: number, source: Int32Array, start: number, queries: number, estimate: number): void {
    const { words, floats, index } = this;
    const length = shape & LENGTH_MASK;
    if (this.used + Field.Key + length > words.length) this.thin(words.length / 2);
    const slot = this.slotOf(shape, source, start);
    let at = (index[slot] as number) - 1;
    if (at < 0) {
      at = this.used;
      this.used = at + Field.Key + length;
      index[slot] = at + 1;
      words[at] = shape;
      words[at + Field.Queries] = 0;
      floats[at + Field.Estimate] = 0;
      for (let word = 0; word < length; word++) words[at + Field.Key + word] = source[start + word] as number;
    }
    (words[at + Field.Queries] as number) += queries;
    (floats[at + Field.Estimate] as number) += estimate;
  }

  addAll(entries: Entries, isWanted: (at: number) => boolean = () => true): void {
    const floats = floatsOf(entries);
    for (let at = 0; at < entries.length; at = entryAfter(entries, at)) {
      if (!isWanted(at)) continue;
      const queries = entries[at + Field.Queries] as number;
      this.add(entries[at] as number, entries, at + Field.Key, queries, floats[at + Field.Estimate] as number);
    }
  }

  estimateOf(shape: number, source: Int32Array, start: number): number {
    const at = (this.index[this.slotOf(shape, source, start)] as number) - 1;
    return at < 0 ? 0 : (this.floats[at + Field.Estimate] as number);
  }

  /** A copy of the entries, after thinning them to at most so many words. */
  pack(maxWords = Infinity): Entries {
    this.thin(maxWords);
    return this.words.slice(0, this.used);
  }

  clear(): void {
    this.used = 0;
    this.index.fill(0);
  }

  /** The slot of the index that leads to this key, or else the empty one that is to. */
  private slotOf(shape: number, source: Int32Array, start: number): number {
    const { words, index } = this;
    const length = shape & LENGTH_MASK;
    const mask = index.length - 1;
    let hash = SEED ^ shape;
    for (let word = 0; word < length; word++) {
      hash = Math.imul(hash ^ (hash >>> 15) ^ (source[start + word] as number), 0x9e3779b1);
    }
    for (let slot = (hash >>> 16) & mask; ; slot = (slot + 1) & mask) {
      const at = (index[slot] as number) - 1;
      if (at < 0) return slot;
      if (words[at] !== shape) continue;
      let same = 0;
      while (same < length && words[at + Field.Key + same] === source[start + same]) same++;
      if (same === length) return slot;
    }
  }

  private thin(maxWords: number): void {
    const { words, floats, index, favour } = this;
    while (this.used > maxWords) {
      scores ??= new Float32Array(2 ** 16 / (Field.Key + 1));
      const end = this.used;
      for (let at = 0, entry = 0; at < end; at = entryAfter(words, at), entry++) {
        scores[entry] = (floats[at + Field.Estimate] as number) * favour(words, at);
      }
      const threshold = this.thresholdFor(MARGIN * maxWords, scores);
      this.clear();
      for (let at = 0, next = 0, entry = 0; at < end; at = next, entry++) {
        next = entryAfter(words, at);
        const chance = Math.min(1, (scores[entry] as number) / threshold);
        if (Math.random() >= chance) continue;
        (floats[at + Field.Estimate] as number) /= chance;
        const to = this.used;
        index[this.slotOf(words[at] as number, words, at + Field.Key)] = to + 1;
        for (let from = at; from < next; from++) words[to + from - at] = words[from] as number;
        this.used = to + next - at;
      }
    }
  }

  /** The score that is sure to stay, if those below it stay in proportion and so many words are to be left. */
  private thresholdFor(wantedWords: number, scores: Float32Array): number {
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
