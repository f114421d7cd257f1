import { type CST, type Document, isAlias, isMap, isNode, isScalar, isSeq, Lexer, Parser } from "yaml";
import { MIB } from "../files/read.ts";
import { runAtOnce, type Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf, printable } from "../text/printable.ts";
import { composeInSteps, valueInSteps } from "./compose.ts";

export type FieldPath = readonly (string | number)[];

/** A stretch of a file that holds one value. */
export interface Excerpt {
  readonly file: string;
  readonly text: string;
  readonly firstLine: number;
}

export interface YamlPosition {
  /** The line of the field or, if it is absent, of the nearest field around it. */
  readonly line: number;
  /** The line on which the text of the field's value starts: for a block scalar, the one after its `|`. */
  readonly textLine: number;
  /** Whether the value is a plain, quoted or `>` scalar of several lines, which YAML has joined. */
  readonly isFolded: boolean;
}

export const MAX_NESTING = 200;
/** The library needs about a hundred times this much memory. The API server itself stops at 3 MiB an object. */
const MAX_DOCUMENT_BYTES = 4 * MIB;
const MAX_ALIAS_USES = 1000;
const LEXEMES_PER_STEP = 200;

interface Composed {
  readonly excerpt: Excerpt;
  readonly document: Document.Parsed;
  /** Whether it is free of aliases, merge keys and tags. */
  readonly isPlain: boolean;
}

/** A syntax tree is too large to keep for each object, and messages are mostly about the one that was read last. */
let latest: Composed | undefined;

/** Reads one document as kubectl does. */
export function parseYaml(excerpt: Excerpt): unknown {
  return runAtOnce(yamlSteps(excerpt));
}

export function* yamlSteps(excerpt: Excerpt): Steps<unknown> {
  const { document, isPlain } = yield* compose(excerpt);
  const [error] = document.errors;
  if (error) {
    const hint = excerpt.text.includes("{{")
      ? "if this is a template, render it first"
      : "check indentation and quotes";
    throw faultAt(excerpt, error.pos[0], `not valid YAML or JSON (${printable(error.message)}); ${hint}`);
  }
  // kubectl lets a repeated key win, and charts rely on that; but a second `kind` would hide a whole object.
  const pairs = isMap(document.contents) ? document.contents.items : [];
  const [, second] = pairs.filter(({ key }) => isScalar(key) && key.value === "kind");
  if (second) throw faultAt(excerpt, second.key.range[0], 'a second "kind"; put a line with --- between objects');
  if (isPlain) return yield* valueInSteps(document.contents, document);
  try {
    return document.toJS({ maxAliasCount: MAX_ALIAS_USES });
  } catch (cause) {
    const rule = `define each anchor first, and use it at most ${MAX_ALIAS_USES} times`;
    throw faultAt(excerpt, 0, `cannot expand the aliases (${printable(messageOf(cause))}); ${rule}`);
  }
}

export function dropSyntaxTree(): void {
  latest = undefined;
}

/** Parses the excerpt again, unless it was the last to be parsed. If it is over `maxBytes`, all is on its first line. */
export function positionsIn(excerpt: Excerpt, maxBytes = Infinity): (path: FieldPath) => YamlPosition {
  const { text, firstLine } = excerpt;
  if (latest?.excerpt !== excerpt && text.length > maxBytes)
    return () => ({ line: firstLine, textLine: firstLine, isFolded: false });
  const { document } = latest?.excerpt === excerpt ? latest : runAtOnce(compose(excerpt));
  return (path) => {
    let node: unknown = document.contents;
    let offset = document.contents?.range[0] ?? 0;
    for (const step of path) {
      if (isAlias(node)) node = node.resolve(document);
      const pair = isMap(node) ? node.items.findLast(({ key }) => isScalar(key) && key.source === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const marker = pair?.key ?? node;
      if (isNode(marker) && marker.range) offset = marker.range[0];
    }
    const line = lineAt(excerpt, offset);
    if (isAlias(node)) node = node.resolve(document);
    if (!isScalar(node) || !node.range) return { line, textLine: line, isFolded: false };
    const headerLines = node.type?.startsWith("BLOCK") ? 1 : 0;
    const breaks = countLines(text.slice(node.range[0], node.range[1]).trimEnd());
    const isFolded = node.type !== "BLOCK_LITERAL" && breaks > headerLines;
    return { line, textLine: lineAt(excerpt, node.range[0]) + headerLines, isFolded };
  };
}

export function checkDocumentSize(excerpt: Excerpt, length = excerpt.text.length): void {
  if (length <= MAX_DOCUMENT_BYTES) return;
  throw faultAt(excerpt, 0, `one object is larger than the limit of ${MAX_DOCUMENT_BYTES / MIB} MiB; split it up`);
}

function* compose(excerpt: Excerpt): Steps<Composed> {
  checkDocumentSize(excerpt);
  dropSyntaxTree();
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let lexemes = 0;
  let isPlain = true;
  for (const lexeme of new Lexer().lex(excerpt.text)) {
    tokens.push(...parser.next(lexeme));
    if (parser.stack.length > MAX_NESTING) throw tooDeep(excerpt, parser.offset);
    if (lexeme[0] === "*" || lexeme[0] === "!" || lexeme === "<<") isPlain = false;
    if (++lexemes % LEXEMES_PER_STEP === 0) yield;
  }
  tokens.push(...parser.end());
  const document = yield* composeInSteps(tokens, excerpt.text.length);
  latest = { excerpt, document, isPlain };
  return latest;
}

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

function lineAt({ text, firstLine }: Excerpt, offset: number): number {
  return firstLine + countLines(text.slice(0, offset));
}

export function faultAt(excerpt: Excerpt, offset: number, message: string): InputError {
  return new InputError(`${printable(excerpt.file)}:${lineAt(excerpt, offset)}: ${message}`);
}

export function tooDeep(excerpt: Excerpt, offset = 0): InputError {
  return faultAt(excerpt, offset, `nested deeper than the limit of ${MAX_NESTING} levels`);
}
