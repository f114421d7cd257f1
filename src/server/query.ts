import { Flag, Rcode } from "../dns/codes.ts";
import { isIpv4 } from "../dns/ip.ts";
import {
  type Edns,
  type EdnsOption,
  HEADER_BYTES,
  MAX_MESSAGE_BYTES,
  type Message,
  MIN_UDP_BYTES,
  NO_OPTIONS,
  optRecordBytes,
  questionBytes,
} from "../dns/message.ts";
import { formatName, type LowerName, lowerName, type Name } from "../dns/name.ts";
import { NO_RECORDS, type ResourceRecord, uncompressedBytes } from "../dns/record.ts";
import type { ReplySigner } from "../dns/tsig.ts";
import { noteUnrepeatable } from "../memo/footprint.ts";
import type { Peer } from "../net/peer.ts";
import { type Failure, type Records, Reply, type ReplyParts, type Result } from "./outcome.ts";
import type { Route } from "./route.ts";
import type { OpenExchange } from "./tap.ts";
import type { Recorder } from "./trace-steps.ts";

const ECHOED_FLAGS = Flag.RD | Flag.CD;

type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

/** A question on its way down the chain. It never changes: a plugin that wants another passes on a copy. */
export class Query {
  /** @internal */
  constructor(
    /** @internal */
    readonly messageId: number,
    readonly opcode: number,
    /** A sum of `Flag`s. */
    readonly flags: number,
    /** For matching. */
    readonly name: LowerName,
    /** The name in the client's letter case, for the owners of records. */
    readonly askedName: Name,
    readonly type: number,
    readonly queryClass: number,
    readonly edns: Edns | undefined,
    /** Empty but for the SOA of an IXFR. */
    readonly authority: readonly ResourceRecord[],
    /** @internal `client`, without making the reply unrepeatable. For code that handles each repeat itself. */
    readonly peer: Peer,
    /** @internal What the server and the plugins note about this query. Copies share it. */
    readonly trace: Trace,
  ) {}

  /** The name as lower-case text with its final dot. Worked out on each use. */
  get nameText(): string {
    return formatName(this.name);
  }

  /** A reply that was built with a look at this is never given to another client, or to this one again. */
  get client(): Peer {
    noteUnrepeatable();
    return this.peer;
  }

  /** The same holds for this. */
  get id(): number {
    noteUnrepeatable();
    return this.messageId;
  }

  /** @internal This and the next are part of the memo's key. */
  get transport(): Peer["transport"] {
    return this.peer.transport;
  }

  /** @internal */
  get isOverIpv4(): boolean {
    return isIpv4(this.peer.address);
  }

  get dnssecOk(): boolean {
    return this.edns?.dnssecOk ?? false;
  }

  get options(): readonly EdnsOption[] {
    return this.edns?.options ?? NO_OPTIONS;
  }

  /** The largest reply that the client accepts. */
  get maxReplyBytes(): number {
    if (this.transport === "tcp") return MAX_MESSAGE_BYTES;
    return Math.max(MIN_UDP_BYTES, this.edns?.udpSize ?? 0);
  }

  /** Its size as a message. */
  get bytes(): number {
    const opt = this.edns ? optRecordBytes(this.edns.options) : 0;
    return HEADER_BYTES + questionBytes(this.name) + uncompressedBytes(this.authority) + opt;
  }

  /** A NOERROR with authority over the name. */
  answer(answer: Records, authority = NO_RECORDS, additional = NO_RECORDS): Reply {
    return new Reply(Rcode.NOERROR, this.replyFlags(Flag.AA), answer, authority, additional, undefined);
  }

  /** An NXDOMAIN, or with NOERROR a NODATA, with authority over the name. `authority` holds the zone's SOA. */
  deny(rcode: number, authority: Records): Reply {
    return new Reply(rcode, this.replyFlags(Flag.AA), NO_RECORDS, authority, NO_RECORDS, undefined);
  }

  /** Any other reply. It has no AA unless `flags` says so. */
  reply({ rcode = Rcode.NOERROR, flags = 0, answer, authority, additional, options }: ReplyParts = {}): Reply {
    const sections = [answer ?? NO_RECORDS, authority ?? NO_RECORDS, additional ?? NO_RECORDS] as const;
    return new Reply(rcode, this.replyFlags(flags), ...sections, options);
  }

  /** @internal `flags`, and the RD and CD bits that a reply copies from its query. */
  replyFlags(flags: number): number {
    return flags | (this.flags & ECHOED_FLAGS);
  }

  withName(name: Name): Query {
    const copy = this.copy();
    copy.askedName = name;
    copy.name = lowerName(name);
    return copy as Query;
  }

