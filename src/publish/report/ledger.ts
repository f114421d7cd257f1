import type { Outcome } from "../outcome.ts";
import type { Notice, Origin, WantedSet } from "../wanted.ts";

/** A name as one object asks for it. */
export interface Claim {
  readonly origin: Origin;
  readonly name: string;
}

/** What a run has found that users have not been told. */
export interface News {
  readonly notices: readonly Notice[];
  /** Written by this run, or published after a notice had said otherwise. May hold the same claim twice. */
  readonly ready: readonly Claim[];
}

/** An object that is deleted and made again is another object. */
export function idOf({ uid, label }: Origin): string {
  return uid ?? label;
}

export function isObstacle({ reason }: Notice): boolean {
  return reason !== "Ignored";
}

/** Remembers what has been said. A name that is simply published costs it no memory. */
export class Ledger {
  #notices = new Map<string, Notice>();

  /** Those that hold now, each once. */
  get notices(): Iterable<Notice> {
    return this.#notices.values();
  }

  update({ notices, published, written, undecided }: Outcome): News {
    const before = this.#notices;
    const now = new Map<string, Notice>();
    const added: Notice[] = [];
    for (const notice of notices) {
      const key = keyOf(notice);
      if (now.has(key)) continue;
      now.set(key, notice);
      if (!before.delete(key)) added.push(notice);
    }

    const unknown = new NamesByObject(before.size > 0 ? claimsOf(undecided) : []);
    const cleared = new NamesByObject();
    for (const [key, notice] of before) {
      if (unknown.meets(notice)) now.set(key, notice);
      else if (isObstacle(notice)) cleared.add(notice);
    }
    this.#notices = now;
    if (written.size === 0 && cleared.isEmpty) return { notices: added, ready: [] };

    // One reason may have given way to another.
    const blocked = new NamesByObject(cleared.isEmpty ? [] : [...now.values()].filter(isObstacle));
    const isReady = (claim: Claim): boolean =>
      written.has(claim.name) || (cleared.meets(claim) && !blocked.meets(claim));
    const ready: Claim[] = [];
    for (const claim of claimsOf(published)) if (isReady(claim)) ready.push(claim);
    return { notices: added, ready };
  }
}

/** The message is left out, since it may hold a count or a request's id. Only `Ignored` notices are told apart by it. */
function keyOf(notice: Notice): string {
  return [idOf(notice.origin), notice.reason, notice.name, isObstacle(notice) ? "" : notice.message].join(" ");
}

function* claimsOf(sets: readonly WantedSet[]): Iterable<Claim> {
  for (const { origins, name } of sets) for (const origin of origins) yield { origin, name };
}

type Mention = Pick<Notice, "origin" | "name">;

/** A mention without a name stands for all the names of its object. */
class NamesByObject {
  readonly #names = new Map<string, Set<string | undefined>>();

  constructor(mentions: Iterable<Mention> = []) {
    for (const mention of mentions) this.add(mention);
  }

  get isEmpty(): boolean {
    return this.#names.size === 0;
  }

  add({ origin, name }: Mention): void {
    const id = idOf(origin);
    this.#names.set(id, (this.#names.get(id) ?? new Set<string | undefined>()).add(name));
  }

  meets({ origin, name }: Mention): boolean {
    const names = this.#names.get(idOf(origin));
    return names !== undefined && (name === undefined || names.has(name) || names.has(undefined));
  }
}
