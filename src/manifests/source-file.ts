import type { Steps } from "../scheduling/turns.ts";
import type { Excerpt } from "./excerpt.ts";

/** Offsets in a file. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** The items of a list, and all that lies between its brackets or under its key. */
export interface ListSpans {
  readonly body: Span;
  readonly items: readonly Span[];
  /** How far into its span each item has a dash, if the list is in block style. */
  readonly dashColumn?: number;
}

/** The most that one step looks at. */
export const STEP_BYTES = 64 * 1024;
const LF = 0x0a;
const CR = 0x0d;
const BOM = "\xef\xbb\xbf";

/** A file's bytes, of which only one object at a time is made text. */
export class SourceFile {
  private countedTo = 0;
  private line = 1;

  constructor(
    readonly name: string,
    readonly bytes: Buffer,
  ) {}

  /** A lone CR ends a line in YAML, but not in the library. */
  *mendLineEnds(): Steps {
    for (let start = 0; start < this.bytes.length; start += STEP_BYTES) {
      const part = this.bytes.subarray(start, start + STEP_BYTES);
      for (let at = part.indexOf(CR); at >= 0; at = part.indexOf(CR, at + 1)) {
        if (this.bytes[start + at + 1] !== LF) part[at] = LF;
      }
      yield;
    }
  }

  /** Gives `see` the offset of each line, and that of its text, which is after any byte order mark. */
  *eachLine({ start, end }: Span, see: (lineAt: number, textAt: number) => void): Steps {
    for (let at = start, pausedAt = start; at < end; at = this.nextLine(at)) {
      see(at, this.has(BOM, at) ? at + BOM.length : at);
      if (at - pausedAt < STEP_BYTES) continue;
      pausedAt = at;
      yield;
    }
  }

  nextLine(at: number): number {
    return this.bytes.indexOf(LF, at) + 1 || this.bytes.length;
  }

  has(ascii: string, at: number): boolean {
    for (let step = 0; step < ascii.length; step++) if (this.bytes[at + step] !== ascii.charCodeAt(step)) return false;
    return true;
  }

  /** The end of the file counts too. */
  isSpace(at: number): boolean {
    const byte = this.bytes[at] ?? LF;
    return byte === 0x20 || byte === LF || byte === CR || byte === 0x09;
  }

  skipSpace(from: number, end: number): number {
    let at = from;
    while (at < end && (this.isSpace(at) || this.has(BOM, at))) at += this.isSpace(at) ? 1 : BOM.length;
    return at;
  }

  /** Files that were joined keep their byte order marks, which are dropped here. */
  text({ start, end }: Span): string {
    return this.bytes.toString("utf8", start, end).replace(/^\uFEFF/gm, "");
  }

  /** Lines are counted on from the excerpt before, so take them in order. */
  excerpt(span: Span, text = this.text(span)): Excerpt {
    if (span.start < this.countedTo) [this.countedTo, this.line] = [0, 1];
    const passed = this.bytes.subarray(this.countedTo, span.start);
    for (let at = passed.indexOf(LF); at >= 0; at = passed.indexOf(LF, at + 1)) this.line++;
    this.countedTo = span.start;
    return { file: this.name, text, firstLine: this.line };
  }

  /** The span without `hole`. */
  *excerptAround(span: Span, hole: Span): Steps<Excerpt> {
    const head = this.text({ start: span.start, end: hole.start });
    let lines = 0;
    yield* this.eachLine(hole, (lineAt) => {
      if (this.nextLine(lineAt) <= hole.end) lines++;
    });
    const text = head + this.text({ start: hole.end, end: span.end });
    return { ...this.excerpt(span, text), gap: { at: head.length, lines } };
  }
}
