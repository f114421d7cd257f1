import { noOptions, onlyOne } from "../../corefile/arguments.ts";
import { readZones } from "../../corefile/zones.ts";
import type { LowerName } from "../../dns/name.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { ANNOTATOR, METADATA } from "../../server/capabilities.ts";
import type { Plugin } from "../../server/plugin.ts";

export const metadata: Plugin<{ readonly zones: readonly LowerName[] }> = {
  name: "metadata",
  parse: (directives, block) => ({ zones: readZones(noOptions(onlyOne(directives)).args, block) }),
  create(options, context) {
    const zones = new ZoneSet(options.zones);
    let providers = context.find(METADATA);
    // They are all created after this plugin.
    context.onStart(() => {
      providers = context.find(METADATA);
    });
    context.provide(ANNOTATOR, (query) => {
      // Outside the zones it starts empty, and still takes the labels that plugins set as they answer.
      const labels = new Map<string, () => string>();
      query.trace.metadata = labels;
      if (zones.covers(query.name)) for (const provide of providers) provide(query, labels);
    });
    return undefined;
  },
};
