import { collectDropped } from "../memory/collector.ts";
import { MemoryShortage } from "../memory/guard.ts";
import { runInTurns, type Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { readUtf8 } from "./read.ts";
import { fileVersion } from "./version.ts";

/** Memory may have been short only for a while, as during a reload. */
export const RETRY_AFTER_SHORTAGE_MS = 10 * 60_000;
const UNREAD = "unread";

/** The files that one attempt to load some data has read. Until one changes, another attempt would end the same. */
export class Inputs {
  /** What the attempt threw, if it failed. */
  failure: InputError | undefined;
  private readonly versions = new Map<string, string | undefined>();
  private retryAtMs = Number.POSITIVE_INFINITY;

  /** Gives text as UTF-8, unless `reader` is another. */
  *read(
    path: string,
    maxBytes: number,
    reader: (path: string, maxBytes: number) => Steps<Buffer> = readUtf8,
  ): Steps<Buffer> {
    const version = fileVersion(path);
    if (!this.versions.has(path)) this.versions.set(path, version);
    try {
      return yield* reader(path, maxBytes);
    } catch (error) {
      // A file that is there but fails, say for want of descriptors, is worth another try.
      if (version && (error as Error).cause) this.versions.set(path, UNREAD);
      throw error;
    }
  }

  fail(error: InputError): void {
    // Until its stack is read, an error keeps alive all that was on it, such as a half-built table.
    void error.stack;
    this.failure = error;
    if (error instanceof MemoryShortage) this.retryAtMs = performance.now() + RETRY_AFTER_SHORTAGE_MS;
  }

  /** A load always tries again what did not fit. */
  *areCurrent(isLoad: boolean): Steps<boolean> {
    if (this.failure instanceof MemoryShortage && (isLoad || performance.now() >= this.retryAtMs)) return false;
    for (const [path, version] of this.versions) {
      if (fileVersion(path) !== version) return false;
      yield;
    }
    return true;
  }
}

export interface Attempt<Result> {
  readonly inputs: Inputs;
  /** False if the files are as they were, and so were not read. */
  readonly isNew: boolean;
  /** Undefined if they were not read, or if `inputs.failure` says why not. */
  readonly result?: Result;
}

/**
 * Runs `load` in turns, unless the files of the last attempt are unchanged. Bad input is noted, and not thrown.
 * A MemoryShortage is thrown if `isLoad`, which says that a Corefile is being loaded and this is no poll.
 */
export async function loadIfChanged<Result>(
  last: Inputs | undefined,
  { isLoad, signal }: { readonly isLoad: boolean; readonly signal: AbortSignal },
  load: (inputs: Inputs) => Steps<Result>,
): Promise<Attempt<Result>> {
  if (last && (await runInTurns(last.areCurrent(isLoad), signal))) return { inputs: last, isNew: false };
  const inputs = new Inputs();
  try {
    return { inputs, isNew: true, result: await runInTurns(load(inputs), signal) };
  } catch (error) {
    if (!(error instanceof InputError) || (error instanceof MemoryShortage ? isLoad : signal.aborted)) throw error;
    inputs.fail(error);
    return { inputs, isNew: true };
  } finally {
    collectDropped();
  }
}

/** The failure's message. A file that cannot be opened is tried at every poll, but complained of once. */
export function newProblem({ failure }: Inputs, last: Inputs | undefined): string | undefined {
  const isRepeat = failure === last?.failure || (failure?.cause && failure.message === last?.failure?.message);
  return isRepeat ? undefined : failure?.message;
}
