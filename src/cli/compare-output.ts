import { append } from "../collections/groups.ts";
import type { AnswerText } from "../compare/answer.ts";
import type { Comparison } from "../compare/comparison.ts";
import type { Difference } from "../compare/difference.ts";
import type { CompareOptions } from "../compare/index.ts";
import { meaningOfKnown } from "../compare/known.ts";
import { PLACEMENT_MEANINGS } from "../compare/placement.ts";
import type { ComparedServer } from "../compare/server.ts";
import { counted, formatCount } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { COLUMNS, elide, formatElapsed, joinParagraphs, paint, table, wrap } from "./output.ts";

const SIDES = ["old", "new"] as const;
const SECTIONS = ["answer", "authority", "additional"] as const;
const MAX_UNEXPECTED_SHOWN = 20;
const MAX_RECORDS_SHOWN = 4;
const MAX_EXAMPLES = 3;

export function asJson(comparison: Comparison): object {
  const { same, settled, differences, servers } = comparison;
  const [old, candidate] = servers.map((server) => ({
    ...timesOf(server),
    unanswered: server.unanswered,
    silent: server.silence ?? null,
  }));
  return {
    asked: same + differences.length,
    same,
    settled,
    differences: inOrder(differences),
    servers: { old, new: candidate },
  };
}

/** What makes the result say less than it seems to. */
export function troublesOf(comparison: Comparison): string[] {
  const { servers, questions, open, lacksCluster } = comparison;
  const silences = servers.flatMap(({ link, silence }, side) =>
    silence === undefined ? [] : `The ${SIDES[side]} server is silent: ${link.label}: ${silence}.`,
  );
  if (open > 0)
    return [...silences, `Stopped with ${formatCount(open)} of ${formatCount(questions.size)} questions open.`];
  return lacksCluster
    ? [
        "The old server gave no record of any Service, so this proves little. Is it the right cluster, and --cluster-domain?",
      ]
    : [];
}

export function asText(comparison: Comparison, options: CompareOptions): string[] {
  const groups = new Map<string | null, Difference[]>();
  for (const difference of inOrder(comparison.differences)) {
    append(groups, difference.known, difference);
  }
  const labelled = [...groups].flatMap(([label, members]) => (label === null ? [] : { label, members }));
  return joinParagraphs([
    labelled.flatMap(({ label, members }) => describeGroup(label, members)),
    describeSuspects(comparison),
    describeUnexpected(groups.get(null) ?? []),
    describeServers(comparison),
    verdict(comparison, options),
  ]);
}

function describeGroup(label: string, members: readonly Difference[]): string[] {
  const placement = PLACEMENT_MEANINGS[label];
  const title = `${placement ? "Not compared" : "Known"}: ${label}`;
  return describeExamples(title, placement ?? meaningOfKnown(label) ?? "", members);
}

function describeSuspects({ suspects }: Comparison): string[] {
  const members = inOrder(Array.from(suspects, ({ difference }) => difference));
  const meaning = "These differed, and the comparison ended before it could tell whether they stay so.";
  return members.length > 0 ? describeExamples("Unconfirmed", meaning, members) : [];
}

function describeExamples(title: string, meaning: string, members: readonly Difference[]): string[] {
  const examples = members
    .slice(0, MAX_EXAMPLES)
    .map((each) => [
      elide(printable(`${each.name} ${each.type}`), 56),
      `${outcomeOf(each.old)} → ${outcomeOf(each.new)}`,
    ]);
  return [
    paint("yellow", `${title} (${formatCount(members.length)})`),
    ...wrap(meaning, "  "),
    ...table(examples).map((line) => paint("dim", `  ${line}`)),
  ];
}

function describeUnexpected(differences: readonly Difference[]): string[] {
  const lines = differences
    .slice(0, MAX_UNEXPECTED_SHOWN)
    .flatMap((each) => [
      `${paint("red", "Differs:")} ${paint("bold", printable(`${each.name} ${each.type}`))}`,
      ...describeAnswer("old", each.old, each.new, each.name),
      ...describeAnswer("new", each.new, each.old, each.name),
    ]);
  const more = differences.length - MAX_UNEXPECTED_SHOWN;
  return more > 0 ? [...lines, `and ${formatCount(more)} more, which -o json lists`] : lines;
}

