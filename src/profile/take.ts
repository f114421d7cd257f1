// Import this only when a profile is asked for, so that no other server holds its code.

import { tidyAfterStart } from "../memory/heap-growth.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf } from "../text/printable.ts";
import { measureCpu } from "./cpu.ts";
import { encodeProfile } from "./encode.ts";
import { measureHeap } from "./heap.ts";
import { withInspector } from "./inspector.ts";
import { MAX_PROFILE_SECONDS, type ProfileRequest } from "./request.ts";

let isTaking = false;

/** A gzipped pprof file of every thread. Rejects with an InputError, or at once with the reason of `signal`. */
export async function takeProfile({ kind, seconds }: ProfileRequest, signal: AbortSignal): Promise<Buffer> {
  if (!(seconds > 0 && seconds <= MAX_PROFILE_SECONDS))
    throw new InputError(`a profile takes more than 0 and at most ${MAX_PROFILE_SECONDS} seconds`);
  if (isTaking) throw new InputError("another profile is being taken; try again when it is done");
  isTaking = true;
  try {
    const measure = kind === "cpu" ? measureCpu : measureHeap;
    const startedAtMs = Date.now();
    const measures = await withInspector((threads) => measure(threads, seconds, signal));
    return await encodeProfile({ measures, startedAtMs, seconds });
  } catch (error) {
    signal.throwIfAborted();
    throw new InputError(`cannot take a profile: ${messageOf(error)}`, { cause: error });
  } finally {
    isTaking = false;
    // A profile leaves as much garbage as a start does.
    tidyAfterStart();
  }
}
