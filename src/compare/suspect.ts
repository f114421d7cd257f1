// Whether the answers to one question differ for good, or only did for a moment.
import { isFailure } from "../client/reply.ts";
import { Flag, Rcode, RecordType } from "../dns/codes.ts";
import type { Message } from "../dns/message.ts";
import type { LowerName } from "../dns/name.ts";
import { hasType } from "../dns/record.ts";
import { type Answers, clusterPart, digestOf, fingerprint, lifetimeOf, recordSet } from "./answer.ts";
import { Difference } from "./difference.ts";
import type { Question } from "./questions.ts";

/** kubeadm's Corefile caches for 30 s. */
const MAX_CACHE_WAIT_SECONDS = 35;
const NONE: readonly number[] = [];

/** What one server has said to the question so far. */
class History {
  /** The fingerprints of its records and denials, and apart from them those of its failures. */
  conclusions = NONE;
  failures = NONE;
  silences = 0;
  /** Whether it has given more than one set of records. */
  hasVaried = false;
  /** If its last reply's TTL has counted down, the seconds for which a cache will go on giving it. */
  cachedSeconds = 0;
  #firstRecords: number | undefined;
  #lifetime = 0;

  add(reply: Message | undefined): void {
    if (!reply) {
      this.silences++;
      return;
    }
    // Unlike `push`, this leaves no spare room, which counts when all of a large cluster's answers differ.
    if (isFailure(reply)) this.failures = this.failures.concat(fingerprint(reply));
    else this.conclusions = this.conclusions.concat(fingerprint(reply));
    const lifetime = lifetimeOf(reply);
    this.cachedSeconds = lifetime < this.#lifetime && this.#lifetime < Infinity ? lifetime : 0;
    this.#lifetime = lifetime;
    if (reply.rcode !== Rcode.NOERROR || reply.answer.length === 0) return;
    const records = digestOf(recordSet(reply.answer));
    this.#firstRecords ??= records;
    this.hasVaried ||= records !== this.#firstRecords;
  }

  get hasReplied(): boolean {
    return this.conclusions.length + this.failures.length > 0;
  }

  get mostlyFails(): boolean {
    return this.failures.length + this.silences > this.conclusions.length;
  }
}

/** A question whose first answers differed. */
export class Suspect {
  /** When to ask it again. */
  dueMs = 0;
  /** From the last answers that differed. */
  difference: Difference;
  readonly #histories = [new History(), new History()] as const;

  constructor(
    readonly question: Question,
    first: Answers,
  ) {
    this.difference = new Difference(question, first);
    this.#note(first);
  }

  /** Takes further answers. Returns whether the servers have now turned out to agree. */
  isClearedBy(answers: Answers, clusterZones: readonly LowerName[]): boolean {
    this.#note(answers);
    if (!areSame(answers)) this.difference = new Difference(this.question, answers);
    return this.#haveAgreed || this.#rotates(answers, clusterZones);
  }

  /** Whether a server that has replied before did not this time. */
  hasLostReply(answers: Answers): boolean {
    return this.#histories.some(({ hasReplied }, side) => hasReplied && !answers[side]?.reply);
  }

  /**
   * A cache may hold what the cluster was before a change, so after the first repeat its entry is waited out. A name
   * that has changed on one side may rotate, and is worth a second wait.
   */
  secondsToWait(repeat: number): number {
    if (repeat !== 1 && !this.#hasVaried) return 0;
    return Math.max(
      ...this.#histories.map(({ cachedSeconds }) => (outlastsWaiting(cachedSeconds) ? 0 : cachedSeconds)),
    );
  }

  get #hasVaried(): boolean {
    return this.#histories.some(({ hasVaried }) => hasVaried);
  }

  #note(answers: Answers): void {
    for (const [side, history] of this.#histories.entries()) history.add(answers[side]?.reply);
  }

  /** Whether one has said what the other has, now or before. A shared failure does not undo a difference. */
  get #haveAgreed(): boolean {
    const [old, candidate] = this.#histories;
    // Both drop it, as `acl` may.
    if (!old.hasReplied && !candidate.hasReplied) return true;
    if (old.conclusions.length + candidate.conclusions.length === 0) return overlap(old.failures, candidate.failures);
    return overlap(old.conclusions, candidate.conclusions) && !old.mostlyFails && !candidate.mostlyFails;
  }

  /** Whether this is an outside name that gives each server other records each time, or would but for its cache. */
  #rotates([old, candidate]: Answers, zones: readonly LowerName[]): boolean {
    const hasRecords = (reply: Message | undefined): reply is Message =>
      reply?.rcode === Rcode.NOERROR &&
      (hasType(reply.answer, this.question.type) || hasType(reply.answer, RecordType.CNAME));
    if (!hasRecords(old.reply) || !hasRecords(candidate.reply)) return false;
    return (
      this.#hasVaried &&
      this.#histories.every(({ hasVaried, cachedSeconds }) => hasVaried || outlastsWaiting(cachedSeconds)) &&
      hasType(old.reply.answer, this.question.type) === hasType(candidate.reply.answer, this.question.type) &&
      // A cache sets AA on a hit.
      ((old.reply.flags ^ candidate.reply.flags) & ~Flag.AA) === 0 &&
      clusterPart(old, zones) === clusterPart(candidate, zones)
    );
  }
}

function outlastsWaiting(cachedSeconds: number): boolean {
  return cachedSeconds > MAX_CACHE_WAIT_SECONDS;
}

/** Two silences are not, as both may be lost packets. */
export function areSame([{ reply: old }, { reply: candidate }]: Answers): boolean {
  return old !== undefined && candidate !== undefined && fingerprint(old) === fingerprint(candidate);
}

function overlap(one: readonly number[], other: readonly number[]): boolean {
  return one.some((each) => other.includes(each));
}
