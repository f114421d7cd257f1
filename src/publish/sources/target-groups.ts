import { groupBy } from "../../collections/groups.ts";
import { distinctTargets, targetProblem, tidyTarget, typeOfTarget } from "../targets.ts";

/** The targets of one set, checked once however many names share them. */
export interface TargetGroup {
  readonly type: string;
  /** Tidy, distinct and sorted. Empty if there is a problem. */
  readonly targets: readonly string[];
  readonly problem: string | undefined;
}

/** Addresses make an A and an AAAA group, and anything else a CNAME group. */
export function groupsByType(targets: readonly string[]): TargetGroup[] {
  return Array.from(groupBy(targets.toSorted(), typeOfTarget), ([type, alike]) => groupOf(type, alike));
}

/** `problemOf` stands in for the type's own rule. */
export function groupOf(
  type: string,
  targets: readonly string[],
  problemOf = (target: string): string | undefined => targetProblem(type, target),
): TargetGroup {
  const problem = targets.map(problemOf).find(Boolean);
  return {
    type,
    problem,
    targets: problem
      ? []
      : sortedDistinct(
          type,
          targets.map((each) => tidyTarget(type, each)),
        ),
  };
}

/** The targets of all the lists. Where they are one list, that is shared and not copied. */
export function unionOf(type: string, lists: readonly (readonly string[])[]): readonly string[] {
  const distinct = [...new Set(lists)];
  return distinct.length === 1 ? (distinct[0] as readonly string[]) : sortedDistinct(type, distinct.flat());
}

function sortedDistinct(type: string, targets: readonly string[]): readonly string[] {
  if (targets.length < 2) return targets;
  const sorted = [...new Set(targets)].sort();
  // An IPv4 address has one spelling, and most targets are such.
  return type === "A" ? sorted : distinctTargets(type, sorted);
}
