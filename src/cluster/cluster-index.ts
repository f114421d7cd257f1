import type { Ip } from "../dns/ip.ts";
import { noteRead } from "../memo/footprint.ts";
import { noteChange, noteChangeOfAll } from "../memo/versions.ts";
import {
  addressesOf,
  emptyTables,
  type IndexEntry,
  isImported,
  type Key,
  KINDS,
  type Kind,
  type NamespaceEntry,
  namespaceOf,
  type PodEntry,
  sameEntry,
} from "./entries.ts";
import { Locator } from "./locator.ts";
import { ServiceIndex } from "./service-index.ts";

/** An index is `starting` until its source has either synced or given up waiting, with or without a snapshot. */
export type IndexState = "starting" | "unsynced" | "snapshot" | "synced";

export type Change =
  | { readonly type: "put"; readonly entry: IndexEntry }
  | { readonly type: "remove"; readonly kind: Kind; readonly key: Key }
  | { readonly type: "state"; readonly state: IndexState }
  | { readonly type: "serial"; readonly serial: number; readonly ofImports?: true };

/**
 * The Services, endpoints and Pods of a cluster. A change costs what it changes, and a lookup what it returns.
 * Each lookup notes the key that it read, and each change those that it touched, for the memo.
 */
export class ClusterIndex extends ServiceIndex {
  private importsInUse: ServiceIndex | undefined;
  private currentState: IndexState = "starting";
  private readonly listeners = new Set<(change: Change) => void>();
  private readonly tables: Readonly<Record<Kind, Map<Key, IndexEntry>>>;
  private readonly podsByAddress = new Locator<PodEntry>();

  constructor(isReplica = false) {
    const tables = emptyTables();
    super(isReplica, tables.namespace, (serial) => this.tell({ type: "serial", serial }));
    this.tables = tables;
  }

  /** The ServiceImports, apart from the Services and with a serial of their own. */
  get imports(): ServiceIndex {
    if (!this.importsInUse) {
      const onSerial = (serial: number): void => this.tell({ type: "serial", serial, ofImports: true });
      this.importsInUse = new ServiceIndex(this.isReplica, this.tables.namespace, onSerial);
      this.importsInUse.advanceSerial(this.serial);
    }
    return this.importsInUse;
  }

  /** The changes that give a replica the serials. */
  serials(): Change[] {
    const own: Change = { type: "serial", serial: this.serial };
    return this.importsInUse ? [own, { type: "serial", serial: this.importsInUse.serial, ofImports: true }] : [own];
  }

  /** What a successor must carry on from. A zone may come to show imports in place of Services, so both count. */
  get highestSerial(): number {
    return Math.max(this.serial, this.importsInUse?.serial ?? 0);
  }

  advanceSerials(floor: number): void {
    this.advanceSerial(floor);
    this.importsInUse?.advanceSerial(floor);
  }

  get state(): IndexState {
    return this.currentState;
  }

  /** Whether what is absent here may be said not to exist. */
  get isComplete(): boolean {
    return this.currentState === "synced" || this.currentState === "snapshot";
  }

  hasNamespace(key: Key): boolean {
    noteRead(key);
    return this.tables.namespace.has(key);
  }

  /** Empty unless the Namespace has the label of `isolate`. */
  tenantOf(key: Key): string {
    noteRead(key);
    return (this.tables.namespace.get(key) as NamespaceEntry | undefined)?.tenant ?? "";
  }

  podsAt(address: Ip): PodEntry[] {
    noteRead(address);
    return this.podsByAddress.find(address, (pod) => (addressesOf(pod).includes(address) ? pod : undefined));
  }

  /** One of the Pods that have this address, in the given Namespace or in any. */
  podAt(address: Ip, namespace?: Key): PodEntry | undefined {
    noteRead(address);
    const isWanted = (pod: PodEntry): boolean =>
      (namespace === undefined || namespaceOf(pod.key) === namespace) && addressesOf(pod).includes(address);
    return this.podsByAddress.find(address, (pod) => (isWanted(pod) ? pod : undefined), 1)[0];
  }

  entry(kind: Kind, key: Key): IndexEntry | undefined {
    return this.tables[kind].get(key);
  }

  keys(kind: Kind): Iterable<Key> {
    return this.tables[kind].keys();
  }

  /** May be read across turns of the event loop: each entry is current when it is yielded. */
  *entries(): Generator<IndexEntry> {
    for (const kind of KINDS) yield* this.tables[kind].values();
  }

  /** Calls `listener` after each change that made a difference, until the returned function is called. */
  onChange(listener: (change: Change) => void): () => void {
    // Two loads may bring the same function, and the end of one must not end the other's subscription.
    const subscription = (change: Change): void => listener(change);
    this.listeners.add(subscription);
    return () => this.listeners.delete(subscription);
  }

  /** Returns whether it made a difference. */
  apply(change: Change): boolean {
    if (change.type === "state") {
      if (change.state === this.currentState) return false;
      this.currentState = change.state;
      noteChangeOfAll();
    } else if (change.type === "serial") {
      if (!(change.ofImports ? this.imports : this).setSerial(change.serial)) return false;
    } else {
      const entry = change.type === "put" ? change.entry : undefined;
      const { kind, key } = change.type === "put" ? change.entry : change;
      if (!this.replace(this.tables[kind], key, entry)) return false;
    }
    this.tell(change);
    // After the change, so that no replica gives the new serial for the old data.
    if (change.type === "put" || change.type === "remove")
      this.advanceSerialsFor(change.type === "put" ? change.entry : change);
    return true;
  }

  private advanceSerialsFor({ kind, key }: { kind: Kind; key: Key }): void {
    (isImported(kind) ? this.imports : this).advanceSerial();
    if (kind === "namespace" && this.importsInUse?.usesNamespace(key)) this.imports.advanceSerial();
  }

  private tell(change: Change): void {
    for (const listener of this.listeners) listener(change);
  }

  private replace(table: Map<Key, IndexEntry>, key: Key, entry: IndexEntry | undefined): boolean {
    const old = table.get(key);
    if (old && entry ? sameEntry(old, entry) : old === entry) return false;
    if (entry) table.set(key, entry);
    else table.delete(key);
    if (old) this.deriveAny(old, false);
    if (entry) this.deriveAny(entry, true);
    return true;
  }

  private deriveAny(entry: IndexEntry, isAdded: boolean): void {
    if (entry.kind === "pod") this.derivePod(entry, isAdded);
    else if (entry.kind === "namespace") {
      noteChange(entry.key);
      this.deriveNamespace(entry.key, isAdded);
      this.importsInUse?.deriveNamespace(entry.key, isAdded);
    } else (isImported(entry.kind) ? this.imports : this).derive(entry, isAdded);
  }

  private derivePod(pod: PodEntry, isAdded: boolean): void {
    for (const address of addressesOf(pod)) {
      this.podsByAddress[isAdded ? "add" : "remove"](address, pod);
      noteChange(address);
    }
  }
}
