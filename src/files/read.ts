import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { getSystemErrorMap } from "node:util";
import { getBOMEncoding, legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { Arena } from "../memory/arena.ts";
import { requireMemory } from "../memory/guard.ts";
import { runAtOnce, type Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { MIB } from "../text/numbers.ts";
import { firstError, messageOf, printable } from "../text/printable.ts";

export const STANDARD_INPUT = 0;
const INPUT_POLL_MS = 2;

export type InputFile = string | typeof STANDARD_INPUT;

/**
 * Reads UTF-8, or what a byte order mark says: Windows PowerShell writes UTF-16.
 * Throws an InputError whose cause is the system's error, if there was one.
 */
export function readText(file: InputFile, maxBytes: number): string {
  return withoutNul(file, legacyHookDecode(runAtOnce(readBytes(file, maxBytes))));
}

/** Like `readText`, for a large file. Unmarked bytes stay as they are: decoding 55 MB held up queries for 0.1 to 0.2 s. */
export function* readUtf8(file: InputFile, maxBytes: number): Steps<Buffer> {
  const bytes = yield* readBytes(file, maxBytes);
  if (!getBOMEncoding(bytes)) return withoutNul(file, bytes);
  requireMemory(2 * bytes.length);
  return withoutNul(file, Buffer.from(legacyHookDecode(bytes)));
}

function withoutNul<Text extends string | Buffer>(file: InputFile, text: Text): Text {
  if (!text.includes("\0")) return text;
  throw new InputError(
    `${printable(labelOf(file))} is not text (is it UTF-16 without a byte order mark?); save it as UTF-8`,
  );
}

export function labelOf(file: InputFile): string {
  return file === STANDARD_INPUT ? "standard input" : file;
}

/** The file as it is, read in steps and kept outside the heap. */
export function* readBytes(file: InputFile, maxBytes: number): Steps<Buffer> {
  const label = printable(labelOf(file));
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
      const count = readSome(descriptor, text);
      if (count === 0) break;
      text.extend(count);
      checkSize(text.length);
      yield;
    }
    return text.bytes.subarray(0, text.length);
  } catch (cause) {
    if (cause instanceof InputError) throw cause;
    throw new InputError(`cannot read ${label}: ${describeSystemError(cause)}`, { cause });
  } finally {
    if (descriptor !== undefined && file !== STANDARD_INPUT) closeSync(descriptor);
  }
}

/** Whoever shares our standard input may have made it non-blocking, and Node has no way to wait for it in place. */
function readSome(descriptor: number, into: Arena): number {
  for (;;) {
    try {
      return readSync(descriptor, into.bytes, into.length, Math.min(MIB, into.room), null);
    } catch (error) {
      if (descriptor !== STANDARD_INPUT || (error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, INPUT_POLL_MS);
    }
  }
}

export function isMissingFile(error: unknown): boolean {
  return error instanceof Error && ((error as NodeJS.ErrnoException).code === "ENOENT" || isMissingFile(error.cause));
}

/** "no such file or directory", without the call and the path that Node adds, or the source lines that OpenSSL does. */
export function describeSystemError(error: unknown): string {
  const first = firstError(error) as NodeJS.ErrnoException & { library?: string; reason?: string };
  if (first.library && first.reason) return `TLS: ${first.reason}`;
  return getSystemErrorMap().get(first.errno ?? 0)?.[1] ?? messageOf(first);
}
