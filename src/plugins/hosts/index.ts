import { RecordClass, RecordType } from "../../dns/codes.ts";
import type { Ip } from "../../dns/ip.ts";
import { type LowerName, ROOT } from "../../dns/name.ts";
import { addressType, isAddressType, type ResourceRecord, record } from "../../dns/record.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { type Reply, SERVER_FAILURE } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { followHosts } from "./follow.ts";
import { type HostsOptions, parseHostsOptions } from "./options.ts";

export const hosts: Plugin<Readonly<HostsOptions>> = {
  name: "hosts",
  isRepeatable: true,
  parse: parseHostsOptions,
  async create(options, context) {
    const { ttl, passesOtherTypes } = options;
    const current = await followHosts(options, context);
    const zones = new ZoneSet(options.zones);
    const fallthrough = new ZoneSet(options.fallthrough ?? []);
    const alwaysFallsThrough = fallthrough.covers(ROOT);

    return (next) => (query) => {
      const { name, type, queryClass } = query;
      if (queryClass !== RecordClass.IN && queryClass !== RecordClass.ANY) return next(query);
      if (type === RecordType.PTR) {
        const names = current.table.namesAt(name);
        return names ? answerNames(query, names, ttl) : next(query);
      }
      const addresses = current.table.addressesOf(name);
      if (!addresses) {
        return alwaysFallsThrough || fallthrough.covers(name) || !zones.covers(name) ? next(query) : SERVER_FAILURE;
      }
      if (passesOtherTypes && !isAddressType(type) && fallthrough.covers(name)) return next(query);
      return answerAddresses(query, addresses, ttl);
    };
  },
};

function answerAddresses(query: Query, addresses: readonly Ip[], ttl: number): Reply {
  const answer: ResourceRecord[] = [];
  for (const address of addresses) {
    if (addressType(address) === query.type) answer.push(record(query.name, query.type, ttl, address));
  }
  return query.answer(answer);
}

function answerNames(query: Query, names: readonly LowerName[], ttl: number): Reply {
  return query.answer(names.map((name) => record(query.name, RecordType.PTR, ttl, name)));
}
