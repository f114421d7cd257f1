import { RE2JS } from "re2js";
import { InputError } from "./input-error.ts";
import { messageOf, quote } from "./printable.ts";

const MAX_PATTERN_CHARACTERS = 10_000;

/** A regular expression in Go's syntax, unanchored. Its time is linear in the text, whoever chose the text. */
export interface Regex {
  readonly source: string;
  readonly groupCount: number;
  /** The number of each named group. */
  readonly groupNames: ReadonlyMap<string, number>;
  test(text: string): boolean;
  /** The whole match, then each group; a group that took no part is empty. */
  match(text: string): string[] | undefined;
}

export class RegexError extends InputError {
  constructor(
    readonly problem: string,
    readonly suggestion: string,
  ) {
    super(`${problem}; ${suggestion}`);
  }
}

/** Throws a RegexError. */
export function compileRegex(source: string): Regex {
  const compiled = compile(source);
  const groupCount = compiled.groupCount();
  return {
    source,
    groupCount,
    groupNames: new Map(Object.entries(compiled.namedGroups())),
    test: (text) => compiled.matcher(text).find(),
    match(text) {
      const matcher = compiled.matcher(text);
      return matcher.find()
        ? Array.from({ length: groupCount + 1 }, (_, group) => matcher.group(group) ?? "")
        : undefined;
    },
  };
}

function compile(source: string): RE2JS {
  if (source.length > MAX_PATTERN_CHARACTERS) {
    throw new RegexError(`a pattern is limited to ${MAX_PATTERN_CHARACTERS} characters`, "shorten it");
  }
  try {
    return RE2JS.compile(source);
  } catch (error) {
    const problem = `${quote(source)} is not a valid regular expression: ${messageOf(error)}`;
    throw new RegexError(problem, "use RE2 syntax, which has no look-around and no back-references");
  }
}
