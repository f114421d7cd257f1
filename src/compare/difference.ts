import type { Bytes } from "../dns/bytes.ts";
import { TYPES } from "../dns/codes.ts";
import { decodeMessage } from "../dns/decode.ts";
import { encodeToBytes } from "../dns/encode.ts";
import type { Message } from "../dns/message.ts";
import { formatName } from "../dns/name.ts";
import { type Answer, type Answers, type AnswerText, textOf } from "./answer.ts";
import type { Question } from "./questions.ts";

/** A reply in wire form, or else why there was none. */
type Kept = Bytes | Pick<Answer, "problem">;

/** Two answers to one question. They become text only when asked for, since all of a large cluster's may differ. */
export class Difference {
  /** The label of what explains it. */
  known: string | null = null;
  readonly #old: Kept;
  readonly #new: Kept;

  constructor(
    readonly question: Question,
    [old, candidate]: Answers,
  ) {
    this.#old = keep(old);
    this.#new = keep(candidate);
  }

  get name(): string {
    return formatName(this.question.name);
  }

  get type(): string {
    return TYPES.format(this.question.type);
  }

  get old(): AnswerText {
    return textOf(restore(this.#old));
  }

  get new(): AnswerText {
    return textOf(restore(this.#new));
  }

  toJSON(): object {
    return { name: this.name, type: this.type, old: this.old, new: this.new, known: this.known };
  }
}

function keep({ reply, problem }: Answer): Kept {
  return reply ? encodeToBytes(reply) : { problem };
}

function restore(kept: Kept): Answer {
  if (typeof kept !== "string") return { reply: undefined, ...kept };
  return { reply: decodeMessage(Buffer.from(kept, "latin1")) as Message };
}
