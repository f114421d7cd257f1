// The objects that others' targets depend on, such as the Pods of a headless Service.
import { append } from "../../collections/groups.ts";
import type { KubeObject, ObjectReference, Resource } from "../../kube/resources.ts";
import type { SourceSettings } from "../settings.ts";

export interface Selection {
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly labelSelector?: string | undefined;
}

export interface RelatedKind<Kept> {
  readonly versions: readonly [Resource, ...Resource[]];
  select(settings: SourceSettings): Selection;
  keep(object: KubeObject, settings: SourceSettings): (Kept & ObjectReference) | undefined;
  /** The groups in which `Lookup.find` finds the object. */
  groupsOf?(kept: Kept): readonly string[];
}

/** Either method throws if the kind cannot be read, and so never takes that for absence. */
export interface Lookup {
  get<Kept>(kind: RelatedKind<Kept>, reference: ObjectReference): Kept | undefined;
  /** In no particular order. It is the very same list for as long as nothing of the kind changes. */
  find<Kept>(kind: RelatedKind<Kept>, group: string): readonly Kept[];
}

export function indexByGroup<Kept>(kind: RelatedKind<Kept>, objects: readonly Kept[]): Map<string, Kept[]> {
  const index = new Map<string, Kept[]>();
  for (const kept of objects) {
    for (const group of kind.groupsOf?.(kept) ?? []) append(index, group, kept);
  }
  return index;
}
