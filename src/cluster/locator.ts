import type { Bytes } from "../dns/bytes.ts";

/** The cells of a node. Nodes are numbered from 1, so that zero ends a chain. */
const HASH = 0;
const OFFSET = 1;
const NEXT = 2;
const CELLS = 3;
const FIRST_CAPACITY = 64;

/**
 * A hash table from a key to the places where it occurs: an owner, and an offset in it. The keys are not kept,
 * so a place costs 24 bytes, a fifth of what it would in a Map, and whoever reads one must check what is there.
 */
export class Locator<Owner> {
  private readonly seed = Math.floor(Math.random() * 2 ** 30);
  private readonly owners: (Owner | undefined)[] = [undefined];
  private buckets = new Int32Array(FIRST_CAPACITY);
  private cells = new Int32Array(FIRST_CAPACITY * CELLS);
  private firstFree = 0;

  add(key: Bytes, owner: Owner, offset = 0): void {
    if (this.firstFree === 0 && this.owners.length === this.buckets.length) this.grow();
    const node = this.firstFree || this.owners.length;
    this.firstFree = this.cell(node, NEXT);
    this.owners[node] = owner;
    this.cells[node * CELLS + HASH] = this.hash(key);
    this.cells[node * CELLS + OFFSET] = offset;
    this.link(node);
  }

  /** Undoes one `add` of this key and owner. */
  remove(key: Bytes, owner: Owner): void {
    const hash = this.hash(key);
    const bucket = this.bucketOf(hash);
    for (let node = this.buckets[bucket], previous = 0; node; previous = node, node = this.cell(node, NEXT)) {
      if (this.owners[node] !== owner || this.cell(node, HASH) !== hash) continue;
      if (previous) this.cells[previous * CELLS + NEXT] = this.cell(node, NEXT);
      else this.buckets[bucket] = this.cell(node, NEXT);
      this.owners[node] = undefined;
      this.cells[node * CELLS + NEXT] = this.firstFree;
      this.firstFree = node;
      return;
    }
  }

  /** Whatever `read` makes of each place that may hold the key. It returns undefined for one that does not. */
  find<Found>(key: Bytes, read: (owner: Owner, offset: number) => Found | undefined): Found[] {
    const hash = this.hash(key);
    const all: Found[] = [];
    for (let node = this.buckets[this.bucketOf(hash)]; node; node = this.cell(node, NEXT)) {
      if (this.cell(node, HASH) !== hash) continue;
      const found = read(this.owners[node] as Owner, this.cell(node, OFFSET));
      if (found !== undefined) all.push(found);
    }
    return all;
  }

  private cell(node: number, cell: number): number {
    return this.cells[node * CELLS + cell] as number;
  }

  private bucketOf(hash: number): number {
    return hash & (this.buckets.length - 1);
  }

  private link(node: number): void {
    const bucket = this.bucketOf(this.cell(node, HASH));
    this.cells[node * CELLS + NEXT] = this.buckets[bucket] as number;
    this.buckets[bucket] = node;
  }

  private grow(): void {
    const cells = new Int32Array(this.cells.length * 2);
    cells.set(this.cells);
    this.cells = cells;
    this.buckets = new Int32Array(this.buckets.length * 2);
    for (let node = 1; node < this.owners.length; node++) this.link(node);
  }

  /** FNV-1a, with the high bits folded into the low ones that choose the bucket. */
  private hash(key: Bytes): number {
    let hash = this.seed;
    for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
    return hash ^ (hash >>> 15);
  }
}
