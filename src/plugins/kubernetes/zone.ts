import { unpack } from "../../cluster/packed.ts";
import { Flag, Rcode, RecordType } from "../../dns/codes.ts";
import type { Subnet } from "../../dns/ip.ts";
import { isWithin, type LowerName, lowerName, type Name, overlap } from "../../dns/name.ts";
import {
  characterStrings,
  isAddressType,
  isTransferType,
  NO_RECORDS,
  type ResourceRecord,
  record,
  withTtl,
} from "../../dns/record.ts";
import { IN_ADDR_ARPA, IP6_ARPA, subnetOfReverseName } from "../../dns/reverse.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import type { Handler } from "../../server/handler.ts";
import { REFUSAL, type Records, type Reply, type Result } from "../../server/outcome.ts";
import type { Assumption, Query } from "../../server/query.ts";
import { followOutside, followUnknown } from "./alias.ts";
import { type Backends, type NamedBackend, NO_BACKENDS, namedBackends, serviceBackends } from "./backends.ts";
import type { Cluster } from "./cluster.ts";
import { locate } from "./locate.ts";
import { findAddress, findName, isOneAddress, NAME_SERVER, type NameData, NOTHING, nameServers, SVC } from "./names.ts";
import { addressAnswer } from "./reach.ts";
import { Authority, cnameRecord, glueRecords, nameRecords } from "./records.ts";
import { ServiceList } from "./service-list.ts";
import { hasRecords, serviceRecords, zoneRecords } from "./transfer.ts";

const SPECIFICATION_VERSION = characterStrings(["1.1.0"]);
const VERSION_TTL = 28800;
const MAX_SOA_TTL = 300;
const MAX_CNAMES = 11;

/** Answers for one of the plugin's zones. */
export class ClusterZone {
  private readonly authority: Authority;
  private readonly ttl: number;
  private readonly hasReverseNames: boolean;
  private readonly fallthrough: ZoneSet;
  private readonly services: ServiceList;

  constructor(
    private readonly cluster: Cluster,
    private readonly name: LowerName,
  ) {
    const { ttl, fallthrough } = cluster.options;
    this.ttl = ttl;
    const soa = { primary: NAME_SERVER, mailbox: "\x0ahostmaster", ttl: Math.min(ttl, MAX_SOA_TTL), minimum: ttl };
    this.authority = new Authority(name, soa);
    this.hasReverseNames = !cluster.isMulticluster && [IN_ADDR_ARPA, IP6_ARPA].some((tree) => overlap(name, tree));
    this.fallthrough = new ZoneSet(fallthrough);
    this.services = new ServiceList(cluster, hasRecords);
  }

  answer(query: Query, next: Handler): Result {
    const { name, type } = query;
    if (isTransferType(type)) return REFUSAL;
    const subnet = this.hasReverseNames ? subnetOfReverseName(name) : undefined;
    const cluster = this.cluster.seenBy(query);
    const data = this.find(cluster, name, type, subnet);
    if (!data && this.fallsThrough(name, subnet)) {
      query.trace.assumeOfCluster(this.stillAbsent(name, type, subnet));
      return next(query);
    }
    query.trace.readCluster();
    return data ? this.present(cluster, query, data) : this.deny(query, Rcode.NXDOMAIN);
  }

  /** For a transfer. Undefined until the index is complete: a secondary would take a part for the whole. */
  whole(asker: Query): Iterable<ResourceRecord> | undefined {
    const cluster = this.cluster.seenBy(asker);
    if (!cluster.index.isComplete) return undefined;
    const [servers, glue] = this.delegation(cluster, this.name);
    // CoreDNS transfers the glue without a TTL.
    const head = [...this.authority.at(cluster.services.serial), ...servers, ...glue.map((each) => withTtl(each, 0))];
    if (subnetOfReverseName(this.name)) return head;
    const parent = (SVC + this.name) as Name;
    return zoneRecords(head, this.services.now(cluster), (service) => serviceRecords(service, parent, this.ttl));
  }

  private find(cluster: Cluster, name: LowerName, type: number, subnet?: Subnet): NameData | undefined {
    const zoneAt = name.length - this.name.length;
    if (!subnet) {
      const data = findName(cluster, name, zoneAt);
      return data?.kind === "version" && type !== RecordType.TXT ? undefined : data;
    }
    const pointers = isOneAddress(subnet) ? findAddress(cluster, subnet.base) : undefined;
    if (pointers || zoneAt === 0) return pointers ?? NOTHING;
    // A name with addresses below it exists (RFC 8020). Under `fallthrough` the next plugin answers for it.
    return !isOneAddress(subnet) && !this.fallthrough.covers(name) && cluster.usesSubnet(subnet) ? NOTHING : undefined;
  }

  /** Until the index is complete, a name that may be in the cluster is not passed on: the next plugin might deny it. */
  private fallsThrough(name: LowerName, subnet?: Subnet): boolean {
    if (!this.fallthrough.covers(name)) return false;
    if (this.cluster.index.isComplete) return true;
    if (subnet) return !isOneAddress(subnet);
    const kind = unpack(name.slice(0, -this.name.length)).at(-1);
    return kind !== "svc" && kind !== "pod";
  }

