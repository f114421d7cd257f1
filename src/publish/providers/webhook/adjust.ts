// Ties the sets that `POST /adjustendpoints` gives back to the wanted ones, and so to their objects. The protocol has
// no ids, and a provider may reorder, drop, split, rename and strip them.
import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../../../collections/groups.ts";
import { quote } from "../../../text/printable.ts";
import { nameProblem } from "../../names.ts";
import { type RecordSet, titleOf } from "../../record-set.ts";
import type { WantedSet } from "../../wanted.ts";
import { adjustedSet, keyOf } from "./endpoints.ts";
import type { Endpoint } from "./replies.ts";

interface Returned {
  readonly endpoint: Endpoint;
  readonly set: RecordSet;
  source?: WantedSet | undefined;
}

/** What a returned set may still have in common with its source, from the surest sign to the weakest. */
const SIGNS: readonly ((set: RecordSet) => unknown[])[] = [
  (set) => [titleOf(set), set.labels.resource],
  (set) => [set.name, set.labels.resource],
  (set) => [titleOf(set), set.targets[0]],
  (set) => [titleOf(set)],
  (set) => [set.name],
  (set) => [set.type, set.labels.resource],
  (set) => [set.type, set.targets[0]],
];

/** A set that the provider has made up has no origins. */
export function tieToWanted(
  endpoints: readonly Endpoint[],
  wanted: readonly WantedSet[],
  reject: (set: WantedSet, problem: string) => void,
): WantedSet[] {
  const returned = endpoints.flatMap((endpoint): Returned[] =>
    endpoint.targets?.length ? [{ endpoint, set: adjustedSet([endpoint]) }] : [],
  );
  findSources(returned, wanted);
  const bySource = groupBy(returned, ({ source }) => source);
  for (const set of wanted) if (!bySource.has(set)) reject(set, "the webhook has dropped it, and gives no reason");
  return [...bySource].flatMap(([source, group]) => {
    const sets = merged(group).map((set) => inherit(set, source));
    const problem = sets.map((set) => set !== source && problemOf(set, source)).find(Boolean);
    if (problem && source) reject(source, problem);
    return problem ? [] : sets;
  });
}

function findSources(returned: readonly Returned[], wanted: readonly WantedSet[]): void {
  const taken = new Set<WantedSet>();
  let open = returned;
  for (const sign of SIGNS) {
    if (open.length === 0) return;
    const signOf = (set: RecordSet): string => JSON.stringify(sign(set));
    const stacks = groupBy(wanted.toReversed(), signOf);
    for (const item of open) {
      // The first that is still free. The last stays, for the further pieces of a set that was split.
      const stack: WantedSet[] = stacks.get(signOf(item.set)) ?? [];
      while (stack.length > 1 && taken.has(stack.at(-1) as WantedSet)) stack.pop();
      item.source = stack.at(-1);
      if (item.source) taken.add(item.source);
    }
    open = open.filter(({ source }) => !source);
  }
}

/** Pieces of one name and type would be taken for rivals. */
function merged(group: readonly Returned[]): RecordSet[] {
  if (group.length === 1) return group.map(({ set }) => set);
  const endpoints = group.map(({ endpoint }) => endpoint);
  return [...groupBy(endpoints, keyOf).values()].map(adjustedSet);
}

function inherit(set: RecordSet, source: WantedSet | undefined): WantedSet {
  const heir = { ...set, labels: { ...set.labels, ...source?.labels }, origins: source?.origins ?? [] };
  // Most come back as they went, and need not be held twice.
  return source && isDeepStrictEqual(heir, source) ? source : heir;
}

function problemOf({ name }: RecordSet, source: WantedSet | undefined): string | undefined {
  const problem = name !== source?.name && nameProblem(name);
  return problem ? `the webhook has renamed it to ${quote(name)}, but ${problem}` : undefined;
}
