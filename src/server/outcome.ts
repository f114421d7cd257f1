import { Rcode } from "../dns/codes.ts";
import { type EdnsOption, HEADER_BYTES, optRecordBytes, questionBytes } from "../dns/message.ts";
import type { Name } from "../dns/name.ts";
import { type ResourceRecord, uncompressedBytes } from "../dns/record.ts";

export type Records = readonly ResourceRecord[];

export interface ReplyParts {
  readonly rcode?: number;
  readonly flags?: number;
  readonly answer?: Records;
  readonly authority?: Records;
  readonly additional?: Records;
  readonly options?: readonly EdnsOption[] | undefined;
}

/**
 * What a plugin has to say. The server adds the id, the client's question and the OPT record, and makes it fit.
 * Replies and their sections may be shared with a cache: copy, never mutate.
 */
export class Reply {
  readonly kind = "reply";
  /** @internal Only a `SealedReply` has it. */
  declare readonly wire?: Buffer;

  constructor(
    readonly rcode: number,
    /** A sum of `Flag`s. */
    readonly flags: number,
    readonly answer: Records,
    readonly authority: Records,
    readonly additional: Records,
    /** For a client that speaks EDNS. If undefined, the server echoes the client's own where that is the custom. */
    readonly options: readonly EdnsOption[] | undefined,
  ) {}

  with(changes: ReplyParts): Reply {
    const { rcode = this.rcode, flags = this.flags, answer = this.answer } = changes;
    const { authority = this.authority, additional = this.additional, options = this.options } = changes;
    return new Reply(rcode, flags, answer, authority, additional, options);
  }

  mapRecords(change: (record: ResourceRecord) => ResourceRecord): Reply {
    const { rcode, flags, answer, authority, additional, options } = this;
    return new Reply(rcode, flags, answer.map(change), authority.map(change), additional.map(change), options);
  }

  /** Its size as an uncompressed message that answers `name`. */
  bytes(name: Name): number {
    const records =
      uncompressedBytes(this.answer) + uncompressedBytes(this.authority) + uncompressedBytes(this.additional);
    return HEADER_BYTES + questionBytes(name) + records + (this.options ? optRecordBytes(this.options) : 0);
  }
}

/**
 * @internal An upstream's reply to a request that it has verified. Any edit would break its signature, so none has an
 * effect, and the client gets `wire`. A plugin may still give another outcome in its place.
 */
export class SealedReply extends Reply {
  constructor(
    { rcode, flags, answer, authority, additional, options }: Reply,
    override readonly wire: Buffer,
  ) {
    super(rcode, flags, answer, authority, additional, options);
  }

  override with(): Reply {
    return this;
  }

  override mapRecords(): Reply {
    return this;
  }
}

/** A bare code. Unlike a Reply with the same code it is neither edited nor cached; `errors` logs its `error`. */
export interface Failure {
  readonly kind: "failure";
  readonly rcode: number;
  readonly error: string | undefined;
}

/** A whole zone, between two copies of its SOA. The server cuts it into messages. */
export interface Transfer {
  readonly kind: "transfer";
  /** Only the server may read them, as they may be built while they are sent. */
  readonly records: Iterable<ResourceRecord>;
}

export interface Silence {
  readonly kind: "silence";
}

export type Outcome = Reply | Failure | Transfer | Silence;

/** An outcome that is ready must not be wrapped in a promise: that alone would cost more than the whole query. */
export type Result = Outcome | Promise<Outcome>;

export const SILENCE: Silence = { kind: "silence" };

export function failure(rcode: number, error?: string): Failure {
  return { kind: "failure", rcode, error };
}

export const SERVER_FAILURE = failure(Rcode.SERVFAIL);
export const REFUSAL = failure(Rcode.REFUSED);

/** Goes on with `next` in the same tick if the outcome is ready. */
export function andThen(result: Result, next: (outcome: Outcome) => Result): Result {
  return result instanceof Promise ? result.then(next) : next(result);
}

/** Like `andThen`, but only for a Reply: other outcomes pass through untouched, as does a reply that is signed. */
export function mapReply(result: Result, change: (reply: Reply) => Result): Result {
  if (result instanceof Promise) return mapReplyLater(result, change);
  return result.kind === "reply" && !result.wire ? change(result) : result;
}

/** Kept out of `mapReply`, where the closure would cost an allocation even when the reply is ready. */
function mapReplyLater(pending: Promise<Outcome>, change: (reply: Reply) => Result): Result {
  return pending.then((outcome) => mapReply(outcome, change));
}
