// How rules recognise names and make new ones. All but `exact` work on text, as CoreDNS's do, and not by label.
import { readChoice } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Token } from "../../corefile/syntax.ts";
import { Rcode } from "../../dns/codes.ts";
import { type LowerName, lowerName, tryParseName } from "../../dns/name.ts";
import { type Failure, failure } from "../../server/outcome.ts";
import { quote } from "../../text/printable.ts";
import type { Regex } from "../../text/regex.ts";
import { mayContain, mayEndWith, mayMatch, mayStartWith, type Prefilter } from "./prefilter.ts";
import { MATCH_KINDS, type MatchKind, type RuleScope } from "./rule.ts";

const PLACEHOLDER = /\{(0|[1-9]\d*)\}/g;

/** Gives undefined for a name that does not match, and a failure if what it would become is no name. */
export type Rename = (name: LowerName) => LowerName | Failure | undefined;

interface TextPattern {
  readonly prefilter: Prefilter;
  matches(text: string): boolean;
  /** Only for a text that matches. */
  replace(text: string, replacement: string): string;
}

const TEXT_PATTERNS: Readonly<Record<Exclude<MatchKind, "exact" | "regex">, (part: string) => TextPattern>> = {
  prefix: (prefix) => ({
    prefilter: mayStartWith(prefix),
    matches: (text) => text.startsWith(prefix),
    replace: (text, replacement) => replacement + text.slice(prefix.length),
  }),
  suffix: (suffix) => ({
    prefilter: mayEndWith(suffix),
    matches: (text) => text.endsWith(suffix),
    replace: (text, replacement) => text.slice(0, text.length - suffix.length) + replacement,
  }),
  substring: (part) => ({
    prefilter: mayContain(part),
    matches: (text) => text.includes(part),
    replace: (text, replacement) => text.split(part).join(replacement),
  }),
};

/** Without a token it is `exact`. */
export function readMatchKind(token: Token | undefined): MatchKind {
  return token ? readChoice(token, MATCH_KINDS, { ignoreCase: true }) : "exact";
}

export function lowerCased(token: Token): Token {
  return { ...token, text: token.text.toLowerCase() };
}

/** In lower case and with a final dot, which CoreDNS adds even to a prefix or a substring. */
function qualified(token: Token): Token {
  return lowerCased(token.text.endsWith(".") ? token : { ...token, text: `${token.text}.` });
}

export async function readMatcher(
  kind: MatchKind,
  pattern: Token,
  scope: RuleScope,
): Promise<(name: LowerName) => boolean | undefined> {
  if (kind === "exact") {
    const wanted = readExactName(pattern, scope);
    return (name) => name === wanted;
  }
  if (kind === "regex") return scope.nameCache.onText(mayMatch(pattern.text), (await loadRegex(pattern)).test);
  const { prefilter, matches } = TEXT_PATTERNS[kind](qualified(pattern).text);
  return scope.nameCache.onText(prefilter, matches);
}

/** `normalize` is applied to both sides, but never to a regular expression. */
export async function readRename(
  kind: MatchKind,
  [from, to]: readonly [Token, Token],
  scope: RuleScope,
  normalize = qualified,
): Promise<Rename> {
  if (kind === "regex") return readRegexRename(from, normalize(to), scope);
  const replacement = normalize(to).text;
  if (kind === "exact") {
    const wanted = readExactName(from, scope);
    const renamed = readExactName(to, scope) ?? toName(replacement);
    return (name) => (name === wanted ? renamed : undefined);
  }
  const { prefilter, matches, replace } = TEXT_PATTERNS[kind](normalize(from).text);
  return scope.nameCache.onText(prefilter, (text) => (matches(text) ? toName(replace(text, replacement)) : undefined));
}

async function readRegexRename(from: Token, to: Token, { nameCache }: RuleScope): Promise<Rename> {
  const regex = await loadRegex(from);
  const used = new Set(to.text.match(PLACEHOLDER)).size;
  if (used > regex.groupCount) {
    const problem = `${quote(to.text)} uses more groups (${used}) than the pattern has (${regex.groupCount})`;
    throw new ConfigError(to, problem, "put parentheses around each part of the pattern that it should keep");
  }
  return nameCache.onText(mayMatch(from.text), (text) => {
    const groups = regex.match(text);
    return groups && toName(to.text.replace(PLACEHOLDER, (placeholder, group) => groups[group] ?? placeholder));
  });
}

/** Importing a module again costs more than reading a rule. */
let regexModule: Promise<typeof import("../../corefile/regex.ts")> | undefined;

async function loadRegex(token: Token): Promise<Regex> {
  regexModule ??= import("../../corefile/regex.ts");
  return (await regexModule).readRegex(token);
}

/** CoreDNS loads a rule with a bad name, so a Corefile in use may hold one. */
function readExactName(token: Token, { block }: RuleScope): LowerName | undefined {
  const name = tryParseName(token.text);
  if (name) return lowerName(name);
  const problem = `${quote(token.text)} is not a domain name, so this rule cannot work`;
  block.warn({ at: token, problem, suggestion: 'correct it, or put "suffix" or "regex" before the names' });
  return undefined;
}

function toName(text: string): LowerName | Failure {
  const name = tryParseName(text);
  return name ? lowerName(name) : failure(Rcode.SERVFAIL, `invalid name after rewrite: ${text}`);
}
