import { allocationSeconds } from "../profile/heap.ts";
import type { ProfileRequest } from "../profile/request.ts";
import { REMAINDERS } from "../profile/samples.ts";
import type { HotFunction, MeasureSummary } from "../profile/summary.ts";
import { MIB } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { shellWord } from "../text/shell-word.ts";
import { elide, paint, table } from "./output.ts";

/** What `-o json` prints. */
export interface TakenProfile extends ProfileRequest {
  readonly replica: string;
  readonly otherReplicas: readonly string[];
  readonly file: string;
  readonly measures: readonly MeasureSummary[];
}

/** Of all tables together. */
const MAX_ROWS = 16;
const FIGURE_WIDTH = 10;
const NAME_WIDTH = 26;
const PLACE_WIDTH = 40;
const THREADS_PER_LINE = 6;

const MEANINGS: ReadonlyMap<string, string> = new Map([
  [REMAINDERS.native, "remembered replies, Node and the kernel"],
  [REMAINDERS.otherThreads, "V8's collector, compiler and profiler"],
  [REMAINDERS.olderObjects, "allocated before the profile began"],
  [REMAINDERS.buffers, "packets and tables outside the heap"],
]);

export function describeProfile(profile: TakenProfile): string[] {
  const { measures, otherReplicas, file } = profile;
  const [other] = otherReplicas;
  return [
    ...measures.flatMap((measure) => [
      paint("bold", headline(profile, measure)),
      ...describeMeasure(measure, MAX_ROWS / measures.length),
      "",
    ]),
    ...(other === undefined
      ? []
      : [`This is one of ${otherReplicas.length + 1} replicas. For another: --replica ${printable(other)}`]),
    "The whole profile is saved. To explore it in your browser:",
    `  ${paint("cyan", `go tool pprof -http=: ${shellWord(printable(file))}`)}`,
  ];
}

function headline({ replica, seconds }: TakenProfile, { type, total }: MeasureSummary): string {
  const name = printable(replica);
  if (type === "alloc_space") return `It allocated ${formatBytes(total)} in the first ${allocationSeconds(seconds)} s`;
  if (type === "inuse_space") return `${name} holds ${formatBytes(total)} of objects and buffers after ${seconds} s`;
  return `${name} used ${formatNanos(total)} of CPU in ${seconds} s: ${formatPercent(total / 1e9 / seconds)} of a core`;
}

function describeMeasure(measure: MeasureSummary, maxRows: number): string[] {
  const { unit, total, functions } = measure;
  if (functions.length === 0) return [];
  const format = unit === "bytes" ? formatBytes : formatNanos;
  const figures = (...cells: string[]): string => cells.map((cell) => cell.padStart(FIGURE_WIDTH)).join("");
  const rows = functions
    .slice(0, maxRows)
    .map((one) => [
      figures(format(one.flat), formatPercent(one.flat / total), format(one.cumulative)),
      elide(printable(one.name.replace(/^\(anonymous .*/, "(anonymous)")), NAME_WIDTH, 0),
      paint("dim", placeOf(one)),
    ]);
  const header = [figures("FLAT", "SHARE", "CUM"), "FUNCTION", "WHERE"].map((cell) => paint("dim", cell));
  return [...threadLines(measure, format), ...table([header, ...rows])];
}

function threadLines({ threads }: MeasureSummary, format: (value: number) => string): string[] {
  if (threads.length < 2) return [];
  const parts = threads.map(({ thread, total }) => `${thread}: ${format(total)}`);
  return Array.from({ length: Math.ceil(parts.length / THREADS_PER_LINE) }, (_, line) => {
    const some = parts.slice(line * THREADS_PER_LINE, (line + 1) * THREADS_PER_LINE);
    return `${line === 0 ? "By thread" : "         "}  ${some.join(", ")}`;
  });
}

function placeOf({ name, file, line }: HotFunction): string {
  if (file === "") return MEANINGS.get(name) ?? "";
  return elide(printable(`${file}:${line}`), PLACE_WIDTH, PLACE_WIDTH - 1);
}

function formatNanos(nanos: number): string {
  return nanos < 1e9 ? `${Math.round(nanos / 1e6)} ms` : `${(nanos / 1e9).toFixed(2)} s`;
}

function formatBytes(bytes: number): string {
  return bytes < MIB ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / MIB).toFixed(1)} MiB`;
}

function formatPercent(share: number): string {
  return `${(share * 100).toFixed(1)}%`;
}
