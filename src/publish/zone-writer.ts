// Writes one zone's changes in batches, and keeps a name that is refused from holding up the others.
import { createHash } from "node:crypto";
import { groupBy } from "../collections/groups.ts";
import { formatCount } from "../text/numbers.ts";
import { type Limit, type NameChanges, Refusal, type Zone } from "./providers/provider.ts";
import { retryMs } from "./retry.ts";
import type { Settings } from "./settings.ts";

/** A name that was in a batch which was refused. */
interface Suspect {
  /** Shared by the names that are to be tried together. */
  readonly half: object;
  /** Set once it has been refused alone. */
  readonly verdict?: Verdict;
}

interface Verdict {
  readonly message: string;
  /** Of the changes that were refused. Other changes to the name need not wait. */
  readonly digest: string;
  readonly count: number;
  readonly retryAtMs: number;
}

/** A break in the search for bad names. Those that are not suspected are written all the same. */
interface Pause {
  readonly message: string;
  readonly untilMs: number;
}

export interface WriteOptions<Name> {
  /** When the run began. A name is tried alone at most once in a run. */
  readonly nowMs: number;
  onWritten(batch: readonly Name[]): void;
  /** Whether to leave the search for bad names to the next run, which has newer changes to write first. */
  shouldYield(): boolean;
}

/** A provider that refuses everything would otherwise get requests without a break. */
const REFUSALS_BEFORE_PAUSE = 200;
/** Each try of a refused name also costs a full read. */
const MAX_RETRY_INTERVALS = 10;

export class ZoneWriter {
  readonly #suspects = new Map<string, Suspect>();
  /** Since a suspect was last written. */
  #refusals = 0;
  #pause: Pause | undefined;

  constructor(
    private readonly signal: AbortSignal,
    private readonly settings: Pick<Settings, "intervalMs" | "isOnce">,
  ) {}

  /** When a suspect is next to be tried. */
  get retryAtMs(): number {
    let atMs = Infinity;
    for (const { verdict } of this.#suspects.values()) atMs = Math.min(atMs, verdict?.retryAtMs ?? 0);
    return Math.max(atMs, this.#pause?.untilMs ?? 0);
  }

  /** Why the suspects are not being tried, if they are not. */
  get problem(): string | undefined {
    return this.#pause?.message;
  }

  /** Why these very changes were refused, if they were. */
  refusalOf(name: NameChanges): Verdict | undefined {
    const verdict = this.#suspects.get(name.name)?.verdict;
    return verdict && verdict.digest === digestOf(name) ? verdict : undefined;
  }

  /** Without the suspects that must still wait. */
  due<Name extends NameChanges>(names: readonly Name[], nowMs: number): Name[] {
    if (this.#pause && this.#pause.untilMs > nowMs) return names.filter(({ name }) => !this.#suspects.has(name));
    return names.filter((name) => (this.refusalOf(name)?.retryAtMs ?? 0) <= nowMs);
  }

  /** Returns whether a batch was refused, after which the zone must be read again. Rejects at any other failure. */
  async write<Name extends NameChanges>(
    zone: Zone,
    names: readonly Name[],
    options: WriteOptions<Name>,
  ): Promise<boolean> {
    const planned = new Set(names.map(({ name }) => name));
    for (const name of this.#suspects.keys()) if (!planned.has(name)) this.#suspects.delete(name);
    if (this.#suspects.size === 0) this.#refusals = 0;
    if (this.#suspects.size === 0 || (this.#pause?.untilMs ?? 0) <= options.nowMs) this.#pause = undefined;
    const byHalf = groupBy(this.due(names, options.nowMs), ({ name }) => this.#suspects.get(name)?.half);
    const fresh = pack(byHalf.get(undefined) ?? [], zone.limits);
    byHalf.delete(undefined);
    // The larger first, so that a stretch of bad names does not keep the good ones behind it waiting.
    // Then the longest overdue, so that pauses leave no name out for good.
    const dueAtMs = ({ name }: Name): number => this.#suspects.get(name)?.verdict?.retryAtMs ?? 0;
    const halves = [...byHalf.values()].sort(
      (one, other) => other.length - one.length || dueAtMs(one[0]) - dueAtMs(other[0]),
    );
    const queue = [...fresh, ...halves.flatMap((half) => pack(half, zone.limits))];
    let wasRefused = false;
    for (const [at, batch] of queue.entries()) {
      this.signal.throwIfAborted();
      if ((at >= fresh.length && this.#pause) || (at > fresh.length && options.shouldYield())) break;
      const refusal = await this.#send(zone, batch, options);
      if (!refusal) continue;
      wasRefused = true;
      if (batch.length > 1) queue.push(...this.#halve(batch));
      else this.#convict(batch[0] as Name, refusal);
      if (at >= fresh.length) this.#countRefusal(refusal);
      if (refusal.needsRead) break;
    }
    return wasRefused;
  }

  async #send<Name extends NameChanges>(
    zone: Zone,
    batch: Name[],
    options: WriteOptions<Name>,
  ): Promise<Refusal | undefined> {
    try {
      await zone.write(batch);
    } catch (error) {
      if (error instanceof Refusal) return error;
      throw error;
    }
    for (const { name } of batch) if (this.#suspects.delete(name)) this.#refusals = 0;
    options.onWritten(batch);
    return undefined;
  }

  #halve<Name extends NameChanges>(batch: readonly Name[]): Name[][] {
    const middle = Math.ceil(batch.length / 2);
    const halves = [batch.slice(0, middle), batch.slice(middle)];
    for (const names of halves) {
      const suspect = { half: {} };
      for (const { name } of names) this.#suspects.set(name, suspect);
    }
    return halves;
  }

  #convict(name: NameChanges, { message }: Refusal): void {
    const count = (this.refusalOf(name)?.count ?? 0) + 1;
    const retryAtMs = performance.now() + retryMs(count, MAX_RETRY_INTERVALS * this.settings.intervalMs);
    this.#suspects.set(name.name, { half: {}, verdict: { message, digest: digestOf(name), count, retryAtMs } });
  }

  #countRefusal({ message }: Refusal): void {
    // A single run has no later one to leave the good names to.
    if (++this.#refusals % REFUSALS_BEFORE_PAUSE !== 0 || this.settings.isOnce) return;
    this.#pause = {
      message: `the names in refused requests wait, after ${formatCount(this.#refusals)} refusals in a row; the last: ${message}`,
      untilMs: performance.now() + retryMs(this.#refusals / REFUSALS_BEFORE_PAUSE, this.settings.intervalMs),
    };
  }
}

/** Fills each request in turn, and never parts a name's changes. */
function pack<Name extends NameChanges>(names: readonly Name[], limits: readonly Limit[]): Name[][] {
  const batches: Name[][] = [];
  let room: number[] = [];
  for (const name of names) {
    const sizes = limits.map((limit) => name.changes.reduce((sum, change) => sum + limit.sizeOf(change), 0));
    if (batches.length === 0 || sizes.some((size, at) => size > (room[at] as number))) {
      batches.push([]);
      room = limits.map(({ max }) => max);
    }
    batches.at(-1)?.push(name);
    room = room.map((left, at) => left - (sizes[at] as number));
  }
  return batches;
}

function digestOf({ changes }: NameChanges): string {
  // A provider may give a set's targets in another order each time.
  const sides = changes.flatMap(({ before, after }) => [before, after]);
  const facts = sides.map((set) => set && [set.name, set.type, set.targets.toSorted(), set.ttl, set.properties]);
  return createHash("sha1").update(JSON.stringify(facts)).digest("base64");
}
