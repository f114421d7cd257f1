// From a zone as it is and the sets that are wanted in it, to the changes that bring the two together. All of it is pure.
import { groupBy } from "../../collections/groups.ts";
import type { NameChanges, Zone } from "../providers/provider.ts";
import type { RecordSet } from "../record-set.ts";
import type { PlanSettings } from "../settings.ts";
import type { Notice, WantedSet } from "../wanted.ts";
import type { ZoneCopy } from "../zone-copy.ts";
import type { Kept } from "./kept.ts";
import { isSettled, type NameContext, NamePlan } from "./name.ts";
import { Ownership } from "./ownership.ts";

export interface ZoneInput {
  readonly zone: Zone;
  readonly copy: ZoneCopy;
  readonly wanted: readonly WantedSet[];
  readonly kept: Kept;
}

export interface ZonePlan {
  /** Only those that change, in the order of their names. None depends on another. */
  readonly names: readonly NamePlan[];
  /** Wanted sets that the zone already holds. */
  readonly published: readonly WantedSet[];
  readonly notices: readonly Notice[];
  /** Those that must be planned again once `names` are written. */
  readonly deferred: readonly NamePlan[];
  /** How many of the existing sets are ours. */
  readonly owned: number;
}

/** `hold` is a reason to delete nothing. */
export function planZone({ zone, copy, wanted, kept }: ZoneInput, settings: PlanSettings, hold?: string): ZonePlan {
  const ownership = settings.ownership && new Ownership(settings.ownership, zone, copy);
  const context: NameContext = {
    ...settings,
    zone,
    copy,
    ownership,
    kept,
    deletionBar: deletionBarOf(zone, settings) ?? hold,
  };
  const changing: NamePlan[] = [];
  const published: WantedSet[] = [];
  const notices: Notice[] = [];
  let owned = 0;
  const planName = (sets: readonly WantedSet[], name: string): void => {
    const plan = isSettled(name, sets, context) ? undefined : new NamePlan(name, sets, context);
    for (const set of plan?.published ?? sets) published.push(set);
    owned += plan?.owned ?? sets.length;
    if (!plan) return;
    if (plan.changes.length > 0) changing.push(plan);
    for (const notice of plan.notices) notices.push(notice);
  };
  const wantedByName = groupBy(wanted, (set) => set.name);
  wantedByName.forEach(planName);
  const isManaged = ({ type }: RecordSet): boolean => settings.managedTypes.has(type);
  for (const name of copy.names()) {
    if (!wantedByName.has(name) && copy.at(name).some(isManaged) && settings.domainFilter.matches(name))
      planName([], name);
  }
  return { ...deferContested(changing), published, notices, owned };
}

/** One name's ownership record may be where another name wants a TXT record or a CNAME. Then the second must wait. */
function deferContested(changing: NamePlan[]): Pick<ZonePlan, "names" | "deferred"> {
  const taken = new Set<string>();
  const names: NamePlan[] = [];
  const deferred: NamePlan[] = [];
  for (const plan of changing.sort((one, other) => (one.name < other.name ? -1 : 1))) {
    const contested = contestedNames(plan);
    if (contested.some((name) => taken.has(name))) deferred.push(plan);
    else names.push(plan);
    for (const name of contested) taken.add(name);
  }
  return { names, deferred };
}

function deletionBarOf(zone: Zone, { policy }: PlanSettings): string | undefined {
  if (policy !== "sync") return `--policy=${policy} deletes nothing`;
  return "lookUp" in zone ? "nothing is deleted from a zone that cannot be transferred" : undefined;
}

function contestedNames({ changes, premises }: NameChanges): string[] {
  const sets = [...changes.map(({ before, after }) => after ?? before), ...premises];
  return sets.flatMap((set) => (set?.type === "TXT" || set?.type === "CNAME" ? set.name : []));
}
