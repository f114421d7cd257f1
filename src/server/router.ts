import { formatPosition, type Position } from "../corefile/syntax.ts";
import { Rcode, RecordClass, RecordType, TYPES } from "../dns/codes.ts";
import { MAX_MESSAGE_BYTES, type Message, type Question } from "../dns/message.ts";
import { formatName, type LowerName, lowerName, type Name, parentName, ROOT } from "../dns/name.ts";
import type { ZoneMap } from "../dns/zone-map.ts";
import { type Footprint, footprint, setFootprint } from "../memo/footprint.ts";
import type { Packet } from "../net/packet.ts";
import type { Handler, Middleware } from "./handler.ts";
import { type Failure, failure, REFUSAL, type Result } from "./outcome.ts";
import { type Entrance, Query, Trace } from "./query.ts";
import type { Route } from "./route.ts";
import { signedRequest } from "./signed.ts";
import type { TraceEvent } from "./trace-steps.ts";

/** Longer than any real chain of aliases across zones, and short enough that a circular one costs nothing. */
const MAX_LOOKUP_DEPTH = 8;
const TOO_DEEP = failure(
  Rcode.SERVFAIL,
  `internal lookups are nested more than ${MAX_LOOKUP_DEPTH} deep: is there a CNAME loop?`,
);
/** Where each lookup causes several more, depth alone would allow millions. */
const MAX_LOOKUPS = 64;
const TOO_MANY = failure(
  Rcode.SERVFAIL,
  `a query needs more than ${MAX_LOOKUPS} internal lookups: is there a CNAME loop?`,
);

export interface RoutedBlock {
  readonly route: Route & { readonly zone: LowerName };
  readonly at: Position;
  /** Undefined if the block takes every query as it is. */
  readonly admits: ((query: Query) => boolean) | undefined;
  readonly handler: Handler;
}

export interface RouterSettings {
  readonly server: string;
  /** A zone's blocks are in the order of the Corefile. */
  readonly zones: ZoneMap<readonly RoutedBlock[]>;
  readonly anyClass: boolean;
  readonly observeRefusals: Middleware | undefined;
  readonly outermost: readonly Middleware[];
  readonly recover: (error: unknown, query: Query) => Failure;
}

/** Chooses the one block of a listener that handles a query. */
export class Router implements Entrance {
  readonly unrouted: Route;
  readonly recover: RouterSettings["recover"];
  private readonly anyClass: boolean;
  private readonly refuse: Handler;
  private readonly enter: Handler;
  private readonly zones: ZoneMap<readonly RoutedBlock[]>;

  constructor({ server, zones, anyClass, observeRefusals, outermost, recover }: RouterSettings) {
    this.unrouted = { server, zone: undefined, view: "", maxUdpBytes: MAX_MESSAGE_BYTES };
    this.recover = recover;
    this.anyClass = anyClass;
    this.refuse = observeRefusals?.(() => REFUSAL) ?? (() => REFUSAL);
    this.enter = outermost.reduceRight<Handler>((next, around) => around(next), this.dispatch.bind(this));
    this.zones = zones;
  }

  queryFor(request: Message, packet: Packet): Query {
    const { id, opcode, flags, question, edns, answer, authority, additional } = request;
    const { client, receivedAtMs } = packet;
    const { name, type, class: queryClass } = question as Question;
    const trace = new Trace(this, receivedAtMs, undefined);
    if (answer.length + authority.length + additional.length > 0) trace.signed = signedRequest(request, packet);
    return new Query(id, opcode, flags, lowerName(name), name, type, queryClass, edns, authority, client, trace);
  }

  /** Answers a client's query. What is read and done before this returns is noted in `notes`. */
  answer(query: Query, notes: Footprint | undefined): Result {
    setFootprint(notes);
    try {
      return this.enter(query);
    } finally {
      setFootprint(undefined);
    }
  }

  private dispatch(query: Query): Result {
    if (query.queryClass !== RecordClass.IN && !this.anyClass) return this.refuse(query);
    // The options of another version cannot be understood.
    if (query.edns && query.edns.version !== 0) return query.reply({ rcode: Rcode.BADVERS, options: [] });
    try {
      // A DS record lives in the parent zone (RFC 4035 §3.1.4.1).
      const parent = query.type === RecordType.DS ? this.choose(query, parentName(query.name)) : undefined;
      const block = parent && parent.route.zone !== ROOT ? parent : this.choose(query, query.name);
      query.trace.recorder?.note(this.describe(block));
      if (!block) return this.refuse(query);
      query.trace.route = block.route;
      return block.handler(query);
    } catch (error) {
      return this.recover(error, query);
    }
  }

  lookUp(from: Query, name: Name, type: number): Result {
    // Another zone's SOA might have the same serial by chance.
    if (footprint) footprint.isSerialPatchable = false;
    let depth = 0;
    let total = 0;
    for (let cause: Trace | undefined = from.trace; cause; cause = cause.parent) {
      depth++;
      total = ++cause.lookups;
    }
    if (depth > MAX_LOOKUP_DEPTH) return TOO_DEEP;
    if (total > MAX_LOOKUPS) return TOO_MANY;
    // Under a footprint the lookup is part of one moment, at which a cache's TTLs are reckoned.
    const trace = new Trace(this, footprint ? from.trace.receivedAtMs : performance.now(), from.trace);
    const query = from.withName(name).withType(type, RecordClass.IN).withTrace(trace);
    const { recorder, plugin } = from.trace;
    recorder?.note({ kind: "lookup", plugin, name: query.nameText, type: TYPES.format(type) });
    const result = this.dispatch(query);
    return trace.recorder?.noteAnswer(result, trace) ?? result;
  }

  private describe(block: RoutedBlock | undefined): TraceEvent {
    const { server, zone, view } = block?.route ?? this.unrouted;
    return {
      kind: "block",
      server,
      view,
      at: block ? formatPosition(block.at) : "",
      ...(zone && { zone: formatName(zone) }),
    };
  }

  private choose(query: Query, name: LowerName): RoutedBlock | undefined {
    const candidates = this.zones.match(name);
    if (!candidates) return undefined;
    for (const block of candidates) {
      if (!block.admits || block.admits(query)) return block;
      query.trace.metadata = undefined;
    }
    const { zone } = (candidates[0] as RoutedBlock).route;
    return zone === ROOT ? undefined : this.choose(query, parentName(zone));
  }
}
