import { type OptionsOf, pluginOf } from "../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { isRefused, type RuleSearch } from "./block.ts";
import { forbidsFinalDot } from "./regex-ending.ts";

export function* rewriteNoAnswer(block: PlannedBlock): RuleSearch {
  for (const { at, field, match, restoresOwners } of rewritesOf(block)) {
    yield;
    if (field !== "name" || restoresOwners) continue;
    yield {
      at,
      rule: "rewrite-no-answer",
      problem: `the records in replies to this ${match?.kind} rewrite keep the new name: dig shows them, but strict clients reject them`,
      suggestion: 'add "answer auto" to the rule',
    };
  }
}

export function* rewriteNeverMatches(block: PlannedBlock): RuleSearch {
  for (const { match } of rewritesOf(block)) {
    yield;
    if (match?.kind !== "regex" || !forbidsFinalDot(match.pattern.text)) continue;
    yield {
      at: match.pattern,
      rule: "rewrite-never-matches",
      problem: `query names end in a dot, so ${quote(match.pattern.text)} matches none and the rule never applies`,
      suggestion: 'end the pattern with "\\.$"',
    };
  }
}

export function mayRewriteNames(block: PlannedBlock): boolean {
  return isRefused(block, "rewrite") || rewritesOf(block).some(({ field }) => field === "name");
}

export function rewritesOf(block: PlannedBlock): OptionsOf<"rewrite">["steps"] {
  return pluginOf(block, "rewrite")?.options.steps ?? [];
}
