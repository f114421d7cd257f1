import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { Arena } from "../memory/arena.ts";
import { runAtOnce, type Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf, printable } from "../text/printable.ts";

export const MIB = 1024 * 1024;
export const STANDARD_INPUT = 0;

type File = string | typeof STANDARD_INPUT;

/** Reads UTF-8 and drops a BOM. Throws an InputError whose cause is the system's error, if there was one. */
export function readText(file: File, maxBytes: number): string {
  return new TextDecoder().decode(runAtOnce(readTextBytes(file, maxBytes)));
}

/** Like `readText`, for a file that may be large: it is read in steps, and kept outside the heap. */
export function* readTextBytes(file: File, maxBytes: number): Steps<Buffer> {
  const label = file === STANDARD_INPUT ? "standard input" : printable(file);
  const checkSize = (bytes: number): void => {
    if (bytes > maxBytes) throw new InputError(`${label} is larger than the limit of ${maxBytes / MIB} MiB`);
  };
  let descriptor: number | undefined;
  try {
    descriptor = file === STANDARD_INPUT ? file : openSync(file, "r");
    const { size } = fstatSync(descriptor);
    checkSize(size);
    const text = new Arena(size + 1);
    // Counts as it reads, because a pipe or a device has no size to ask for.
    for (;;) {
      text.makeRoom(1);
      const count = readSync(descriptor, text.bytes, text.length, Math.min(MIB, text.room), null);
      if (count === 0) break;
      text.extend(count);
      checkSize(text.length);
      yield;
    }
    const bytes = text.bytes.subarray(0, text.length);
    if (bytes.includes(0)) throw new InputError(`${label} is not UTF-8 text (is it UTF-16?); save it as UTF-8`);
    return bytes;
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(`cannot read ${label}: ${describeSystemError(cause)}`, { cause });
  } finally {
    if (descriptor !== undefined && file !== STANDARD_INPUT) closeSync(descriptor);
  }
}

export function isMissingFile(error: unknown): boolean {
  return error instanceof Error && ((error as NodeJS.ErrnoException).code === "ENOENT" || isMissingFile(error.cause));
}

/** "no such file or directory", without the call and the path that Node adds. */
export function describeSystemError(error: unknown): string {
  return getSystemErrorMap().get((error as NodeJS.ErrnoException).errno ?? 0)?.[1] ?? messageOf(error);
}
