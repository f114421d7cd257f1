import { Flag } from "../../../dns/codes.ts";
import type { Edns, Message, Question } from "../../../dns/message.ts";
import { lowerName } from "../../../dns/name.ts";
import { NO_RECORDS, type ResourceRecord } from "../../../dns/record.ts";
import { Deadline } from "./deadline.ts";

/** What is asked of an upstream. */
export interface Request {
  readonly opcode: number;
  readonly flags: number;
  readonly question: Question;
  readonly authority: readonly ResourceRecord[];
  readonly edns: Edns | undefined;
}

/** Hears once how an exchange ended, and never from within the call that began it. */
export interface Asker {
  /** Whether a reply needs no more than the right id. */
  readonly takesAnyReply: boolean;
  onReply(reply: Message, bytes: number): void;
  onFailure(problem: string): void;
}

export interface Carrier {
  /** The exchange has ended. */
  release(exchange: Exchange, timedOut: boolean): void;
}

/** One message to one upstream, and the wait for its reply. */
export class Exchange extends Deadline {
  id = 0;
  /** The connection that it waits on. */
  carrier: Carrier | undefined = undefined;

  constructor(
    private readonly request: Request,
    private readonly asker: Asker,
  ) {
    super();
  }

  get message(): Message {
    const { opcode, flags, question, authority, edns } = this.request;
    return {
      id: this.id,
      opcode,
      flags,
      rcode: 0,
      question,
      answer: NO_RECORDS,
      authority,
      additional: NO_RECORDS,
      edns,
    };
  }

  /** Ends the exchange if this is its reply (RFC 5452 §9.1), and says whether it was. */
  offer(reply: Message, bytes: number): boolean {
    if (!(reply.flags & Flag.QR) || reply.opcode !== this.request.opcode) return false;
    if (!this.asker.takesAnyReply && !isSameQuestion(reply.question, this.request.question)) return false;
    if (this.end(false)) this.asker.onReply(reply, bytes);
    return true;
  }

  fail(problem: string): void {
    if (this.end(false)) this.asker.onFailure(problem);
  }

  protected onDeadline(): void {
    // Go's words, which the patterns of `errors { consolidate }` look for.
    if (this.end(true)) this.asker.onFailure("i/o timeout");
  }

  /** Returns false if it had ended already. */
  private end(timedOut: boolean): boolean {
    const { carrier } = this;
    if (!carrier) return false;
    this.carrier = undefined;
    this.clearDeadline();
    carrier.release(this, timedOut);
    return true;
  }
}

function isSameQuestion(echoed: Question | undefined, asked: Question): boolean {
  if (echoed?.type !== asked.type || echoed.class !== asked.class) return false;
  return echoed.name === asked.name || lowerName(echoed.name) === lowerName(asked.name);
}
