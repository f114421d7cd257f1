import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";

/** A stretch of a file that holds one value. */
export interface Excerpt {
  readonly file: string;
  readonly text: string;
  readonly firstLine: number;
  /** Where a list's items were cut out of the text, and how many lines they took. */
  readonly gap?: { readonly at: number; readonly lines: number };
}

/** Is told of what we can read but kubectl would not. A command throws it; a server only warns. */
export type OnRefusal = (refusal: InputError) => void;

export const MAX_NESTING = 200;

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

export function lineAt({ text, firstLine, gap }: Excerpt, offset: number): number {
  return firstLine + countLines(text.slice(0, offset)) + (gap && offset >= gap.at ? gap.lines : 0);
}

export function faultAt(excerpt: Excerpt, offset: number, message: string): InputError {
  return new InputError(`${printable(excerpt.file)}:${lineAt(excerpt, offset)}: ${message}`);
}

export function tooDeep(excerpt: Excerpt, offset = 0): InputError {
  return faultAt(excerpt, offset, `nested deeper than the limit of ${MAX_NESTING} levels`);
}
