import type { LowerName } from "../../dns/name.ts";
import { noteRead } from "../../memo/footprint.ts";
import { noteChange } from "../../memo/versions.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import type { Query } from "../../server/query.ts";
import { type CacheEntry, variantOf } from "./entry.ts";
import type { CacheKind } from "./options.ts";
import type { UseOrder } from "./use-order.ts";

/** Clients choose types freely, and the search among one name's entries must stay short. */
const MAX_ENTRIES_PER_NAME = 32;

/** Entries by question. The name alone is the key, so that none has to be built. */
export class Store {
  hasBeenUsed = false;
  /** The answer to a query that is older may be what the flush was meant to remove. */
  flushedAtMs = -Infinity;
  private readonly byName = new Map<LowerName, CacheEntry>();
  private successes = 0;
  private denials = 0;
  private isClosed = false;

  constructor(private readonly orders: Record<CacheKind, UseOrder>) {}

  size(kind: CacheKind): number {
    return kind === "success" ? this.successes : this.denials;
  }

  names(): Iterable<LowerName> {
    return this.byName.keys();
  }

  /** The newest entry of the name, from which `find` searches. */
  entriesOf(name: LowerName): CacheEntry | undefined {
    return this.byName.size === 0 ? undefined : this.byName.get(name);
  }

  find(newest: CacheEntry | undefined, query: Query, kind: CacheKind): CacheEntry | undefined {
    let entry = newest;
    while (entry && (entry.type !== query.type || entry.kind !== kind || entry.variant !== variantOf(query)))
      entry = entry.next;
    return entry;
  }

  touch(entry: CacheEntry): void {
    const order = this.orderOf(entry.kind);
    order.remove(entry);
    order.append(entry);
    noteRead(entry.name);
  }

  /** `newest` is what `entriesOf` gives for its name now. Returns how many entries had to make room. */
  add(entry: CacheEntry, newest: CacheEntry | undefined): number {
    const order = this.orderOf(entry.kind);
    if (entry.places > order.capacity || this.isClosed) return 0;
    this.hasBeenUsed = true;
    entry.store = this;
    entry.next = newest;
    this.byName.set(entry.name, entry);
    order.append(entry);
    this.count(entry.kind, 1);
    let evicted = 0;
    for (; order.places > order.capacity; evicted++) order.oldest?.store?.remove(order.oldest);
    let oldest = entry.next;
    for (let count = 1; oldest && count < MAX_ENTRIES_PER_NAME; count++) oldest = oldest.next;
    this.remove(oldest);
    return oldest?.kind === entry.kind ? evicted + 1 : evicted;
  }

  remove(entry: CacheEntry | undefined): void {
    if (!entry?.store) return;
    entry.store = undefined;
    this.orderOf(entry.kind).remove(entry);
    this.count(entry.kind, -1);
    // The memo may hold a reply that was made from it.
    if (entry.usage) noteChange(entry.name);
    let newer = this.byName.get(entry.name);
    if (newer !== entry) {
      while (newer && newer.next !== entry) newer = newer.next;
      if (newer) newer.next = entry.next;
    } else if (entry.next) this.byName.set(entry.name, entry.next);
    else this.byName.delete(entry.name);
  }

  /** Gives back its part of a capacity that it shares. */
  async close(): Promise<void> {
    this.isClosed = true;
    await eachInTurns(this.byName.keys(), (name) => {
      while (this.byName.has(name)) this.remove(this.byName.get(name));
    });
  }

  private count(kind: CacheKind, change: number): void {
    if (kind === "success") this.successes += change;
    else this.denials += change;
  }

  private orderOf(kind: CacheKind): UseOrder {
    return kind === "success" ? this.orders.success : this.orders.denial;
  }
}
