import { performance } from "node:perf_hooks";
import type { Logger } from "../../log/logger.ts";
import { footprint, isRehearsal } from "../../memo/footprint.ts";
import type { Outcome, Transfer } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { TappedExchange } from "../../server/tap.ts";
import { afterTransfer } from "../../server/transfer.ts";
import type { Format, Stamp } from "./format.ts";

/** Writes one directive's lines: a query's as it passes, and those of its repeats as the tap shows them. */
export class LineWriter {
  constructor(
    private readonly format: Format,
    private readonly log: Logger,
  ) {}

  write(query: Query, outcome: Outcome): void {
    if (outcome.kind === "transfer") this.writeAfter(query, outcome);
    else this.writeNow(query, outcome);
  }

  private writeAfter(query: Query, transfer: Transfer): void {
    afterTransfer(transfer, () => this.writeNow(query, transfer));
  }

  private writeNow(query: Query, outcome: Outcome): void {
    const draft = this.format.draft(query, outcome);
    footprint?.remarks.push({ topic: this, text: draft });
    const takenMs = performance.now() - query.trace.receivedAtMs;
    if (isRehearsal()) return;
    const stamp = { client: query.peer, id: query.messageId, takenMs };
    this.writeFirst(this.format.finish(draft, stamp), query, outcome, stamp);
  }

  writeRepeat(draft: string, exchange: TappedExchange): void {
    const { client, query, takenMs } = exchange;
    this.writeAgain(this.format.finish(draft, { client, id: query.readUInt16BE(0), takenMs }), exchange);
  }

  protected writeFirst(text: string, _query: Query, _outcome: Outcome, _stamp: Stamp): void {
    this.log.info(text);
  }

  protected writeAgain(text: string, _exchange: TappedExchange): void {
    this.log.info(text);
  }
}

export function writeRepeats(exchange: TappedExchange): void {
  for (const { topic, text } of exchange.handling.remarks) {
    if (topic instanceof LineWriter) topic.writeRepeat(text, exchange);
  }
}
