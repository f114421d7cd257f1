import type { Line, Token } from "../../corefile/syntax.ts";
import type { BlockInfo } from "../../corefile/zones.ts";
import type { Awaitable } from "../../scheduling/waiting.ts";
import type { Failure, Reply, Result } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { NameCache } from "./name-cache.ts";

export type Edit = (reply: Reply) => Result;

/** What a rule that matches does: to the query on its way down, and to the reply on its way back. */
export interface Rewrite {
  readonly query: Query;
  readonly edit: Edit | undefined;
}

/** Gives undefined if it does not match. */
export type RewriteRule = (query: Query) => Rewrite | Failure | undefined;

/** What the rules of one block have in common. */
export interface RuleScope {
  readonly block: BlockInfo;
  readonly nameCache: NameCache;
  /** The EDNS options that `edns0 local` rules name. A reply without options of its own echoes them. */
  readonly localCodes: Set<number>;
}

/** How a rule recognises names. */
export interface NameMatch {
  readonly kind: MatchKind;
  readonly pattern: Token;
  /** For a `name` rule: what takes the pattern's place. */
  readonly replacement?: Token;
}

export const MATCH_KINDS = ["exact", "prefix", "suffix", "substring", "regex"] as const;
export type MatchKind = (typeof MATCH_KINDS)[number];

/** A rule, and what `portolan check` needs to know of it. */
export interface ParsedRule {
  readonly rule: RewriteRule;
  /** Absent if the rule does not go by names. */
  readonly match?: NameMatch | undefined;
  /** For a `name` rule: whether the records of the reply get the name that was asked. */
  readonly restoresOwners?: boolean | undefined;
}

/** `line` is the rule's FIELD and the words after it. It is asynchronous only to load regular expressions. */
export type RuleReader = (line: Line, scope: RuleScope) => Awaitable<ParsedRule>;
