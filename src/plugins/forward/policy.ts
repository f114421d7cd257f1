import { shuffle } from "../shuffle.ts";

export const POLICIES = ["random", "round_robin", "sequential"] as const;
export type Policy = (typeof POLICIES)[number];

/** Returns a function that gives the order in which the next query tries the upstreams. */
export function orderBy<Item>(policy: Policy, items: readonly Item[]): () => readonly Item[] {
  if (policy === "sequential" || items.length === 1) return () => items;
  if (policy === "random") return () => shuffle(items.slice());
  const orders = items.map((first) => [first, ...items.filter((item) => item !== first)]);
  let turn = -1;
  return () => {
    turn = (turn + 1) % orders.length;
    return orders[turn] as Item[];
  };
}
