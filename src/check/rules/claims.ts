// Which plugins of a block answer for which zones, for the rules that find one plugin hiding another.
import { append } from "../../collections/groups.ts";
import type { Directive, Token } from "../../corefile/syntax.ts";
import type { LowerName } from "../../dns/name.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { forwardedZones, forwardsOf } from "./forwarding.ts";
import { servedZones, type Zones } from "./zones.ts";

/** A directive, and the zones that it answers for among those of its block. */
export interface ZoneClaim {
  /** The directive's name. */
  readonly at: Token;
  readonly zones: Zones;
}

/** Those of `kubernetes`, `secondary`, `etcd` and then each `forward`. */
export function* remoteClaims(block: PlannedBlock): Steps<ZoneClaim[]> {
  const claims: ZoneClaim[] = [];
  const kubernetes = pluginOf(block, "kubernetes");
  if (kubernetes)
    claims.push({ at: kubernetes.directives[0].name, zones: yield* servedZones(kubernetes.options.zones, block) });
  const secondary = pluginOf(block, "secondary");
  for (const [place, { name }] of secondary?.directives.entries() ?? []) {
    const zones = secondary?.options.sources[place]?.zones ?? [];
    claims.push({ at: name, zones: yield* servedZones(zones, block) });
  }
  const etcd = pluginOf(block, "etcd");
  if (etcd) claims.push({ at: etcd.directives[0].name, zones: yield* servedZones(etcd.options.zones, block) });
  for (const forward of forwardsOf(block))
    claims.push({ at: forward.at, zones: yield* forwardedZones(forward, block) });
  return claims;
}

/** Those of all the plugins that get a query after `template`, in the order in which they are written. */
export function* claimsAfterTemplates(block: PlannedBlock): Steps<ZoneClaim[]> {
  const claims = yield* remoteClaims(block);
  for (const name of ["hosts", "k8s_external", "auto"] as const) {
    const plugin = pluginOf(block, name);
    // Of repeated directives, the last one's zones count.
    const last = plugin?.directives.at(-1) as Directive;
    if (plugin) claims.push({ at: last.name, zones: yield* servedZones(plugin.options.zones, block) });
  }
  yield* addFileClaims(claims, block);
  const whoami = pluginOf(block, "whoami");
  if (whoami) claims.push({ at: whoami.directives[0].name, zones: block.zones });

  const places = new Map<Token, number>();
  for (const { name } of block.source.directives) {
    places.set(name, places.size);
    yield;
  }
  return claims.sort((some, other) => (places.get(some.at) ?? 0) - (places.get(other.at) ?? 0));
}

function* addFileClaims(claims: ZoneClaim[], block: PlannedBlock): Steps {
  const file = pluginOf(block, "file");
  if (!file) return;
  // The zones of one directive share the token of its path.
  const origins = new Map<Token | undefined, LowerName[]>();
  for (const { file: path, origin } of file.options.zones) {
    append(origins, path, origin);
    yield;
  }
  for (const { name, args } of file.directives) {
    claims.push({ at: name, zones: yield* servedZones(origins.get(args[0]) ?? [], block) });
  }
}
