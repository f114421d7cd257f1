import type { Complaint, Token } from "../../../corefile/syntax.ts";
import { type LowerName, lowerName, parentName, ROOT, tryParseName } from "../../../dns/name.ts";
import type { NameMatch } from "../../../plugins/rewrite/rule.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { quote } from "../../../text/printable.ts";
import { where } from "../block.ts";
import { stepsOf } from "../rewriting.ts";
import { hasOtherPlugin, holds, meet } from "../survey.ts";
import { lineage } from "../zones.ts";
import { noEffect } from "./rule.ts";

const REGEX_SYNTAX = /[()[\]^$|+?]|\.\*|\\\./;

export function* idleRewrites(block: PlannedBlock): Iterable<Complaint> {
  // The rules so far that end the list, by the name or the zone that they match.
  const exactStops = new Map<LowerName, Token>();
  const suffixStops = new Map<LowerName, Token>();
  let stopsAll: Token | undefined;
  let mayBeRenamed = hasOtherPlugin(block);
  for (const { at, field, match, stops } of stepsOf(block)) {
    if (match) yield* literalPattern(match);
    const scope = match && field !== "cname" ? scopeOf(match) : undefined;
    const isExact = match?.kind === "exact";
    if (scope && !mayBeRenamed && !(isExact ? holds(block.zones, scope) : meet([scope], block.zones))) {
      const problem = `no query that matches ${quote(match?.pattern.text ?? "")} comes to this block, so the rule never applies`;
      yield noEffect(at, problem, "move it to the block that gets those names");
    }

    const zones = scope ? lineage(scope).slice(0, isExact ? -1 : undefined) : [];
    const sameName = scope && isExact ? exactStops.get(scope) : undefined;
    const taker = stopsAll ?? sameName ?? zones.map((zone) => suffixStops.get(zone)).find(Boolean);
    if (taker) {
      const problem = `the rewrite at ${where(taker)} takes these queries first and ends the list, so this one never applies`;
      yield noEffect(at, problem, 'move this rule above that one, or write "rewrite continue" there');
    }

    if (stops && field === "cname") stopsAll ??= at;
    else if (stops && scope && isExact) exactStops.set(scope, at);
    else if (stops && scope && match?.pattern.text.startsWith(".")) suffixStops.set(scope, at);
    else if (!stops && field === "name") {
      mayBeRenamed = true;
      exactStops.clear();
      suffixStops.clear();
    }
  }
}

function* literalPattern({ kind, pattern, replacement }: NameMatch): Iterable<Complaint> {
  if (kind === "regex") return;
  const article = kind === "exact" ? "an" : "a";
  const problem = (token: Token): string => `${article} ${kind} rewrite takes ${quote(token.text)} letter for letter`;
  if (REGEX_SYNTAX.test(pattern.text)) {
    yield noEffect(pattern, `${problem(pattern)}, so it matches no query`, 'write "regex" before the pattern');
  } else if (pattern.text.includes("*")) {
    const suggestion = 'for all the names in a zone, write "suffix" and ".ZONE", or "regex"';
    yield noEffect(pattern, `${problem(pattern)}, so its star is no wildcard`, suggestion);
  } else if (replacement && /\{\d+\}/.test(replacement.text)) {
    yield noEffect(
      replacement,
      `${problem(replacement)}, and fills nothing in`,
      'write "regex", and a pattern with groups',
    );
  }
}

/** The name of an exact rule, or the zone that holds all that a suffix matches. */
function scopeOf({ kind, pattern }: NameMatch): LowerName | undefined {
  if (kind !== "exact" && kind !== "suffix") return undefined;
  // A suffix may begin within a label.
  const name = tryParseName(kind === "exact" ? pattern.text : `x${pattern.text}`);
  if (!name || name === ROOT) return undefined;
  return lowerName(kind === "exact" ? name : parentName(name));
}
