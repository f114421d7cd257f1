// Import this only when a profile is asked for, so that no other server holds its code.
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_PROFILE_SECONDS, type ProfileRequest } from "../admin/protocol.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf } from "../text/printable.ts";
import { cpuSampler } from "./cpu.ts";
import { encodeProfile, type Recording } from "./encode.ts";
import { heapSampler } from "./heap.ts";
import { withInspector } from "./inspector.ts";

let isTaking = false;

/** A gzipped pprof file of every thread. Rejects with an InputError, or at once with the reason of `signal`. */
export async function takeProfile(request: ProfileRequest, signal: AbortSignal): Promise<Buffer> {
  if (!(request.seconds > 0 && request.seconds <= MAX_PROFILE_SECONDS))
    throw new InputError(`a profile takes more than 0 and at most ${MAX_PROFILE_SECONDS} seconds`);
  if (isTaking) throw new InputError("another profile is being taken; try again when it is done");
  isTaking = true;
  try {
    return await encodeProfile(await record(request, signal));
  } catch (error) {
    signal.throwIfAborted();
    throw new InputError(`cannot take a profile: ${messageOf(error)}`, { cause: error });
  } finally {
    isTaking = false;
  }
}

function record({ kind, seconds }: ProfileRequest, signal: AbortSignal): Promise<Recording> {
  const { type, unit, start } = kind === "cpu" ? cpuSampler : heapSampler;
  return withInspector(async (threads) => {
    const stop = await start(threads, seconds);
    const startedAtMs = Date.now();
    await sleep(seconds * 1000, undefined, { signal });
    return { type, unit, startedAtMs, durationMs: Date.now() - startedAtMs, samples: await stop() };
  });
}
