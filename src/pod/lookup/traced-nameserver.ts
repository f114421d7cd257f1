import { decodeMessage, Malformed } from "../../dns/decode.ts";
import { encodeMessage } from "../../dns/encode.ts";
import type { Message } from "../../dns/message.ts";
import { withinTime } from "../../scheduling/waiting.ts";
import type { Asked, AskRequest } from "../../server/ask.ts";
import { bare, type Nameserver, responseOf } from "./nameserver.ts";

/** Longer than `forward` takes to give up, so that a silent upstream can be named. */
const TRACE_PATIENCE_MS = 15_000;

/** A server that answers as it would for some client, and tells how. Undefined means that it could not be asked. */
export type TracingServer = (query: Pick<AskRequest, "query" | "transport">) => Promise<Asked | undefined>;

export function tracedNameserver(label: string, server: TracingServer): Nameserver {
  const calls = new WeakMap<Message, Promise<Asked | undefined>>();
  return {
    label,
    async ask(query, transport) {
      const call = server({ query: encodeMessage(query).toString("base64"), transport });
      calls.set(query, call);
      const asked = await call;
      if (!asked) return bare("NOT_SENT");
      const reply = asked.reply === undefined ? undefined : decodeMessage(Buffer.from(asked.reply, "base64"));
      // A dropped query is left to the resolver's timeout.
      if (!reply || reply instanceof Malformed) return new Promise(() => {});
      const response = responseOf(reply, query);
      const isCutShort = asked.steps.some((step) => step.kind === "answer" && step.rcode === "NOT_SENT");
      return isCutShort ? { ...response, outcome: "NOT_SENT" } : response;
    },
    traceOf: (query) =>
      withinTime(TRACE_PATIENCE_MS, "the trace", calls.get(query)).then(
        (asked) => asked?.steps,
        () => undefined,
      ),
  };
}
