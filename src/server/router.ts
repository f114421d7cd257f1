import { Rcode, RecordClass, RecordType } from "../dns/codes.ts";
import { type LowerName, type Name, parentName, ROOT } from "../dns/name.ts";
import { ZoneMap } from "../dns/zone-map.ts";
import type { Handler, Middleware } from "./handler.ts";
import { type Failure, failure, REFUSAL, type Result } from "./outcome.ts";
import type { Query } from "./query.ts";
import { type Entrance, type Route, Trace } from "./trace.ts";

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

export interface Destination {
  readonly route: Route & { readonly zone: LowerName };
  /** Undefined if the block takes every query as it is. */
  readonly admits: ((query: Query) => boolean) | undefined;
  readonly handler: Handler;
}

export interface RouterSettings {
  readonly server: string;
  /** In the order of the Corefile. */
  readonly destinations: readonly Destination[];
  readonly anyClass: boolean;
  readonly observeRefusals: Middleware | undefined;
  readonly recover: (error: unknown, query: Query) => Failure;
}

/** Chooses the one block of a listener that handles a query. */
export class Router implements Entrance {
  readonly unrouted: Route;
  readonly recover: RouterSettings["recover"];
  private readonly anyClass: boolean;
  private readonly refuse: Handler;
  private readonly zones: ZoneMap<readonly Destination[]>;

  constructor({ server, destinations, anyClass, observeRefusals, recover }: RouterSettings) {
    this.unrouted = { server, zone: undefined, view: "" };
    this.recover = recover;
    this.anyClass = anyClass;
    this.refuse = observeRefusals?.(() => REFUSAL) ?? (() => REFUSAL);
    const byZone = new Map<LowerName, Destination[]>();
    for (const destination of destinations) {
      const { zone } = destination.route;
      byZone.set(zone, [...(byZone.get(zone) ?? []), destination]);
    }
    this.zones = new ZoneMap(byZone);
  }

  dispatch(query: Query): Result {
    if (query.queryClass !== RecordClass.IN && !this.anyClass) return this.refuse(query);
    try {
      // A DS record lives in the parent zone (RFC 4035 §3.1.4.1).
      const parent = query.type === RecordType.DS ? this.choose(query, parentName(query.name)) : undefined;
      const destination = parent && parent.route.zone !== ROOT ? parent : this.choose(query, query.name);
      if (!destination) return this.refuse(query);
      query.trace.route = destination.route;
      return destination.handler(query);
    } catch (error) {
      return this.recover(error, query);
    }
  }

  /** For an EDNS version other than 0, whose options cannot be understood. The class is checked first. */
  refuseVersion(query: Query): Result {
    if (query.queryClass !== RecordClass.IN && !this.anyClass) return this.refuse(query);
    return query.reply({ rcode: Rcode.BADVERS, options: [] });
  }

  lookUp(from: Query, name: Name, type: number): Result {
    from.trace.varies();
    let depth = 0;
    let total = 0;
    for (let cause: Trace | undefined = from.trace; cause; cause = cause.parent) {
      depth++;
      total = ++cause.lookups;
    }
    if (depth > MAX_LOOKUP_DEPTH) return TOO_DEEP;
    if (total > MAX_LOOKUPS) return TOO_MANY;
    const trace = new Trace(this, performance.now(), from.trace);
    return this.dispatch(from.withName(name).withType(type, RecordClass.IN).withTrace(trace));
  }

  private choose(query: Query, name: LowerName): Destination | undefined {
    const candidates = this.zones.match(name);
    if (!candidates) return undefined;
    for (const destination of candidates) {
      if (!destination.admits || destination.admits(query)) return destination;
      query.trace.metadata = undefined;
    }
    const { zone } = (candidates[0] as Destination).route;
    return zone === ROOT ? undefined : this.choose(query, parentName(zone));
  }
}
