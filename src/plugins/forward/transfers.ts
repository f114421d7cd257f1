// Zone transfers on their way from an upstream to a client. Each holds a connection and a few messages, at any size.
import type { RawReply } from "../../client/connection.ts";
import { Flag, Rcode } from "../../dns/codes.ts";
import { decodeMessage, Malformed } from "../../dns/decode.ts";
import type { Logger } from "../../log/logger.ts";
import { withinTime } from "../../scheduling/waiting.ts";
import { type Failure, failure, type Reply, type Transfer } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import { type MessageSource, RelayedStream } from "../../server/transfer.ts";
import { messageOf } from "../../text/printable.ts";
import { toReply } from "./messages.ts";
import { FairSemaphore } from "./semaphore.ts";
import { endFinder } from "./transfer-end.ts";

const MAX_TRANSFERS = 128;
/** For each message after the first to arrive whole, unless `read_timeout` is longer. */
const MESSAGE_MS = 10_000;
/** For the client to ask for the next. It also ends a transfer that an earlier plugin has dropped. */
const UNREAD_MS = 60_000;

const TOO_MANY = failure(Rcode.REFUSED, `concurrent transfers exceeded maximum ${MAX_TRANSFERS}`);

/** Those of one thread. */
export class Transfers {
  private readonly places = new FairSemaphore(MAX_TRANSFERS);

  constructor(private readonly log: Logger) {}

  /** Takes over from the exchange that brought the first message. If `isSealed`, no message may be changed. */
  relay(query: Query, upstream: string, raw: RawReply, isSealed: boolean, readTimeoutMs: number): Transfer | Failure {
    const client = query.client.address;
    if (!this.places.tryAcquire(client, 1)) {
      raw.rest?.close();
      return TOO_MANY;
    }
    const source = new UpstreamTransfer(query, raw, isSealed, Math.max(MESSAGE_MS, readTimeoutMs), (problem) => {
      this.places.release(client, 1);
      if (problem) this.log.warning(`the transfer of "${query.nameText}" from ${upstream} was cut short: ${problem}`);
    });
    const records = new RelayedStream(source);
    records.onEnd(() => source.close());
    return { kind: "transfer", records };
  }
}

class UpstreamTransfer implements MessageSource {
  readonly first: Reply;
  isDone = false;
  private isClosed = false;
  private readonly isLast: ReturnType<typeof endFinder>;
  private unread: NodeJS.Timeout | undefined;

  constructor(
    private readonly query: Query,
    private readonly raw: RawReply,
    private readonly isSealed: boolean,
    private readonly messageMs: number,
    /** Is called once. */
    private readonly onClosed: (problem: string | undefined) => void,
  ) {
    this.isLast = endFinder(query);
    this.first = this.read(raw.wire);
  }

  async next(): Promise<Reply> {
    const { rest } = this.raw;
    clearTimeout(this.unread);
    if (!rest) return this.fail("HTTPS carries only one message");
    return withinTime(this.messageMs, "a message", rest.next()).then(
      (wire) => this.read(wire),
      (error) => this.fail(messageOf(error)),
    );
  }

  close(problem?: string): void {
    if (this.isClosed) return;
    this.isClosed = true;
    clearTimeout(this.unread);
    this.raw.rest?.close();
    this.onClosed(problem);
  }

  /** Nothing is salvaged of a damaged message: the client would take what is left for the whole zone. */
  private read(wire: Buffer): Reply {
    const message = decodeMessage(wire);
    if (message instanceof Malformed) return this.fail(`a message is malformed: ${message.problem}`);
    if (message.flags & Flag.TC) return this.fail("a message is truncated");
    if (message.id !== this.raw.wire.readUInt16BE() || !(message.flags & Flag.QR))
      return this.fail("a message is not part of it");
    this.isDone = this.isLast(message);
    if (!this.isClosed) this.unread = setTimeout(() => this.close("the client does not read it"), UNREAD_MS).unref();
    return toReply(message, this.isSealed ? wire : undefined);
  }

  /** An error code ends a transfer at any message (RFC 5936 §2.2). */
  private fail(problem: string): Reply {
    this.isDone = true;
    this.close(problem);
    return this.query.reply({ rcode: Rcode.SERVFAIL });
  }
}
