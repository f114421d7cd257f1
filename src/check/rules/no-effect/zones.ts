// Nearly any word is a valid zone, so a plugin takes a misplaced one without complaint.

import type { Complaint, Directive, Line, Token } from "../../../corefile/syntax.ts";
import { parseIp } from "../../../dns/ip.ts";
import { isForwardZone } from "../../../dns/reverse.ts";
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { parseDuration } from "../../../text/duration.ts";
import { quote } from "../../../text/printable.ts";
import { DIRECTIVE_NAMES, isOptionOf, moveIntoBraces } from "../../option-names.ts";
import { directiveOf, optionOf } from "../block.ts";
import { builtInDirectives, mayChangeNames, meet, type Survey } from "../survey.ts";
import { describeZone, type Zones } from "../zones.ts";
import { noEffect } from "./rule.ts";

const LOG_CLASSES = ["success", "denial", "error", "all"];
const LOG_SETTINGS = ["debug", "verbose", "warn", "warning", "info", "json"];
const SWITCHES = /^(on|off|true|false|yes|(en|dis)abled?)$/i;
/** Also those that are no duration to a Corefile, as `1d` and `30sec`. */
const AMOUNT = /^\d+(\.\d+)?[a-z]*$/i;
const PLACEHOLDER = /__|^[A-Z]+(_[A-Z]+)+$|^\$|^<.*>$/;
/** These read the cluster through the block's `kubernetes`, whatever its zones. */
const CLUSTER_READERS = ["autopath", "k8s_external", "metadata"];
/** These see a query before it is rewritten. */
const BEFORE_REWRITE = ["log", "metadata", "tsig"];

export function* mistakenZones(block: PlannedBlock, survey: Survey): Iterable<Complaint> {
  for (const { token, zone } of block.keys) {
    const suggestion = parseIp(describeZone(zone))
      ? 'write a zone, such as ".", and name the address with "bind"'
      : adviceOnShape(describeZone(zone));
    if (suggestion)
      yield noEffect(token, `${quote(token.text)} is taken for a zone, and no query is in it`, suggestion);
  }
  for (const directive of builtInDirectives(block)) {
    for (const line of [directive, ...directive.options]) {
      for (const { token } of survey.zoneWordsIn(line)) {
        const suggestion = adviceOnWord(token, line, directive);
        if (!suggestion) continue;
        yield noEffect(
          token,
          `${line.name.text} takes ${quote(token.text)} for a zone, and no query is in it`,
          suggestion,
        );
      }
    }
  }
}

function adviceOnWord(token: Token, line: Line, directive: Directive): string | undefined {
  const { text } = token;
  const plugin = directive.name.text;
  const isFirst = token === directive.args[0];
  const ms = text === "0" ? undefined : parseDuration(text);
  if (plugin === "cache" && line === directive && (ms !== undefined || AMOUNT.test(text))) {
    const seconds = ms === undefined ? (/^\d+$/.test(text) ? text : "30") : Math.max(1, Math.round(ms / 1000));
    return `write the time as whole seconds, before any zone: "cache ${seconds}"`;
  }
  if (isOptionOf(plugin, text)) return moveIntoBraces(plugin, text);
  if (plugin === "log" && LOG_CLASSES.includes(text)) return `write "class ${text}" in the braces of log`;
  if (plugin === "log" && /^(\/|std(out|err)$)/.test(text)) return "remove it: the log always goes to standard output";
  if (plugin === "log" && isFirst && LOG_SETTINGS.includes(text)) {
    return 'remove it: log has no levels, "debug" is a directive, and JSON comes with the flag -log-format';
  }
  if (SWITCHES.test(text)) return `remove it: ${line.name.text} is on wherever it is written`;
  if (DIRECTIVE_NAMES.includes(text)) return `give ${text} a line of its own`;
  if (ms !== undefined) return "put the name of its option before it, on a line of its own in the braces";
  if (!parseIp(text.replace(/^\w+:\/\/|:\d+$/g, ""))) return adviceOnShape(text);
  if (plugin === "forward" && isFirst) return 'put the zone before the upstreams, as in "forward . ADDRESS"';
  return "write a domain name, or a CIDR for a reverse zone";
}

function adviceOnShape(text: string): string | undefined {
  if (/^\d+$/.test(text)) return "write a domain name; a port follows it after a colon";
  if (text.includes("*"))
    return `a zone holds all the names below it, so write ${quote(text.replace(/^.*\*\.?/, "") || ".")}`;
  if (PLACEHOLDER.test(text)) return "it looks like a placeholder: write the zone in its place";
  if (text.includes(",")) return "put a space between zones, and no comma";
  return /^\/|[{}]/.test(text) ? "write a domain name, or remove the word" : undefined;
}

export function* zonesOutOfReach(block: PlannedBlock, survey: Survey): Iterable<Complaint> {
  if (block.zones.length === 0) return;
  const isRewritten = mayChangeNames(block);
  const hasReverseZone = !block.zones.every(isForwardZone);
  const zonesIn = (line: Line): Zones => survey.zoneWordsIn(line).flatMap(({ zones }) => zones);
  for (const directive of builtInDirectives(block)) {
    const plugin = directive.name.text;
    const zones = zonesIn(directive);
    if (isRewritten && !BEFORE_REWRITE.includes(plugin)) continue;
    if (plugin === "kubernetes" && CLUSTER_READERS.some((name) => directiveOf(block, name))) continue;
    // A catalog brings zones that no line names, and secondary takes the keys of tsig whatever its zones.
    if (plugin === "secondary" && optionOf(directive, "catalog")) continue;
    if (plugin === "tsig" && directiveOf(block, "secondary")) continue;
    // It answers for addresses whatever its zones.
    if (plugin === "hosts" && hasReverseZone && !pluginOf(block, "hosts")?.options.noReverse) continue;
    if (zones[0] && !meet(zones, block.zones)) {
      const problem = `no query for ${describeZone(zones[0])} comes to this block, so this ${plugin} does nothing`;
      yield noEffect(directive.name, problem, "move it to the block that gets that zone, or add the zone to this one");
    }

    // Stock files list the reverse zones whether the directive has them or not.
    const fallthrough = optionOf(directive, "fallthrough");
    const released = fallthrough ? zonesIn(fallthrough) : [];
    if (fallthrough && released.some(isForwardZone) && !meet(released, zones[0] ? zones : block.zones)) {
      const problem = `fallthrough names none of the zones of this ${plugin}, so nothing falls through`;
      yield noEffect(fallthrough.name, problem, "name its own zones there, or none for all");
    }
  }
}
