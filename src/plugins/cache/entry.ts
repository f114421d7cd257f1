import { type Bytes, toBuffer } from "../../dns/bytes.ts";
import { Flag } from "../../dns/codes.ts";
import { decodeMessage, Malformed } from "../../dns/decode.ts";
import { encodeToBytes } from "../../dns/encode.ts";
import type { LowerName } from "../../dns/name.ts";
import { Reply } from "../../server/outcome.ts";
import type { Assumption, Query } from "../../server/query.ts";
import type { CacheKind } from "./options.ts";
import { ReplyType } from "./reply-type.ts";

/** An entry takes one place for each of these that it fills, so capacity bounds memory as well as count. */
const PLACE_BYTES = 1024;
const ENTRY_OVERHEAD_BYTES = 300;
const RECORD_OVERHEAD_BYTES = 80;
/** Its bit in a variant. */
const DNSSEC_OK = 2;

/** What an entry gets with its first hit. */
export interface Usage {
  /** With the TTL of the last hit, so that most hits build nothing. */
  reply: Reply;
  hits: number;
  lastHitMs: number;
  isRefreshing: boolean;
  /** After a failed refresh, none is tried until then. */
  restsUntilMs: number;
}

/**
 * Most entries are never hit, and live just long enough to burden the collector. So until its first hit an entry
 * holds its reply encoded, as one string.
 */
export class CacheEntry {
  readonly name: LowerName;
  readonly type: number;
  readonly variant: number;
  readonly places: number;
  /** Who gave it. The upstream may be empty. */
  readonly upstream: string;
  private readonly plugin: string;
  usage: Usage | undefined = undefined;
  /** The store that holds it, if one does. */
  store: { remove(entry: CacheEntry): void } | undefined = undefined;
  // The store's links: the next older entry of the same name, and the neighbours in the order of use.
  next: CacheEntry | undefined = undefined;
  older: CacheEntry | undefined = undefined;
  newer: CacheEntry | undefined = undefined;
  private encoded: Bytes;

  constructor(
    query: Query,
    reply: Reply,
    readonly replyType: ReplyType,
    readonly lifetimeMs: number,
    readonly storedAtMs: number,
    readonly assumptions: readonly Assumption[],
    /** See `Origins`. */
    readonly origin: string,
  ) {
    const { rcode, flags, answer, authority, additional } = reply;
    this.name = query.name;
    this.type = query.type;
    this.variant = variantOf(query);
    this.upstream = query.trace.upstream;
    this.plugin = query.trace.plugin;
    const records = answer.length + authority.length + additional.length;
    const bytes = ENTRY_OVERHEAD_BYTES + reply.bytes(query.name) + records * RECORD_OVERHEAD_BYTES;
    this.places = Math.ceil(bytes / PLACE_BYTES);
    const question = { name: query.askedName, type: query.type, class: query.queryClass };
    const edns = undefined;
    this.encoded = encodeToBytes({ id: 0, opcode: 0, flags, rcode, question, answer, authority, additional, edns });
  }

  get kind(): CacheKind {
    return kindOf(this.replyType);
  }

  get source(): string {
    return this.upstream || this.plugin;
  }

  get dnssecOk(): boolean {
    return (this.variant & DNSSEC_OK) !== 0;
  }

  /** Undefined if no message can hold the reply, or a plugin has given a record whose data is malformed. */
  open(): Usage | undefined {
    if (this.usage || this.encoded === "") return this.usage;
    const reply = this.peek();
    this.encoded = "";
    this.usage = reply && { reply, hits: 0, lastHitMs: 0, isRefreshing: false, restsUntilMs: 0 };
    return this.usage;
  }

  /** The reply, leaving the entry as small as it is. */
  peek(): Reply | undefined {
    if (this.usage) return this.usage.reply;
    const decoded = decodeMessage(toBuffer(this.encoded));
    if (decoded instanceof Malformed || decoded.flags & Flag.TC) return undefined;
    const { rcode, flags, answer, authority, additional } = decoded;
    return new Reply(rcode, flags, answer, authority, additional, undefined);
  }
}

export function kindOf(replyType: ReplyType): CacheKind {
  return replyType === ReplyType.Answer || replyType === ReplyType.Empty ? "success" : "denial";
}

export function variantOf({ queryClass, dnssecOk, flags }: Query): number {
  return (queryClass << 2) | (dnssecOk ? DNSSEC_OK : 0) | (flags & Flag.CD ? 1 : 0);
}
