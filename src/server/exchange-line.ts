import { RCODES, TYPES } from "../dns/codes.ts";
import { decodeMessage, Malformed } from "../dns/decode.ts";
import { formatIp } from "../dns/ip.ts";
import { formatName, lowerName } from "../dns/name.ts";
import { formatRecord } from "../dns/record-text.ts";
import type { TappedExchange } from "./tap.ts";
import { NO_REPLY } from "./trace-steps.ts";

/** An exchange as people and their scripts read it. */
export interface ExchangeLine {
  /** When the query came, in RFC 3339. */
  readonly time: string;
  readonly client: string;
  readonly transport: "udp" | "tcp";
  /** These two are empty for a message without a question. */
  readonly name: string;
  readonly type: string;
  readonly rcode: string;
  /** Whole records, as in a zone file. */
  readonly answers: readonly string[];
  readonly ms: number;
  /** These two are empty if there was none. */
  readonly plugin: string;
  readonly upstream: string;
}

export function describeExchange({
  client,
  query,
  reply,
  receivedAtMs,
  takenMs,
  handling,
}: TappedExchange): ExchangeLine {
  const decoded = decodeMessage(reply ?? query);
  const { question, rcode, answer } = decoded instanceof Malformed ? decoded.partial : decoded;
  return {
    // The wall clock may have been set since the process began, so its origin will not do.
    time: new Date(Date.now() - (performance.now() - receivedAtMs)).toISOString(),
    client: formatIp(client.address),
    transport: client.transport,
    name: question ? formatName(lowerName(question.name)) : "",
    type: question ? TYPES.format(question.type) : "",
    rcode: reply ? RCODES.format(rcode) : NO_REPLY,
    answers: reply ? answer.map(formatRecord) : [],
    ms: Math.round(Math.max(0, takenMs) * 1000) / 1000,
    plugin: handling.plugin,
    upstream: handling.upstream,
  };
}
