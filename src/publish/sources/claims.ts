// What one object asks for, before it is pooled with the others.

import { append, groupBy } from "../../collections/groups.ts";
import { canonicalName, nameProblem } from "../names.ts";
import type { RecordSet } from "../record-set.ts";
import type { Notice, Obstacle, Origin, Reason, WantedSet } from "../wanted.ts";
import { type TargetGroup, unionOf } from "./target-groups.ts";
import type { TemplateResult } from "./template.ts";

export interface Claims {
  readonly origin: Origin;
  readonly sets: readonly WantedSet[];
  readonly notices: readonly Notice[];
}

/** What all the sets of an object have in common. */
export interface Claimant extends Pick<RecordSet, "ttl" | "setIdentifier" | "properties"> {
  readonly origin: Origin;
  /** About annotations that were ignored. They are told only of an object that has names. */
  readonly warnings: readonly string[];
  readonly template: TemplateResult;
}

/** What an object gives each of its names. */
export interface Offer {
  readonly groups: readonly TargetGroup[];
  /** For a notice, if there are no groups. */
  readonly whyNone: string;
  /** Further names that come with each one. */
  below?(name: string): readonly (readonly [name: string, groups: readonly TargetGroup[]])[];
}

const EMPTY: readonly never[] = Object.freeze([]);

/** The lists are cut to size, since those of every object are held. */
export function claimsOf(origin: Origin, sets: readonly WantedSet[], notices: readonly Notice[]): Claims {
  return {
    origin,
    sets: sets.length > 0 ? sets.slice() : EMPTY,
    notices: notices.length > 0 ? notices.slice() : EMPTY,
  };
}

/** For an object that is skipped while its records stay: those of its `names`, and any other that bears its label. */
export function skipped(origin: Origin, reason: Reason, message: string, names: Iterable<string> = []): Claims {
  const subjects = [undefined, ...new Set(Array.from(names, canonicalName))];
  return claimsOf(
    origin,
    [],
    subjects.map((name) => ({ origin, name, reason, message, keepsRecords: true })),
  );
}

/** Gathers an object's names and targets, and checks them. */
export class Draft {
  readonly #groups = new Map<string, TargetGroup[]>();
  /** Names that get a notice, unless they come to have targets after all. */
  readonly #missing = new Map<string | undefined, Obstacle>();
  #templateProblem: string | undefined;

  constructor(private readonly claimant: Claimant) {}

  add(names: readonly string[], offer: Offer): this {
    for (const name of names) {
      this.#give(canonicalName(name), offer);
      if (offer.groups.length === 0) this.miss(name, { reason: "NoTarget", message: offer.whyNone });
    }
    return this;
  }

  /** Call it last. A template names every object, so one that has no targets is not worth a notice. */
  addTemplateNames(offer: Offer, combines: boolean): this {
    if (combines || this.#groups.size === 0) for (const name of this.templateNames()) this.#give(name, offer);
    return this;
  }

  /** If a template has failed, asking for its names makes `finish` skip the object. */
  templateNames(): readonly string[] {
    this.#templateProblem = this.claimant.template.problem;
    return this.claimant.template.names;
  }

  miss(name: string | undefined, why: Obstacle): void {
    this.#missing.set(name && canonicalName(name), why);
  }

  finish(): Claims {
    const { origin, ttl, setIdentifier, properties, warnings } = this.claimant;
    if (this.#templateProblem) return skipped(origin, "Invalid", this.#templateProblem, this.#groups.keys());
    const [origins, labels] = [[origin], { resource: origin.label }];
    const sets: WantedSet[] = [];
    const notices: Notice[] = [];
    for (const [name, groups] of [...this.#groups].sort(([one], [other]) => (one < other ? -1 : 1))) {
      const message = nameProblem(name);
      if (message) notices.push({ origin, name, reason: "Invalid", message });
      for (const { type, targets, problem } of message ? [] : joinByType(groups)) {
        if (problem) notices.push({ origin, name, reason: "Invalid", message: problem, keepsRecords: true });
        else sets.push({ name, type, setIdentifier, targets, ttl, labels, properties, origins });
      }
    }
    for (const [name, why] of this.#missing) {
      if (name === undefined || !this.#groups.has(name)) notices.push({ origin, name, ...why });
    }
    if (sets.length > 0 || notices.length > 0) {
      for (const message of warnings) notices.push({ origin, name: undefined, reason: "Ignored", message });
    }
    return claimsOf(origin, sets, notices);
  }

  #give(name: string, { groups, below }: Offer): void {
    for (const [each, given] of [[name, groups] as const, ...(below?.(name) ?? [])]) {
      for (const group of given) append(this.#groups, each, group);
    }
  }
}

function joinByType(groups: readonly TargetGroup[]): readonly TargetGroup[] {
  if (groups.length === 1) return groups;
  return Array.from(
    groupBy(groups, (group) => group.type),
    ([type, alike]) => ({
      type,
      targets: unionOf(
        type,
        alike.map((group) => group.targets),
      ),
      problem: alike.find((group) => group.problem)?.problem,
    }),
  );
}
