import type { Session } from "../../controller/session.ts";
import { keyOf, type ObjectReference } from "../../kube/resources.ts";
import { messageOf } from "../../text/printable.ts";
import type { SourceSettings } from "../settings.ts";
import { type Claims, skipped } from "./claims.ts";
import { indexByGroup, type Lookup, type RelatedKind } from "./related.ts";
import type { Dependent } from "./source.ts";
import { Watch } from "./watch.ts";

export interface ResolverListener {
  /** Something has changed that an object's targets depend on. */
  onChange(): void;
  onStateChange(watch: Watch<unknown>): void;
}

interface Related<Kept> {
  readonly watch: Watch<Kept & ObjectReference>;
  index?: { readonly revision: number; readonly groups: ReadonlyMap<string, readonly Kept[]> };
}

interface Resolution {
  readonly claims: Claims;
  /** What was looked up, found or not: kinds, objects and groups. */
  readonly topics: readonly string[];
}

const NOTHING: readonly never[] = [];

/**
 * Finds the targets of objects that depend on others. A kind is watched from the first time it is looked up, and an
 * object is resolved again only if something that it looked up has changed.
 */
export class Resolver {
  readonly #related = new Map<RelatedKind<unknown>, Related<unknown>>();
  readonly #resolutions = new WeakMap<Dependent, Resolution>();
  /** The topics of the last complete pass, less those that have changed since. */
  #unchanged = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly settings: SourceSettings,
    private readonly listener: ResolverListener,
  ) {}

  watch(kind: RelatedKind<unknown>): Watch<unknown> {
    return this.#open(kind).watch;
  }

  /** Takes all the objects that there are. Undefined if a kind that one needs has yet to be listed. */
  resolve(dependents: readonly Dependent[]): Map<Dependent, Claims> | undefined {
    const resolved = new Map<Dependent, Claims>();
    const topics = new Set<string>();
    for (const dependent of dependents) {
      const known = this.#resolutions.get(dependent);
      const resolution = known?.topics.every((topic) => this.#unchanged.has(topic))
        ? known
        : this.#resolveOne(dependent);
      if (!resolution) return undefined;
      this.#resolutions.set(dependent, resolution);
      resolved.set(dependent, resolution.claims);
      for (const topic of resolution.topics) topics.add(topic);
    }
    this.#unchanged = topics;
    return resolved;
  }

  #resolveOne(dependent: Dependent): Resolution | undefined {
    const topics = new Set<string>();
    const consult = <Kept>(kind: RelatedKind<Kept>, key: string): Related<Kept> => {
      const related = this.#open(kind);
      topics.add(topicOf(kind)).add(topicOf(kind, key));
      // The watch itself is thrown, as thousands of objects may each meet the one failure.
      if (!related.watch.isReady) throw related.watch;
      return related;
    };
    const lookup: Lookup = {
      get: (kind, reference) => consult(kind, keyOf(reference)).watch.get(reference),
      find: (kind, group) => groupsOf(kind, consult(kind, `in ${group}`)).get(group) ?? NOTHING,
    };
    try {
      return { claims: dependent.resolve(lookup, this.settings), topics: [...topics] };
    } catch (thrown) {
      if (!(thrown instanceof Watch)) throw thrown;
      if (thrown.failure === undefined) return undefined;
      const claims = skipped(dependent.origin, "Unreadable", messageOf(thrown.failure), dependent.names);
      return { claims, topics: [...topics] };
    }
  }

  #open<Kept>(kind: RelatedKind<Kept>): Related<Kept> {
    const known = this.#related.get(kind);
    if (known) return known as Related<Kept>;
    const watch: Related<Kept>["watch"] = new Watch(this.session, {
      ...kind.select(this.settings),
      versions: kind.versions,
      keep: (object) => kind.keep(object, this.settings),
      onUpdate: (...states) => {
        const keys = states.flatMap((kept) =>
          kept ? [keyOf(kept), ...(kind.groupsOf?.(kept) ?? []).map((group) => `in ${group}`)] : [],
        );
        const changed = keys.filter((key) => this.#unchanged.delete(topicOf(kind, key)));
        if (changed.length > 0) this.listener.onChange();
      },
      onStateChange: () => {
        this.#unchanged.delete(topicOf(kind));
        this.listener.onStateChange(watch);
      },
    });
    const related = { watch };
    this.#related.set(kind, related);
    return related;
  }
}

function topicOf({ versions: [{ kind }] }: RelatedKind<unknown>, key?: string): string {
  return key === undefined ? kind : [kind, key].join(" ");
}

function groupsOf<Kept>(kind: RelatedKind<Kept>, related: Related<Kept>): ReadonlyMap<string, readonly Kept[]> {
  const { revision } = related.watch;
  if (related.index?.revision !== revision)
    related.index = { revision, groups: indexByGroup(kind, related.watch.all()) };
  return related.index.groups;
}
