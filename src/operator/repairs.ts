import { objectRateLimit } from "../controller/events.ts";
import type { KubeObject } from "../kube/resources.ts";
import { quote } from "../text/printable.ts";
import { driftOf } from "./drift.ts";
import type { Manifest } from "./manifests.ts";
import { OPERATOR } from "./names.ts";

/** The same repair so many times, each within this long of the last, is a dispute. */
const DISPUTE = { repairs: 5, gapMs: 150_000 };

/** Limits the repairs of one object, since a fight with another controller would never end, and tells of such a fight. */
export class Repairs {
  readonly #ofEdits = objectRateLimit();
  /** Apart, so that a fight over a field never keeps a deleted object from coming back. */
  readonly #ofDeletions = objectRateLimit();
  #last: { readonly damage: string; readonly atMs: number; readonly times: number } | undefined;

  constructor(private readonly wakeAfter: (ms: number) => void) {}

  allows(live: KubeObject | undefined): boolean {
    const limit = live ? this.#ofEdits : this.#ofDeletions;
    const lacking = 1 - limit.available(performance.now());
    if (lacking > 0) this.wakeAfter((lacking * 1000) / limit.perSecond);
    return lacking <= 0;
  }

  note(before: KubeObject | undefined, wanted: Manifest): void {
    const atMs = performance.now();
    const damage = before
      ? `${lastWriter(before)} keeps changing ${driftOf(before, wanted)}`
      : "it keeps being deleted";
    const last = this.#last;
    const isRepeat = last?.damage === damage && atMs - last.atMs < DISPUTE.gapMs;
    (before ? this.#ofEdits : this.#ofDeletions).take(atMs);
    this.#last = { damage, atMs, times: isRepeat ? last.times + 1 : 1 };
  }

  /** `isLimited` says that a repair is due, and not allowed. */
  dispute(isLimited: boolean): string | undefined {
    if (!this.#last) return undefined;
    const { damage, atMs, times } = this.#last;
    if (isLimited) return `${damage}, so it is now repaired only once in five minutes`;
    const leftMs = atMs + DISPUTE.gapMs - performance.now();
    if (times < DISPUTE.repairs || leftMs <= 0) return undefined;
    this.wakeAfter(leftMs);
    return damage;
  }
}

function lastWriter({ metadata: { managedFields = [] } }: KubeObject): string {
  const others = managedFields.filter(({ manager, subresource }) => manager !== OPERATOR && !subresource);
  const manager = others.sort((a, b) => (a.time ?? "").localeCompare(b.time ?? "")).at(-1)?.manager;
  return manager ? quote(manager) : "another writer";
}
