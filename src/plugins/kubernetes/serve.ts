import type { ClusterIndex } from "../../cluster/cluster-index.ts";
import type { ClusterSource } from "../../cluster/source.ts";
import { type Ip, isLoopback, parseScopedIp } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";
import { ZoneMap, ZoneSet } from "../../dns/zone-map.ts";
import { CLIENT_GROUPING, METADATA, OUTERMOST, READINESS, ZONE_SOURCE } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Middleware } from "../../server/handler.ts";
import { CLUSTER, Cluster } from "./cluster.ts";
import { describeQuery } from "./metadata.ts";
import { reportFreshness } from "./metrics.ts";
import type { KubernetesOptions } from "./options.ts";
import { withoutProvisionalTtls } from "./provisional.ts";
import { ClusterZone } from "./zone.ts";

/** The plugin, whatever its source. */
export function serveCluster(source: ClusterSource, options: KubernetesOptions, context: BuiltInContext): Middleware {
  const cluster = Cluster.of(source, options, ownAddresses(context));
  const clusterOf = (zone: LowerName): Cluster => (options.multicluster.includes(zone) ? cluster.imported() : cluster);
  const zonesByName = new Map(options.zones.map((name) => [name, new ClusterZone(clusterOf(name), name)]));
  const zones = new ZoneMap(zonesByName);
  const zoneNames = new ZoneSet(options.zones);

  context.provide(CLUSTER, cluster);
  context.provide(READINESS, { name: "kubernetes", isReady: () => source.index.isComplete });
  context.provide(METADATA, (query, labels) => describeQuery(cluster, zoneNames, query, labels));
  context.provide(ZONE_SOURCE, (name, asker) => zonesByName.get(name)?.whole(asker));
  if (cluster.isolation) {
    context.provide(CLIENT_GROUPING, cluster.isolation.groupOf);
    context.provide(OUTERMOST, withoutProvisionalTtls);
  }
  if (context.role !== "worker") reportFreshness(context);
  continueSerial(cluster, context);

  return (next) => (query) => {
    const zone = zones.match(query.name);
    return zone ? zone.answer(query, next) : next(query);
  };
}

/** A reload may bring another source, or other options and so other records. The serial goes on from the old one's. */
function continueSerial({ index }: Cluster, context: BuiltInContext): void {
  const replaced = (): ClusterIndex[] => context.findInReplaced(CLUSTER).map((cluster) => cluster.index);
  const advance = (): void => index.advanceSerials(Math.max(...replaced().map((old) => old.highestSerial)));
  if (replaced().length === 0) return;
  // A new index gets the serial now as well, as other threads may begin to serve before the later update reaches them.
  if (!replaced().includes(index)) advance();
  context.onServing(advance);
}

function ownAddresses({ block, host }: BuiltInContext): readonly Ip[] {
  const all = host.addresses();
  const bound = new Set(block.listenAddresses.map(({ host }) => parseScopedIp(host)?.address));
  const chosen = all.filter((address) => bound.has(address) && !isLoopback(address));
  return chosen.length > 0 ? chosen : all;
}
