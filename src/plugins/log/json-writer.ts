import { hostname } from "node:os";
import { performance } from "node:perf_hooks";
import { unpack } from "../../cluster/packed.ts";
import { RCODES, Rcode, TYPES } from "../../dns/codes.ts";
import { decodeMessage, Malformed } from "../../dns/decode.ts";
import { formatIp, type Ip } from "../../dns/ip.ts";
import type { Question } from "../../dns/message.ts";
import { formatName, lowerName } from "../../dns/name.ts";
import { NO_RECORDS } from "../../dns/record.ts";
import { formatRecord } from "../../dns/record-text.ts";
import { jsonLine } from "../../log/json.ts";
import type { LineLogger } from "../../log/logger.ts";
import { noteUnrepeatable } from "../../memo/footprint.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { ExchangeLine } from "../../server/exchange-line.ts";
import type { Outcome, Records } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { Handling, TappedExchange } from "../../server/tap.ts";
import { NO_REPLY } from "../../server/trace-steps.ts";
import { printable } from "../../text/printable.ts";
import { formatTime } from "../../text/time.ts";
import { CLUSTER } from "../kubernetes/cluster.ts";
import type { Format, Stamp } from "./format.ts";
import { LineWriter } from "./writer.ts";

const REPLICA = hostname();

interface Circumstances extends Pick<TappedExchange, "client" | "receivedAtMs" | "takenMs"> {
  readonly handling: Pick<Handling, "plugin" | "upstream">;
}

/** The code is undefined for silence. */
interface Said {
  readonly rcode: number | undefined;
  readonly answer: Records;
}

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
    this.writeLine(text, query, saidIn(outcome), {
      client,
      takenMs,
      receivedAtMs: trace.receivedAtMs,
      handling: trace,
    });
  }

  /** From the bytes, since the TTLs and the order of addresses differ between repeats. */
  protected override writeAgain(text: string, exchange: TappedExchange): void {
    const decoded = decodeMessage(exchange.reply as Buffer);
    const reply = decoded instanceof Malformed ? decoded.partial : decoded;
    this.writeLine(text, reply.question as Question, reply, exchange);
  }

  private writeLine(
    text: string,
    { name, type }: Pick<Question, "name" | "type">,
    { rcode, answer }: Said,
    { client, receivedAtMs, takenMs, handling }: Circumstances,
  ): void {
    const fields: ExchangeLine & { replica: string; pod: string } = {
      time: formatTime(Date.now() - (performance.now() - receivedAtMs)),
      replica: REPLICA,
      client: formatIp(client.address),
      pod: this.podAt(client.address),
      transport: client.transport,
      name: formatName(lowerName(name)),
      type: TYPES.format(type),
      rcode: rcode === undefined ? NO_REPLY : RCODES.format(rcode),
      answers: answer.map(formatRecord),
      ms: Math.round(Math.max(0, takenMs) * 1000) / 1000,
      plugin: handling.plugin,
      upstream: handling.upstream,
    };
    this.logger.write(jsonLine("INFO", text, fields));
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

function saidIn(outcome: Outcome): Said {
  if (outcome.kind === "reply") return outcome;
  if (outcome.kind === "silence") return { rcode: undefined, answer: NO_RECORDS };
  return { rcode: outcome.kind === "failure" ? outcome.rcode : Rcode.NOERROR, answer: NO_RECORDS };
}
