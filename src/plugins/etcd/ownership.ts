// Which of the keys at and below a name hold its records. SkyDNS gives a name the records of all its descendants, as
// it has no other way to give it several. The reasons for each rule here are in docs/plugins/etcd.md.
import type { Entry } from "./store.ts";

type Entries = readonly Entry[];

/** The name's own key, or one whose `targetstrip` says that it is the name's, as ExternalDNS's do. */
export function isOwn({ path, targetStrip }: Entry): boolean {
  return path.length <= targetStrip;
}

/** `entries` are those that hold one kind of data, so that a name's own text does not hide its children's addresses. */
export function ofName(entries: Entries): Entries {
  if (entries.some(({ path }) => path.length === 0)) return inGroup(entries.filter(isOwn));
  const candidates = entries.filter((entry) => isOwn(entry) || !isOfOtherName(entry));
  return groupOf(candidates) ? inGroup(candidates) : candidates.filter((one) => isOwn(one) || one.path.length === 1);
}

/** For a question that is about what lies below: the keys at any depth, or if there are none the name's own. */
export function ofSubtree(entries: Entries): Entries {
  const below = entries.filter(({ path }) => path.length > 0);
  return inGroup(below.length > 0 ? below : entries);
}

/** Leaves out other groups than that of the shortest keys. */
export function inGroup(entries: Entries): Entries {
  const group = groupOf(entries);
  return group ? entries.filter((entry) => entry.group === "" || entry.group === group) : entries;
}

/** A label such as `_acme-challenge` exists to keep its records apart from its parent's (RFC 8552 §1). */
function isOfOtherName({ path, targetStrip }: Entry): boolean {
  return targetStrip > 0 || path.some((part) => part.startsWith("_"));
}

/** Undefined unless the shortest keys name just one. */
function groupOf(entries: Entries): string | undefined {
  const depth = entries.reduce((least, { path }) => Math.min(least, path.length), Infinity);
  const named = entries.filter(({ path, group }) => group !== "" && path.length === depth);
  const group = named[0]?.group;
  return named.every((entry) => entry.group === group) ? group : undefined;
}
