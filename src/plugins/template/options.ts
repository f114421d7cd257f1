import {
  oneArgument,
  readArguments,
  readClass,
  readInteger,
  readOptionsInTurns,
  readRcode,
  readType,
} from "../../corefile/arguments.ts";
import { ConfigError, readEachInTurns } from "../../corefile/config-error.ts";
import { splitOptions } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readFallthrough, readZonesInTurns } from "../../corefile/zones.ts";
import { Rcode } from "../../dns/codes.ts";
import { type EdnsOption, extendedError } from "../../dns/message.ts";
import type { LowerName } from "../../dns/name.ts";
import { TemplateError } from "../../go-template/lexer.ts";
import { parseTemplate, type Template } from "../../go-template/parser.ts";
import { quote } from "../../text/printable.ts";
import type { Regex } from "../../text/regex.ts";
import { RECORD_FUNCTIONS } from "./functions.ts";

export type ReplySection = "answer" | "authority" | "additional";

export interface RecordTemplate {
  readonly section: ReplySection;
  readonly source: string;
  readonly template: Template;
}

export interface TemplateRule {
  readonly directive: Directive;
  readonly queryClass: number;
  readonly type: number;
  readonly zones: readonly LowerName[];
  /** Never empty. */
  readonly patterns: Regex[];
  readonly records: RecordTemplate[];
  rcode: number;
  options: readonly EdnsOption[] | undefined;
  fallthrough: readonly LowerName[];
}

const EVERYTHING: Regex = {
  source: ".*",
  groupCount: 0,
  groupNames: new Map(),
  test: () => true,
  match: (text) => [text],
};

export async function parseRules(directives: readonly Directive[], block: BlockInfo): Promise<TemplateRule[]> {
  // The engine is large, and many a `template` only denies a zone.
  const hasPatterns = directives.some(({ options }) => options.some(({ name }) => name.text === "match"));
  const readRegex = hasPatterns ? (await import("../../corefile/regex.ts")).readRegex : () => EVERYTHING;
  return readEachInTurns(directives, (directive) => readRule(directive, block, readRegex), block.signal);
}

async function readRule(
  directive: Directive,
  block: BlockInfo,
  readRegex: (token: Token) => Regex,
): Promise<TemplateRule> {
  const [queryClass, type, ...zones] = readArguments(directive, { min: 2 });
  const rule: TemplateRule = {
    directive,
    queryClass: readClass(queryClass),
    type: readType(type),
    zones: await readZonesInTurns(zones, block),
    patterns: [],
    records: [],
    rcode: Rcode.NOERROR,
    options: undefined,
    fallthrough: [],
  };
  const addRecords = (option: Line): unknown =>
    readEachInTurns(
      readArguments(option, { min: 1 }),
      (token) => rule.records.push(readTemplate(token, option.name.text as ReplySection)),
      block.signal,
    );
  await readOptionsInTurns(
    splitOptions(directive, { rcode: 1 }, block),
    {
      match: (option) =>
        readEachInTurns(
          readArguments(option, { min: 1 }),
          (token) => rule.patterns.push(readRegex(token)),
          block.signal,
        ),
      answer: addRecords,
      authority: addRecords,
      additional: addRecords,
      rcode: (option) => (rule.rcode = readRcode(oneArgument(option))),
      ederror(option) {
        const [code, text] = readArguments(option, { min: 1, max: 2 });
        rule.options = [extendedError(readInteger(code, { max: 0xffff }), text?.text)];
      },
      fallthrough: (option) => (rule.fallthrough = readFallthrough(option, block)),
      upstream: () => {},
    },
    block.signal,
  );
  if (rule.patterns.length === 0) rule.patterns.push(EVERYTHING);
  return rule;
}

function readTemplate(token: Token, section: ReplySection): RecordTemplate {
  try {
    return { section, source: token.text, template: parseTemplate(token.text, RECORD_FUNCTIONS) };
  } catch (error) {
    if (!(error instanceof TemplateError)) throw error;
    const suggestion = 'write each record as one quoted Go template, like "{{ .Name }} 60 IN A 192.0.2.1"';
    throw new ConfigError(token, `${quote(token.text)} is not a valid template: ${error.message}`, suggestion);
  }
}
