import { performance } from "node:perf_hooks";
import { RCODES, TYPES } from "../dns/codes.ts";
import { decodeMessage, Malformed } from "../dns/decode.ts";
import { formatIp } from "../dns/ip.ts";
import type { Question } from "../dns/message.ts";
import { formatName, lowerName } from "../dns/name.ts";
import { NO_RECORDS } from "../dns/record.ts";
import { formatRecord } from "../dns/record-text.ts";
import { formatTime } from "../text/time.ts";
import type { Records } from "./outcome.ts";
import type { Handling, TappedExchange } from "./tap.ts";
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

/** What was asked, and what the client got. */
export interface Said {
  readonly question: Pick<Question, "name" | "type"> | undefined;
  /** Undefined for silence. */
  readonly rcode: number | undefined;
  readonly answer: Records;
}

export interface Circumstances extends Pick<TappedExchange, "client" | "receivedAtMs" | "takenMs"> {
  readonly handling: Pick<Handling, "plugin" | "upstream">;
}

export function saidIn({ query, reply }: Pick<TappedExchange, "query" | "reply">): Said {
  const decoded = decodeMessage(reply ?? query);
  const message = decoded instanceof Malformed ? decoded.partial : decoded;
  return reply ? message : { question: message.question, rcode: undefined, answer: NO_RECORDS };
}

export function exchangeLine(
  { question, rcode, answer }: Said,
  { client, receivedAtMs, takenMs, handling }: Circumstances,
): ExchangeLine {
  return {
    // The wall clock may have been set since the process began, so its origin will not do.
    time: formatTime(Date.now() - (performance.now() - receivedAtMs)),
    client: formatIp(client.address),
    transport: client.transport,
    name: question ? formatName(lowerName(question.name)) : "",
    type: question ? TYPES.format(question.type) : "",
    rcode: rcode === undefined ? NO_REPLY : RCODES.format(rcode),
    answers: answer.map(formatRecord),
    ms: Math.round(Math.max(0, takenMs) * 1000) / 1000,
    plugin: handling.plugin,
    upstream: handling.upstream,
  };
}
