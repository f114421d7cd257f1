import { createHash } from "node:crypto";
import { parentPort, workerData } from "node:worker_threads";
import { MAX_INPUT_BYTES, mutate, pick } from "./mutate.js";

/** Memory that shows the supervising thread how far the loop is, and which input it is on. */
export class Board {
  constructor(memory = new SharedArrayBuffer(8 + MAX_INPUT_BYTES)) {
    this.memory = memory;
    this.counts = new Uint32Array(memory, 0, 2);
    this.bytes = new Uint8Array(memory, 8);
  }

  get executions() {
    return Atomics.load(this.counts, 0);
  }

  get input() {
    return this.bytes.slice(0, this.counts[1]);
  }

  show(input) {
    this.bytes.set(input);
    this.counts[1] = input.length;
    Atomics.add(this.counts, 0, 1);
  }
}

/**
 * So that a few costly inputs do not take all of the time, their offspring are not bred. The cost is counted in
 * branches taken, since with a clock the same seed would give another run.
 */
const MAX_KEPT_INPUT_BRANCHES = 1_000_000;

/** As AFL does: mutates inputs, and keeps each that takes a new branch, or a known one twice as often as before. */
export async function fuzz({ seeds, run }) {
  const { memory, seconds, executions, replay, words } = workerData;
  const hits = globalThis.__hits;
  const board = new Board(memory);
  /** For each branch, a bit for each power of two that its count has reached. */
  const seen = new Uint8Array(hits.length);
  const reached = () => seen.filter(Boolean).length;
  const cost = () => hits.reduce((sum, count) => sum + count, 0);

  async function isNews(input) {
    board.show(input);
    hits.fill(0);
    await run(input);
    let news = 0;
    for (let branch = 0; branch < hits.length; branch++) {
      if (hits[branch] === 0) continue;
      const bit = 1 << Math.min(7, 31 - Math.clz32(hits[branch]));
      news |= bit & ~seen[branch];
      seen[branch] |= bit;
    }
    return news !== 0;
  }

  const corpus = (replay ? [replay] : seeds()).map((seed) => Buffer.from(seed).subarray(0, MAX_INPUT_BYTES));
  for (const seed of corpus) await isNews(seed);
  const bySeeds = reached();
  const deadline = replay ? 0 : Date.now() + seconds * 1000;
  for (let left = executions; left > 0 && Date.now() < deadline; left--) {
    const input = mutate(pick(corpus), corpus, words);
    if ((await isNews(input)) && cost() < MAX_KEPT_INPUT_BRANCHES) corpus.push(input);
  }
  const digest = createHash("sha256").update(Buffer.concat(corpus)).digest("hex").slice(0, 12);
  parentPort.postMessage({ bySeeds, reached: reached(), kept: corpus.length, digest });
}
