// `cache`. The operator puts one in each block that it writes, and the spec sets only the longest TTLs.

import { lineOf } from "../../check/rules/block.ts";
import type { Token } from "../../corefile/syntax.ts";
import { isWithin, type LowerName } from "../../dns/name.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quoteLine, type Remarks } from "./remarks.ts";
import type { ImportedSpec } from "./spec.ts";

/** Stands for no limit. Resolvers keep nothing for longer than a week (RFC 8767 §4). */
const UNLIMITED_SECONDS = 7 * 24 * 3600;
const SHORTEST_SECONDS = 5;
const OPERATORS_DENIALS = 9984;

type CacheFields = NonNullable<ImportedSpec["cache"]>;

export function cacheFieldsOf(block: PlannedBlock): CacheFields {
  const options = pluginOf(block, "cache")?.options;
  return {
    positiveTTL: `${options?.success.maxTtl ?? UNLIMITED_SECONDS}s`,
    negativeTTL: `${options?.denial.maxTtl ?? UNLIMITED_SECONDS}s`,
  };
}

/** Remarks on all that `cacheFieldsOf` loses. */
export function remarkOnCache(block: PlannedBlock, clusterZone: LowerName, remarks: Remarks): void {
  const cache = pluginOf(block, "cache");
  if (!cache) {
    const problem = "this block has no cache, and the operator always has one";
    const effect = `answers are kept for as long as their TTLs allow, and for at least ${SHORTEST_SECONDS} s`;
    remarks.note(block.source.keys[0] as Token, problem, effect);
    return;
  }
  const { options, directives } = cache;
  const [directive] = directives;
  const accept = "accept that, or use the chart";
  if (!block.zones.every((zone) => options.zones.some((cached) => isWithin(zone, cached)))) {
    remarks.gap(directive.name, "this cache is for some zones, and the operator's is for all", accept);
  }
  for (const kind of ["success", "denial"] as const) {
    const { minTtl, maxTtl, disabled, capacity } = options[kind];
    const line = lineOf(directives, kind);
    if (Math.min(minTtl, maxTtl) !== Math.min(SHORTEST_SECONDS, maxTtl)) {
      remarks.gap(line.name, `the shortest TTL of ${quoteLine(line)} becomes ${SHORTEST_SECONDS} s`, accept);
    }
    if (capacity !== undefined && !(kind === "denial" && capacity === OPERATORS_DENIALS))
      remarks.note(line.name, `the capacity in ${quoteLine(line)} becomes the operator's`);
    const disabling = directive.options.findLast(({ name, args }) => name.text === "disable" && args[0]?.text === kind);
    if (!disabling) continue;
    if (disabled.every((zone) => isWithin(zone, clusterZone))) {
      remarks.note(disabling.name, `${quoteLine(disabling)} is not needed: the cluster's answers are never stored`);
    } else {
      const suggestion = "give those zones a block without a cache in extraServerBlocks";
      remarks.gap(disabling.name, `${quoteLine(disabling)} is left out, so those answers are kept too`, suggestion);
    }
  }
  for (const option of directive.options) {
    const { text } = option.name;
    if (text.startsWith("serve_stale") && options.stale) {
      remarks.gap(option.name, `${quoteLine(option)} is left out, so an upstream's outage is felt sooner`, accept);
    } else if (text === "keepttl") remarks.note(option.name, "keepttl is left out, so TTLs count down");
    else if (!["success", "denial", "disable"].includes(text)) remarks.harmless(option);
  }
}

/** The TTLs that clients see in the block's answers about the cluster. Undefined if it gives none. */
export function clusterTtlsOf(block: PlannedBlock): { success: number; denial: number } | undefined {
  const cluster = pluginOf(block, "kubernetes")?.options;
  if (!cluster) return undefined;
  const cache = pluginOf(block, "cache")?.options;
  const { ttl, primaryZone } = cluster;
  if (!cache?.zones.some((zone) => isWithin(primaryZone, zone))) return { success: ttl, denial: ttl };
  const held = ({ minTtl, maxTtl }: typeof cache.success): number => Math.min(Math.max(ttl, minTtl), maxTtl);
  return { success: held(cache.success), denial: held(cache.denial) };
}
