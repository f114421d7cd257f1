import { oneArgument, onlyOne, readArguments, readOptionsInTurns } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Line, Token } from "../../corefile/syntax.ts";
import type { BlockInfo } from "../../corefile/zones.ts";
import { METADATA, SELECTOR } from "../../server/capabilities.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { quote } from "../../text/printable.ts";
import type { Regex } from "../../text/regex.ts";
import { Compiler, type Term } from "./compile.ts";
import { ExpressionError, parseExpression } from "./syntax.ts";

type RegexReader = (token: Token) => Regex;

interface ViewOptions {
  readonly name: string;
  readonly conditions: readonly Term[];
}

export const view: Plugin<ViewOptions> = {
  name: "view",
  async parse(directives, block) {
    const directive = onlyOne(directives);
    const name = oneArgument(directive).text;
    const hasPattern = directive.options.some(({ args }) => args.some(({ text }) => text.includes("matches")));
    const readRegex = hasPattern ? (await import("../../corefile/regex.ts")).readRegex : undefined;
    const conditions: Term[] = [];
    await readOptionsInTurns(
      directive,
      { expr: (line) => conditions.push(readCondition(line, block, readRegex)) },
      block.signal,
    );
    return { name, conditions };
  },
  settings: ({ name }) => ({ view: name }),
  create({ name, conditions }, context) {
    const readName = (): string => name;
    context.provide(METADATA, (_query, labels) => labels.set("view/name", readName));
    context.provide(SELECTOR, (query) => allHold(conditions, query));
    return undefined;
  },
};

function readCondition(line: Line, block: BlockInfo, readRegex: RegexReader | undefined): Term {
  const at = line.name;
  const source = readArguments(line, { min: 1 })
    .map(({ text }) => text)
    .join(" ");
  const about = (problem: string): string => `the expression ${quote(source)} ${problem}`;
  const warn = (problem: string, suggestion: string): void => block.warn({ at, problem: about(problem), suggestion });
  try {
    const compiler = new Compiler({ warn, readRegex: (text) => (readRegex as RegexReader)({ ...at, text }) });
    const term = compiler.compile(parseExpression(source));
    if (term.type !== "boolean" && term.type !== "any") warn("is never true", "compare its value with something");
    return term;
  } catch (error) {
    throw error instanceof ExpressionError ? new ConfigError(at, about(error.message), error.suggestion) : error;
  }
}

function allHold(conditions: readonly Term[], query: Query): boolean {
  try {
    for (const condition of conditions) if (condition.evaluate(query) !== true) return false;
    return true;
  } catch {
    // As in CoreDNS, an expression that fails for a query, say by an index out of range, is false for it.
    return false;
  }
}
