// Makes an index hold other entries, so that no name that both the old and the new ones have is ever denied.
import type { Ip } from "../dns/ip.ts";
import type { Steps } from "../scheduling/turns.ts";
import type { Change, ClusterIndex } from "./cluster-index.ts";
import {
  addressesOf,
  type IndexEntry,
  isSlice,
  type Key,
  KINDS,
  type Kind,
  type SliceEntry,
  sameEntry,
} from "./entries.ts";
import { pack, unpack } from "./packed.ts";

export type Tables = Readonly<Record<Kind, ReadonlyMap<Key, IndexEntry>>>;

/** Changes that are made together, between two queries. */
export type Batch = readonly Change[];

/** What is indexed in some 20 ms. An endpoint takes 7 bytes or more. */
const MAX_WHOLE_COST = 200_000;
const ENTRY_COST = 40;
/** A headless Service exists only with its slices. */
const PUT_ORDER: readonly Kind[] = ["namespace", "slice", "service", "pod", "import-slice", "import"];

/** Changes nothing yet. A small difference is one batch. In a large one, all that is new comes before anything goes. */
export function* planReplacement(index: ClusterIndex, wanted: Tables): Steps<Batch[]> {
  const added: Change[] = [];
  const moving: Change[] = [];
  const changed: Change[] = [];
  const removed: Change[] = [];
  const oldSlices: SliceEntry[] = [];
  let cost = 0;
  for (const kind of PUT_ORDER) {
    for (const entry of wanted[kind].values()) {
      yield;
      const old = index.entry(kind, entry.key);
      if (old && sameEntry(old, entry)) continue;
      cost += costOf(entry) + (old ? costOf(old) : 0);
      if (old && isSlice(old)) oldSlices.push(old);
      const group = !old || isSlice(entry) ? added : takesAddress(index, old, entry) ? moving : changed;
      group.push({ type: "put", entry });
    }
  }
  for (const kind of KINDS) {
    for (const key of index.keys(kind)) {
      yield;
      if (wanted[kind].has(key)) continue;
      cost += costOf(index.entry(kind, key) as IndexEntry);
      removed.push({ type: "remove", kind, key });
    }
  }
  if (cost <= MAX_WHOLE_COST) return [[...added, ...moving, ...changed, ...removed]];

  // An endpoint may move from one slice to another, so each old slice stays to the end, under a key that no object has.
  const standIns = oldSlices.map((slice, at) => ({ ...slice, key: pack([` ${at}`]) }));
  const oneByOne = (changes: Change[]): Batch[] => changes.map((change) => [change]);
  return [
    oneByOne(standIns.map((entry) => ({ type: "put", entry }))),
    oneByOne(added),
    [moving],
    oneByOne(changed),
    oneByOne(removed),
    oneByOne(standIns.map(({ kind, key }) => ({ type: "remove", kind, key }))),
  ].flat();
}

export function* applyReplacement(index: ClusterIndex, batches: readonly Batch[]): Steps {
  for (const batch of batches) {
    for (const change of batch) index.apply(change);
    yield;
  }
  index.apply({ type: "state", state: "synced" });
}

function costOf(entry: IndexEntry): number {
  return ENTRY_COST + (isSlice(entry) ? entry.endpoints.length : 0);
}

/** Whether it gets an address that another holds now. Two may swap theirs, so all such change at once. */
function takesAddress(index: ClusterIndex, old: IndexEntry, entry: IndexEntry): boolean {
  const had = heldBy(old);
  const isHeld = (address: Ip): unknown =>
    index.podAt(address) ??
    index.servicesAt(address, "clusterIps", 1)[0] ??
    index.servicesAt(address, "externalIps", 1)[0];
  return heldBy(entry).some((address) => !had.includes(address) && isHeld(address));
}

function heldBy(entry: IndexEntry): Ip[] {
  if (entry.kind === "service") return unpack(entry.clusterIps + entry.externalIps);
  return entry.kind === "pod" ? addressesOf(entry) : [];
}
