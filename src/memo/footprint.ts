// Only a reply that is ready at once is remembered, so one query at a time leaves a footprint. That lets an index, a
// counter or a query note its own use, and no plugin has to say what it depends on.
import type { Tallied } from "./tallies.ts";
import type { Serial } from "./versions.ts";

/** What a plugin wants the tap to show it with each repeat. `topic` is how it knows its own. */
export interface Remark {
  readonly topic: object;
  readonly text: string;
}

/** All that answering a query read, and all that it did besides building the reply. Times are `performance.now()`'s. */
export class Footprint {
  isRepeatable = true;
  readonly keys: string[] = [];
  serial: Serial | undefined = undefined;
  /** Unset if the reply ends with its serial: a signature covers it, or an internal lookup may have brought another's. */
  isSerialPatchable = true;
  expiresAtMs = Infinity;
  /** A cache's reply, whose TTLs are the whole seconds until `zeroAtMs`. */
  countdown: { reply: object; readonly zeroAtMs: number } | undefined = undefined;
  /** When the first of all such TTLs next goes down. A reply that was built from them is right until then. */
  nextTickAtMs = Infinity;
  /** A reply whose answer ends in `count` records that differ only in their data, and may come in any order. */
  shuffle: { readonly reply: object; readonly count: number } | undefined = undefined;
  readonly counts: { readonly series: Tallied; readonly cell: number; readonly amount: number }[] = [];
  /** Histograms of the seconds since the query arrived. */
  readonly timers: Tallied[] = [];
  readonly remarks: Remark[] = [];

  /** A rehearsal runs the chain for no client: it moves no metric, and writes, stores and sends nothing. */
  constructor(readonly isRehearsal: boolean) {}
}

/** That of the query in hand, if its reply is to be remembered. */
export let footprint: Footprint | undefined;

export function setFootprint(next: Footprint | undefined): void {
  footprint = next;
}

/** The reply holds until a `noteChange` of this key. A key that was not found counts too. */
export function noteRead(key: string): void {
  footprint?.keys.push(key);
}

export function readSerial(serial: Serial): number {
  if (footprint?.serial && footprint.serial !== serial) noteUnrepeatable();
  if (footprint) footprint.serial = serial;
  return serial.value;
}

/** The same query might get another reply, or has an effect that no footprint holds. */
export function noteUnrepeatable(): void {
  if (footprint) footprint.isRepeatable = false;
}

export function isRehearsal(): boolean {
  return footprint?.isRehearsal === true;
}