  /** A method of its own, so that the cache that keeps the closure does not keep the query. */
  private stillAbsent(name: LowerName, type: number, subnet: Subnet | undefined): Assumption["holds"] {
    return (asker) => this.find(this.cluster.seenBy(asker), name, type, subnet) === undefined;
  }

  private present(cluster: Cluster, query: Query, data: NameData): Result {
    const { type, askedName } = query;
    if (data.kind === "alias") {
      return type === RecordType.SRV && data.hosts
        ? this.locate(query, NO_BACKENDS, data.hosts)
        : this.alias(cluster, query, data);
    }
    if (type === RecordType.SRV) {
      if (data.kind === "service") {
        return this.locate(query, serviceBackends(data), data.entry.type === "headless" ? namedBackends(data) : []);
      }
      if (data.kind === "backends") return this.locate(query, data.backends, data.hosts);
    } else if (askedName.length === this.name.length) {
      if (type === RecordType.SOA) return query.answer(this.soa(query));
      if (type === RecordType.NS) return this.delegate(cluster, query);
    }
    const answer = isAddressType(type) ? this.addresses(query, askedName, data) : this.others(query, data);
    return answer ?? this.deny(query, Rcode.NOERROR, isFromSlices(data));
  }

  private addresses(query: Query, owner: Name, data: NameData): Reply | undefined {
    if (data.kind === "service") return addressAnswer(query, owner, this.ttl, data);
    return "backends" in data ? addressAnswer(query, owner, this.ttl, data.backends) : undefined;
  }

  private others(query: Query, data: NameData): Reply | undefined {
    const { askedName, type } = query;
    if (data.kind === "version") return query.answer([record(askedName, type, VERSION_TTL, SPECIFICATION_VERSION)]);
    if (data.kind !== "pointers" || type !== RecordType.PTR) return undefined;
    const answer = nameRecords(
      askedName,
      type,
      this.ttl,
      data.labels,
      (SVC + this.cluster.options.primaryZone) as Name,
    );
    return answer.length > 0 ? query.answer(answer) : undefined;
  }

  private locate(query: Query, backends: Backends, hosts: Iterable<NamedBackend>): Result {
    const naming = { parent: (SVC + this.askedZone(query)) as Name, ttl: this.ttl, glueTtl: this.ttl };
    return locate(query, backends, hosts, naming) ?? this.deny(query, Rcode.NOERROR, true);
  }

  /** The NS records of the zone, and their addresses. */
  private delegation(cluster: Cluster, zone: Name): [servers: Records, glue: Records] {
    const servers = nameServers(cluster);
    const labels = servers.length > 0 ? servers.map((server) => server.labels) : [NAME_SERVER];
    return [nameRecords(zone, RecordType.NS, this.ttl, labels, zone), glueRecords(servers, zone, this.ttl)];
  }

  private delegate(cluster: Cluster, query: Query): Reply {
    const [servers, glue] = this.delegation(cluster, query.askedName);
    return query.answer(servers, NO_RECORDS, glue);
  }

  private alias(cluster: Cluster, query: Query, first: NameData): Result {
    const { type } = query;
    if (!isAddressType(type) && type !== RecordType.CNAME) return this.deny(query, Rcode.NOERROR);
    const chain: ResourceRecord[] = [];
    let owner = query.askedName;
    let data: NameData | undefined = first;
    while (data?.kind === "alias") {
      if (chain.length === MAX_CNAMES) return query.reply({ rcode: Rcode.SERVFAIL, flags: Flag.AA });
      const target: Name = data.target;
      chain.push(cnameRecord(owner, this.ttl, target));
      if (type === RecordType.CNAME) return query.answer(chain);
      const name = lowerName(target);
      if (!isWithin(name, this.name)) return followOutside(query, chain, target);
      data = this.find(cluster, name, type);
      if (!data && this.fallsThrough(name)) return followOutside(query, chain, target);
      owner = target;
    }
    if (!data) return followUnknown(query, chain, owner, this.deny(query, Rcode.NXDOMAIN));
    const addresses = this.addresses(query, owner, data);
    if (addresses) return addresses.with({ answer: [...chain, ...addresses.answer] });
    return this.deny(query, Rcode.NOERROR, isFromSlices(data)).with({ answer: chain });
  }

  /** Until the index is complete, a denial that more data could prove wrong is a SERVFAIL. */
  private deny(query: Query, rcode: number, needsAllData = rcode === Rcode.NXDOMAIN): Reply {
    return query.deny(needsAllData && !this.cluster.index.isComplete ? Rcode.SERVFAIL : rcode, this.soa(query));
  }

  private soa(query: Query): Records {
    return this.authority.at(this.cluster.services.serial, this.askedZone(query));
  }

  private askedZone({ name, askedName }: Query): Name {
    return askedName === name ? this.name : (askedName.slice(-this.name.length) as Name);
  }
}

function isFromSlices(data: NameData): boolean {
  return data.kind === "backends" || (data.kind === "service" && data.entry.type === "headless");
}
