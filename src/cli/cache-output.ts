import type { AdminCalls, CachedEntry, Flushed, FlushRequest } from "../admin/protocol.ts";
import type { Answers } from "../inspect/ask-all.ts";
import { describeAnswer, findDisagreements, type ReplicaEntries } from "../inspect/cache-comparison.ts";
import { formatDuration } from "../text/duration.ts";
import { listNames } from "../text/list-names.ts";
import { counted } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { shellWord } from "../text/shell-word.ts";
import { elide, paint, table, widthOf, wrap } from "./output.ts";
import { countReplicas, unreachedAsJson } from "./replica-output.ts";
import { commandLines, endingIn, type Suggest } from "./suggestions.ts";

type EntryReplies = Answers<AdminCalls["cache"]["reply"]>;

const MAX_REPLICA_WIDTH = 30;

export function entriesAsJson(name: string, replies: EntryReplies): object {
  const replicas = entriesIn(replies);
  const disagreements = findDisagreements(replicas);
  const unreached = unreachedAsJson(replies.failures);
  return { name, disagree: disagreements.length > 0, replicas, disagreements, unreached };
}

export function entriesAsText(name: string, replies: EntryReplies, suggest: Suggest): string[] {
  const held = entriesIn(replies);
  const where = countReplicas(held.length, replies.failures.length);
  const holders = held.filter(({ entries }) => entries.length > 0);
  if (holders.length === 0) {
    const advice = ["The cluster's own names never are. To see who asks:"];
    const tail = suggest(`portolan tail --name ${shellWord(name)}`);
    return [...wrap(`${name} is not cached on ${where}.`), ...endingIn(advice, tail)];
  }
  const flush = suggest(`portolan cache flush ${shellWord(name)}`);
  const disagreements = findDisagreements(held).flatMap(({ type, versions }) => [
    paint("yellow", printable(`The ${held.length > 1 ? "replicas" : "threads"} disagree on ${type}:`)),
    ...versions.flatMap(({ answer, replicas }) => wrap(printable(`${answer} on ${listNames(replicas)}`), "  ")),
  ]);
  return [
    ...wrap(`${name} on ${where}`).map((line) => paint("bold", line)),
    "",
    ...entryTable(held),
    "",
    ...disagreements,
    ...(disagreements.length > 0
      ? commandLines(flush, `  ${paint("bold", "fix:")} `)
      : endingIn([`${holders.length > 1 ? "They agree. " : ""}If it is out of date:`], flush)),
  ];
}

function entriesIn({ answers }: EntryReplies): ReplicaEntries[] {
  return answers.map(({ replica, value }) => ({ replica: replica.name, entries: value.entries }));
}

function entryTable(held: readonly ReplicaEntries[]): string[] {
  const rows = held.flatMap(({ replica, entries }) => {
    const name = elide(printable(replica), MAX_REPLICA_WIDTH);
    if (entries.length === 0) return { cells: [name, "-", "-", "-", "-"], answer: "not cached" };
    return entries
      .toSorted((one, other) => one.type.localeCompare(other.type))
      .map((entry) => ({ cells: [name, ...cellsOf(entry)], answer: describeAnswer(entry) + setting(entry, entries) }));
  });
  const titles = ["REPLICA", "TYPE", "AGE", "LEFT", "SOURCE"].map((title) => paint("bold", title));
  const starts = table([titles, ...rows.map(({ cells }) => cells)]);
  const width = starts.reduce((widest, start) => Math.max(widest, widthOf(start)), 0) + 2;
  const leads = starts.map((start) => start + " ".repeat(width - widthOf(start)));
  return [
    leads[0] + paint("bold", "ANSWER"),
    ...rows.flatMap(({ answer }, at) => wrap(printable(answer), leads[at + 1])),
  ];
}

function cellsOf({ type, ageSeconds, remainingSeconds, source }: CachedEntry): string[] {
  const seconds = (count: number): string => formatDuration(Math.round(count) * 1000);
  const left = remainingSeconds < 0 ? paint("yellow", "expired") : seconds(remainingSeconds);
  return [printable(type), seconds(ageSeconds), left, elide(printable(source || "-"), 24)];
}

/** What tells an entry from the replica's others of its type. */
function setting(entry: CachedEntry, all: readonly CachedEntry[]): string {
  const differs = (field: keyof CachedEntry): boolean =>
    all.some((other) => other.type === entry.type && other[field] !== entry[field]);
  const notes = [
    differs("block") && entry.block,
    differs("thread") && `thread ${entry.thread}`,
    entry.dnssecOk && "DNSSEC",
  ];
  return notes.some(Boolean) ? ` (${notes.filter(Boolean).join(", ")})` : "";
}

export function flushedAsJson(request: FlushRequest, { answers, failures }: Answers<Flushed>): object {
  const replicas = answers.map(({ replica, value }) => ({ replica: replica.name, ...countsOf([value]) }));
  return { ...request, replicas, unreached: unreachedAsJson(failures) };
}

export function flushedAsText({ name, withSubdomains }: FlushRequest, replies: Answers<Flushed>): string[] {
  const what = !withSubdomains ? name : name === "." ? "all names" : `${name} and the names below it`;
  const where = countReplicas(replies.answers.length, replies.failures.length);
  const { answers, denials, failures } = countsOf(replies.answers.map(({ value }) => value));
  const removed =
    answers + denials + failures === 0
      ? "nothing was cached"
      : `${counted(answers, "answer")}, ${counted(denials, "denial")} and ${counted(failures, "failure")} removed`;
  const missed = listNames(replies.failures.map(({ replica }) => replica));
  const ending = missed
    ? wrap(printable(`Old answers may still come from ${missed}. Flush again, or restart what was not reached.`))
    : ["Upstreams and programs may keep an old answer of their own until its TTL ends."];
  return [
    ...wrap(`Flushed ${what} on ${where}: ${removed}.`),
    ...ending.map((line) => paint(missed ? "red" : "dim", line)),
  ];
}

function countsOf(all: readonly Flushed[]): Record<"answers" | "denials" | "failures", number> {
  const sum = (kind: keyof Flushed): number => all.reduce((total, flushed) => total + flushed[kind], 0);
  return { answers: sum("answer"), denials: sum("denial"), failures: sum("failure") };
}
