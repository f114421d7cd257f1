// What is valid and does nothing where it stands. Its author believes that it is on.
import type { Complaint } from "../../../corefile/syntax.ts";
import { where } from "../block.ts";
import type { Survey } from "../survey.ts";
import { idleForwardOptions, nextWithoutForward, unreachedForwards } from "./forward.ts";
import { idleListenerSettings, unreachedView } from "./listeners.ts";
import { idleAcl, idleCacheOptions, idleKubernetesOptions, labelsWithoutMetadata, lonelyTransfer } from "./options.ts";
import { overridden, shadowedLogs } from "./repeats.ts";
import { idleRewrites } from "./rewrite.ts";
import type { NoEffectRule } from "./rule.ts";
import { idleHosts, idleTemplates } from "./static-names.ts";
import { mistakenZones, zonesOutOfReach } from "./zones.ts";

/** These go by lines that are there. Of several findings on one line the first is told. */
const BY_PRESENCE: readonly NoEffectRule[] = [
  mistakenZones,
  overridden,
  shadowedLogs,
  idleForwardOptions,
  unreachedForwards,
  idleTemplates,
  idleCacheOptions,
  idleKubernetesOptions,
  unreachedView,
];

/** These go by what a block lacks, so they need the whole Corefile. */
const BY_ABSENCE: readonly NoEffectRule[] = [
  zonesOutOfReach,
  nextWithoutForward,
  idleRewrites,
  idleHosts,
  idleAcl,
  lonelyTransfer,
  labelsWithoutMetadata,
  idleListenerSettings,
];

/** A line of a snippet is reported only if it is idle in every block that imports it. */
export function withoutEffect(survey: Survey, isWhole: boolean): Complaint[] {
  const rules = isWhole ? [...BY_PRESENCE, ...BY_ABSENCE] : BY_PRESENCE;
  const found = new Map<string, Complaint>();
  const effective = new Set<string>();
  for (const block of survey.blocks) {
    const idle = new Set<string>();
    for (const complaint of rules.flatMap((rule) => [...rule(block, survey)])) {
      const line = where(complaint.at);
      idle.add(line);
      if (!found.has(line)) found.set(line, complaint);
    }
    for (const { name } of block.source.directives.flatMap((directive) => [directive, ...directive.options])) {
      if (!idle.has(where(name))) effective.add(where(name));
    }
  }
  return [...found].flatMap(([line, complaint]) => (effective.has(line) ? [] : complaint));
}
