import { randomInt } from "node:crypto";

/** Room for some 35,000 usual queries with their replies. Only the part in use takes memory. */
const ARENA_WORDS = 2 * 2 ** 20;
const PLACES = 2 ** 16;
const MAX_PROBES = 8;
export const MAX_KEY_WORDS = 64;
const SEED = randomInt(2 ** 31);

/**
 * Maps a few words to a few more. Entries lie end to end in one array, so they give the collector no work and a
 * lookup touches little memory. Nothing is removed: when the array is full, all is forgotten and learnt anew.
 */
export class WordTable {
  /** Where the caller puts the key before `find`. */
  readonly key = new Int32Array(MAX_KEY_WORDS);
  readonly arena = new Int32Array(ARENA_WORDS);
  /** Pairs of a hash and where its entry starts; 0 for none. An entry is its key's length, the key and the value. */
  private readonly places = new Int32Array(2 * PLACES);
  /** Traces of the keys that were not found. */
  private readonly sightings = new Uint16Array(PLACES);
  private used = 1;
  private hasSightings = false;
  // What the last `find` learnt.
  private keyWords = 0;
  private hash = 0;
  private place = -1;

  /** Where the value starts in the arena, or 0. */
  find(keyWords: number): number {
    const { key, places, arena } = this;
    let hash = SEED;
    for (let at = 0; at < keyWords; at++) hash = Math.imul(hash ^ (hash >>> 15) ^ (key[at] as number), 0x9e3779b1);
    hash ^= hash >>> 16;
    this.keyWords = keyWords;
    this.hash = hash;
    for (let probe = 0; probe < MAX_PROBES; probe++) {
      const place = 2 * ((hash + probe) & (PLACES - 1));
      const entry = places[place + 1] as number;
      this.place = place;
      if (entry === 0) return 0;
      if (places[place] !== hash || arena[entry] !== keyWords) continue;
      let same = 0;
      while (same < keyWords && arena[entry + 1 + same] === key[same]) same++;
      if (same === keyWords) return entry + 1 + keyWords;
    }
    this.place = -1;
    return 0;
  }

  /** Whether the key of the last `find` has probably been here before. One that comes only once is not worth adding. */
  isFamiliar(): boolean {
    const at = this.hash & (PLACES - 1);
    const trace = (this.hash >>> 16) | 1;
    const wasSeen = this.sightings[at] === trace;
    this.sightings[at] = trace;
    this.hasSightings = true;
    return wasSeen;
  }

  /** Gives the key of the last `find` a new value. Returns where to write it, or 0 if there is no room. */
  add(valueWords: number): number {
    const { keyWords, place, used } = this;
    const valueAt = used + 1 + keyWords;
    if (place < 0) return 0;
    if (valueAt + valueWords > ARENA_WORDS) {
      this.clear();
      return 0;
    }
    this.arena[used] = keyWords;
    for (let at = 0; at < keyWords; at++) this.arena[used + 1 + at] = this.key[at] as number;
    this.places[place] = this.hash;
    this.places[place + 1] = used;
    this.used = valueAt + valueWords;
    return valueAt;
  }

  clear(): void {
    if (this.used > 1) this.places.fill(0);
    if (this.hasSightings) this.sightings.fill(0);
    this.used = 1;
    this.hasSightings = false;
    this.place = -1;
  }
}
