import { Flag, Rcode } from "../dns/codes.ts";
import { HEADER_BYTES, questionBytes } from "../dns/message.ts";
import type { Name } from "../dns/name.ts";
import { RECORD_HEADER_BYTES, type ResourceRecord, uncompressedBytes } from "../dns/record.ts";
import { mapReply, type Outcome, type Records, type Reply, type Result, type Transfer } from "./outcome.ts";
import type { Query } from "./query.ts";

const TRANSFER_MESSAGE_BYTES = 63_000;

/** The records of a transfer that come into being as they are sent. So its size is known only when it has ended. */
export abstract class TransferStream implements Iterable<ResourceRecord> {
  /** Of the records read so far. */
  count = 0;
  bytes = 0;
  private readonly listeners: (() => void)[] = [];

  abstract [Symbol.iterator](): Iterator<ResourceRecord>;

  onEnd(listener: () => void): void {
    this.listeners.push(listener);
  }

  end(): void {
    for (const listener of this.listeners.splice(0)) listener();
  }

  protected counted(record: ResourceRecord): ResourceRecord {
    this.count++;
    this.bytes += record.name.length + RECORD_HEADER_BYTES + record.data.length;
    return record;
  }
}

/** A zone that this server holds. */
export class ZoneStream extends TransferStream {
  isComplete = false;

  /** `rest` is the zone after its SOA. */
  constructor(
    private readonly soa: ResourceRecord,
    private readonly rest: Iterator<ResourceRecord>,
  ) {
    super();
  }

  /** May be read only once. */
  *[Symbol.iterator](): Generator<ResourceRecord> {
    // A second reader would get two SOAs, which a secondary takes for an empty zone.
    if (this.count > 0) throw new Error("the records of a transfer have been read already");
    yield this.counted(this.soa);
    for (let next = this.rest.next(); !next.done; next = this.rest.next()) yield this.counted(next.value);
    yield this.counted(this.soa);
    this.isComplete = true;
  }
}

/** The messages of another server's transfer. */
export interface MessageSource {
  readonly first: Reply;
  /** Whether the last has been given. */
  readonly isDone: boolean;
  /** Never rejects: a fault is a last message with an error code. */
  next(): Promise<Reply>;
}

/** A transfer that another server sends. A message is fetched only when the client has taken the one before it. */
export class RelayedStream extends TransferStream {
  /** What each message goes through, in order. */
  readonly edits: ((reply: Reply) => Result)[] = [];

  constructor(private readonly source: MessageSource) {
    super();
  }

  /** Only the records of the first message are at hand. */
  [Symbol.iterator](): Iterator<ResourceRecord> {
    return this.source.first.answer.values();
  }

  asOneReply(query: Query): Reply {
    const { first, isDone } = this.source;
    for (const record of first.answer) this.counted(record);
    return isDone ? first : query.reply({ flags: Flag.TC });
  }

  *replies(query: Query): Generator<Reply | Promise<void>> {
    const { source } = this;
    for (let coming: Result = source.first; ; coming = source.next()) {
      let reply = query.reply({ rcode: Rcode.SERVFAIL });
      const take = (outcome: Outcome): void => {
        if (outcome.kind === "reply") reply = outcome;
      };
      const edited = this.edits.reduce(mapReply, coming);
      yield Promise.resolve(edited).then(take, (error) => void query.trace.entrance.recover(error, query));
      for (const record of reply.answer) this.counted(record);
      // Encoded anew, and perhaps signed, a full message may no longer fit in one.
      if (reply.wire) yield reply;
      else for (const answer of inParts(reply.answer)) yield reply.with({ answer });
      if (source.isDone || reply.rcode !== Rcode.NOERROR) return;
    }
  }
}

/** The messages of a transfer. A promise among them says when the next can be had. */
export function* repliesOf({ records }: Transfer, query: Query): Generator<Reply | Promise<void>> {
  if (records instanceof RelayedStream) yield* records.replies(query);
  else for (const part of inParts(records)) yield query.answer(part);
}

/** Cuts a zone transfer into the answers of its messages. */
function* inParts(records: Iterable<ResourceRecord>): Generator<Records> {
  let part: ResourceRecord[] = [];
  let bytes = 0;
  for (const record of records) {
    const size = uncompressedBytes([record]);
    if (bytes + size > TRANSFER_MESSAGE_BYTES && part.length > 0) {
      yield part;
      part = [];
      bytes = 0;
    }
    part.push(record);
    bytes += size;
  }
  yield part;
}

/** For a transport that carries only one message. */
export function asOneReply({ records }: Transfer, query: Query): Reply {
  return records instanceof RelayedStream ? records.asOneReply(query) : query.answer([...records]);
}

/** Has each message of an upstream's transfer changed, as its other replies are. Our own zones are sent as they are. */
export function editRelayed({ records }: Transfer, edit: (reply: Reply) => Result): void {
  if (records instanceof RelayedStream) records.edits.push(edit);
}

/** The server calls this when all has been sent, or the client has gone. */
export function endTransfer({ records }: Transfer): void {
  if (records instanceof TransferStream) records.end();
}

/** Calls `listener` once `transferBytes` is final. */
export function afterTransfer({ records }: Transfer, listener: () => void): void {
  if (records instanceof TransferStream) records.onEnd(listener);
  else listener();
}

/** Its size as one uncompressed message that answers `name`. */
export function transferBytes({ records }: Transfer, name: Name): number {
  const bytes = records instanceof TransferStream ? records.bytes : uncompressedBytes([...records]);
  return HEADER_BYTES + questionBytes(name) + bytes;
}