  withType(type: number, queryClass = this.queryClass): Query {
    const copy = this.copy();
    copy.type = type;
    copy.queryClass = queryClass;
    return copy as Query;
  }

  withFlags(flags: number): Query {
    const copy = this.copy();
    copy.flags = flags;
    return copy as Query;
  }

  /** Changes what later plugins and upstreams see. The client is still answered by the OPT that it sent. */
  withEdns(edns: Edns | undefined): Query {
    const copy = this.copy();
    copy.edns = edns;
    return copy as Query;
  }

  /** @internal The same question as a job of its own, whose notes do not reach the client's query. */
  withTrace(trace: Trace, peer = this.peer): Query {
    const copy = this.copy();
    copy.trace = trace;
    copy.peer = peer;
    return copy as Query;
  }

  private copy(): Mutable<Query> {
    const { messageId, opcode, flags, name, askedName, type, queryClass, edns, authority, peer, trace } = this;
    return new Query(messageId, opcode, flags, name, askedName, type, queryClass, edns, authority, peer, trace);
  }
}

/** @internal The router, as queries see it. Plugins' own copies of the library call these two by name. */
export interface Entrance {
  readonly unrouted: Route;
  lookUp(from: Query, name: Name, type: number): Result;
  recover(error: unknown, query: Query): Failure;
}

/** @internal A client's request that has a TSIG record. */
export interface SignedRequest {
  readonly wire: Buffer;
  /** `wire`, decoded. */
  readonly message: Message;
  /** Set by the plugin that checks the signature. Whatever the client gets then goes through it. */
  signer: ReplySigner | undefined;
}

/** @internal Something that an answer relies on, and the earlier ones of the same query. */
export interface Assumption {
  /** `asker` is the query that the answer would be used for, if there is one. */
  readonly holds: (asker: Query | undefined) => boolean;
  readonly isOfCluster: boolean;
  readonly earlier: Assumption | undefined;
}

/**
 * @internal Notes on one query that must survive whatever plugins do to the question or the reply.
 * An internal lookup has a trace of its own, and what its answer relies on reaches its parent's too.
 */
export class Trace {
  route: Route;
  /** The last plugin that the query reached, which is the one that answered. */
  plugin = "";
  /** The upstream that was asked last, or whose failure is repeated, as `IP:PORT`. Empty if there is none. */
  upstream = "";
  /** Filled by `metadata`, and undefined without it. A value is worked out only when it is read. */
  metadata: Map<string, () => string> | undefined = undefined;
  /** The query as `rewrite` passed it on, if a rule matched. */
  rewritten: Query | undefined = undefined;
  /** `Flag`s to set, beside the query's own, if it goes upstream. */
  upstreamFlags = 0;
  /** Set by `cancel`: no upstream is tried after this, on the clock of `performance.now()`. */
  deadlineMs: number | undefined;
  /** Grows whenever an answer is built from cluster data. A cache compares it before and after. */
  clusterReads = 0;
  /** The latest. A cache tells which were added below it by the one that was here before. */
  assumption: Assumption | undefined = undefined;
  /** The internal lookups that it has caused, nested ones included. Any block may have answered them. */
  lookups = 0;
  /** Set if the client's request has a TSIG record. An internal lookup has none of its own. */
  signed: SignedRequest | undefined = undefined;
  /** Set only for a query that `portolan explain` asks. */
  recorder: Recorder | undefined;
  /** Set only for a query that a client has sent, and only while the tap is open. */
  exchange: OpenExchange | undefined = undefined;

  constructor(
    readonly entrance: Entrance,
    /** On the clock of `performance.now()`. */
    readonly receivedAtMs: number,
    readonly parent: Trace | undefined,
  ) {
    this.route = entrance.unrouted;
    this.deadlineMs = parent?.deadlineMs;
    this.recorder = parent?.recorder?.deeper();
  }

  /** Says that the answer is built from cluster data, so that no cache keeps it. */
  readCluster(): void {
    this.clusterReads++;
    this.parent?.readCluster();
  }

  /** Says that the answer is right only while `holds`: say, while a file is unchanged, or lacks the name. */
  assume(holds: Assumption["holds"], isOfCluster = false): void {
    this.assumption = { holds, isOfCluster, earlier: this.assumption };
    this.parent?.assume(holds, isOfCluster);
  }

  /** The same for something about the cluster. A cache counts such an answer as neither a hit nor a miss. */
  assumeOfCluster(holds: Assumption["holds"]): void {
    this.assume(holds, true);
  }

  label(name: string): string | undefined {
    return this.metadata?.get(name)?.();
  }

  /** A trace for work that goes on after the client has its answer. */
  detached(nowMs: number): Trace {
    const trace = new Trace(this.entrance, nowMs, undefined);
    trace.route = this.route;
    return trace;
  }
}
