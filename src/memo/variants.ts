// A variant is a number for all that a reply may depend on outside its query's bytes. It is part of the memo's key.
import { noteChangeOfAll } from "./versions.ts";

/** What is added to the first variant of a listener, or of a group of its clients. */
export enum Variant {
  OverIpv6 = 1,
  OverTcp = 2,
  /** As in native/repeats.h. */
  ByGroup = 2 ** 30,
}

/** One for each sum of the first two. */
const STRIDE = 4;
const FIRST_OF_GROUPS = 2 ** 16;
/** Namespaces come and go. Past this many groups, the numbering and the memo start again. */
const MAX_GROUPS = 2 ** 16;

const ofListeners = new Map<string, number>();
const ofGroups = new Map<string, number>();

/** Undefined once all are taken. */
export function variantOfListener(listener: string): number | undefined {
  const variant = ofListeners.get(listener) ?? STRIDE * (ofListeners.size + 1);
  if (variant >= FIRST_OF_GROUPS) return undefined;
  ofListeners.set(listener, variant);
  return variant;
}

export function variantOfGroup(listenerVariant: number, group: string): number {
  const key = `${listenerVariant} ${group}`;
  const known = ofGroups.get(key);
  if (known) return known;
  if (ofGroups.size === MAX_GROUPS) {
    ofGroups.clear();
    noteChangeOfAll();
  }
  const variant = FIRST_OF_GROUPS + STRIDE * ofGroups.size;
  ofGroups.set(key, variant);
  return variant;
}
