// What the rules that only the command runs know of a Corefile. The server runs none of them, so they need not yield.

import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { isLoopback, parseIp } from "../../dns/ip.ts";
import { type LowerName, parseLowerName, ROOT } from "../../dns/name.ts";
import { kubernetesZonesOf } from "../../installation/cluster-zones.ts";
import { BUILT_IN_PLUGINS } from "../../plugins/index.ts";
import { runAtOnce } from "../../scheduling/turns.ts";
import { listenAddressesOf } from "../../server/block-settings.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { directiveOf } from "./block.ts";
import type { Network } from "./loops.ts";
import { mayRewriteNames } from "./rewriting.ts";
import { covers, intersect, type Zones } from "./zones.ts";

export const USUAL_CLUSTER_ZONE = parseLowerName("cluster.local");
/** No user's plugin can take these names. */
const ALWAYS_BUILT_IN = new Set(
  BUILT_IN_PLUGINS.flatMap(({ name, load, yieldsToUser }) => (load && !yieldsToUser ? name : [])),
);

export interface PodNetwork extends Network {
  /** Whether the resolv.conf was supplied, and names no server. */
  readonly lacksNameserver: boolean;
  /** Whether the server's own lookups are known to go to another server, which is the cluster's DNS. */
  readonly asksClusterDns: boolean;
}

/** A word that a plugin has taken for a zone. */
export interface ZoneWord {
  readonly token: Token;
  readonly zones: Zones;
}

export class Survey {
  readonly clusterZones: Zones;
  /** The blocks of each listener, by its label, in the order of the file. */
  readonly listeners = new Map<string, Set<PlannedBlock>>();
  /** For each zone and listener of a block, the key of an earlier block that has them too, and no view. */
  readonly earlierTakers = new Map<PlannedBlock, readonly (Token | undefined)[]>();

  constructor(
    readonly blocks: readonly PlannedBlock[],
    readonly network: PodNetwork,
    private readonly zonesByWord: ReadonlyMap<Token, Zones>,
  ) {
    this.clusterZones = clusterZonesOf(blocks);
    const viewless = new Map<string, Token>();
    for (const block of blocks) {
      const takers: (Token | undefined)[] = [];
      for (const key of block.keys) {
        for (const { label } of listenAddressesOf(key, block.settings)) {
          this.listeners.set(label, (this.listeners.get(label) ?? new Set()).add(block));
          takers.push(viewless.get(label + key.zone));
          if (!directiveOf(block, "view")) viewless.set(label + key.zone, key.token);
        }
      }
      this.earlierTakers.set(block, takers);
    }
  }

  zoneWordsIn({ args }: Line): ZoneWord[] {
    return args.flatMap((token) => {
      const zones = this.zonesByWord.get(token);
      return zones ? { token, zones } : [];
    });
  }
}

/** Those that `kubernetes` serves in any block, but for reverse zones and the root. */
export function clusterZonesOf(blocks: readonly PlannedBlock[]): Zones {
  return kubernetesZonesOf(blocks).filter((zone) => zone !== ROOT);
}

export function listenersOf({ keys, settings }: PlannedBlock): string[] {
  return [...new Set(keys.flatMap((key) => listenAddressesOf(key, settings).map(({ label }) => label)))];
}

export function isOnLoopback({ settings: { addresses = [""] } }: PlannedBlock): boolean {
  return addresses.map((address) => parseIp(address)).every((ip) => ip && isLoopback(ip));
}

/** The directives that built-in plugins have accepted. */
export function builtInDirectives({ plugins }: PlannedBlock): Directive[] {
  return plugins.flatMap(({ plugin, directives }) => (plugin.isFromUser ? [] : directives));
}

/** Whether a directive is, or may be, a user's plugin. That may do anything, so nothing follows from what the block lacks. */
export function hasOtherPlugin({ source, plugins }: PlannedBlock): boolean {
  const parsed = new Set(plugins.flatMap(({ plugin }) => (plugin.isFromUser ? [] : plugin.name)));
  return source.directives.some(({ name }) => !ALWAYS_BUILT_IN.has(name.text) && !parsed.has(name.text));
}

/** Whether the block's later plugins may be asked for names outside its zones. */
export function mayChangeNames(block: PlannedBlock): boolean {
  return mayRewriteNames(block) || directiveOf(block, "autopath") !== undefined || hasOtherPlugin(block);
}

export function holds(zones: Zones, name: LowerName): boolean {
  return runAtOnce(covers(zones, name));
}

/** Whether some name lies in both. `others` may be long at no cost. */
export function meet(some: Zones, others: Zones): boolean {
  return runAtOnce(intersect(some, others)).length > 0;
}
