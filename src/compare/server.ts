// One of the two servers, however it is reached.
import { performance } from "node:perf_hooks";
import { Flag, RecordClass } from "../dns/codes.ts";
import type { Ip } from "../dns/ip.ts";
import { type Message, message, NO_OPTIONS } from "../dns/message.ts";
import type { Answer } from "./answer.ts";
import { Pacer } from "./pacer.ts";
import type { Question } from "./questions.ts";

export type Protocol = "udp" | "tcp";

/** A way to a server. */
export interface Link {
  /** Says what the server is and how it is reached. */
  readonly label: string;
  readonly hasUdp: boolean;
  readonly maxInFlight: number;
  exchange(query: Message, protocol: Protocol, timeoutMs: number): Promise<Answer>;
  close(): void | Promise<void>;
}

export interface RemoteLink extends Link {
  /** Our address as the server sees it. */
  readonly client: Ip;
  /** The server's own, as far as they are known. */
  readonly addresses: readonly Ip[];
}

/** A Pod's resolver waits no longer. */
const TIMEOUT_MS = 5000;
const SIGN_OF_LIFE_MS = 2000;
const EDNS = { udpSize: 1232, version: 0, dnssecOk: false, options: NO_OPTIONS };

/** Asks at a limited rate, notes how long the answers take, and notices when they have stopped. */
export class ComparedServer {
  readonly timesMs: number[] = [];
  unanswered = 0;
  /** More than a second's worth would only wait for their turns, and hold up a stop. */
  readonly maxInFlight: number;
  /** Why it no longer answers anything. */
  silence: string | undefined;
  readonly #pacer: Pacer;
  #answered: { readonly question: Question; readonly atMs: number } | undefined;
  #lifeCheck: Promise<void> | undefined;

  constructor(
    readonly link: Link,
    private readonly protocol: Protocol,
    perSecond: number,
    /** Shows whether it is alive, until it has answered something. */
    private readonly probe: Question,
  ) {
    this.#pacer = new Pacer(perSecond);
    this.maxInFlight = Math.min(link.maxInFlight, perSecond);
  }

  async ask(question: Question): Promise<Answer> {
    const askedAtMs = performance.now();
    const answer = await this.#exchange(question, this.protocol, TIMEOUT_MS);
    if (!answer.reply && !this.#hasAnsweredSince(askedAtMs)) {
      this.#lifeCheck ??= this.#checkLife().finally(() => (this.#lifeCheck = undefined));
      await this.#lifeCheck;
    }
    const isCut = answer.reply && answer.reply.flags & Flag.TC && this.protocol === "udp";
    return isCut ? this.#exchange(question, "tcp", TIMEOUT_MS) : answer;
  }

  /** Some names may go unanswered, as when their upstream is dead. So it asks for one that has been answered. */
  async #checkLife(): Promise<void> {
    const askedAtMs = performance.now();
    const { problem } = await this.#exchange(this.#answered?.question ?? this.probe, this.protocol, SIGN_OF_LIFE_MS);
    if (!this.#hasAnsweredSince(askedAtMs)) this.silence ??= problem;
  }

  #hasAnsweredSince(timeMs: number): boolean {
    return this.#answered !== undefined && this.#answered.atMs >= timeMs;
  }

  async #exchange(question: Question, protocol: Protocol, timeoutMs: number): Promise<Answer> {
    if (this.silence !== undefined) return { reply: undefined, problem: this.silence };
    await this.#pacer.turn();
    const query = message({ flags: Flag.RD, question: { ...question, class: RecordClass.IN }, edns: EDNS });
    const sentAtMs = performance.now();
    const answer = await this.link.exchange(query, protocol, timeoutMs);
    if (answer.reply) {
      const atMs = performance.now();
      this.timesMs.push(atMs - sentAtMs);
      this.#answered = { question, atMs };
    } else this.unanswered++;
    return answer;
  }
}