/** Its code and flags, and the records that the other lacks. */
function describeAnswer(side: string, answer: AnswerText, other: AnswerText, name: string): string[] {
  const records = SECTIONS.flatMap((section) => {
    const shared = new Set(other[section].map(comparable));
    const own = answer[section].filter((record) => !shared.has(comparable(record)));
    return own.map((record) => (section === "answer" ? "" : `${section}: `) + shortened(record, name));
  });
  const shown = records.length > MAX_RECORDS_SHOWN ? records.slice(0, MAX_RECORDS_SHOWN - 1) : records;
  const more = records.length > shown.length ? [`and ${formatCount(records.length - shown.length)} more`] : [];
  const head =
    answer.problem === undefined ? `${outcomeOf(answer)} (${answer.flags.join(" ")})` : `no reply: ${answer.problem}`;
  return [`  ${side}  ${head}`, ...[...shown, ...more].map((line) => `       ${line}`)].map((line) =>
    elide(printable(line), COLUMNS, 0),
  );
}

/** Without the TTL, and an SOA record without its serial. */
function comparable(record: string): string {
  return record.replace(/^(\S+) \d+/, (_, owner) => owner.toLowerCase()).replace(/( SOA \S+ \S+) \d+/, "$1");
}

function shortened(record: string, name: string): string {
  const [, owner = "", rest = record] = /^(\S+) \d+ IN (.*)$/s.exec(record) ?? [];
  return owner.toLowerCase() === name || owner === "" ? rest : `${owner} ${rest}`;
}

function outcomeOf({ rcode, answer: { length } }: AnswerText): string {
  if (rcode !== "NOERROR") return rcode;
  return length === 0 ? "no records" : counted(length, "record");
}

function describeServers({ servers }: Comparison): string[] {
  const rows = servers.map((server, side) => {
    const { medianMs, p99Ms } = timesOf(server);
    const times = [medianMs, p99Ms].map((ms) => (ms === null ? "-" : formatElapsed(ms)));
    return [
      SIDES[side] as string,
      ...times,
      formatCount(server.unanswered),
      elide(printable(server.link.label), COLUMNS - 35),
    ];
  });
  const [title = "", ...lines] = table([["", "MEDIAN", "99TH", "NO REPLY", "SERVER"], ...rows]);
  return [paint("bold", title), ...lines];
}

function verdict(comparison: Comparison, options: CompareOptions): string[] {
  const { same, settled, differences } = comparison;
  const count = (isCounted: (known: string | null) => boolean): number =>
    differences.filter(({ known }) => isCounted(known)).length;
  const unexpected = count((known) => known === null);
  const uncompared = count((known) => known !== null && known in PLACEMENT_MEANINGS);
  const parts = [
    [settled, "of them when asked again"],
    [differences.length - unexpected - uncompared, "with known differences"],
    [uncompared, "not comparable from here"],
  ] as const;
  const details = parts.flatMap(([number, what]) => (number > 0 ? `; ${formatCount(number)} ${what}` : [])).join("");
  const tally = `${formatCount(same)} of ${formatCount(same + differences.length)} answers are the same${details}.`;
  const troubles = troublesOf(comparison).flatMap((line) => wrap(printable(line)));
  if (unexpected > 0) {
    const finding = `${counted(unexpected, "unexpected difference")}.`;
    return [...wrap(tally), ...troubles, `${paint("red", finding)} Do not switch before you know why.`];
  }
  if (!comparison.hasPassed)
    return [...wrap(tally), ...troubles, paint("red", "No verdict: the comparison is incomplete.")];
  const passed =
    uncompared > 0 || comparison.lacksCluster
      ? paint("yellow", "No unexpected difference in what could be compared.")
      : paint("green", "No unexpected difference.");
  return [...wrap(tally), ...troubles, ...nextSteps(comparison, options), passed];
}

function nextSteps({ differences }: Comparison, { replay }: CompareOptions): string[] {
  const has = (label: string): boolean => differences.some(({ known }) => known === label);
  const steps = [
    !replay && "--replay adds the names that your Pods really ask for.",
    has("upstream-not-asked") && "--resolv-conf FILE names a resolver to ask in place of the node's.",
    Object.keys(PLACEMENT_MEANINGS).some(has) &&
      "To compare all, install Portolan beside the old server and give --new.",
  ];
  return steps.flatMap((step) => (step ? paint("dim", step) : []));
}

function timesOf({ timesMs }: ComparedServer): { medianMs: number | null; p99Ms: number | null } {
  const sorted = Float64Array.from(timesMs).sort();
  const at = (share: number): number | null => {
    const ms = sorted[Math.ceil(share * sorted.length) - 1];
    return ms === undefined ? null : Math.round(ms * 1000) / 1000;
  };
  return { medianMs: at(0.5), p99Ms: at(0.99) };
}

/** They come in the order in which they were confirmed, which changes from run to run. */
function inOrder(differences: readonly Difference[]): Difference[] {
  const keyed = differences.map((difference) => ({ difference, key: `${difference.name} ${difference.type}` }));
  return keyed.sort((one, other) => (one.key < other.key ? -1 : 1)).map(({ difference }) => difference);
}
