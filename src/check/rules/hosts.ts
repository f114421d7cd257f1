import { isForwardZone } from "../../dns/reverse.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import type { RuleSearch } from "./block.ts";
import { remoteClaims } from "./claims.ts";
import { covers, describeZone, servedZones } from "./zones.ts";

export function* hostsNoFallthrough(block: PlannedBlock): RuleSearch {
  const hosts = pluginOf(block, "hosts");
  if (!hosts) return;
  const claimed = yield* servedZones(hosts.options.zones, block);
  const released = hosts.options.fallthrough ?? [];
  for (const later of yield* remoteClaims(block)) {
    for (const zone of later.zones) {
      // An unknown address always goes on, so reverse zones come to no harm.
      if (!(yield* covers(claimed, zone)) || !isForwardZone(zone) || (yield* covers(released, zone))) continue;
      yield {
        at: hosts.directives[0].name,
        rule: "hosts-no-fallthrough",
        problem: `hosts runs before ${later.at.text} and does not fall through, so every name in ${describeZone(zone)} that it does not list gets SERVFAIL`,
        suggestion: 'add "fallthrough" as the last line in its braces, or narrow its zones',
      };
      return;
    }
  }
}
