// Stand-ins for the plugins whose records lie on other servers, which only the Pod may ask.

import { formatSocketAddress } from "../dns/ip.ts";
import type { LowerName } from "../dns/name.ts";
import { ZoneMap } from "../dns/zone-map.ts";
import type { Handler, Middleware } from "../server/handler.ts";
import { SERVER_FAILURE } from "../server/outcome.ts";
import type { Plan } from "../server/plan.ts";
import type { Plugin, PluginEntry } from "../server/plugin.ts";
import { isBuiltInPlugin, type OptionsOf, optionsOf } from "./parsed-plugins.ts";

/** A zone, and the servers that have it. */
type RemoteZone = readonly [LowerName, string];

/** A query for one of their zones gets `unsent`, and its trace says who has the zone. */
export function withoutRemoteZones(
  entries: readonly PluginEntry[],
  unsent: Handler = () => SERVER_FAILURE,
): PluginEntry[] {
  const standIn = (plugin: Plugin): Plugin => {
    if (isBuiltInPlugin(plugin, "etcd"))
      return { ...plugin, create: (own: OptionsOf<"etcd">) => holdBack(ofEtcd(own), unsent) };
    if (!isBuiltInPlugin(plugin, "secondary")) return plugin;
    return { ...plugin, create: (own: OptionsOf<"secondary">) => holdBack(ofSecondary(own), unsent) };
  };
  return entries.map(({ load, ...entry }) => (load ? { ...entry, load: () => load().then(standIn) } : entry));
}

/** Those that a server on this plan has stand-ins for. */
export function remotePluginsIn({ blocks }: Plan): string[] {
  return (["etcd", "secondary"] as const).filter((name) => optionsOf(blocks, name).length > 0);
}

function ofEtcd({ zones, endpoints }: OptionsOf<"etcd">): RemoteZone[] {
  return zones.map((zone) => [zone, `etcd at ${endpoints.map(({ label }) => label).join(" ")}`]);
}

/** Only the primary knows a catalog's members, so any name where they may lie is taken for theirs. */
function ofSecondary({ sources }: OptionsOf<"secondary">): RemoteZone[] {
  return sources.flatMap(({ zones, memberZones = [], primaries }) => {
    const holder = `the copy that secondary takes from ${primaries.map(formatSocketAddress).join(" ")}`;
    return [...zones, ...memberZones].map((zone): RemoteZone => [zone, holder]);
  });
}

function holdBack(zones: readonly RemoteZone[], unsent: Handler): Middleware {
  const holders = new ZoneMap(zones);
  return (next) => (query) => {
    const upstream = holders.match(query.name);
    if (upstream === undefined) return next(query);
    const problem = "out of reach from here";
    query.trace.recorder?.note({ kind: "upstream", upstream, problem, ms: 0, notAsked: "offline" });
    return unsent(query);
  };
}
