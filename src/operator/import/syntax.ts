// Parsed directives, edited and turned back into Corefile text.
import type { Directive, Line, Position, ServerBlock, Token } from "../../corefile/syntax.ts";
import { formatName, type LowerName, ROOT } from "../../dns/name.ts";

const INDENT = "    ";
const BARE_WORD = /^(?!")[^\p{White_Space}#]+$/u;

export function wordAt({ file, line }: Position, text: string): Token {
  return { file, line, text };
}

export function lineAt(at: Position, name: string, ...args: readonly string[]): Line {
  return { name: wordAt(at, name), args: args.map((text) => wordAt(at, text)) };
}

export function hasOption({ options }: Directive, option: string): boolean {
  return options.some(({ name }) => name.text === option);
}

export function withoutOptions(directive: Directive, ...names: readonly string[]): Directive {
  return { ...directive, options: directive.options.filter(({ name }) => !names.includes(name.text)) };
}

/** Without the final dot. */
export function spellZone(zone: LowerName): string {
  return zone === ROOT ? "." : formatName(zone).slice(0, -1);
}

/** Within quotes, a backslash takes the next character with it, and nothing stands for a lone one. */
export function canPrint({ text }: Token): boolean {
  return BARE_WORD.test(text) || (/^(?:[^\\]|\\[^"])*$/.test(text) && !text.includes("\r\n"));
}

export function printDirectives(directives: readonly Directive[], indent = ""): string {
  return directives
    .map((directive) => {
      const head = indent + printLine(directive);
      const options = directive.options.map((option) => `${indent}${INDENT}${printLine(option)}\n`);
      return options.length > 0 ? `${head} {\n${options.join("")}${indent}}\n` : `${head}\n`;
    })
    .join("");
}

export function printBlock({ keys, directives }: ServerBlock): string {
  return `${keys.map(printWord).join(" ")} {\n${printDirectives(directives, INDENT)}}\n`;
}

function printLine({ name, args }: Line): string {
  return [name, ...args].map(printWord).join(" ");
}

function printWord({ text }: Token): string {
  return BARE_WORD.test(text) ? text : `"${text.replaceAll('"', '\\"')}"`;
}
