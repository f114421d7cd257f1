// The blocks beside that of ".": `servers` where the operator would write one like them, and text otherwise.

import { isDeepStrictEqual } from "node:util";
import { directiveOf } from "../../check/rules/block.ts";
import type { Ip } from "../../dns/ip.ts";
import { isWithin, type LowerName } from "../../dns/name.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { PLAIN_NAME } from "../spec/zones.ts";
import { cacheFieldsOf, remarkOnCache } from "./caching.ts";
import { type Forward, fitsFields, forwardAsText, forwardPluginOf, forwardsOf } from "./forwarding.ts";
import type { Layout } from "./layout.ts";
import { logLevelOf, REPORTING, remarkOnReporting } from "./logging.ts";
import { Remarks } from "./remarks.ts";
import type { ImportedSpec, Server } from "./spec.ts";
import { printBlock, spellZone } from "./syntax.ts";

const STUB_DIRECTIVES = [...REPORTING, "cache", "forward", "loop"];
/** Leaves room for a number, within the 63 characters of a name. */
const MAX_NAME_CHARACTERS = 55;

export function otherBlockFields(layout: Layout, ownAddresses: readonly Ip[], remarks: Remarks): ImportedSpec {
  const servers = new Map<string, Server>();
  const texts: string[] = [];
  // The blocks of one zone are tried in order, and `servers` would go ahead of the text.
  const viewed = new Set(layout.others.flatMap(({ zones, settings }) => (settings.view === undefined ? [] : zones)));
  for (const block of layout.others) {
    const forwards = forwardsOf(block);
    const [forward] = forwards;
    const isStub = forward && forwards.length === 1 && isPlainForward(forward, block, ownAddresses);
    if (isStub && !block.zones.some((zone) => viewed.has(zone)) && isLikeOperators(block, layout)) {
      const name = freeName(block.zones[0] as LowerName, servers);
      remarkOnStub(block, layout, remarks);
      const forwardPlugin = forwardPluginOf(forward, name, remarks);
      servers.set(name, { name, zones: block.zones.map(spellZone), forwardPlugin });
    } else {
      const asText = new Map(forwards.map((each) => [each.directive, forwardAsText(each, remarks)]));
      const directives = block.source.directives.map((each) => asText.get(each) ?? each);
      texts.push(printBlock({ keys: block.source.keys, directives }));
    }
  }
  return {
    servers: servers.size > 0 ? [...servers.values()] : undefined,
    extraServerBlocks: texts.join("") || undefined,
  };
}

function isPlainForward(forward: Forward, { zones }: PlannedBlock, ownAddresses: readonly Ip[]): boolean {
  const { from, to } = forward.rule;
  const takesAll = zones.every((zone) => isWithin(zone, from));
  return takesAll && to.every(({ kind }) => kind === "address") && fitsFields(forward, ownAddresses);
}

/** The spec has one cache and one log level for all of its blocks. */
function isLikeOperators(block: PlannedBlock, { root, clusterZone }: Layout): boolean {
  if (!root || !block.source.directives.every(({ name }) => STUB_DIRECTIVES.includes(name.text))) return false;
  if (!block.zones.every((zone) => PLAIN_NAME.test(spellZone(zone)) && !isWithin(zone, clusterZone))) return false;
  if (directiveOf(block, "log") && logLevelOf(block) !== logLevelOf(root)) return false;
  const trial = new Remarks();
  remarkOnCache(block, clusterZone, trial);
  return trial.gaps.length === 0 && isDeepStrictEqual(cacheFieldsOf(block), cacheFieldsOf(root));
}

function remarkOnStub(block: PlannedBlock, { root, clusterZone }: Layout, remarks: Remarks): void {
  remarkOnReporting(block, logLevelOf(root ?? block), remarks);
  remarkOnCache(block, clusterZone, remarks);
  const loop = directiveOf(block, "loop");
  if (loop) remarks.harmless(loop);
}

function freeName(zone: LowerName, taken: ReadonlyMap<string, unknown>): string {
  const base = spellZone(zone).slice(0, MAX_NAME_CHARACTERS);
  let name = base;
  for (let number = 2; taken.has(name); number++) name = `${base}-${number}`;
  return name;
}
