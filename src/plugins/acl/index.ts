import { readEachInTurns } from "../../corefile/config-error.ts";
import { Rcode } from "../../dns/codes.ts";
import { inSubnet } from "../../dns/ip.ts";
import { extendedError } from "../../dns/message.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import { type ZoneSet, ZoneSets } from "../../dns/zone-map.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { Counter } from "../../metrics/series.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import { perRoute } from "../../server/handler.ts";
import { type Outcome, SILENCE } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { ruleStep } from "../../server/trace-steps.ts";
import { type AccessList, type AclAction, type AclPolicy, readAccessList } from "./parse.ts";

type Denial = Exclude<AclAction, "allow">;
type Deny = (query: Query, zone: LowerName) => Outcome;

/** RFC 8914 §4.16 and §4.18. */
const BLOCKED = { rcode: Rcode.REFUSED, options: [extendedError(15)] };
const FILTERED = { options: [extendedError(17)] };

export const acl: Plugin<readonly AccessList[]> = {
  name: "acl",
  parse: (directives, block) =>
    readEachInTurns(directives, (directive) => readAccessList(directive, block), block.signal),
  async create(accessLists, { metrics, signal }) {
    const name = "coredns_acl_allowed_requests_total";
    const metric = metrics.counter({ name, help: "Queries allowed by acl.", labels: ["server", "view"] });
    const allowed = perRoute(({ server, view }) => metric.with(server, view));
    const denials = countedDenials(metrics);
    const zoneSets = new ZoneSets();
    const lists: { zones: ZoneSet; policies: readonly AclPolicy[] }[] = [];
    await eachInTurns(
      accessLists,
      ({ zones, policies }) => lists.push({ zones: zoneSets.of(zones), policies }),
      signal,
    );

    return (next) => (query) => {
      for (const { zones, policies } of lists) {
        const zone = zones.match(query.name);
        if (zone === undefined) continue;
        const policy = matchingPolicy(policies, query);
        if (!policy) continue;
        const { at, action } = policy;
        query.trace.recorder?.note(ruleStep("acl", at, `${action}s the query`));
        if (action === "allow") break;
        return denials[action](query, zone);
      }
      allowed(query).add();
      return next(query);
    };
  },
};

function countedDenials(metrics: Registry): Record<Denial, Deny> {
  const counted = (participle: string, deny: (query: Query) => Outcome): Deny => {
    const name = `coredns_acl_${participle}_requests_total`;
    const metric = metrics.counter({ name, help: `Queries ${participle} by acl.`, labels: ["server", "zone", "view"] });
    const countersOf = perRoute(() => new Map<LowerName, Counter>());
    return (query, zone) => {
      const counters = countersOf(query);
      let counter = counters.get(zone);
      if (!counter) {
        const { server, view } = query.trace.route;
        counter = metric.with(server, formatName(zone), view);
        counters.set(zone, counter);
      }
      counter.add();
      return deny(query);
    };
  };
  return {
    block: counted("blocked", (query) => query.reply(BLOCKED)),
    filter: counted("filtered", (query) => query.reply(FILTERED)),
    drop: counted("dropped", () => SILENCE),
  };
}

function matchingPolicy(policies: readonly AclPolicy[], { type, client }: Query): AclPolicy | undefined {
  for (const policy of policies) {
    const { types, sources } = policy;
    if (types && !types.includes(type)) continue;
    if (!sources) return policy;
    for (const source of sources) if (inSubnet(client.address, source)) return policy;
  }
  return undefined;
}
