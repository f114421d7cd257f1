import { Flag, Opcode, RecordClass } from "../../dns/codes.ts";
import { unmapIp } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { SERVER_FAILURE } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { Search } from "../file/search.ts";
import { lacks, offerTransfers, otherwise, turnAway } from "../file/serve.ts";
import { openCopies } from "./open.ts";
import { readSecondary, type SecondaryOptions, type SourceOptions } from "./options.ts";
import type { ServedZones } from "./served-zones.ts";

export const secondary: Plugin<SecondaryOptions> = {
  name: "secondary",
  isRepeatable: true,
  parse: readSecondary,
  async create({ sources, ...options }, context) {
    const copies = await openCopies(sources, context);
    const { served } = copies;
    const fallthrough = new ZoneSet(options.fallthrough);
    const hasCatalogs = sources.some(({ memberZones }) => memberZones);
    offerTransfers((name) => served.zoneOf(served.match(name)), context);
    return (next) => {
      const notOurs = otherwise("secondary", next, context);
      return (query) => {
        const { name, type, trace } = query;
        const servedZone = served.match(name);
        if (!servedZone) {
          if (hasCatalogs) trace.assume(served.stillMatches(name, undefined));
          return notOurs(query);
        }
        if (isNotifyFromPrimary(query, sources[servedZone.source] as SourceOptions)) {
          copies.checkSoon(servedZone.origin);
          // Without the RD and CD that the answer to a query would copy (RFC 1996 §4.7).
          return query.reply().with({ flags: Flag.AA });
        }
        const turnedAway = turnAway(query, servedZone.origin, context);
        if (turnedAway) return turnedAway;
        const zone = served.zoneOf(servedZone);
        const match = zone?.locate(name, type);
        if (fallthrough.covers(name) && lacks(zone, name, type, match)) {
          trace.assume(stillLacks(served, name, type));
          return next(query);
        }
        trace.assume(served.stillMatches(name, servedZone.id));
        return zone && match ? new Search(zone, query).answer(name, match) : SERVER_FAILURE;
      };
    };
  },
};

function isNotifyFromPrimary(query: Query, { primaries }: SourceOptions): boolean {
  if (query.opcode !== Opcode.NOTIFY || query.queryClass !== RecordClass.IN) return false;
  return primaries.some(({ address }) => unmapIp(address) === query.client.address);
}

/** It outlasts other changes to the zone, as `serve_stale` needs. */
function stillLacks(served: ServedZones, name: LowerName, type: number): () => boolean {
  return () => lacks(served.zoneOf(served.match(name)), name, type);
}
