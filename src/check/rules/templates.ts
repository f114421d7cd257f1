import { Rcode, RecordClass, RecordType, TYPES } from "../../dns/codes.ts";
import { formatName, type LowerName, ROOT } from "../../dns/name.ts";
import { addressType } from "../../dns/record.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { TemplateRule } from "../../plugins/template/options.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { lineOf, type RuleSearch, where } from "./block.ts";
import { claimsAfterTemplates, type ZoneClaim } from "./claims.ts";
import { describeZone, intersect, servedZones, without, ZoneIndex } from "./zones.ts";

const MATCHES_EVERYTHING = /^\^?(\.[*+]|\(\.[*+]\))\$?$/;

interface RankedClaim extends ZoneClaim {
  /** Its place among the block's templates and the plugins after them. */
  readonly rank: number;
  readonly template: TemplateRule | undefined;
}

export function* templateNoFallthrough(block: PlannedBlock): RuleSearch {
  const templates = templatesOf(block);
  if (!templates.some(mayRefuse)) return;
  const claims: RankedClaim[] = [];
  for (const template of templates) {
    const zones = yield* servedZones(template.zones, block);
    claims.push({ at: template.directive.name, zones, rank: claims.length, template });
    yield;
  }
  for (const { at, zones } of yield* claimsAfterTemplates(block)) {
    claims.push({ at, zones, rank: claims.length, template: undefined });
  }
  // From last to first, so that the index holds only what comes later.
  const later = new ZoneIndex<RankedClaim>();
  for (const claim of claims.toReversed()) {
    const { template } = claim;
    const hidden = template && mayRefuse(template) ? yield* firstHidden(claim, template, later) : undefined;
    if (template && hidden) {
      const type = template.type === RecordType.ANY ? "all" : template.directive.args[1]?.text;
      const { at } = hidden.claim;
      yield {
        at: claim.at,
        rule: "template-no-fallthrough",
        problem: `${type} queries in ${describeZone(hidden.zone)} that miss this template's pattern get SERVFAIL, and never reach the ${at.text} at ${where(at)}`,
        suggestion: 'add "fallthrough" in its braces',
      };
    }
    for (const zone of claim.zones) {
      later.add(zone, claim);
      yield;
    }
  }
}

export function* templateHidesHosts(block: PlannedBlock): RuleSearch {
  const templates = templatesOf(block);
  const hosts = pluginOf(block, "hosts");
  if (templates.length === 0 || !hosts) return;
  const index = new ZoneIndex<TemplateRule>();
  for (const template of templates) {
    for (const zone of yield* servedZones(template.zones, block)) {
      index.add(zone, template);
      yield;
    }
  }
  for (const { token, name, address } of hosts.options.inlineNames()) {
    const type = addressType(address);
    const template = yield* templateFor(name, type, index);
    if (!template) continue;
    yield {
      at: template.directive.name,
      rule: "template-hides-hosts",
      problem: `template runs before hosts and answers ${TYPES.format(type)} queries for ${quote(token.text)}, so the entry at ${where(token)} is never used`,
      suggestion: 'tighten its "match", or serve both from a zone file with a wildcard',
    };
  }
}

export function* aaaaNxdomain(block: PlannedBlock): RuleSearch {
  for (const { directive, type, rcode } of templatesOf(block)) {
    yield;
    if (type !== RecordType.AAAA || rcode !== Rcode.NXDOMAIN) continue;
    yield {
      at: lineOf([directive], "rcode").name,
      rule: "aaaa-nxdomain",
      problem: "NXDOMAIN for AAAA says that the name does not exist at all, so some clients discard its A record too",
      suggestion: 'write "rcode NOERROR"',
    };
  }
}

export function templatesOf(block: PlannedBlock): readonly TemplateRule[] {
  return pluginOf(block, "template")?.options ?? [];
}

/** Whether a name can miss the template's patterns and not fall through. */
function mayRefuse(template: TemplateRule): boolean {
  return !template.fallthrough.includes(ROOT) && !matchesEverything(template);
}

export function matchesEverything({ patterns }: TemplateRule): boolean {
  return patterns.some(({ source }) => MATCHES_EVERYTHING.test(source));
}

/** The first of the `later` claims that shares with `template` a zone in which it does not fall through. */
function* firstHidden(
  { zones }: ZoneClaim,
  template: TemplateRule,
  later: ZoneIndex<RankedClaim>,
): Steps<{ claim: RankedClaim; zone: LowerName } | undefined> {
  let first: { claim: RankedClaim; zone: LowerName } | undefined;
  for (const kept of yield* without(zones, template.fallthrough)) {
    yield;
    for (const claims of [...later.covering(kept), later.below(kept)]) {
      // Each list ends in its earliest claim.
      for (let at = claims.length - 1; at >= 0; at--) {
        const claim = claims[at] as RankedClaim;
        if (first && first.claim.rank <= claim.rank) break;
        yield;
        if (claim.template && !takes(claim.template, template.queryClass, template.type)) continue;
        const [zone] = yield* without(yield* intersect(zones, claim.zones), template.fallthrough);
        if (zone) first = { claim, zone };
      }
    }
  }
  return first;
}

function* templateFor(name: LowerName, type: number, index: ZoneIndex<TemplateRule>): Steps<TemplateRule | undefined> {
  yield;
  let text: string | undefined;
  for (const templates of index.covering(name)) {
    for (const template of templates) {
      yield;
      if (!takes(template, RecordClass.IN, type)) continue;
      text ??= formatName(name);
      for (const pattern of template.patterns) {
        if (pattern.test(text)) return template;
        yield;
      }
    }
  }
  return undefined;
}

function takes(template: TemplateRule, queryClass: number, type: number): boolean {
  const agree = (some: number, other: number, any: number): boolean => some === other || some === any || other === any;
  return agree(template.queryClass, queryClass, RecordClass.ANY) && agree(template.type, type, RecordType.ANY);
}
