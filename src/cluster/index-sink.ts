import type { WatchSink } from "../kube/reflector.ts";
import type { KubeObject } from "../kube/resources.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import type { ClusterIndex } from "./cluster-index.ts";
import type { IndexEntry, Key, Kind } from "./entries.ts";
import { keyOf } from "./objects.ts";

export interface IndexSinkOptions {
  readonly kind: Kind;
  entryOf(object: KubeObject): IndexEntry | undefined;
  /** Whether a terminating object that gives no entry stays as it was last seen. */
  readonly keepsTerminating?: boolean;
  /** Told of each object that a watch, rather than a list, has changed. */
  onEvent?(object: KubeObject): void;
  /** A list is wholly in the index. */
  onListed(): void;
}

/** Resolves when a complete list may enter the index. Rejects if `signal` is aborted first. */
export type ListGate = (signal: AbortSignal) => Promise<void>;

/** Puts the objects of one kind into an index. A list is applied as a difference. */
export class IndexSink implements WatchSink<KubeObject> {
  /** What the index held when the latest list began, and that list has not named. Undefined between lists. */
  private unseen: Set<Key> | undefined;
  private held: { readonly gate: ListGate; entries: IndexEntry[] } | undefined;

  constructor(
    private readonly index: ClusterIndex,
    private readonly options: IndexSinkOptions,
  ) {}

  /** The next list is kept aside until it is complete and `gate` opens. Any list under way must be given up. */
  holdNextList(gate: ListGate): void {
    this.held = { gate, entries: [] };
  }

  listStarted(): void {
    this.unseen = new Set(this.index.keys(this.options.kind));
    if (this.held) this.held.entries = [];
  }

  upsert(object: KubeObject): void {
    const { entryOf, keepsTerminating, onEvent } = this.options;
    const entry = entryOf(object);
    const key = entry?.key ?? keyOf(object);
    const isKept = !entry && keepsTerminating && object.metadata.deletionTimestamp;
    if (entry || isKept) this.unseen?.delete(key);
    if (isKept) return;
    if (!this.held) {
      const isNews = entry ? this.put(entry) : this.removeKey(key);
      if (isNews && !this.unseen) onEvent?.(object);
    } else if (entry) this.held.entries.push(entry);
  }

  remove(object: KubeObject): void {
    this.removeKey(keyOf(object));
  }

  async listed(signal: AbortSignal): Promise<void> {
    const { held } = this;
    if (held) {
      await held.gate(signal);
      await eachInTurns(held.entries, (entry) => this.put(entry));
    }
    await eachInTurns(this.unseen ?? [], (key) => this.removeKey(key));
    signal.throwIfAborted();
    this.unseen = this.held = undefined;
    this.options.onListed();
  }

  private put(entry: IndexEntry): boolean {
    return this.index.apply({ type: "put", entry });
  }

  private removeKey(key: Key): boolean {
    return this.index.apply({ type: "remove", kind: this.options.kind, key });
  }
}
