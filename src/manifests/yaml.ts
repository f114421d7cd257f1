import { CST, type Document, isAlias, isMap, isNode, isScalar, isSeq, type Pair, Parser } from "yaml";
import { runAtOnce, type Steps } from "../scheduling/turns.ts";
import { MIB } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { composeInSteps } from "./compose.ts";
import { countLines, type Excerpt, faultAt, lineAt, MAX_NESTING, tooDeep } from "./excerpt.ts";
import { isBlockHeader, LEXEMES_PER_STEP, lexemesOf } from "./yaml-lexer.ts";
import { Anchors, isMergeKey, ValueBuilder } from "./yaml-values.ts";

export type FieldPath = readonly (string | number)[];

export interface YamlPosition {
  /** The line of the field or, if it is absent, of the nearest field around it. */
  readonly line: number;
  /** The line on which the text of the field's value starts: for a block scalar, the one after its `|`. */
  readonly textLine: number;
  /** Whether the value is a plain, quoted or `>` scalar of several lines, which YAML has joined. */
  readonly isFolded: boolean;
}

/** The library needs about a hundred times this much memory. The API server itself stops at 3 MiB an object. */
export const MAX_DOCUMENT_BYTES = 4 * MIB;

/** A syntax tree is too large to keep for each object, and messages are mostly about the one that was read last. */
let latest: { readonly excerpt: Excerpt; readonly document: Document.Parsed } | undefined;

/** Reads the first document of a configuration file as kubectl does, but lets pass what only kubectl would refuse. */
export function parseYaml(excerpt: Excerpt): unknown {
  const { contents } = runAtOnce(syntaxTree(excerpt));
  dropSyntaxTree();
  return runAtOnce(new ValueBuilder(excerpt, new Anchors(), () => {}).build(contents));
}

/** Throws an InputError if the text is not YAML. The message does not quote the line, which may hold a secret. */
export function* syntaxTree(excerpt: Excerpt): Steps<Document.Parsed> {
  const document = yield* compose(excerpt);
  const [error] = document.errors;
  if (!error) return document;
  const [offset] = error.pos;
  const advice = adviceOn(excerpt.text, offset);
  throw faultAt(excerpt, offset, `not valid YAML or JSON (${printable(error.message)}); ${advice}`);
}

/** Text that was pasted fails for reasons that the library's message does not name. */
function adviceOn(text: string, offset: number): string {
  const [line = ""] = text.slice(text.slice(0, offset).lastIndexOf("\n") + 1).split("\n", 1);
  if (/[^\S\0-\x7f]/.test(line)) return "the line has a space that is not ASCII, such as a no-break space; retype it";
  if (line.trimStart().startsWith("```")) return "remove the Markdown fence";
  if (/(^|\s)\/[/*]/.test(line)) return 'a comment must begin with "#"';
  return text.includes("{{") ? "if this is a template, render it first" : "check indentation and quotes";
}

export function dropSyntaxTree(): void {
  latest = undefined;
}

/** Parses the excerpt again, unless it was the last to be parsed. If it is over `maxBytes`, all is on its first line. */
export function positionsIn(excerpt: Excerpt, maxBytes = Infinity): (path: FieldPath) => YamlPosition {
  const { text, firstLine } = excerpt;
  if (latest?.excerpt !== excerpt && text.length > maxBytes)
    return () => ({ line: firstLine, textLine: firstLine, isFolded: false });
  const document = latest?.excerpt === excerpt ? latest.document : runAtOnce(compose(excerpt));
  return (path) => {
    const { node, offset } = nodeAt(document, path);
    const line = lineAt(excerpt, offset);
    if (!isScalar(node) || !node.range) return { line, textLine: line, isFolded: false };
    const headerLines = node.type?.startsWith("BLOCK") ? 1 : 0;
    const breaks = countLines(text.slice(node.range[0], node.range[1]).trimEnd());
    const isFolded = node.type !== "BLOCK_LITERAL" && breaks > headerLines;
    return { line, textLine: lineAt(excerpt, node.range[0]) + headerLines, isFolded };
  };
}

/** Follows aliases and merges. `offset` is that of the field or, if it is absent, of the nearest field around it. */
export function nodeAt(document: Document.Parsed, path: FieldPath): { node: unknown; offset: number } {
  const resolve = (node: unknown): unknown => (isAlias(node) ? node.resolve(document) : node);
  const pairIn = (node: unknown, name: string | number): Pair | undefined => {
    for (const pair of isMap(node) ? node.items.toReversed() : []) {
      if (isScalar(pair.key) && pair.key.source === name) return pair;
      const merged = isMergeKey(pair.key) && resolve(pair.value);
      for (const source of isSeq(merged) ? merged.items : [merged]) {
        const found = pairIn(resolve(source), name);
        if (found) return found;
      }
    }
    return undefined;
  };
  let node: unknown = document.contents;
  let offset = document.contents?.range[0] ?? 0;
  for (const step of path) {
    const pair = pairIn(node, step);
    const child = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const marker = pair?.key ?? child;
    if (isNode(marker) && marker.range) offset = marker.range[0];
    node = resolve(child);
  }
  return { node, offset };
}

function* compose(excerpt: Excerpt): Steps<Document.Parsed> {
  dropSyntaxTree();
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let [lexemes, previous] = [0, ""];
  for (const lexeme of lexemesOf(excerpt.text)) {
    if (isBlockHeader(lexeme) && previous !== CST.SCALAR) tokens.push(...indentHeader(parser, excerpt.text));
    tokens.push(...parser.next(lexeme));
    previous = lexeme;
    if (parser.stack.length > MAX_NESTING) throw tooDeep(excerpt, parser.offset);
    if (++lexemes % LEXEMES_PER_STEP === 0) yield;
  }
  tokens.push(...parser.end());
  const document = yield* composeInSteps(tokens, excerpt.text.length);
  latest = { excerpt, document };
  return document;
}

/** go-yaml lets a `|` stand right below its key, as Helm's `toYaml | indent` may put it. The library wants one more space. */
function* indentHeader(parser: Parser, text: string): Generator<CST.Token> {
  const parent = parser.stack.at(-1);
  if (parent?.type !== "block-map" && parent?.type !== "block-seq") return;
  if (text[parser.offset - parent.indent - 1] !== "\n") return;
  yield* parser.next(" ");
  parser.offset--;
}
