// The block of "." as fields, and as `extraDirectives` for the rest.
import type { Directive, Token } from "../../corefile/syntax.ts";
import type { Ip } from "../../dns/ip.ts";
import { isWithin, type LowerName, overlap, ROOT } from "../../dns/name.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { cacheFieldsOf, remarkOnCache } from "./caching.ts";
import { type Forward, fitsFields, forwardAsText, forwardsOf, upstreamResolversOf } from "./forwarding.ts";
import type { Layout } from "./layout.ts";
import { logLevelOf, REPORTING, remarkOnReporting } from "./logging.ts";
import { quoteLine, type Remarks } from "./remarks.ts";
import type { ImportedSpec } from "./spec.ts";
import { hostsField, rewritesField } from "./static-names.ts";
import { printDirectives, spellZone, withoutOptions } from "./syntax.ts";

export function rootFields(
  root: PlannedBlock,
  layout: Layout,
  ownAddresses: readonly Ip[],
  remarks: Remarks,
): ImportedSpec {
  const logLevel = logLevelOf(root);
  remarkOnReporting(root, logLevel, remarks);
  remarkOnCache(root, layout.clusterZone, remarks);
  const hosts = hostsField(root, layout, remarks);
  const rewrites = rewritesField(root, layout);
  const { upstreamResolvers, forwards } = splitForwards(root, layout, ownAddresses, remarks);
  const taken = [...REPORTING, "cache", "kubernetes", "forward", hosts && "hosts", rewrites && "rewrite"];
  const rest = root.source.directives.filter(({ name }) => !taken.includes(name.text));
  return {
    logLevel: logLevel === "Normal" ? undefined : logLevel,
    cache: cacheFieldsOf(root),
    upstreamResolvers,
    hosts,
    rewrites,
    extraDirectives: printDirectives([...rest, ...forwards]) || undefined,
  };
}

/** The operator's `forward .` comes last, and gets whatever those in the text pass on. */
function splitForwards(
  root: PlannedBlock,
  layout: Layout,
  ownAddresses: readonly Ip[],
  remarks: Remarks,
): { upstreamResolvers: ImportedSpec["upstreamResolvers"]; forwards: Directive[] } {
  const all = forwardsOf(root).map((forward, index, { length }) =>
    index < length - 1 ? forward : asLast(forward, remarks),
  );
  const final = all.find(takesAll);
  const reached = final ? all.slice(0, all.indexOf(final) + 1) : all;
  for (const { directive } of all.slice(reached.length)) {
    remarks.note(directive.name, `${quoteLine(directive)} is left out: an earlier forward takes all its names`);
  }
  if (!final) remarkOnUnforwarded(root, all, layout, remarks);
  const field = final && fitsFields(final, ownAddresses) ? final : undefined;
  if (final && !field) {
    remarks.note(final.directive.name, "no field says what this forward does, so it stands before upstreamResolvers");
  }
  return {
    upstreamResolvers: field && upstreamResolversOf(field, remarks),
    forwards: reached.filter((each) => each !== field).map((each) => forwardAsText(each, remarks)),
  };
}

function takesAll({ rule }: Forward): boolean {
  return rule.from === ROOT && rule.except.length + rule.next.length === 0 && !rule.nextOnNodata;
}

/** With no forward after it `next` did nothing, and now there will be one. */
function asLast({ rule, directive }: Forward, remarks: Remarks): Forward {
  const kept = withoutOptions(directive, "next", "next_on_nodata");
  for (const option of directive.options.filter((each) => !kept.options.includes(each))) remarks.harmless(option);
  return { rule: { ...rule, next: [], nextOnNodata: false }, directive: kept };
}

function remarkOnUnforwarded(root: PlannedBlock, all: readonly Forward[], layout: Layout, remarks: Remarks): void {
  const isAnswered = (zone: LowerName): boolean =>
    isWithin(zone, layout.clusterZone) ||
    layout.elsewhere.covers(zone) ||
    all.some(({ rule }) => isWithin(zone, rule.from) && rule.except.every((left) => !overlap(left, zone)));
  const widest = all.findLast(({ rule }) => rule.from === ROOT);
  const unanswered = widest?.rule.except.filter((zone) => !isAnswered(zone));
  if (unanswered?.length === 0) return;
  const names = unanswered ? `names in ${unanswered.map(spellZone).join(", ")}` : "outside names";
  remarks.gap(
    widest?.directive.name ?? (root.source.keys[0] as Token),
    `no forward takes ${names}, and the operator sends them to the node's resolvers`,
    "set upstreamResolvers, or refuse them with a template in extraDirectives",
  );
}
