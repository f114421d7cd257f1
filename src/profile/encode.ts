// The file that `go tool pprof` reads: profile.proto of github.com/google/pprof, gzipped.
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import { type FunctionInput, type LocationInput, Profile, type SampleInput, StringTable } from "pprof-format";
import { eachInTurns } from "../scheduling/turns.ts";
import type { Frame, Sample, Sampler } from "./samples.ts";

export interface Recording extends Pick<Sampler, "type" | "unit"> {
  readonly samples: readonly Sample[];
  readonly startedAtMs: number;
  readonly durationMs: number;
}

export async function encodeProfile({ type, unit, samples, startedAtMs, durationMs }: Recording): Promise<Buffer> {
  const strings = new StringTable();
  const functions: FunctionInput[] = [];
  const locations: LocationInput[] = [];
  const ids = new Map<string, number>();

  /** V8 tells where a function starts and not where it was, so each has one location, with the same id. */
  const idOf = (frame: Frame): number => {
    const key = `${frame.functionName} ${frame.url}:${frame.lineNumber}:${frame.columnNumber}`;
    const known = ids.get(key);
    if (known) return known;
    const id = ids.size + 1;
    ids.set(key, id);
    const line = frame.lineNumber + 1;
    const name = strings.dedup(frame.functionName || "(anonymous)");
    functions.push({ id, name, filename: strings.dedup(frame.url), startLine: line });
    locations.push({ id, mappingId: 1, line: [{ functionId: id, line }] });
    return id;
  };

  const encoded: SampleInput[] = [];
  await eachInTurns(samples, ({ stack, value, thread }) => {
    if (value < 1) return;
    const label = typeof thread === "number" ? [{ key: strings.dedup("thread"), str: strings.dedup(`${thread}`) }] : [];
    encoded.push({ locationId: stack.map(idOf), value: [Math.round(value)], label });
  });
  const valueType = { type: strings.dedup(type), unit: strings.dedup(unit) };
  const profile = new Profile({
    sampleType: [valueType],
    periodType: valueType,
    sample: encoded,
    // It says that the names are all here, or pprof would look for a binary to read them from.
    mapping: [
      { id: 1, filename: strings.dedup("portolan"), hasFunctions: true, hasFilenames: true, hasLineNumbers: true },
    ],
    location: locations,
    function: functions,
    stringTable: strings,
    timeNanos: BigInt(startedAtMs) * 1_000_000n,
    durationNanos: durationMs * 1e6,
  });
  return promisify(gzip)(await profile.encodeAsync());
}
