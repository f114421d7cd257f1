import { readEach } from "../../corefile/config-error.ts";
import { Rcode } from "../../dns/codes.ts";
import { inSubnet } from "../../dns/ip.ts";
import { extendedError } from "../../dns/message.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import { ZoneMap } from "../../dns/zone-map.ts";
import type { Registry } from "../../metrics/registry.ts";
import { type Handler, perRoute } from "../../server/handler.ts";
import { SILENCE } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { type AccessList, type Action, type Policy, readAccessList } from "./parse.ts";

type Denial = Exclude<Action, "allow">;

/** RFC 8914 §4.16 and §4.18. */
const BLOCKED = { rcode: Rcode.REFUSED, options: [extendedError(15)] };
const FILTERED = { options: [extendedError(17)] };

export const acl: Plugin<readonly AccessList[]> = {
  name: "acl",
  parse: (directives, block) => readEach(directives, (directive) => readAccessList(directive, block)),
  create(accessLists, { metrics }) {
    const name = "coredns_acl_allowed_requests_total";
    const metric = metrics.counter({ name, help: "Queries allowed by acl.", labels: ["server", "view"] });
    const allowed = perRoute(({ server, view }) => metric.with(server, view));
    const lists = accessLists.map(({ zones, policies }) => ({
      denialsByZone: new ZoneMap(zones.map((zone) => [zone, denialsIn(zone, metrics)])),
      policies,
    }));

    return (next) => (query) => {
      for (const { denialsByZone, policies } of lists) {
        const denials = denialsByZone.match(query.name);
        const action = denials && decide(policies, query);
        if (action === "allow") break;
        if (denials && action) return denials[action](query);
      }
      allowed(query).add();
      return next(query);
    };
  },
};

function denialsIn(zone: LowerName, metrics: Registry): Record<Denial, Handler> {
  const counted = (participle: string, deny: Handler): Handler => {
    const name = `coredns_acl_${participle}_requests_total`;
    const metric = metrics.counter({ name, help: `Queries ${participle} by acl.`, labels: ["server", "zone", "view"] });
    const denied = perRoute(({ server, view }) => metric.with(server, formatName(zone), view));
    return (query) => {
      denied(query).add();
      return deny(query);
    };
  };
  return {
    block: counted("blocked", (query) => query.reply(BLOCKED)),
    filter: counted("filtered", (query) => query.reply(FILTERED)),
    drop: counted("dropped", () => SILENCE),
  };
}

function decide(policies: readonly Policy[], { type, client }: Query): Action | undefined {
  for (const { action, types, sources } of policies) {
    if (types && !types.includes(type)) continue;
    if (!sources) return action;
    for (const source of sources) if (inSubnet(client.address, source)) return action;
  }
  return undefined;
}
