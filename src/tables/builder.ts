import { type Bytes, hashOf } from "../dns/bytes.ts";
import { Arena } from "../memory/arena.ts";
import { bucketOf, Header, hashOfTag, List, Table, type TableBytes, Value } from "./table.ts";

/** Random, as others choose the names in a block list. One for the thread, so that equal content has equal bytes. */
const SEED = Math.floor(Math.random() * 2 ** 30);
const EMPTY = new Uint8Array(Int32Array.of(SEED, 0, 0).buffer);

/** A table that is being filled, and can be read meanwhile. No call takes longer for its being large. */
export class TableBuilder extends Table {
  private readonly content = new Arena(512);
  private readonly bucketArena = new Arena(64);

  constructor() {
    super(EMPTY);
    this.allocate(Header.BYTES);
    this.write(Header.SEED, SEED);
  }

  /** In bytes, so far. */
  get size(): number {
    return this.content.length + this.bucketArena.length;
  }

  /** Finds the key, or adds it with no values. It must not be empty. */
  add(key: Bytes): number {
    const hash = hashOf(key, SEED);
    const known = this.findHashed(key, hash);
    if (known) return known;
    const added = this.addList(hash, key);
    this.joinRing(Header.KEYS, added);
    return added;
  }

  append(key: number, tag: number, content: Bytes | Uint8Array): void {
    const list = this.list(key, tag) || this.startList(key, tag);
    const value = this.allocate(Value.BYTES + content.length);
    this.write(value + Value.LENGTH, content.length);
    if (typeof content === "string") this.writeBytes(value + Value.BYTES, content);
    else this.bytes.set(content, value + Value.BYTES);
    this.joinRing(list + List.VALUES, value);
  }

  finish(): TableBytes {
    const at = this.allocate(4 * this.listCount);
    this.bucketArena.bytes.copy(this.bytes, at, 0, 4 * this.listCount);
    this.write(Header.LISTS, this.listCount);
    return this.content.finish();
  }

  private startList(key: number, tag: number): number {
    let list = key;
    if (this.hasValues(key)) {
      list = this.addList(hashOfTag(this.read(key + List.HASH), tag), "");
      this.write(list + List.RELATIVES, key);
      this.joinRing(key + List.RELATIVES, list);
    }
    this.write(list + List.TAG, tag);
    return list;
  }

  private addList(hash: number, key: Bytes): number {
    const list = this.allocate(List.BYTES + key.length);
    this.write(list + List.HASH, hash);
    this.view.setUint16(list + List.LENGTH, key.length, true);
    this.writeBytes(list + List.BYTES, key);
    this.addBucket();
    this.joinChain(list);
    return list;
  }

  /** It takes over the lists of one older bucket that now hash to it. */
  private addBucket(): void {
    this.bucketArena.extend(4);
    this.buckets = this.bucketArena.view;
    const older = 4 * bucketOf(this.listCount, this.listCount);
    this.listCount++;
    let list = this.buckets.getInt32(older, true);
    this.buckets.setInt32(older, 0, true);
    while (list) {
      const next = this.read(list + List.CHAIN);
      this.joinChain(list);
      list = next;
    }
  }

  private joinChain(list: number): void {
    const bucket = 4 * bucketOf(this.read(list + List.HASH), this.listCount);
    this.write(list + List.CHAIN, this.buckets.getInt32(bucket, true));
    this.buckets.setInt32(bucket, list, true);
  }

  /** Lists and values alike begin with the offset of the next. */
  private joinRing(holder: number, member: number): void {
    const last = this.read(holder);
    this.write(member, last ? this.read(last) : member);
    if (last) this.write(last, member);
    this.write(holder, member);
  }

  private allocate(count: number): number {
    const at = this.content.extend(count);
    this.bytes = this.content.bytes;
    this.view = this.content.view;
    return at;
  }

  private write(at: number, number: number): void {
    this.view.setInt32(at, number, true);
  }

  private writeBytes(start: number, content: Bytes): void {
    const { bytes } = this;
    for (let at = 0; at < content.length; at++) bytes[start + at] = content.charCodeAt(at);
  }
}
