// From what each object asks for to what the cluster wants.
import { isIP } from "node:net";
import { groupBy } from "../../collections/groups.ts";
import { inSubnet, parseIp, type Subnet, unmapIp } from "../../dns/ip.ts";
import { isAlias } from "../record-set.ts";
import type { SourceName, SourceSettings } from "../settings.ts";
import { noticesFor, type Obstacle, type Wanted, type WantedSet } from "../wanted.ts";
import type { Claims } from "./claims.ts";
import { unionOf } from "./target-groups.ts";

/** The order of the claims has no bearing on the result. */
export function merge(bySource: ReadonlyMap<SourceName, readonly Claims[]>, settings: SourceSettings): Wanted {
  const sorted = new Map(Array.from(bySource, ([source, claims]) => [source, claims.toSorted(byLabel)]));
  const notices = [...sorted.values()].flatMap((claims) => claims.flatMap((each) => each.notices));
  const sets: WantedSet[] = [];
  const inNets = netFilter(settings);
  for (const [source, claims] of sorted) {
    for (const set of pool(
      claims.flatMap((each) => each.sets),
      source === "service",
    )) {
      const targets = inNets(set.targets);
      const ttl = set.ttl || settings.defaultTtl;
      if (targets.length > 0) sets.push(targets === set.targets && ttl === set.ttl ? set : { ...set, targets, ttl });
      else for (const notice of noticesFor(set, outsideNets(set))) notices.push(notice);
    }
  }
  return { sets, notices, dnsEndpoints: sorted.get("crd")?.map(({ origin }) => origin) ?? [] };
}

function outsideNets({ type }: WantedSet): Obstacle {
  const message = `its ${type} record has no target that passes --target-net-filter and --exclude-target-net`;
  return { reason: "Filtered", message };
}

function byLabel({ origin: one }: Claims, { origin: other }: Claims): number {
  return one.label < other.label ? -1 : 1;
}

/** The first set of a pool gives it all but its targets and origins. */
function pool(sets: readonly WantedSet[], ignoresTtl: boolean): WantedSet[] {
  const keyOf = (set: WantedSet): unknown =>
    pointsAtName(set) ? set : `${set.type} ${ignoresTtl ? 0 : set.ttl} ${set.setIdentifier}`;
  // By name first, which spares nearly every set the making of a key.
  return [...groupBy(sets, ({ name }) => name).values()].flatMap((named) =>
    named.length === 1 ? named : Array.from(groupBy(named, keyOf).values(), join),
  );
}

/** A CNAME, or an alias that stands for one. It can have only one target, so such sets are rivals and never pooled. */
function pointsAtName(set: WantedSet): boolean {
  const isAddressType = set.type === "A" || set.type === "AAAA";
  return (
    set.type === "CNAME" ||
    (isAddressType && isAlias(set) && set.targets.some((target) => isIP(target) !== (set.type === "A" ? 4 : 6)))
  );
}

function join(sets: readonly [WantedSet, ...WantedSet[]]): WantedSet {
  const [first] = sets;
  if (sets.length === 1) return first;
  const targets = unionOf(
    first.type,
    sets.map((set) => set.targets),
  );
  return { ...first, targets, origins: [...new Set(sets.flatMap((set) => set.origins))] };
}

/** A list that loses no target is returned itself. Sets that share a list go on sharing one. */
function netFilter({
  targetNets,
  excludedTargetNets,
}: SourceSettings): (targets: readonly string[]) => readonly string[] {
  if (targetNets.length === 0 && excludedTargetNets.length === 0) return (targets) => targets;
  const passes = (target: string): boolean => {
    const ip = parseIp(target);
    const isIn = (nets: readonly Subnet[]): boolean =>
      ip !== undefined && nets.some((net) => inSubnet(unmapIp(ip), net));
    return (targetNets.length === 0 || isIn(targetNets)) && !isIn(excludedTargetNets);
  };
  const filtered = new Map<readonly string[], readonly string[]>();
  return (targets) => {
    const passing = filtered.get(targets) ?? targets.filter(passes);
    if (targets.length > 1) filtered.set(targets, passing);
    return passing.length === targets.length ? targets : passing;
  };
}
