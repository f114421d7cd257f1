// Which bytes count as the reply to a query, and what is kept of a reply that is damaged.
import { uint16 } from "../dns/bytes.ts";
import { Flag, Rcode, RecordType } from "../dns/codes.ts";
import { decodeMessage, Malformed } from "../dns/decode.ts";
import { HEADER_BYTES, type Message, type Question } from "../dns/message.ts";
import { lowerName, type Name } from "../dns/name.ts";
import { NO_RECORDS } from "../dns/record.ts";

/** Decodes a reply, or as much of it as can be relied on. Undefined if that is nothing. */
export function readReply(
  query: Message,
  buffer: Buffer,
  start: number,
  end: number,
  isDatagram: boolean,
): Message | undefined {
  const reply = decodeMessage(buffer, start, end);
  if (!(reply instanceof Malformed)) return reply;
  const bytes = buffer.subarray(start, end);
  return reply.question ? salvage(reply, bytes, isDatagram) : salvageHeader(reply.partial, bytes, isDatagram, query);
}

function salvageHeader(
  header: Message,
  bytes: Buffer,
  isDatagram: boolean,
  { question }: Message,
): Message | undefined {
  // A server that refuses a query, or wants it over TCP, may send its header back alone with the counts as they were.
  if (bytes.length === HEADER_BYTES) return isFailure(header) || header.flags & Flag.TC ? header : undefined;
  if (!isDatagram || !question) return undefined;
  // A datagram may be cut even inside its question.
  const asked = question.name + uint16(question.type) + uint16(question.class);
  const echoed = bytes.toString("latin1", HEADER_BYTES);
  return lowerName(asked as Name).startsWith(lowerName(echoed as Name))
    ? truncated({ ...header, question })
    : undefined;
}

function salvage({ kind, part, partial }: Malformed, bytes: Buffer, isDatagram: boolean): Message | undefined {
  if (partial.flags & Flag.TC) return truncated(partial);
  if (isFailure(partial)) return withoutRecords(partial, partial.flags);
  if (isDatagram && kind === "cut-short") return truncated(partial);
  // Some servers echo the count of our OPT record without one. Any other record that is missing has been cut off.
  if (isDatagram && kind === "missing-record" && (part !== "additional" || bytes.readUInt16BE(10) > 1))
    return truncated(partial);
  // No answer depends on the additional section (RFC 2181 §9).
  if (part === "additional") return { ...partial, additional: NO_RECORDS };
  // A stream's framing shows that nothing was lost, so there only the counts are wrong.
  return kind === "missing-record" || kind === "miscounted" ? partial : undefined;
}

/** Whether a message with the right id is the reply to `query` (RFC 5452 §9.1). */
export function isReplyTo(query: Message, reply: Message, isLenient: boolean): boolean {
  if (!(reply.flags & Flag.QR) || (reply.opcode !== query.opcode && !isLenient)) return false;
  if (reply.question) return isSameQuestion(reply.question, query.question);
  if (isLenient) return true;
  // Without the question, only a reply that says nothing about the name is believed.
  const isEmpty = reply.answer.length + reply.authority.length + reply.additional.length === 0;
  const asksForTcp = reply.rcode === Rcode.NOERROR && (reply.flags & Flag.TC) !== 0;
  return isEmpty && (isFailure(reply) || asksForTcp);
}

/** A reply that tells its reader to ask again over TCP. */
export function truncated(reply: Message): Message {
  return withoutRecords(reply, reply.flags | Flag.TC);
}

function withoutRecords(reply: Message, flags: number): Message {
  return { ...reply, flags, answer: NO_RECORDS, authority: NO_RECORDS, additional: NO_RECORDS };
}

export function isFailure({ rcode }: Message): boolean {
  return rcode !== Rcode.NOERROR && rcode !== Rcode.NXDOMAIN;
}

/** For the reply to an AXFR or IXFR (RFC 5936 §2.2). */
export function beginsTransfer({ rcode, answer }: Message): boolean {
  return rcode === Rcode.NOERROR && answer[0]?.type === RecordType.SOA;
}

function isSameQuestion(echoed: Question, asked: Question | undefined): boolean {
  if (echoed.type !== asked?.type || echoed.class !== asked.class) return false;
  return echoed.name === asked.name || lowerName(echoed.name) === lowerName(asked.name);
}
