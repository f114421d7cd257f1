import type { Complaint, Token } from "../../../corefile/syntax.ts";
import { Rcode, RecordClass, RecordType } from "../../../dns/codes.ts";
import { parseIp } from "../../../dns/ip.ts";
import { type LowerName, parentName } from "../../../dns/name.ts";
import { isForwardZone } from "../../../dns/reverse.ts";
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import { WILDCARD_LABEL } from "../../../plugins/hosts/entries.ts";
import type { TemplateRule } from "../../../plugins/template/options.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { quote } from "../../../text/printable.ts";
import { isOptionOf, moveIntoBraces } from "../../option-names.ts";
import { where } from "../block.ts";
import { forbidsFinalDot } from "../regex-ending.ts";
import { holds, mayChangeNames, meet } from "../survey.ts";
import { matchesEverything, templatesOf } from "../templates.ts";
import { lineage, type Zones } from "../zones.ts";
import { idleOption, noEffect } from "./rule.ts";

export function* idleHosts(block: PlannedBlock): Iterable<Complaint> {
  const hosts = pluginOf(block, "hosts");
  if (!hosts) return;
  const { file, zones, inlineNames } = hosts.options;
  const isOption = isOptionOf("hosts", file);
  if (isOption || parseIp(file)) {
    const suggestion = isOption ? moveIntoBraces("hosts", file) : "put each entry on a line in the braces of hosts";
    yield noEffect(hosts.directives[0].name, `hosts takes ${quote(file)} for the name of its file`, suggestion);
  }

  // With a reverse zone, the entries may be there for their addresses.
  if (![...block.zones, ...zones].every(isForwardZone)) return;
  const isAnyNameAsked = mayChangeNames(block);
  const isIn = (all: Zones, name: LowerName): boolean =>
    name.startsWith(WILDCARD_LABEL) ? meet([parentName(name)], all) : holds(all, name);
  // An entry often has a short name beside the full one, so one name that counts is enough.
  const idle = new Map<Token, Token | undefined>();
  for (const { entry, token, name } of inlineNames()) {
    if (isIn(zones, name) && (isAnyNameAsked || isIn(block.zones, name))) idle.set(entry, undefined);
    else if (!idle.has(entry)) idle.set(entry, token);
  }
  for (const token of idle.values()) {
    if (!token) continue;
    const problem = `${quote(token.text)} lies outside the zones of hosts or of its block, so it is never answered`;
    yield noEffect(token, problem, "add its zone to both, or move the entry to the block that gets the name");
  }
}

export function* idleTemplates(block: PlannedBlock): Iterable<Complaint> {
  const catchAlls = new Map<string, Token>();
  const keyOf = (zone: LowerName, queryClass: number, type: number): string => `${queryClass} ${type} ${zone}`;
  const takerOf = (zone: LowerName, { queryClass, type }: TemplateRule): Token | undefined =>
    lineage(zone)
      .flatMap((above) =>
        [queryClass, RecordClass.ANY].flatMap((each) =>
          [type, RecordType.ANY].map((other) => keyOf(above, each, other)),
        ),
      )
      .map((key) => catchAlls.get(key))
      .find(Boolean);

  for (const template of templatesOf(block)) {
    const { directive, patterns, zones } = template;
    if (patterns.every(({ source }) => forbidsFinalDot(source))) {
      yield* idleOption(directive, "match", "query names end in a dot", 'end the pattern with "\\.$"');
    }
    for (const { section } of template.rcode === Rcode.SERVFAIL ? template.records : []) {
      yield* idleOption(directive, section, "a SERVFAIL holds no records", 'change "rcode"');
    }
    const [taker, ...others] = zones.map((zone) => takerOf(zone, template));
    if (taker && others.every(Boolean)) {
      const problem = `the template at ${where(taker)} answers all these queries first, so this one is never used`;
      yield noEffect(directive.name, problem, "move this template above that one");
    }
    for (const zone of matchesEverything(template) ? zones : []) {
      catchAlls.set(keyOf(zone, template.queryClass, template.type), directive.name);
    }
  }
}
