// Generated Corefiles have thousands of directives or zones, so the rules look zones up and never try every pair.
import { append } from "../../collections/groups.ts";
import { formatName, isWithin, type LowerName, parentName, ROOT } from "../../dns/name.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { PlannedBlock } from "../../server/plan.ts";

export type Zones = readonly LowerName[];

const MAX_UNINDEXED_ZONES = 16;
const INDEXES = new WeakMap<Zones, ZoneIndex<LowerName>>();

/** Values by zone. Each list that it gives is in the order in which its values were added. */
export class ZoneIndex<Value> {
  private readonly byZone = new Map<LowerName, Value[]>();
  private readonly byAncestor = new Map<LowerName, Value[]>();

  add(zone: LowerName, value: Value): void {
    append(this.byZone, zone, value);
    for (const ancestor of lineage(zone).slice(0, -1)) append(this.byAncestor, ancestor, value);
  }

  /** A list for each zone that holds `name`, the shortest zone first. */
  covering(name: LowerName): (readonly Value[])[] {
    return lineage(name).flatMap((zone) => (this.byZone.has(zone) ? [this.byZone.get(zone) as Value[]] : []));
  }

  below(zone: LowerName): readonly Value[] {
    return this.byAncestor.get(zone) ?? [];
  }
}

export function* covers(zones: Zones, name: LowerName): Steps<boolean> {
  yield;
  if (zones.length <= MAX_UNINDEXED_ZONES) return zones.some((zone) => isWithin(name, zone));
  return (yield* indexOf(zones)).covering(name).length > 0;
}

/** The zones of the names that lie in both. `others` may be long at no cost. */
export function* intersect(some: Zones, others: Zones): Steps<Zones> {
  if (some === others) return some;
  const shared = new Set<LowerName>();
  for (const zone of some) if (yield* covers(others, zone)) shared.add(zone);
  if (others.length <= MAX_UNINDEXED_ZONES) {
    for (const zone of others) if (yield* covers(some, zone)) shared.add(zone);
  } else {
    const index = yield* indexOf(others);
    for (const zone of some) {
      for (const inner of index.below(zone)) {
        shared.add(inner);
        yield;
      }
    }
  }
  return [...shared];
}

/** Those of `zones` that `removed` does not cover. */
export function* without(zones: Zones, removed: Zones): Steps<Zones> {
  if (removed.length === 0) return zones;
  const kept: LowerName[] = [];
  for (const zone of zones) if (!(yield* covers(removed, zone))) kept.push(zone);
  return kept;
}

/** Of a directive's zones, the part whose queries reach its block. */
export function* servedZones(zones: Zones, block: PlannedBlock, except: Zones = []): Steps<Zones> {
  return yield* without(yield* intersect(zones, block.zones), except);
}

export function describeZone(zone: LowerName): string {
  return zone === ROOT ? "the root zone" : formatName(zone).slice(0, -1);
}

function* indexOf(zones: Zones): Steps<ZoneIndex<LowerName>> {
  const known = INDEXES.get(zones);
  if (known) return known;
  const index = new ZoneIndex<LowerName>();
  for (const zone of zones) {
    index.add(zone, zone);
    yield;
  }
  INDEXES.set(zones, index);
  return index;
}

/** From the root down to `name`. */
export function lineage(name: LowerName): LowerName[] {
  return name === ROOT ? [ROOT] : [...lineage(parentName(name)), name];
}
