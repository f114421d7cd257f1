// Asks both servers every question, and asks again where they differ.
import { performance } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import type { Answer, Answers } from "./answer.ts";
import type { Difference } from "./difference.ts";
import { type Facts, knownDifference, labelsInCluster } from "./known.ts";
import { type Placement, placementCause } from "./placement.ts";
import type { Question, Questions } from "./questions.ts";
import type { ComparedServer } from "./server.ts";
import { areSame, Suspect } from "./suspect.ts";

const MAX_REPEATS = 3;
/** Long enough for a TTL to count down, which shows that an answer is from a cache. */
const REPEAT_AFTER_MS = 1100;

export class Comparison {
  readonly differences: Difference[] = [];
  /** The questions that have been asked once. */
  begun = 0;
  same = 0;
  /** Those of `same` that differed at first. */
  settled = 0;
  /** The questions that are yet to be asked again. */
  readonly suspects = new Set<Suspect>();
  #isStopped = false;

  constructor(
    readonly servers: readonly [old: ComparedServer, candidate: ComparedServer],
    readonly questions: Questions,
    private readonly facts: Facts,
    private readonly placement: Placement,
  ) {}

  /** Ends early if a server falls silent, or on `stop`. What was still in doubt then counts as open. */
  async run(): Promise<void> {
    await this.#forEach(this.questions[Symbol.iterator](), (question) => this.#askFirst(question));
    for (let repeat = 1; repeat <= MAX_REPEATS; repeat++) {
      const suspects = [...this.suspects].sort((one, other) => one.dueMs - other.dueMs);
      await this.#forEach(suspects.values(), (suspect) => this.#askAgain(suspect, repeat));
    }
  }

  stop(): void {
    this.#isStopped = true;
  }

  /** How many questions have no result yet. */
  get open(): number {
    return this.questions.size - this.same - this.differences.length;
  }

  get hasPassed(): boolean {
    return this.open === 0 && this.differences.every(({ known }) => known !== null);
  }

  /** Whether the old server has none of the cluster's Services, as when the zone or the cluster is the wrong one. */
  get lacksCluster(): boolean {
    return this.facts.services.size > 0 && this.facts.servedNamespaces.size === 0;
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
    const [old, candidate] = this.servers;
    const answers = await Promise.all([old.ask(question), candidate.ask(question)]);
    if (this.#hasEnded) return;
    this.begun++;
    this.#noteServed(question, answers[0]);
    if (areSame(answers)) this.same++;
    else this.#postpone(new Suspect(question, answers), 0);
  }

  async #askAgain(suspect: Suspect, repeat: number): Promise<void> {
    const { question, dueMs } = suspect;
    // In steps, so that a stop is noticed.
    while (performance.now() < dueMs && !this.#hasEnded) await sleep(Math.min(250, dueMs - performance.now()));
    const answers = await this.#askInTurn(question, repeat);
    if (this.#hasEnded) return;
    if (suspect.isClearedBy(answers, this.facts.zones)) {
      this.same++;
      this.settled++;
    } else {
      const known = this.#explain(suspect, answers);
      if (!known && repeat < MAX_REPEATS) return this.#postpone(suspect, repeat);
      suspect.difference.known = known ?? null;
      this.differences.push(suspect.difference);
    }
    this.suspects.delete(suspect);
  }

  #explain(suspect: Suspect, answers: Answers): string | undefined {
    // A lost packet or a shared failure must not excuse a difference that the replies before it have shown.
    if (suspect.hasLostReply(answers) || areSame(answers)) return undefined;
    const { question } = suspect;
    const [old, candidate] = answers;
    return (
      placementCause(question, answers, this.facts.zones, this.placement) ??
      knownDifference(question, [old.reply, candidate.reply], this.facts)
    );
  }

  /** An upstream that rotates its addresses would give each server the same one, if they always came in one order. */
  async #askInTurn(question: Question, repeat: number): Promise<Answers> {
    const [old, candidate] = this.servers;
    if (repeat % 2 === 0) return [await old.ask(question), await candidate.ask(question)];
    const first = await candidate.ask(question);
    return [await old.ask(question), first];
  }

  #postpone(suspect: Suspect, repeat: number): void {
    suspect.dueMs = performance.now() + REPEAT_AFTER_MS + 1000 * suspect.secondsToWait(repeat);
    this.suspects.add(suspect);
  }

  #noteServed({ name }: Question, { reply }: Answer): void {
    const [namespace, kind] = labelsInCluster(name, this.facts)?.slice(-2) ?? [];
    if (namespace && kind === "svc" && reply?.answer.length) this.facts.servedNamespaces.add(namespace);
  }
}
