// What the server adds to a plugin's reply, to make it the message that the client gets.
import { Flag, MAX_HEADER_RCODE, OptionCode, Rcode } from "../dns/codes.ts";
import { encodeMessage } from "../dns/encode.ts";
import { type Edns, type EdnsOption, type Message, MIN_UDP_BYTES, NO_OPTIONS } from "../dns/message.ts";
import type { Failure, Reply } from "./outcome.ts";
import type { Query } from "./query.ts";
import type { Route } from "./route.ts";

/** The most that one IPv4 datagram can carry. */
const MAX_DATAGRAM_BYTES = 65_507;

export function maxResponseBytes({ transport, trace, maxReplyBytes }: Query): number {
  return transport === "udp" ? Math.min(maxReplyBytes, trace.route.maxUdpBytes, MAX_DATAGRAM_BYTES) : maxReplyBytes;
}

export function responseTo({ id, opcode, question, edns }: Message, reply: Reply, route: Route): Message {
  const { flags, answer, authority, additional, options } = reply;
  // Without an OPT record there is no room for the upper bits of a code.
  const rcode = reply.rcode > MAX_HEADER_RCODE && !edns ? Rcode.SERVFAIL : reply.rcode;
  const replyEdns = edns && answerEdns(edns, options, route.maxUdpBytes);
  return { id, opcode, flags: flags | Flag.QR, rcode, question, answer, authority, additional, edns: replyEdns };
}

/** The whole response in a buffer of its own, for `explain` and the memo's checks. It is never signed. */
export function encodeResponse(request: Message, query: Query, outcome: Reply | Failure): Buffer {
  const reply = outcome.kind === "reply" ? outcome : query.reply({ rcode: outcome.rcode });
  return encodeMessage(responseTo(request, reply, query.trace.route), maxResponseBytes(query));
}

function answerEdns(asked: Edns, options: readonly EdnsOption[] | undefined, maxUdpBytes: number): Edns {
  const udpSize = Math.max(MIN_UDP_BYTES, Math.min(asked.udpSize, maxUdpBytes));
  return { udpSize, version: 0, dnssecOk: asked.dnssecOk, options: options ?? echoedOptions(asked.options) };
}

/** As CoreDNS does, but for cookies: one sent back without a server's part is an error (RFC 7873 §5.3). */
const ECHOED = new Set<number>([OptionCode.NSID, OptionCode.EXPIRE, OptionCode.TCP_KEEPALIVE, OptionCode.PADDING]);

/** The options that a reply without any of its own gets. */
export function echoedOptions(asked: readonly EdnsOption[]): readonly EdnsOption[] {
  return asked.length === 0 ? NO_OPTIONS : asked.filter(({ code }) => ECHOED.has(code));
}
