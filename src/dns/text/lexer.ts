import { isUtf8 } from "node:buffer";
import { BYTES_PER_STEP, CARRIAGE_RETURN, endsLine, LINE_FEED, spaceAt, withoutBom } from "../../files/words.ts";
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
export interface Statement {
  readonly words: readonly [Word, ...Word[]];
  /** An indented record has the owner of the one before it. */
  readonly indented: boolean;
}

/** The most that a record can need is one word for each of 65,536 types in a bitmap. */
const MAX_STATEMENT_BYTES = 1 << 20;
const MAX_WORDS = 1 << 17;
const [NUL, QUOTE, BACKSLASH, COMMENT, OPEN, CLOSE] = Buffer.from('\0"\\;()');

/** Gives undefined now and then, where the caller may pause. */
export function* lexStatements(source: Buffer): Generator<Statement | undefined> {
  const text = withoutBom(source);
  let words: Word[] = [];
  let wordBytes = 0;
  let indented = false;
  let isComment = false;
  let endsBareWord = endsWord;
  let line = 1;
  let lineStart = 0;
  let wordEnd = -1;
  let depth = 0;
  /** That of the outermost "(". */
  let openLine = 0;
  for (let at = 0, pauseAt = BYTES_PER_STEP; at <= text.length; ) {
    if (at >= pauseAt) {
      pauseAt = at + BYTES_PER_STEP;
      yield;
    }
    const byte = text[at];
    if (at === text.length || endsLine(text, at)) {
      if (depth === 0 && words.length > 0) {
        yield { words: words as [Word, ...Word[]], indented };
        words = [];
        wordBytes = 0;
        endsBareWord = endsWord;
      }
      line++;
      lineStart = ++at;
      isComment = false;
    } else if (byte === NUL) {
      throw new RecordTextError("a NUL byte stands outside quotes (is the file UTF-16?); save it as UTF-8", line);
    } else if (isComment || byte === COMMENT) {
      isComment = true;
      at++;
    } else if (byte === OPEN || byte === CLOSE) {
      if (depth === 0) openLine = line;
      depth += byte === OPEN ? 1 : -1;
      if (depth < 0) throw new RecordTextError('this ")" closes nothing', line);
      at++;
    } else if (spaceAt(text, at) > 0) at += spaceAt(text, at);
    else {
      const quoted = byte === QUOTE;
      const start = quoted ? at + 1 : at;
      // A forgotten quotation mark must not swallow the records below it, so only parentheses let text span lines.
      const end = scan(text, start, !quoted ? endsBareWord : depth > 0 ? isQuote : isQuoteOrLineEnd);
      wordBytes += end - start;
      if (wordBytes > MAX_STATEMENT_BYTES) throw new RecordTextError("a record has more than 1 MiB of text", line);
      if (quoted && text[end] !== QUOTE) throw new RecordTextError("this quotation mark is never closed", line);
      if (words.length === 0) indented = at > lineStart;
      const written = decode(text, start, end);
      const lines = quoted ? written.split(/\r\n?|\n/) : undefined;
      const word = { text: lines?.join("\n") ?? written, line, quoted, joined: at === wordEnd };
      if (words.push(word) > MAX_WORDS) throw new RecordTextError(`a record has more than ${MAX_WORDS} words`, line);
      if (/^(TXT|SPF)$/i.test(written) && isAscii(text, end)) endsBareWord = endsText;
      if (lines) line += lines.length - 1;
      at = wordEnd = quoted ? end + 1 : end;
    }
  }
  if (depth > 0) throw new RecordTextError('this "(" is never closed', openLine);
}

function endsWord(text: Buffer, at: number): boolean {
  const byte = text[at];
  return byte === NUL || byte === COMMENT || byte === OPEN || byte === CLOSE || byte === QUOTE || spaceAt(text, at) > 0;
}

/** In a record that is typed with ordinary spaces, a no-break space within a word of text is data. */
function endsText(text: Buffer, at: number): boolean {
  return isAscii(text, at) && endsWord(text, at);
}

function isAscii(text: Buffer, at: number): boolean {
  return (text[at] ?? 0) < 0x80;
}

function isQuote(text: Buffer, at: number): boolean {
  return text[at] === QUOTE;
}

function isQuoteOrLineEnd(text: Buffer, at: number): boolean {
  return text[at] === QUOTE || endsLine(text, at);
}

/** The offset of the first end that no backslash hides. It looks no further than a statement may reach. */
function scan(text: Buffer, start: number, isEnd: (text: Buffer, at: number) => boolean): number {
  const limit = Math.min(text.length, start + MAX_STATEMENT_BYTES + 1);
  for (let at = start; at < limit; at++) {
    if (isEnd(text, at)) return at;
    if (text[at] === BACKSLASH && text[at + 1] !== LINE_FEED && text[at + 1] !== CARRIAGE_RETURN) at++;
  }
  return limit;
}

/** A record's data is bytes, so those that are not UTF-8 are served as they stand. Escapes carry them there. */
function decode(text: Buffer, start: number, end: number): string {
  const decoded = text.toString("utf8", start, end);
  if (!decoded.includes("\uFFFD") || isUtf8(text.subarray(start, end))) return decoded;
  return text
    .toString("latin1", start, end)
    .replace(/\\?([\x80-\xff])|\\./gs, (written, high?: string) => (high ? `\\${high.charCodeAt(0)}` : written));
}
