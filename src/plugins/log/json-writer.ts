import { hostname } from "node:os";
import { unpack } from "../../cluster/packed.ts";
import { Rcode } from "../../dns/codes.ts";
import type { Ip } from "../../dns/ip.ts";
import { NO_RECORDS } from "../../dns/record.ts";
import { jsonLine } from "../../log/json.ts";
import type { LineLogger } from "../../log/logger.ts";
import { noteUnrepeatable } from "../../memo/footprint.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { type Circumstances, exchangeLine, type Said, saidIn } from "../../server/exchange-line.ts";
import type { Outcome } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { TappedExchange } from "../../server/tap.ts";
import { printable } from "../../text/printable.ts";
import { CLUSTER } from "../kubernetes/cluster.ts";
import type { Format, Stamp } from "./format.ts";
import { LineWriter } from "./writer.ts";

const REPLICA = hostname();

/** Writes the text of each line as its `msg`, beside the fields that `portolan tail` has. */
export class JsonWriter extends LineWriter {
  constructor(
    format: Format,
    private readonly logger: LineLogger,
    private readonly context: BuiltInContext,
  ) {
    super(format, logger);
  }

  override write(query: Query, outcome: Outcome): void {
    // A repeat's fields are read from its bytes, which tell nothing of the lookups that a plugin made for it.
    if (query.trace.parent) noteUnrepeatable();
    super.write(query, outcome);
  }

  protected override writeFirst(text: string, query: Query, outcome: Outcome, { client, takenMs }: Stamp): void {
    const { trace } = query;
    const said = {
      question: query,
      rcode: rcodeOf(outcome),
      answer: outcome.kind === "reply" ? outcome.answer : NO_RECORDS,
    };
    this.writeLine(text, said, { client, takenMs, receivedAtMs: trace.receivedAtMs, handling: trace });
  }

  /** From the bytes, since the TTLs and the order of addresses differ between repeats. */
  protected override writeAgain(text: string, exchange: TappedExchange): void {
    this.writeLine(text, saidIn(exchange), exchange);
  }

  private writeLine(text: string, said: Said, circumstances: Circumstances): void {
    const pod = this.podAt(circumstances.client.address);
    this.logger.write(jsonLine("INFO", text, { replica: REPLICA, pod, ...exchangeLine(said, circumstances) }));
  }

  /** Empty unless a block with `pods verified` knows it. */
  private podAt(address: Ip): string {
    for (const { index } of this.context.findEverywhere(CLUSTER)) {
      const pod = index.podAt(address);
      if (pod) return printable(unpack(pod.key).reverse().join("/"));
    }
    return "";
  }
}

function rcodeOf(outcome: Outcome): number | undefined {
  if (outcome.kind === "silence") return undefined;
  return outcome.kind === "transfer" ? Rcode.NOERROR : outcome.rcode;
}
