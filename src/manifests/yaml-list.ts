// Finds the items of a list with the lexer alone, which needs next to no memory.
import { CST } from "yaml";
import type { Steps } from "../scheduling/turns.ts";
import type { ListSpans, SourceFile, Span } from "./source-file.ts";
import { MAX_DOCUMENT_BYTES } from "./yaml.ts";
import { LEXEMES_PER_STEP, lexemesOf } from "./yaml-lexer.ts";

interface Token {
  readonly text: string;
  readonly at: number;
  readonly lineAt: number;
  /** How many brackets and braces are around it. */
  readonly depth: number;
}

const ITEMS_KEYS = ["items", '"items"', "'items'"];
/** Room for the largest item, and for the beginning of the next. */
const WINDOW_BYTES = MAX_DOCUMENT_BYTES + 1024;

/** The sequence under the top-level key `items`, in any style. A block item's span begins on the line of its dash. */
export function* yamlList(file: SourceFile, { start, end }: Span): Steps<ListSpans | undefined> {
  if (!file.bytes.subarray(start, Math.min(end, start + WINDOW_BYTES)).includes("items")) return undefined;
  const opening = yield* itemsOpening(file, { start, end });
  if (opening?.text === "-") return yield* blockItems(file, opening, end);
  return opening?.text === "[" ? yield* flowItems(file, opening.at + 1, end) : undefined;
}

/** The first token of the value of `items`. */
function* itemsOpening(file: SourceFile, span: Span): Steps<Token | undefined> {
  let first: Token | undefined;
  let key: Token | undefined;
  let colon: Token | undefined;
  return yield* findToken(file, span, (token) => {
    if (/^[&!]/.test(token.text)) return false;
    first ??= token;
    if (key && colon?.text === ":" && ITEMS_KEYS.includes(key.text)) {
      if (first.text === "{" ? key.depth === 1 : key.depth === 0 && columnOf(key) === columnOf(first)) return true;
    }
    [key, colon] = [colon, token];
    return false;
  });
}

function* blockItems(file: SourceFile, dash: Token, end: number): Steps<ListSpans> {
  const items: Span[] = [];
  let start = dash.lineAt;
  let after: Token | undefined;
  for (let from = -1; !after && from < start; ) {
    from = start;
    after = yield* findToken(file, { start, end }, (token) => {
      if (token.depth > 0 || token.lineAt === start || columnOf(token) > columnOf(dash)) return false;
      if (token.text !== "-" || columnOf(token) < columnOf(dash)) return !/^[\]}]/.test(token.text);
      items.push({ start, end: token.lineAt });
      start = token.lineAt;
      return false;
    });
  }
  const body = { start: dash.lineAt, end: after?.lineAt ?? end };
  items.push({ start, end: body.end });
  return { body, items, dashColumn: columnOf(dash) };
}

function* flowItems(file: SourceFile, bodyAt: number, end: number): Steps<ListSpans | undefined> {
  const items: Span[] = [];
  let next = bodyAt;
  let closing: Token | undefined;
  for (let from = -1; !closing && from < next; ) {
    from = next;
    let start: number | undefined;
    const see = ({ text, at, depth }: Token): boolean => {
      if (depth > 1 || (depth === 1 && text !== ",")) {
        start ??= at;
        return false;
      }
      if (start === undefined) return true;
      items.push({ start, end: at });
      [start, next] = [undefined, at + 1];
      return depth === 0;
    };
    closing = yield* findToken(file, { start: from, end }, see, "[");
  }
  return closing?.text === "]" ? { body: { start: bodyAt, end: closing.at }, items } : undefined;
}

function columnOf({ at, lineAt }: Token): number {
  return at - lineAt;
}

/**
 * Looks at the first few MiB of the span, as if `context` stood before them. Spaces and comments are passed over.
 * The bytes are taken as Latin-1, so that offsets in the text are offsets in the file.
 */
function* findToken(
  file: SourceFile,
  { start, end }: Span,
  isWanted: (token: Token) => boolean,
  context = "",
): Steps<Token | undefined> {
  const windowEnd = Math.min(end, start + WINDOW_BYTES);
  let at = start - context.length;
  let [lineAt, depth, count, isScalar] = [start, 0, 0, false];
  for (const text of lexemesOf(context + file.bytes.toString("latin1", start, windowEnd))) {
    if (++count % LEXEMES_PER_STEP === 0) yield;
    const type: CST.TokenType | null = isScalar ? null : CST.tokenType(text);
    isScalar = type === "scalar";
    if (isScalar || type === "doc-mode" || type === "flow-error-end") continue;
    // The window may have cut it short.
    if (windowEnd < end && at + text.length >= windowEnd) break;
    if (type === "flow-map-end" || type === "flow-seq-end") depth--;
    // The text of a block scalar begins with its indentation.
    if (at >= start && /^[^ \t\r\n#]/.test(text)) {
      const token = { text, at, lineAt, depth };
      if (isWanted(token)) return token;
    }
    if (type === "flow-map-start" || type === "flow-seq-start") depth++;
    at += text.length;
    if (text.endsWith("\n")) lineAt = at;
  }
  return undefined;
}
