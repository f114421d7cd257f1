// Asks both servers every question, and asks again where they differ.
import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { Rcode, RecordType, TYPES } from "../dns/codes.ts";
import { formatName, isWithin } from "../dns/name.ts";
import { hasType } from "../dns/record.ts";
import { type Answer, type AnswerText, fingerprint, lifetimeOf, textOf } from "./answer.ts";
import { knownDifference, type Setup } from "./known.ts";
import { clusterPart, type Placement, placementCause } from "./placement.ts";
import type { Question, Questions } from "./questions.ts";
import type { ComparedServer } from "./server.ts";

/** `compare -o json` prints these as they are. */
export interface Difference {
  readonly name: string;
  readonly type: string;
  readonly old: AnswerText;
  readonly new: AnswerText;
  readonly known: string | null;
}

/** A question whose answers have differed each time so far. */
interface Suspect {
  readonly question: Question;
  /** The fingerprints of what the old and the new server have said. */
  readonly seen: readonly [Set<string>, Set<string>];
  /** Of their last answers, in seconds. */
  lifetimes: readonly number[];
  dueMs: number;
}

type Answers = readonly [old: Answer, now: Answer];

const MAX_REPEATS = 3;
/** Long enough for a TTL to count down, which shows that an answer is from a cache. */
const REPEAT_AFTER_MS = 1100;
/** kubeadm's Corefile caches the cluster's names for 30 s. */
const MAX_CACHE_WAIT_SECONDS = 35;

export class Comparison {
  readonly differences: Difference[] = [];
  /** The questions that have been asked once. */
  begun = 0;
  same = 0;
  /** Those of `same` that differed at first. */
  settled = 0;
  /** How many differences are yet to be asked again. */
  suspected = 0;
  #hasSeenService = false;
  #next: Suspect[] = [];
  #isStopped = false;

  constructor(
    readonly servers: readonly [old: ComparedServer, now: ComparedServer],
    readonly questions: Questions,
    private readonly setup: Setup & Placement,
  ) {}

  /** Ends early if a server falls silent, or on `stop`. What was still in doubt then counts as not asked. */
  async run(): Promise<void> {
    await this.#forEach(this.questions[Symbol.iterator](), (question) => this.#askFirst(question));
    for (let repeat = 1; repeat <= MAX_REPEATS; repeat++) {
      const suspects = this.#next.sort((one, other) => one.dueMs - other.dueMs);
      this.#next = [];
      await this.#forEach(suspects.values(), (suspect) => this.#askAgain(suspect, repeat));
    }
  }

  stop(): void {
    this.#isStopped = true;
  }

  /** Whether the old server has none of the cluster's Services, as when the zone or the cluster is the wrong one. */
  get lacksCluster(): boolean {
    return this.setup.services.size > 0 && !this.#hasSeenService;
  }

  get #hasEnded(): boolean {
    return this.#isStopped || this.servers.some(({ silence }) => silence !== undefined);
  }

  async #forEach<Item>(items: Iterator<Item>, work: (item: Item) => Promise<void>): Promise<void> {
    const worker = async (): Promise<void> => {
      for (let item = items.next(); !item.done && !this.#hasEnded; item = items.next()) await work(item.value);
    };
    await Promise.all(Array.from({ length: Math.min(...this.servers.map(({ maxInFlight }) => maxInFlight)) }, worker));
  }

  async #askFirst(question: Question): Promise<void> {
    const [old, now] = this.servers;
    const answers = await Promise.all([old.ask(question), now.ask(question)]);
    if (this.#hasEnded) return;
    this.begun++;
    this.#hasSeenService ||= this.#isServiceRecord(question, answers[0]);
    const suspect: Suspect = { question, seen: [new Set(), new Set()], lifetimes: [], dueMs: 0 };
    if (this.#agree(suspect, answers)) this.same++;
    else {
      this.suspected++;
      this.#postpone(suspect, answers, 0);
    }
  }

  async #askAgain(suspect: Suspect, repeat: number): Promise<void> {
    const { question, dueMs } = suspect;
    // In steps, so that a stop is noticed.
    while (performance.now() < dueMs && !this.#hasEnded) await sleep(Math.min(250, dueMs - performance.now()));
    const answers = await this.#askInTurn(question, repeat);
    if (this.#hasEnded) return;
    if (this.#agree(suspect, answers) || this.#rotates(suspect, answers)) {
      this.same++;
      this.settled++;
    } else {
      const [old, now] = answers;
      const known = this.#explain(suspect, answers);
      if (!known && repeat < MAX_REPEATS) return this.#postpone(suspect, answers, repeat);
      const [name, type] = [formatName(question.name), TYPES.format(question.type)];
      this.differences.push({ name, type, old: textOf(old), new: textOf(now), known: known ?? null });
    }
    this.suspected--;
  }

  #explain({ question, seen }: Suspect, answers: Answers): string | undefined {
    // A lost packet must not excuse a difference that the replies before it have shown.
    if (answers.some(({ reply }, side) => !reply && seen[side]?.size)) return undefined;
    const [old, now] = answers;
    return (
      placementCause(question, old, now, this.setup) ?? knownDifference(question, [old.reply, now.reply], this.setup)
    );
  }

  /** An upstream that rotates its addresses would give each server the same one, if they always came in one order. */
  async #askInTurn(question: Question, repeat: number): Promise<Answers> {
    const [old, now] = this.servers;
    if (repeat % 2 === 0) return [await old.ask(question), await now.ask(question)];
    const first = await now.ask(question);
    return [await old.ask(question), first];
  }

  /** Whether one has said what the other has, now or before. Silence agrees with nothing. */
  #agree({ seen }: Suspect, answers: Answers): boolean {
    for (const [side, { reply }] of answers.entries()) if (reply) seen[side]?.add(fingerprint(reply));
    return [...seen[0]].some((each) => seen[1].has(each));
  }

  /** Whether this is an outside name that does not even give one server the same records twice. */
  #rotates({ question, seen }: Suspect, answers: Answers): boolean {
    const [old, now] = answers;
    const hasRecords = ({ reply }: Answer): boolean =>
      reply?.rcode === Rcode.NOERROR && hasType(reply.answer, question.type);
    const { zones } = this.setup;
    return (
      seen.some(({ size }) => size > 1) &&
      answers.every(hasRecords) &&
      clusterPart(old, zones) === clusterPart(now, zones)
    );
  }

  /** A cache may hold what the cluster was before a change, so once it waits until such an entry has expired. */
  #postpone(suspect: Suspect, answers: Answers, repeat: number): void {
    const lifetimes = answers.map(({ reply }) => (reply ? lifetimeOf(reply) : Infinity));
    const cached = lifetimes.filter(
      (seconds, side) => seconds !== suspect.lifetimes[side] && seconds <= MAX_CACHE_WAIT_SECONDS,
    );
    suspect.lifetimes = lifetimes;
    suspect.dueMs = performance.now() + REPEAT_AFTER_MS + (repeat === 1 ? 1000 * Math.max(0, ...cached) : 0);
    this.#next.push(suspect);
  }

  #isServiceRecord({ name, type }: Question, { reply }: Answer): boolean {
    const isOfZone = type === RecordType.SOA || type === RecordType.NS || type === RecordType.TXT;
    return !isOfZone && Boolean(reply?.answer.length) && this.setup.zones.some((zone) => isWithin(name, zone));
  }
}
