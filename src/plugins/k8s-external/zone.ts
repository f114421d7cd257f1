import { portsOf } from "../../cluster/entries.ts";
import { unpack } from "../../cluster/packed.ts";
import type { Service } from "../../cluster/service.ts";
import type { Bytes } from "../../dns/bytes.ts";
import { Rcode, RecordType } from "../../dns/codes.ts";
import { isWithin, type LowerName, type Name } from "../../dns/name.ts";
import { isAddressType, NO_RECORDS, type ResourceRecord } from "../../dns/record.ts";
import { ipOfReverseName, subnetOfReverseName } from "../../dns/reverse.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import type { Handler } from "../../server/handler.ts";
import type { Records, Reply, Result } from "../../server/outcome.ts";
import type { Assumption, Query } from "../../server/query.ts";
import { followOutside } from "../kubernetes/alias.ts";
import { type Backend, ListedBackends } from "../kubernetes/backends.ts";
import type { Cluster } from "../kubernetes/cluster.ts";
import { locate } from "../kubernetes/locate.ts";
import { addressAnswer } from "../kubernetes/reach.ts";
import { Authority, cnameRecord, glueRecords, nameBelow, nameRecords } from "../kubernetes/records.ts";
import { ServiceList } from "../kubernetes/service-list.ts";
import { endpointRecords, portRecords, zoneRecords } from "../kubernetes/transfer.ts";
import { type Exposure, exposureOf, findAddress, findName, isExposed, NOTHING, nameServerAddresses } from "./names.ts";

export interface ExternalOptions {
  readonly zones: readonly LowerName[];
  /** The labels, in wire form, under which the name server lives. */
  readonly apex: Bytes;
  readonly ttl: number;
  readonly headless: boolean;
  readonly fallthrough: readonly LowerName[];
}

/** Answers for one of the plugin's zones. As in CoreDNS, SRV and CNAME records have the TTL of `kubernetes`. */
export class ExternalZone {
  private readonly authority: Authority;
  private readonly nameServer: Bytes;
  private readonly fallthrough: ZoneSet;
  private readonly services: ServiceList;

  constructor(
    private readonly cluster: Cluster,
    private readonly options: ExternalOptions,
    private readonly name: LowerName,
  ) {
    const { apex, ttl, fallthrough } = options;
    this.nameServer = `\x03ns1${apex}`;
    this.authority = new Authority(name, {
      primary: this.nameServer,
      mailbox: `\x0ahostmaster${apex}`,
      ttl,
      minimum: ttl,
    });
    this.fallthrough = new ZoneSet(fallthrough);
    this.services = new ServiceList(cluster, (service) => isExposed(service, options.headless));
  }

  answer(query: Query, next: Handler): Result {
    const cluster = this.cluster.seenBy(query);
    const exposure = this.find(cluster, query.name);
    if (!exposure && cluster.index.isComplete && this.fallthrough.covers(query.name)) {
      query.trace.assumeOfCluster(this.stillAbsent(query.name));
      return next(query);
    }
    query.trace.readCluster();
    return exposure ? this.present(cluster, query, exposure) : this.deny(query, Rcode.NXDOMAIN);
  }

  /** For a transfer. */
  whole(asker: Query): Iterable<ResourceRecord> | undefined {
    const { name } = this;
    const cluster = this.cluster.seenBy(asker);
    if (!cluster.index.isComplete) return undefined;
    const head = [...this.authority.at(cluster.index.serial), ...this.delegation(cluster, name).flat()];
    if (subnetOfReverseName(name)) return head;
    return zoneRecords(head, this.services.now(cluster), (service) => this.serviceRecords(service));
  }

  private find(cluster: Cluster, name: LowerName): Exposure | undefined {
    const { options } = this;
    const labels = name.slice(0, -this.name.length);
    const address = ipOfReverseName(name);
    if (address) return findAddress(cluster, address) ?? (labels ? undefined : NOTHING);
    if (labels === "" || labels === options.apex) return NOTHING;
    if (labels === this.nameServer) return { backends: new ListedBackends(this.nameServers(cluster)) };
    const isBelowApex = options.apex !== "" && isWithin(name, (options.apex + this.name) as LowerName);
    return isBelowApex ? undefined : findName(cluster, unpack(labels), options.headless);
  }

  private stillAbsent(name: LowerName): Assumption["holds"] {
    return (asker) => this.find(this.cluster.seenBy(asker), name) === undefined;
  }

  private present(cluster: Cluster, query: Query, exposure: Exposure): Result {
    const { askedName, type } = query;
    const { backends, hosts = [], pointers = [] } = exposure;
    const { ttl, zones } = this.options;
    if (askedName.length === this.name.length) {
      if (type === RecordType.SOA) return query.answer(this.authority.at(this.cluster.index.serial, askedName));
      if (type === RecordType.NS) {
        const [servers, glue] = this.delegation(cluster, askedName);
        return query.answer(servers, NO_RECORDS, glue);
      }
    }
    if (type === RecordType.SRV) return this.locate(query, exposure);
    if (isAddressType(type)) {
      // A CNAME can stand beside nothing else (RFC 1034 §3.6.2), so addresses win, and then the first name.
      const [host] = backends.isEmpty() ? hosts : [];
      if (host) return followOutside(query, [cnameRecord(askedName, this.cluster.options.ttl, host.name)], host.name);
      return addressAnswer(query, askedName, ttl, backends) ?? this.deny(query, Rcode.NOERROR);
    }
    const answer = type === RecordType.PTR ? nameRecords(askedName, type, ttl, pointers, zones[0] as Name) : NO_RECORDS;
    return answer.length > 0 ? query.answer(answer) : this.deny(query, Rcode.NOERROR);
  }

  private locate(query: Query, { backends, hosts = [] }: Exposure): Result {
    const naming = { parent: this.askedZone(query), ttl: this.cluster.options.ttl, glueTtl: this.options.ttl };
    return locate(query, backends, hosts, naming) ?? this.deny(query, Rcode.NOERROR);
  }

  private nameServers(cluster: Cluster): Backend[] {
    const addresses = nameServerAddresses(cluster, this.options.headless);
    return addresses.map((address) => ({ labels: this.nameServer, address, ports: [] }));
  }

  private delegation(cluster: Cluster, zone: Name): [servers: Records, glue: Records] {
    const { ttl } = this.options;
    const glue = glueRecords(this.nameServers(cluster), zone, ttl);
    return [nameRecords(zone, RecordType.NS, ttl, [this.nameServer], zone), glue];
  }

  private serviceRecords(service: Service): Iterable<ResourceRecord> {
    const { cluster, name: zone } = this;
    const { ttl, headless } = this.options;
    const owner = nameBelow(service.entry.key, zone);
    const exposure = exposureOf(cluster, service, [], headless);
    if (!owner || !exposure) return [];
    const { backends, hosts = [] } = exposure;
    const [host] = backends.isEmpty() ? hosts : [];
    if (host) return [cnameRecord(owner, cluster.options.ttl, host.name)];
    if (!service.entry.externalIps) return endpointRecords(service.slices, owner, zone, ttl, cluster.options.ttl);
    return [
      ...glueRecords([...backends.all()], zone, ttl),
      ...portRecords(portsOf(service.entry), owner, cluster.options.ttl),
    ];
  }

  private deny(query: Query, rcode: number): Reply {
    const { isComplete, serial } = this.cluster.index;
    return query.deny(isComplete ? rcode : Rcode.SERVFAIL, this.authority.at(serial, this.askedZone(query)));
  }

  private askedZone({ askedName }: Query): Name {
    return askedName.slice(-this.name.length) as Name;
  }
}
