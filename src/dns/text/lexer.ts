import { InputError } from "../../text/input-error.ts";

/** A fault in the text of a record. Whoever knows the file adds its name. */
export class RecordTextError extends InputError {
  override readonly name = "RecordTextError";

  constructor(
    problem: string,
    readonly line: number,
  ) {
    super(problem);
  }
}

export interface Word {
  /** Without its quotation marks, and with its escapes as written. */
  readonly text: string;
  readonly line: number;
  readonly quoted: boolean;
  /** Whether it follows the word before with no space between, as the value does in `alpn="h2"`. */
  readonly joined: boolean;
}

/** A record or a `$DIRECTIVE`: one line, or several in parentheses (RFC 1035 §5.1). */
export interface Entry {
  readonly words: readonly [Word, ...Word[]];
  /** An indented record has the owner of the one before it. */
  readonly indented: boolean;
}

/** The most that a record can need is one word for each of 65,536 types in a bitmap. */
const MAX_WORDS = 1 << 17;
const SEPARATOR = /[\s()]/;
// Each of these also stops at a backslash.
const WORD_END = /[\s;()"\\]/g;
const QUOTE = /["\\]/g;
const QUOTE_OR_LINE_END = /["\n\\]/g;

export function* lexEntries(source: string): Generator<Entry> {
  const text = source.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  let words: Word[] = [];
  let indented = false;
  let line = 1;
  let lineStart = 0;
  let wordEnd = -1;
  /** The line of each "(" that is still open. */
  const open: number[] = [];
  for (let at = 0; at <= text.length; ) {
    const character = text[at] ?? "\n";
    if (character === ";") at = endOfLine(text, at);
    else if (character === "\n") {
      if (open.length === 0 && words.length > 0) {
        yield { words: words as [Word, ...Word[]], indented };
        words = [];
      }
      line++;
      lineStart = ++at;
    } else if (SEPARATOR.test(character)) {
      if (character === "(") open.push(line);
      if (character === ")" && !open.pop()) throw new RecordTextError('this ")" closes nothing', line);
      at++;
    } else {
      const quoted = character === '"';
      const start = quoted ? at + 1 : at;
      // A forgotten quotation mark must not swallow the records below it, so only parentheses let text span lines.
      const end = scan(text, start, !quoted ? WORD_END : open.length > 0 ? QUOTE : QUOTE_OR_LINE_END);
      if (quoted && text[end] !== '"') throw new RecordTextError("this quotation mark is never closed", line);
      if (words.length === 0) indented = at > lineStart;
      const word = { text: text.slice(start, end), line, quoted, joined: at === wordEnd };
      if (words.push(word) > MAX_WORDS) throw new RecordTextError(`a record has more than ${MAX_WORDS} words`, line);
      if (quoted) line += word.text.split("\n").length - 1;
      at = wordEnd = quoted ? end + 1 : end;
    }
  }
  if (open[0]) throw new RecordTextError('this "(" is never closed', open[0]);
}

function endOfLine(text: string, start: number): number {
  const end = text.indexOf("\n", start);
  return end < 0 ? text.length : end;
}

/** The offset of the first `end` that no backslash hides, or of the end of the text. */
function scan(text: string, start: number, end: RegExp): number {
  end.lastIndex = start;
  while (end.test(text)) {
    if (text[end.lastIndex - 1] !== "\\") return end.lastIndex - 1;
    if (text[end.lastIndex] !== "\n") end.lastIndex++;
  }
  return text.length;
}
