// `hosts` and `rewrite` of the root block as fields. The fields reach into other blocks and the directives do not,
// so they are used only where that makes no difference.

import type { Directive } from "../../corefile/syntax.ts";
import { parseIp, unmapIp } from "../../dns/ip.ts";
import { isWithin, type LowerName, parseLowerName, ROOT, withoutFinalDot } from "../../dns/name.ts";
import { reverseName } from "../../dns/reverse.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { IDENTITY_ZONE } from "../names.ts";
import { PLAIN_NAME } from "../spec/zones.ts";
import type { Layout } from "./layout.ts";
import { isEntry, NO_FILE } from "./move-hosts.ts";
import type { Remarks } from "./remarks.ts";
import type { ImportedSpec } from "./spec.ts";
import { spellZone } from "./syntax.ts";

const FIELD_TTL = 3600;
const EXACT_RULE = /^(?:stop )?name (?:exact )?(\S+) (\S+)$/;
const SUFFIX_RULE = /^(?:stop )?name suffix \.(\S+) \.(\S+) answer auto$/;

interface Rule {
  readonly isWildcard: boolean;
  readonly from: LowerName;
  readonly to: LowerName;
}

/** Undefined if the block has no `hosts`, or one that must stay text. */
export function hostsField(root: PlannedBlock, layout: Layout, remarks: Remarks): ImportedSpec["hosts"] {
  const hosts = pluginOf(root, "hosts");
  if (!hosts) return undefined;
  const { ttl, noReverse, passesOtherTypes, fallthrough, zones, file } = hosts.options;
  const [directive] = hosts.directives;
  const entries = directive.options
    .filter(isEntry)
    .filter(({ args }) => args.length > 0)
    .map(({ name, args }) => ({ ip: name.text, hostnames: args.map(({ text }) => text) }));
  const isUsual = ttl === FIELD_TTL && !noReverse && !passesOtherTypes && fallthrough?.includes(ROOT);
  const fits = ({ ip, hostnames }: (typeof entries)[number]): boolean => {
    const address = parseIp(ip);
    if (!address || layout.elsewhere.covers(reverseName(unmapIp(address)))) return false;
    return hostnames.every((text) => ownName(text, layout));
  };
  if (!isUsual || !zones.includes(ROOT) || entries.length === 0 || !entries.every(fits)) return undefined;
  if (file !== NO_FILE) remarks.note(directive.name, "the Pod's own /etc/hosts, with localhost, is no longer read");
  return entries;
}

/** All of the block's rules or none, since their order counts. */
export function rewritesField(root: PlannedBlock, layout: Layout): ImportedSpec["rewrites"] {
  const rules: Rule[] = [];
  for (const directive of pluginOf(root, "rewrite")?.directives ?? []) {
    const rule = readRule(directive, layout);
    // The operator tries the most specific rule first, and the Corefile the earliest.
    if (!rule || rules.some((earlier) => hides(earlier, rule))) return undefined;
    rules.push(rule);
  }
  if (rules.length === 0) return undefined;
  return rules.map(({ isWildcard, from, to }) => {
    const star = isWildcard ? "*." : "";
    return { from: star + spellZone(from), to: star + spellZone(to) };
  });
}

function readRule({ args, options }: Directive, layout: Layout): Rule | undefined {
  const words = [...args, ...options.flatMap((line) => [line.name, ...line.args])].map(({ text }) => text).join(" ");
  const wildcard = SUFFIX_RULE.exec(words);
  const [from, to] = (wildcard ?? EXACT_RULE.exec(words))?.slice(1).map((text) => ownName(text, layout)) ?? [];
  if (!from || !to) return undefined;
  if (!wildcard) return { isWildcard: false, from, to };
  const foreign = [parseLowerName(IDENTITY_ZONE), ...layout.others.flatMap(({ zones }) => zones)];
  const reachesOut = isWithin(layout.clusterZone, from) || foreign.some((zone) => isWithin(zone, to));
  return reachesOut ? undefined : { isWildcard: true, from, to };
}

function hides(earlier: Rule, later: Rule): boolean {
  if (earlier.from === later.from) return earlier.isWildcard === later.isWildcard;
  return earlier.isWildcard && isWithin(later.from, earlier.from);
}

/** The name, if a field takes it and the root block answers for it. */
function ownName(text: string, { elsewhere }: Layout): LowerName | undefined {
  const name = PLAIN_NAME.test(withoutFinalDot(text)) ? parseLowerName(text) : undefined;
  return name && !elsewhere.covers(name) && !isWithin(name, parseLowerName(IDENTITY_ZONE)) ? name : undefined;
}
