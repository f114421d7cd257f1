import type { Complaint, Directive, Token } from "../../corefile/syntax.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { directivesOf, tokensOf } from "./block.ts";
import { forbidsFinalDot } from "./regex-ending.ts";

const INEXACT_MATCHES = ["regex", "prefix", "suffix", "substring"];

interface Rewrite {
  readonly field: string;
  readonly match: string;
  readonly from: Token | undefined;
  /** What follows FROM and TO. */
  readonly answers: readonly Token[];
}

export function* rewriteNoAnswer(block: PlannedBlock): Iterable<Complaint> {
  for (const directive of directivesOf(block, "rewrite")) {
    const { field, match, answers } = readRewrite(directive);
    if (field !== "name" || !INEXACT_MATCHES.includes(match) || restoresOwners(answers)) continue;
    yield {
      at: directive.name,
      rule: "rewrite-no-answer",
      problem: `the records in replies to this ${match} rewrite keep the new name: dig shows them, but strict clients reject them`,
      suggestion: 'add "answer auto" to the rule',
    };
  }
}

export function* rewriteNeverMatches(block: PlannedBlock): Iterable<Complaint> {
  for (const { match, from } of directivesOf(block, "rewrite").map(readRewrite)) {
    if (match !== "regex" || !from || !forbidsFinalDot(from.text)) continue;
    yield {
      at: from,
      rule: "rewrite-never-matches",
      problem: `query names end in a dot, so ${quote(from.text)} matches none and the rule never applies`,
      suggestion: 'end the pattern with "\\.$"',
    };
  }
}

export function rewritesNames(block: PlannedBlock): boolean {
  return directivesOf(block, "rewrite").some((directive) => readRewrite(directive).field === "name");
}

function readRewrite(directive: Directive): Rewrite {
  const tokens = directive.args.length < 2 ? tokensOf(directive) : directive.args;
  const [field, match, from, to, ...answers] = tokens.slice(["stop", "continue"].includes(word(tokens[0])) ? 1 : 0);
  return { field: word(field), match: to ? word(match) : "exact", from, answers };
}

function restoresOwners(answers: readonly Token[]): boolean {
  for (let at = 0; at < answers.length; at++) {
    if (["auto", "name"].includes(word(answers[at]))) return true;
    if (word(answers[at]) === "value") at += 2;
  }
  return false;
}

function word(token: Token | undefined): string {
  return token?.text.toLowerCase() ?? "";
}
