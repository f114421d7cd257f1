// Which of several wanted sets of one name and type is published.

import { groupBy } from "../../collections/groups.ts";
import { parseIp } from "../../dns/ip.ts";
import type { RecordSet } from "../record-set.ts";
import { hasTargets, takesOneTarget, targetKey } from "../targets.ts";
import { type Notice, noticesFor, type WantedSet } from "../wanted.ts";

/**
 * Leaves one set for each type and set identifier, and adds a notice for each object that loses.
 * `holderOf` gives the `resource` label of the existing set, so that a name stays with the object that has it.
 */
export function settleRivalry(
  wanted: readonly WantedSet[],
  holderOf: (set: RecordSet) => string | undefined,
  notices: Notice[],
): WantedSet[] {
  const lose = (losers: readonly WantedSet[], { type, labels, origins }: WantedSet): void => {
    const winning = new Set(origins.map(({ label }) => label));
    const message = `the ${type} record of ${labels.resource} comes first`;
    for (const notice of losers.flatMap((loser) => noticesFor(loser, { reason: "LostToRival", message }))) {
      if (!winning.has(notice.origin.label)) notices.push(notice);
    }
  };
  return [...groupBy(wanted, (set) => set.setIdentifier).values()].flatMap((alike) => {
    const others = alike.filter(({ type }) => type !== "CNAME");
    const winners = [...groupBy(others.length > 0 ? others : alike, (set) => set.type).values()].map((rivals) => {
      const winner = chooseWinner(rivals, holderOf(rivals[0]));
      lose(rivals, winner);
      return winner;
    });
    const cnames = alike.filter(({ type }) => type === "CNAME");
    if (others.length > 0) lose(cnames, winners[0] as WantedSet);
    return winners;
  });
}

/** Rivals that ask for the winner's targets have what they want, and so count among its objects. */
function chooseWinner(rivals: readonly WantedSet[], holder: string | undefined): WantedSet {
  const holding = rivals.filter((rival) => isFrom(rival, holder));
  const winner = (holding.length > 0 ? holding : rivals).reduce((best, set) => (compare(set, best) < 0 ? set : best));
  const content = rivals.filter((rival) => rival !== winner && hasTargets(winner, rival.targets));
  return { ...winner, origins: [winner, ...content].flatMap(({ origins }) => origins) };
}

export function isFrom({ origins }: WantedSet, resource: string | undefined): boolean {
  return origins.some(({ label }) => label === resource);
}

/** A CNAME keeps the target that the zone has, or else the least. */
export function withOneTarget(set: WantedSet, existing: RecordSet | undefined): WantedSet {
  if (set.targets.length < 2 || !takesOneTarget(set)) return set;
  const present = new Set(existing?.targets.map((target) => targetKey(set.type, target)));
  const kept = set.targets.filter((target) => present.has(targetKey(set.type, target)));
  return { ...set, targets: (kept.length > 0 ? kept : set.targets).toSorted().slice(0, 1) };
}

/** The fewest targets, and then the lowest. The object settles a tie, so that no order of reading does. */
function compare(one: WantedSet, other: WantedSet): number {
  if (one.targets.length !== other.targets.length) return one.targets.length - other.targets.length;
  const others = other.targets.toSorted();
  const orders = one.targets.toSorted().map((target, at) => compareText(rankOf(target), rankOf(others[at] ?? "")));
  return orders.find(Boolean) ?? compareText(one.labels.resource ?? "", other.labels.resource ?? "");
}

/** Addresses by value, and before host names. */
function rankOf(target: string): string {
  const ip = parseIp(target);
  return ip ? `0${ip}` : `1${target}`;
}

function compareText(one: string, other: string): number {
  return one < other ? -1 : one > other ? 1 : 0;
}
