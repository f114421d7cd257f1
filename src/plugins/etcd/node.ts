import type { Bytes } from "../../dns/bytes.ts";
import type { LowerName } from "../../dns/name.ts";
import { isTurnOver, nextTurn } from "../../scheduling/turns.ts";
import { isWildcard, keyOf, partsBelow } from "./keys.ts";
import { inGroup, isOwn, ofName, ofSubtree } from "./ownership.ts";
import type { BadEntry, Entry, Store, Subtree } from "./store.ts";

/** Going through fewer keys is not worth a turn. */
const MANY_KEYS = 256;

type Kind = (entry: Entry) => boolean;

/** What etcd has at and below a name, or at and below all the names that match one with wildcards. */
export class Node {
  private constructor(
    private readonly subtree: Subtree,
    private readonly hasWildcards: boolean,
  ) {}

  /** Undefined if there is no key. Rejects if all that the name has is bad. A zone's own labels are never wildcards. */
  static async read(store: Store, prefix: Bytes, zone: LowerName, name: LowerName): Promise<Node | undefined> {
    const [zoneKey, key] = [keyOf(prefix, zone), keyOf(prefix, name)];
    const parts = partsBelow(zoneKey, key);
    const wildAt = parts.findIndex(isWildcard);
    const read = await store.read(wildAt < 0 ? key : [zoneKey, ...parts.slice(0, wildAt)].join("/"));
    // Any number of queries may have shared the read.
    if (read.entries.length > MANY_KEYS && isTurnOver()) await nextTurn();
    const subtree = wildAt < 0 ? read : matching(read, parts.slice(wildAt));
    if (subtree.entries.length + subtree.bad.length === 0) return undefined;
    const fault = name === zone ? undefined : faultOf(subtree);
    if (fault) throw new Error(fault.problem);
    return new Node(subtree, wildAt >= 0);
  }

  /** The entries of a kind that make the name's records. */
  records(kind: Kind): readonly Entry[] {
    return this.hasWildcards ? this.all(kind) : ofName(this.subtree.entries.filter(kind));
  }

  /** Only those that say that they are the name's. */
  own(kind: Kind): readonly Entry[] {
    return this.hasWildcards ? this.all(kind) : inGroup(this.subtree.entries.filter(isOwn).filter(kind));
  }

  /** Those of its descendants, whoever they belong to. */
  all(kind: Kind): readonly Entry[] {
    return ofSubtree(this.subtree.entries.filter(kind));
  }
}

function matching({ entries, bad }: Subtree, pattern: readonly Bytes[]): Subtree {
  const matches = ({ path }: Entry | BadEntry): boolean =>
    path.length >= pattern.length && pattern.every((part, at) => isWildcard(part) || part === path[at]);
  return { entries: entries.filter(matches), bad: bad.filter(matches) };
}

/** A bad value is passed over, unless that would deny the records of the name that it was meant for. */
function faultOf({ entries, bad }: Subtree): BadEntry | undefined {
  if (entries.length === 0) return bad.find(({ path }) => path.length <= 1);
  const own = bad.find(({ path }) => path.length === 0);
  return own && !entries.some((entry) => isOwn(entry) || entry.path.length === 1) ? own : undefined;
}
