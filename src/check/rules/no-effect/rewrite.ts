import type { Complaint, Token } from "../../../corefile/syntax.ts";
import { parseIp } from "../../../dns/ip.ts";
import type { LowerName } from "../../../dns/name.ts";
import type { NameMatch } from "../../../plugins/rewrite/rule.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { quote } from "../../../text/printable.ts";
import { where } from "../block.ts";
import { scopeOf } from "../rewrite-scope.ts";
import { rewritesOf } from "../rewriting.ts";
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
  for (const { at, field, match, stops } of rewritesOf(block)) {
    if (match) yield* literalPattern(match);
    if (match?.replacement) yield* notAName(match.replacement);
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

function* notAName(replacement: Token): Iterable<Complaint> {
  const problem = `rewrite takes ${quote(replacement.text)} for a domain name, which nobody answers`;
  if (parseIp(replacement.text)) yield noEffect(replacement, problem, 'to give a name an address, use "hosts"');
  else if (/:(\/\/|\d+$)/.test(replacement.text)) {
    yield noEffect(replacement, problem, "write the name alone, without a scheme or a port");
  }
}
