// The library follows YAML 1.2 to the letter. kubectl's parser, go-yaml v2, is looser, and manifests rely on that.
// js-yaml 4 is as loose, but it cannot be paused, and does not say where a value stands.
import { CST, Lexer } from "yaml";

type Lexing<Result> = Generator<string, Result>;

export const LEXEMES_PER_STEP = 200;

/** Members that the library's types keep private. So its version is pinned, and each override has a test. */
declare class OpenLexer {
  /** How far the next line must be indented to go on with the current value. */
  protected indentNext: number;
  protected readonly flowLevel: number;
  protected readonly buffer: string;
  protected readonly pos: number;
  lex(source: string): Lexing<void>;
  protected parseFlowCollection(): Lexing<unknown>;
  protected parseQuotedScalar(): Lexing<unknown>;
  protected charAt(offset: number): string | undefined;
  protected pushToIndex(end: number, isUnquotedScalar: boolean): Lexing<number>;
  protected pushUntil(isEnd: (character: string) => boolean): Lexing<number>;
}

class LooseLexer extends (Lexer as unknown as typeof OpenLexer) {
  protected override parseFlowCollection(): Lexing<unknown> {
    return this.atAnyIndent(super.parseFlowCollection());
  }

  protected override parseQuotedScalar(): Lexing<unknown> {
    return this.atAnyIndent(super.parseQuotedScalar());
  }

  /** A colon ends an alias, so that one can be a key. */
  protected override pushUntil(isEnd: (character: string) => boolean): Lexing<number> {
    return super.pushUntil(
      this.buffer[this.pos] === "*" ? (character) => character === ":" || isEnd(character) : isEnd,
    );
  }

  protected override charAt(offset: number): string | undefined {
    // `[-f, -]` ends in the string "-", so that dash is hidden from the search for indicators.
    if (offset === 0 && this.endsFlowItem("-", this.pos)) return "x";
    // A line that begins with `|-` is to leave `indentNext` alone, as one with a bare `|` does.
    if (offset === 1 && isBlockHeader(this.buffer[this.pos] ?? "")) return " ";
    return super.charAt(offset);
  }

  /** `[app:]` holds the string "app:". */
  protected override pushToIndex(end: number, isUnquotedScalar: boolean): Lexing<number> {
    return super.pushToIndex(isUnquotedScalar && this.endsFlowItem(":", end) ? end + 1 : end, isUnquotedScalar);
  }

  private endsFlowItem(character: string, at: number): boolean {
    if (this.flowLevel === 0 || this.buffer[at] !== character) return false;
    return /^[,\]}]/.test(this.buffer.slice(at + 1, at + 2));
  }

  private *atAnyIndent(lexing: Lexing<unknown>): Lexing<unknown> {
    const { indentNext } = this;
    this.indentNext = 0;
    const next = yield* lexing;
    this.indentNext = indentNext;
    return next;
  }
}

/** Lexemes for the library's parser. Those that it would refuse are respelt at the same length, so offsets hold. */
export function* lexemesOf(text: string): Lexing<void> {
  let previous = "\n";
  for (const lexeme of new LooseLexer().lex(text.replace(/\r(?!\n)/g, "\n"))) {
    if (previous === CST.SCALAR) yield lexeme;
    else if (lexeme[0] === "#" && previous.trim() !== "") yield " ".repeat(lexeme.length);
    else if (lexeme[0] === '"' && lexeme.includes("\\'")) yield* withBareApostrophes(lexeme);
    else yield lexeme;
    previous = lexeme;
  }
}

/** Whether a lexeme, unless it is a scalar's text, opens a block scalar. */
export function isBlockHeader(lexeme: string): boolean {
  return lexeme[0] === "|" || lexeme[0] === ">";
}

function withBareApostrophes(quoted: string): string[] {
  const bare = quoted.replace(/\\./gs, (escaped) => (escaped === "\\'" ? "'" : escaped));
  return bare === quoted ? [bare] : [bare, " ".repeat(quoted.length - bare.length)];
}
