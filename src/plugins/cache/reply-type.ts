// What a reply is, as far as a cache cares, and how long it may live.
import { readUint32 } from "../../dns/bytes.ts";
import { Flag, Opcode, Rcode, RecordType } from "../../dns/codes.ts";
import { lowerName, type Name } from "../../dns/name.ts";
import { hasType, isTransferType, type ResourceRecord, withTtl } from "../../dns/record.ts";
import { type Records, Reply } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { CacheOptions } from "./options.ts";

export enum ReplyType {
  Answer,
  /** A referral, or a NOERROR with no records at all. */
  Empty,
  Denial,
  ServerFailure,
  /** Cut short, or a denial without the SOA that says how long it holds (RFC 2308 §5). Not stored. */
  Incomplete,
  /** Not stored. */
  Other,
}

/** For replies whose records do not say how long they hold. */
const DEFAULT_TTL = 5;
const MAX_ALIASES = 16;
const SIGNATURE_EXPIRY_OFFSET = 8;

export function replyTypeOf(query: Query, reply: Reply): ReplyType {
  const { rcode, answer, authority } = reply;
  if (reply.flags & Flag.TC) return ReplyType.Incomplete;
  if (query.opcode !== Opcode.QUERY || isTransferType(query.type)) return ReplyType.Other;
  if (query.dnssecOk && (hasExpiredSignature(answer) || hasExpiredSignature(authority))) return ReplyType.Other;
  if (rcode === Rcode.NXDOMAIN) {
    if (answer.length > 0) return ReplyType.Other;
    return hasType(authority, RecordType.SOA) ? ReplyType.Denial : ReplyType.Incomplete;
  }
  if (rcode === Rcode.SERVFAIL || rcode === Rcode.NOTIMP) return ReplyType.ServerFailure;
  if (rcode !== Rcode.NOERROR) return ReplyType.Other;
  if (answer.length > 0 && answers(query, answer)) return ReplyType.Answer;
  if (hasType(authority, RecordType.SOA)) return ReplyType.Denial;
  const isEmpty =
    answer.length === 0 && (hasType(authority, RecordType.NS) || authority.length + reply.additional.length === 0);
  return isEmpty ? ReplyType.Empty : ReplyType.Incomplete;
}

/** In seconds. Only that of a ServerFailure may have a fraction. */
export function lifetimeOf(reply: Reply, replyType: ReplyType, options: CacheOptions): number {
  if (replyType === ReplyType.ServerFailure) return options.servfailMs / 1000;
  const isDenial =
    replyType === ReplyType.Denial || (replyType === ReplyType.Incomplete && reply.rcode === Rcode.NXDOMAIN);
  const { minTtl, maxTtl } = isDenial ? options.denial : options.success;
  const ttl =
    replyType === ReplyType.Empty || replyType === ReplyType.Other
      ? DEFAULT_TTL
      : lowestTtl(reply.answer, lowestTtl(reply.authority, lowestTtl(reply.additional, maxTtl)));
  return Math.min(Math.max(ttl, minTtl), maxTtl);
}

/** The reply with these flags, one TTL throughout and no EDNS options. Usually it is so already. */
export function uniform(reply: Reply, flags: number, ttl: number): Reply {
  const answer = allWithTtl(reply.answer, ttl);
  const authority = allWithTtl(reply.authority, ttl);
  const additional = allWithTtl(reply.additional, ttl);
  const isSame = answer === reply.answer && authority === reply.authority && additional === reply.additional;
  if (isSame && flags === reply.flags && !reply.options) return reply;
  return new Reply(reply.rcode, flags, answer, authority, additional, undefined);
}

// These run for every query. Counted loops, because iterating over arrays of mixed origin is several times dearer.

function allWithTtl(records: Records, ttl: number): Records {
  for (let at = 0; at < records.length; at++)
    if ((records[at] as ResourceRecord).ttl !== ttl) return retimed(records, ttl);
  return records;
}

function retimed(records: Records, ttl: number): Records {
  return records.map((record) => withTtl(record, ttl));
}

function lowestTtl(records: Records, ceiling: number): number {
  let lowest = ceiling;
  for (let at = 0; at < records.length; at++) lowest = Math.min(lowest, (records[at] as ResourceRecord).ttl);
  return lowest;
}

/** Whether the name, or the end of its chain of aliases, has a record of the type asked. */
function answers({ askedName, type }: Query, records: Records): boolean {
  if (records[0]?.type === type && records[0].name === askedName) return true;
  let name: Name | undefined = askedName;
  for (let aliases = 0; name !== undefined && aliases <= MAX_ALIASES; aliases++) {
    let target: Name | undefined;
    for (const record of records) {
      if (record.name !== name && lowerName(record.name) !== lowerName(name)) continue;
      if (record.type === type || type === RecordType.ANY) return true;
      if (record.type === RecordType.CNAME) target = record.data as Name;
    }
    name = target;
  }
  return false;
}

function hasExpiredSignature(records: Records): boolean {
  // The times wrap around (RFC 4034 §3.1.5).
  const isPast = (seconds: number): boolean => ((seconds - Math.floor(Date.now() / 1000)) | 0) < 0;
  return records.some(
    ({ type, data }) => type === RecordType.RRSIG && isPast(readUint32(data, SIGNATURE_EXPIRY_OFFSET)),
  );
}
