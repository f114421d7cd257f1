import { performance } from "node:perf_hooks";
import { encodeMessage } from "../../dns/encode.ts";
import type { Message } from "../../dns/message.ts";
import { footprint } from "../../memo/footprint.ts";
import { NOBODY, type Peer } from "../../net/peer.ts";
import { type Handler, observe } from "../../server/handler.ts";
import { type Outcome, type Result, SILENCE } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { TappedExchange } from "../../server/tap.ts";
import type { UpstreamExchange } from "../../server/upstream-observer.ts";
import type { Format } from "../log/format.ts";
import { type Encoder, type Ends, MessageType } from "./encoder.ts";

/** Between the drafts of a query's `extra` and its response's, in a remark. A draft cannot hold it. */
const SEPARATOR = "\0";

/** Makes one directive's messages: a query's as it passes, and those of its repeats as the tap shows them. */
export class Reporter {
  constructor(
    private readonly encoder: Encoder,
    private readonly isFull: boolean,
    /** Only for an `extra` with placeholders. */
    private readonly format: Format | undefined,
  ) {}

  handle(query: Query, next: Handler): Result {
    const { parent, exchange, receivedAtMs } = query.trace;
    // No client has sent an internal lookup.
    if (parent) return next(query);
    const before = this.draft(query, SILENCE);
    let after = before;
    if (exchange) {
      const wire = this.isFull ? exchange.queryBytes : undefined;
      const ends = endsOf(query.peer);
      const extra = this.finish(before, query.peer, query.messageId, 0);
      this.encoder.write(MessageType.ClientQuery, ends, receivedAtMs, undefined, wire, extra);
      exchange.follow((ended) => this.writeResponse(ended, query.peer, ends, query.messageId, after));
    }
    if (!this.format) {
      footprint?.remarks.push({ topic: this, text: "" });
      return next(query);
    }
    const redraft = observe((_, outcome) => {
      after = this.draft(query, outcome);
      footprint?.remarks.push({ topic: this, text: before + SEPARATOR + after });
    });
    return redraft(next)(query);
  }

  writeRepeat(remark: string, exchange: TappedExchange): void {
    const { client, query, receivedAtMs } = exchange;
    const cut = remark.indexOf(SEPARATOR);
    const id = query.readUInt16BE(0);
    const ends = endsOf(client);
    const extra = this.finish(remark.slice(0, cut), client, id, 0);
    this.encoder.write(MessageType.ClientQuery, ends, receivedAtMs, undefined, this.isFull ? query : undefined, extra);
    this.writeResponse(exchange, client, ends, id, remark.slice(cut + 1));
  }

  writeForwarded({ query, request, wire: passedOn, upstream, transport, sentAtMs, result }: UpstreamExchange): void {
    const { peer, messageId: id, trace } = query;
    // The messages would name a client that never asked.
    if (trace.recorder) return;
    // One field gives the family of both addresses.
    const asker = peer !== NOBODY && peer.address.length === upstream.address.length ? peer : undefined;
    const ends = { transport, asker, responder: upstream };
    const write = (type: MessageType, message: Message | Buffer, outcome: Outcome, repliedAtMs?: number): void => {
      const wire = this.isFull ? bytesOf(message, id) : undefined;
      const extra =
        this.format && this.finish(this.draft(query, outcome), peer, id, performance.now() - trace.receivedAtMs);
      this.encoder.write(type, ends, sentAtMs, repliedAtMs, wire, extra);
    };
    write(MessageType.ForwarderQuery, passedOn ?? request, SILENCE);
    void result.then((ended) => {
      if (ended.kind !== "reply") return;
      const { message, raw, endedAtMs } = ended;
      write(MessageType.ForwarderResponse, raw?.wire ?? message, query.reply(message), endedAtMs);
    });
  }

  private writeResponse(exchange: TappedExchange, client: Peer, ends: Ends, id: number, draft: string): void {
    const { reply, receivedAtMs, takenMs } = exchange;
    if (!reply) return;
    const wire = this.isFull ? reply : undefined;
    const extra = this.finish(draft, client, id, takenMs);
    this.encoder.write(MessageType.ClientResponse, ends, receivedAtMs, receivedAtMs + takenMs, wire, extra);
  }

  private draft(query: Query, outcome: Outcome): string {
    return this.format?.draft(query, outcome) ?? "";
  }

  private finish(draft: string, client: Peer, id: number, takenMs: number): string | undefined {
    return this.format?.finish(draft, { client, id, takenMs });
  }
}

function bytesOf(message: Message | Buffer, id: number): Buffer {
  const bytes = Buffer.isBuffer(message) ? Buffer.from(message) : encodeMessage(message);
  bytes.writeUInt16BE(id);
  return bytes;
}

function endsOf(client: Peer): Ends {
  return { transport: client.transport, asker: client, responder: undefined };
}

export function writeRepeats(exchange: TappedExchange): void {
  for (const { topic, text } of exchange.handling.remarks) {
    if (topic instanceof Reporter) topic.writeRepeat(text, exchange);
  }
}
