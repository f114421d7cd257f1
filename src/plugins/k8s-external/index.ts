import { noArguments, readInteger, readName, readOptions } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import { firstArgument, splitOptions } from "../../corefile/leniency.ts";
import type { Directive, Position } from "../../corefile/syntax.ts";
import { readFallthrough, readZones } from "../../corefile/zones.ts";
import { type LowerName, lowerName } from "../../dns/name.ts";
import { ZoneMap } from "../../dns/zone-map.ts";
import { ZONE_SOURCE } from "../../server/capabilities.ts";
import type { Plugin } from "../../server/plugin.ts";
import { CLUSTER } from "../kubernetes/cluster.ts";
import { type ExternalOptions, ExternalZone } from "./zone.ts";

export const k8sExternal: Plugin<ExternalOptions & { readonly at: Position }> = {
  name: "k8s_external",
  isRepeatable: true,
  parse(directives, block) {
    const { name, args } = directives.at(-1) as Directive;
    const zones = readZones(args, block);
    const options = {
      at: name,
      zones,
      apex: "\x03dns",
      ttl: 5,
      headless: false,
      fallthrough: [] as readonly LowerName[],
    };
    // As in CoreDNS, the options of repeated directives add up, and the last one's zones count.
    for (const directive of directives) {
      readOptions(splitOptions(directive, { headless: 0 }, block), {
        apex: (line) => (options.apex = lowerName(readName(firstArgument(line, block))).slice(0, -1)),
        ttl: (line) => (options.ttl = readInteger(firstArgument(line, block), { max: 3600 })),
        headless: (line) => (options.headless = noArguments(line)),
        fallthrough: (line) => (options.fallthrough = readFallthrough(line, block)),
      });
    }
    return options;
  },
  create(options, context) {
    const zonesByName = new Map<LowerName, ExternalZone>();
    context.provide(ZONE_SOURCE, (name, asker) => zonesByName.get(name)?.whole(asker));
    return (next) => {
      const [cluster] = context.find(CLUSTER);
      if (!cluster) throw new ConfigError(options.at, "kubernetes plugin not loaded", "add kubernetes to this block");
      for (const name of options.zones) zonesByName.set(name, new ExternalZone(cluster, options, name));
      const zones = new ZoneMap(zonesByName);
      return (query) => {
        const zone = zones.match(query.name);
        return zone ? zone.answer(query, next) : next(query);
      };
    };
  },
};
