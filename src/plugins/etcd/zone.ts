import { Rcode, RecordType } from "../../dns/codes.ts";
import { isWithin, type LowerName, lowerName, type Name } from "../../dns/name.ts";
import { NO_RECORDS } from "../../dns/record.ts";
import type { ZoneSet } from "../../dns/zone-map.ts";
import { withinTime } from "../../scheduling/waiting.ts";
import { type Handler, lookUp } from "../../server/handler.ts";
import { type Failure, failure, type Outcome, type Records, type Reply } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import { messageOf } from "../../text/printable.ts";
import { followOutside, followUnknown } from "../kubernetes/alias.ts";
import { Authority, distinct } from "../kubernetes/records.ts";
import { recordsWorthReading, truncatedAnswer } from "../reply-room.ts";
import { Node } from "./node.ts";
import type { EtcdOptions } from "./options.ts";
import { type RecordSet, RecordSetBuilder } from "./record-set.ts";
import { NAME_SERVERS, STORED_TYPES, select, selectAtApex } from "./selection.ts";
import type { Store } from "./store.ts";

const SOA = { primary: NAME_SERVERS, mailbox: "\x0ahostmaster", ttl: 30, minimum: 30 };
const MAX_ALIASES = 8;
/** Each takes two lookups. A client asks for the addresses of the others itself. */
const MAX_SERVERS_LOOKED_UP = 16;

/** Answers for one of the plugin's zones. */
export class EtcdZone {
  private readonly authority: Authority;
  private readonly builder: RecordSetBuilder;

  constructor(
    private readonly store: Store,
    private readonly options: EtcdOptions,
    private readonly fallthrough: ZoneSet,
    private readonly name: LowerName,
  ) {
    this.authority = new Authority(name, SOA);
    this.builder = new RecordSetBuilder(store.leases, options);
  }

  async answer(query: Query, next: Handler): Promise<Outcome> {
    const isApex = query.name === this.name;
    if (isApex && query.type === RecordType.SOA) return query.answer(this.soa(query));
    const fallsThrough = this.fallthrough.covers(query.name);
    // The apex exists in any case, so the whole zone need not be read to deny it a CAA or HTTPS record.
    if (isApex && !fallsThrough && !STORED_TYPES.has(query.type)) return this.deny(query, Rcode.NOERROR);
    const outcome = await this.resolve(query, query.askedName, NO_RECORDS);
    if (outcome) return outcome;
    if (fallsThrough) return next(query);
    return this.deny(query, isApex ? Rcode.NOERROR : Rcode.NXDOMAIN);
  }

  /** Goes on from `owner`, where `aliases` have led. Undefined if it has no key. */
  private async resolve(query: Query, owner: Name, aliases: Records): Promise<Outcome | undefined> {
    const work = this.store.admit(() => this.find(query, owner));
    if (typeof work === "string") return asFailure(work);
    const found = await beforeDeadline(query, work).catch(asFailure);
    if (!found || "kind" in found) return found;
    const { records, glue, servers, isWhole } = found;
    const [first] = records;
    const answer = aliases.concat(records);
    if (!first) return this.deny(query, Rcode.NOERROR).with({ answer });
    if (first.type !== query.type) return this.follow(query, answer, first.data as Name);
    if (!isWhole) return truncatedAnswer(query, answer);
    const lookups = servers.slice(0, MAX_SERVERS_LOOKED_UP).flatMap((server) => this.addressesOf(query, server));
    const addresses = await Promise.all(lookups);
    return query.answer(answer, NO_RECORDS, distinct(glue.concat(...addresses)));
  }

  private async follow(query: Query, aliases: Records, target: Name): Promise<Outcome> {
    const name = lowerName(target);
    if (!isWithin(name, this.name)) return followOutside(query, aliases, target);
    const isLoop = aliases.length > MAX_ALIASES || aliases.some((alias) => lowerName(alias.name) === name);
    if (isLoop) return this.deny(query, Rcode.NOERROR);
    const outcome = await this.resolve(query, target, aliases);
    return outcome ?? followUnknown(query, aliases, target, this.deny(query, Rcode.NXDOMAIN));
  }

  private addressesOf(query: Query, server: Name): Promise<Records>[] {
    return [RecordType.A, RecordType.AAAA].map(async (type) => {
      const outcome = await (isWithin(lowerName(server), this.name)
        ? this.resolve(query.withType(type), server, NO_RECORDS)
        : lookUp(query, server, type));
      return outcome?.kind === "reply" ? outcome.answer : NO_RECORDS;
    });
  }

  /** Undefined if there is no key. */
  private async find(query: Query, owner: Name): Promise<RecordSet | undefined> {
    const name = lowerName(owner);
    const read = (wanted: LowerName) => Node.read(this.store, this.options.prefix, this.name, wanted);
    const selection = await (name === this.name ? selectAtApex : select)(read, name, query.type);
    return selection && this.builder.build(owner, selection, recordsWorthReading(query));
  }

  private deny(query: Query, rcode: number): Reply {
    return query.deny(rcode, this.soa(query));
  }

  private soa({ askedName }: Query): Records {
    return this.authority.at(Math.floor(Date.now() / 1000), askedName.slice(-this.name.length) as Name);
  }
}

/** That of `cancel`, if there is one. */
function beforeDeadline<Value>({ trace: { deadlineMs } }: Query, work: Promise<Value>): Promise<Value> {
  if (deadlineMs === undefined) return work;
  return withinTime(Math.max(0, Math.ceil(deadlineMs - performance.now())), "the read", work);
}

function asFailure(error: unknown): Failure {
  return failure(Rcode.SERVFAIL, `plugin/etcd: ${messageOf(error)}`);
}
