// Reads a pprof file, for the table that `portolan profile` prints.
import { gunzipSync } from "node:zlib";
import { Profile, type ValueType } from "pprof-format";

const MAX_UNZIPPED_BYTES = 256 * 2 ** 20;

export interface HotFunction {
  readonly name: string;
  /** Empty, with line 0, for what is not JavaScript. */
  readonly file: string;
  readonly line: number;
  /** In the function itself. */
  readonly flat: number;
  /** With all that it calls. */
  readonly cumulative: number;
}

export interface MeasureSummary {
  readonly type: string;
  /** Of every value here. */
  readonly unit: string;
  readonly total: number;
  readonly threads: readonly { readonly thread: number; readonly total: number }[];
  /** Those with a value of their own, most first. */
  readonly functions: readonly HotFunction[];
}

/** One for each quantity in the file, and at least one. Throws if it is not a gzipped profile. */
export function summarise(file: Buffer): MeasureSummary[] {
  const profile = Profile.decode(gunzipSync(file, { maxOutputLength: MAX_UNZIPPED_BYTES }));
  if (profile.sampleType.length === 0) throw new Error("it has no type of sample");
  return profile.sampleType.map((valueType, column) => summariseColumn(profile, valueType, column));
}

function summariseColumn(profile: Profile, { type, unit }: ValueType, column: number): MeasureSummary {
  const text = (index: number | bigint): string => profile.stringTable.strings[Number(index)] ?? "";
  const functions = new Map(
    profile.function.map(({ id, name, filename, startLine }) => [
      id,
      { name: text(name), file: text(filename), line: Number(startLine), flat: 0, cumulative: 0 },
    ]),
  );
  const byLocation = new Map(
    profile.location.map(({ id, line }) => [id, line.flatMap(({ functionId }) => functions.get(functionId) ?? [])]),
  );

  let total = 0;
  const threads = new Map<number, number>();
  for (const sample of profile.sample) {
    const value = Number(sample.value[column]);
    const stack = sample.locationId.flatMap((id) => byLocation.get(id) ?? []);
    total += value;
    if (stack[0]) stack[0].flat += value;
    // A function that calls itself counts once.
    for (const caller of new Set(stack)) caller.cumulative += value;
    const label = sample.label.find(({ key }) => text(key) === "thread");
    const thread = label && Number(text(label.str));
    if (thread !== undefined) threads.set(thread, (threads.get(thread) ?? 0) + value);
  }
  return {
    type: text(type),
    unit: text(unit),
    total,
    threads: Array.from(threads, ([thread, total]) => ({ thread, total })).sort((a, b) => a.thread - b.thread),
    functions: [...functions.values()].filter(({ flat }) => flat > 0).sort((a, b) => b.flat - a.flat),
  };
}
