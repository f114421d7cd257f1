// The file that `go tool pprof` reads: profile.proto of github.com/google/pprof, gzipped.
import { basename } from "node:path";
import { promisify } from "node:util";
import { gzip } from "node:zlib";
import {
  type FunctionInput,
  type LocationInput,
  Profile,
  type SampleInput,
  StringTable,
  type ValueTypeInput,
} from "pprof-format";
import { eachInTurns } from "../scheduling/turns.ts";
import type { Frame, Measure } from "./samples.ts";
import { readSourceMaps } from "./sources.ts";

interface Recording {
  /** Tools show the first unless told otherwise. */
  readonly measures: readonly Measure[];
  readonly startedAtMs: number;
  readonly seconds: number;
}

export async function encodeProfile({ measures, startedAtMs, seconds }: Recording): Promise<Buffer> {
  const inSource = await readSourceMaps(measures.flatMap(({ samples }) => samples));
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
    const { file, line } = inSource(frame);
    // pprof adds up functions of the same name.
    const name = strings.dedup(frame.functionName || `(anonymous ${basename(file)}:${line})`);
    functions.push({ id, name, filename: strings.dedup(file), startLine: line });
    locations.push({ id, mappingId: 1, line: [{ functionId: id, line }] });
    return id;
  };

  const encoded: SampleInput[] = [];
  for (const measure of measures) {
    await eachInTurns(measure.samples, ({ stack, value, thread }) => {
      if (value < 1) return;
      encoded.push({
        locationId: stack.map(idOf),
        value: measures.map((each) => (each === measure ? Math.round(value) : 0)),
        label: typeof thread === "number" ? [{ key: strings.dedup("thread"), str: strings.dedup(`${thread}`) }] : [],
      });
    });
  }
  const types = measures.map(({ type, unit }) => ({ type: strings.dedup(type), unit: strings.dedup(unit) }));
  const main = types[0] as Required<ValueTypeInput>;
  const profile = new Profile({
    sampleType: types,
    defaultSampleType: main.type,
    periodType: main,
    sample: encoded,
    // It says that the names are all here, or pprof would look for a binary to read them from.
    mapping: [
      { id: 1, filename: strings.dedup("portolan"), hasFunctions: true, hasFilenames: true, hasLineNumbers: true },
    ],
    location: locations,
    function: functions,
    stringTable: strings,
    timeNanos: BigInt(startedAtMs) * 1_000_000n,
    durationNanos: Math.round(seconds * 1e9),
  });
  return promisify(gzip)(await profile.encodeAsync());
}
