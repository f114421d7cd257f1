import type { Complaint, Directive, Token } from "../../corefile/syntax.ts";
import { isIpv4, parseIp } from "../../dns/ip.ts";
import { formatName, type LowerName, lowerName, tryParseName } from "../../dns/name.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import {
  covers,
  describeZone,
  directivesOf,
  fallthroughZones,
  ifValid,
  intersect,
  isForwardZone,
  optionsOf,
  servedZones,
  where,
  ZoneIndex,
} from "./block.ts";

const AFTER_TEMPLATE = ["hosts", "k8s_external", "kubernetes", "file", "auto", "forward", "whoami"];
const MATCHES_EVERYTHING = /^\^?(\.[*+]|\(\.[*+]\))\$?$/;

export function* hostsNoFallthrough(block: PlannedBlock): Iterable<Complaint> {
  for (const hosts of directivesOf(block, "hosts")) {
    const claimed = servedZones(hosts, block);
    const released = fallthroughZones(hosts);
    // An unknown address always goes on, so reverse zones come to no harm.
    const isLost = (zone: LowerName): boolean =>
      isForwardZone(zone) && covers(claimed, zone) && !covers(released, zone);
    for (const later of [...directivesOf(block, "kubernetes"), ...directivesOf(block, "forward")]) {
      const zone = servedZones(later, block).find(isLost);
      if (!zone) continue;
      yield {
        at: hosts.name,
        rule: "hosts-no-fallthrough",
        problem: `hosts runs before ${later.name.text} and does not fall through, so every name in ${describeZone(zone)} that it does not list gets SERVFAIL`,
        suggestion: 'add "fallthrough" as the last line in its braces, or narrow its zones',
      };
      break;
    }
  }
}

export function* templateNoFallthrough(block: PlannedBlock): Iterable<Complaint> {
  const templates = directivesOf(block, "template");
  const plugins = directivesOf(block, ...AFTER_TEMPLATE);
  for (const [index, template] of templates.entries()) {
    const patterns = patternsOf(template);
    if (patterns.length === 0 || patterns.some(({ text }) => MATCHES_EVERYTHING.test(text))) continue;
    if (optionsOf(template, "fallthrough").some(({ args }) => args.length === 0)) continue;
    const [queryClass = "", type = ""] = template.args.map(({ text }) => text);
    const claimed = servedZones(template, block);
    const released = fallthroughZones(template);
    for (const later of [...templates.slice(index + 1), ...plugins]) {
      const zone = intersect(claimed, servedZones(later, block)).find((shared) => !covers(released, shared));
      if (!zone || (later.name.text === "template" && !takes(later, queryClass, type))) continue;
      yield {
        at: template.name,
        rule: "template-no-fallthrough",
        problem: `${type === "ANY" ? "all" : type} queries in ${describeZone(zone)} that miss this template's pattern get SERVFAIL, and never reach the ${later.name.text} at ${where(later.name)}`,
        suggestion: 'add "fallthrough" in its braces',
      };
      break;
    }
  }
}

export async function templateHidesHosts(block: PlannedBlock): Promise<Complaint[]> {
  const templates = directivesOf(block, "template");
  const entries = templates.length === 0 ? [] : directivesOf(block, "hosts").flatMap(inlineEntries);
  if (entries.length === 0) return [];
  // The library is large, and a server without templates has no other use for it.
  const { readRegex } = await import("../../corefile/regex.ts");
  const index = new ZoneIndex();
  for (const template of templates) index.add(template, servedZones(template, block));
  const regexes = new Map(templates.flatMap(patternsOf).map((pattern) => [pattern, ifValid(() => readRegex(pattern))]));
  const matches = (patterns: readonly Token[], name: LowerName): boolean =>
    patterns.length === 0 || patterns.some((pattern) => regexes.get(pattern)?.test(formatName(name)));

  return entries.flatMap(({ token, name, type }) => {
    const template = index.covering(name).find((one) => takes(one, "IN", type) && matches(patternsOf(one), name));
    if (!template) return [];
    return {
      at: template.name,
      rule: "template-hides-hosts",
      problem: `template runs before hosts and answers ${type} queries for ${quote(token.text)}, so the entry at ${where(token)} is never used`,
      suggestion: 'tighten its "match", or serve both from a zone file with a wildcard',
    };
  });
}

export function* aaaaNxdomain(block: PlannedBlock): Iterable<Complaint> {
  for (const template of directivesOf(block, "template")) {
    const rcode = optionsOf(template, "rcode").at(-1);
    if (template.args[1]?.text.toUpperCase() !== "AAAA" || rcode?.args[0]?.text.toUpperCase() !== "NXDOMAIN") continue;
    yield {
      at: rcode.name,
      rule: "aaaa-nxdomain",
      problem: "NXDOMAIN for AAAA says that the name does not exist at all, so some clients discard its A record too",
      suggestion: 'write "rcode NOERROR"',
    };
  }
}

function patternsOf(template: Directive): Token[] {
  return optionsOf(template, "match").flatMap(({ args }) => args);
}

function takes({ args }: Directive, queryClass: string, type: string): boolean {
  return [queryClass, type].every((asked, index) => {
    const both = [asked.toUpperCase(), args[index]?.text.toUpperCase()];
    return both[0] === both[1] || both.includes("ANY");
  });
}

function inlineEntries({ options }: Directive): { token: Token; name: LowerName; type: string }[] {
  return options.flatMap(({ name: address, args }) => {
    const ip = parseIp(address.text.replace(/%.*/, ""));
    return args.flatMap((token) => {
      const name = tryParseName(token.text);
      return ip && name ? { token, name: lowerName(name), type: isIpv4(ip) ? "A" : "AAAA" } : [];
    });
  });
}
