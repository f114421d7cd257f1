// What is passed on of a query, and of its reply.
import type { ExchangeOptions } from "../../client/connection.ts";
import { Flag, Opcode, OptionCode, Rcode, RecordType } from "../../dns/codes.ts";
import type { Edns, EdnsOption, Message } from "../../dns/message.ts";
import { lowerName } from "../../dns/name.ts";
import { isTransferType, NO_RECORDS, withOwner } from "../../dns/record.ts";
import { type Failure, Reply, SealedReply } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import { wireToPassOn } from "../../server/signed.ts";

/** How a signed request or a zone transfer is sent. Neither shares its exchange. Undefined for any other query. */
export function wholeExchange(query: Query): ExchangeOptions | undefined {
  const { type, opcode, trace } = query;
  const asksForZone = isTransferType(type);
  // Nobody would read the transfer of an internal lookup.
  const isTransfer = asksForZone && opcode === Opcode.QUERY && query.transport === "tcp" && !trace.parent;
  const wire = wireToPassOn(query);
  return wire || isTransfer ? { wire, isTransfer } : undefined;
}

export function toRequest({ opcode, flags, askedName, type, queryClass, authority, edns, trace }: Query): Message {
  return {
    id: 0,
    opcode,
    flags: flags | trace.upstreamFlags,
    rcode: Rcode.NOERROR,
    question: { name: askedName, type, class: queryClass },
    answer: NO_RECORDS,
    authority,
    additional: NO_RECORDS,
    edns: edns && withoutCookies(edns),
  };
}

/** A server that knows no TSIG may echo the request's, and then any client could have a reply that no plugin edits. */
export function isSignedAnew({ additional }: Message, request: Buffer): boolean {
  return additional.some(({ type, data }) => type === RecordType.TSIG && !request.includes(data, 0, "latin1"));
}

export function withoutSignature(reply: Message): Message {
  return { ...reply, additional: reply.additional.filter(({ type }) => type !== RecordType.TSIG) };
}

/** `seal` is the message as it came, if the client is to get just that. */
export function toReply({ rcode, flags, answer, authority, additional, edns }: Message, seal?: Buffer): Reply {
  const reply = new Reply(rcode, flags & ~Flag.QR, answer, authority, additional, edns && withoutCookies(edns).options);
  return seal ? new SealedReply(reply, seal) : reply;
}

/** A cookie is made for one client and one server (RFC 7873 §4), and is wrong on any other hop. */
function withoutCookies(edns: Edns): Edns {
  return edns.options.every(isNoCookie) ? edns : { ...edns, options: edns.options.filter(isNoCookie) };
}

function isNoCookie({ code }: EdnsOption): boolean {
  return code !== OptionCode.COOKIE;
}

export function inOwnCase(outcome: Reply | Failure, { name, askedName }: Query): Reply | Failure {
  if (outcome.kind === "failure") return outcome;
  return outcome.mapRecords((record) => (lowerName(record.name) === name ? withOwner(record, askedName) : record));
}
