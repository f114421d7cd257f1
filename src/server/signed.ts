// A request with a TSIG record (RFC 8945). A plugin verifies it, or it goes upstream as it is, or the record is ignored.
import { isDeepStrictEqual } from "node:util";
import { Flag, Rcode, RecordType } from "../dns/codes.ts";
import { encodeMessage } from "../dns/encode.ts";
import { type Message, NO_OPTIONS, type Question } from "../dns/message.ts";
import { lowerName } from "../dns/name.ts";
import { hasType, NO_RECORDS } from "../dns/record.ts";
import type { Packet } from "../net/packet.ts";
import type { Reply } from "./outcome.ts";
import type { Query, SignedRequest } from "./query.ts";

const FLAGS_AT = 2;
const NO_SECTIONS = { answer: NO_RECORDS, authority: NO_RECORDS, additional: NO_RECORDS };

/** Undefined if the request has no TSIG record, not even a misplaced one. */
export function signedRequest(message: Message, { buffer, start, end }: Packet): SignedRequest | undefined {
  if (!hasType([...message.answer, ...message.authority, ...message.additional], RecordType.TSIG)) return undefined;
  return { wire: Buffer.from(buffer.subarray(start, end)), message, signer: undefined };
}

/**
 * The client's own bytes, if their signature is for an upstream to check (§5.5). Not if a plugin has changed
 * the question, the flags or the EDNS options, or any client could escape that plugin by adding a record.
 */
export function wireToPassOn(query: Query): Buffer | undefined {
  const { signed } = query.trace;
  if (!signed || signed.signer) return undefined;
  const { question, flags, edns } = signed.message;
  const { name, type, class: queryClass } = question as Question;
  const isSameQuestion = query.name === lowerName(name) && query.type === type && query.queryClass === queryClass;
  const hasSameOptions = isDeepStrictEqual(query.options, edns?.options ?? NO_OPTIONS);
  return isSameQuestion && query.flags === flags && hasSameOptions ? signed.wire : undefined;
}

/** `response`, which was made of `reply`, with our signature or the upstream's. Undefined if it has neither. */
export function encodeSigned(
  { signer }: SignedRequest,
  response: Message,
  { wire }: Reply,
  maxBytes: number,
): Buffer | undefined {
  if (signer) return signer.sign(encodeWholeOrEmpty(response, maxBytes - signer.bytes), Date.now());
  if (!wire) return undefined;
  // We cannot sign a shorter one, but the client will come again over TCP.
  if (wire.length > maxBytes) return encodeMessage(emptied(response), maxBytes);
  // The signature has its own copy of the id that it covers.
  wire.writeUInt16BE(response.id);
  return wire;
}

function encodeWholeOrEmpty(response: Message, maxBytes: number): Buffer {
  const wire = encodeMessage(response, maxBytes);
  return wire.readUInt16BE(FLAGS_AT) & Flag.TC ? encodeMessage(emptied(response), maxBytes) : wire;
}

/** What is left of a reply that does not fit with its signature (§5.3). */
function emptied(response: Message): Message {
  return { ...response, ...NO_SECTIONS, flags: response.flags | Flag.TC, rcode: Rcode.NOERROR };
}
