import { noArguments, readArguments, readDuration, readOptions } from "../../corefile/arguments.ts";
import { readEach } from "../../corefile/config-error.ts";
import { firstArgument, splitOptions } from "../../corefile/leniency.ts";
import { readFallthrough, readZones } from "../../corefile/zones.ts";
import type { LowerName } from "../../dns/name.ts";
import { ZoneMap, ZoneSet } from "../../dns/zone-map.ts";
import { isTurnOver, nextTurn } from "../../scheduling/turns.ts";
import type { Followed } from "../../server/followed.ts";
import { SERVER_FAILURE } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import { followZone, type ZoneOptions } from "./follow.ts";
import { Search } from "./search.ts";
import { lacks, offerTransfers, otherwise, turnAway } from "./serve.ts";
import type { Zone } from "./zone.ts";

interface ServedZone {
  readonly origin: LowerName;
  readonly followed: Followed<Zone | undefined>;
}

export interface FileOptions {
  readonly zones: readonly ZoneOptions[];
  readonly fallthrough: readonly LowerName[];
}

export const file: Plugin<FileOptions> = {
  name: "file",
  isRepeatable: true,
  parse(directives, block) {
    // As in CoreDNS, what one line sets holds for the lines after it too.
    const carried = { reloadMs: 60_000, ignoresSerial: false };
    let fallthrough: readonly LowerName[] = [];
    const zones = readEach(directives, (directive) => {
      const [path, ...origins] = readArguments(directive, { min: 1 });
      readOptions(splitOptions(directive, { reload_by_mtime: 0 }, block), {
        reload: (option) => (carried.reloadMs = readDuration(firstArgument(option, block))),
        reload_by_mtime: (option) => (carried.ignoresSerial = noArguments(option)),
        fallthrough: (option) => (fallthrough = readFallthrough(option, block)),
        upstream: () => {},
      });
      return readZones(origins, block).map((origin) => ({ file: path, origin, ...carried }));
    });
    return { zones: zones.flat(), fallthrough };
  },
  async create(options, context) {
    const opened = new Map<LowerName, ServedZone>();
    // Of two files for one zone the later wins.
    for (const [origin, zone] of new Map(options.zones.map((each) => [each.origin, each]))) {
      opened.set(origin, { origin, followed: await followZone(zone, context) });
      if (isTurnOver()) await nextTurn(context.signal);
    }
    const zones = new ZoneMap(opened);
    const fallthrough = new ZoneSet(options.fallthrough);
    offerTransfers((name) => zones.match(name)?.followed.value, context);
    return (next) => {
      const notOurs = otherwise("file", next, context);
      return (query) => {
        const { name, type, trace } = query;
        const served = zones.match(name);
        if (!served) return notOurs(query);
        const turnedAway = turnAway(query, served.origin, context);
        if (turnedAway) return turnedAway;
        const { followed } = served;
        const zone = followed.value;
        const match = zone?.locate(name, type);
        if (fallthrough.covers(name) && lacks(zone, name, type, match)) {
          trace.assume(followed.still(lacks, name, type));
          return next(query);
        }
        trace.assume(followed.isUnchanged);
        return zone && match ? new Search(zone, query).answer(name, match) : SERVER_FAILURE;
      };
    };
  },
};
