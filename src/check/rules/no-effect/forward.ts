import type { Complaint, Directive } from "../../../corefile/syntax.ts";
import { overlap, ROOT } from "../../../dns/name.ts";
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import type { ForwardRule } from "../../../plugins/forward/index.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { where } from "../block.ts";
import { forwardsOf } from "../forwarding.ts";
import { holds, meet } from "../survey.ts";
import { describeZone, ZoneIndex } from "../zones.ts";
import { idleOption, noEffect } from "./rule.ts";

export function* idleForwardOptions(block: PlannedBlock): Iterable<Complaint> {
  for (const [rule, directive] of forwardsWithDirectives(block)) {
    yield* idleForUpstreams(rule, directive);
    yield* idleExcept(rule, directive);
  }
}

export function* nextWithoutForward(block: PlannedBlock): Iterable<Complaint> {
  const later = new ZoneIndex<ForwardRule>();
  for (const [rule, directive] of forwardsWithDirectives(block).reverse()) {
    const isLast = later.covering(rule.from).length + later.below(rule.from).length === 0;
    for (const option of isLast ? ["next", "next_on_nodata"] : []) {
      yield* idleOption(directive, option, "no later forward has these names", "add one below this one");
    }
    later.add(rule.from, rule);
  }
}

function forwardsWithDirectives(block: PlannedBlock): [ForwardRule, Directive][] {
  const plugin = pluginOf(block, "forward");
  return plugin?.options.map((rule, index) => [rule, plugin.directives[index] as Directive]) ?? [];
}

function* idleForUpstreams({ to, forceTcp }: ForwardRule, directive: Directive): Iterable<Complaint> {
  const schemes = new Set(to.map((upstream) => (upstream.kind === "file" ? "dns" : upstream.scheme)));
  const isPlain = !schemes.has("tls") && !schemes.has("https");
  for (const option of isPlain ? ["tls_servername", "tls"] : []) {
    yield* idleOption(directive, option, "no upstream is encrypted", 'put "tls://" before their addresses');
  }
  if (!schemes.has("https")) {
    yield* idleOption(directive, "doh_method", "no upstream is asked over HTTPS", 'put "https://" before one');
  }
  if (!schemes.has("dns")) yield* idleOption(directive, "prefer_udp", "all upstreams are encrypted", "add a plain one");
  else if (forceTcp) yield* idleOption(directive, "prefer_udp", "force_tcp wins", "remove force_tcp");
  if (!to.some(({ kind }) => kind === "host")) {
    yield* idleOption(directive, "resolver", "it only looks up upstreams' host names", "name an upstream by one");
  }
  if (to.length === 1 && to[0]?.kind === "address") {
    yield* idleOption(directive, "failover", "there is no other upstream to ask", "add one");
  }
}

function* idleExcept({ at, from, except }: ForwardRule, directive: Directive): Iterable<Complaint> {
  const zone = describeZone(from);
  if (holds(except, from)) {
    yield noEffect(at, `except covers all of ${zone}, so nothing is forwarded`, "name only zones below it there");
  } else if (!except.some((each) => overlap(each, from))) {
    yield* idleOption(directive, "except", `it names nothing in ${zone}`, "write its zones in full");
  }
}

/** `forward .` is left alone: it is there for whatever remains. */
export function* unreachedForwards(block: PlannedBlock): Iterable<Complaint> {
  const [kubernetes, file] = [pluginOf(block, "kubernetes"), pluginOf(block, "file")];
  const [secondary, etcd] = [pluginOf(block, "secondary"), pluginOf(block, "etcd")];
  const authorities = [
    kubernetes && { ...kubernetes.options, at: kubernetes.directives[0].name },
    file && { ...file.options, at: file.directives[0].name, zones: file.options.zones.map(({ origin }) => origin) },
    secondary && {
      ...secondary.options,
      at: secondary.directives[0].name,
      zones: secondary.options.sources.flatMap(({ zones }) => zones),
    },
    etcd && { ...etcd.options, at: etcd.directives[0].name },
  ];
  for (const { at, from } of forwardsOf(block)) {
    const taker = authorities.find((each) => each && holds(each.zones, from) && !meet([from], each.fallthrough));
    if (!taker || from === ROOT) continue;
    const zone = describeZone(from);
    const problem = `the ${taker.at.text} at ${where(taker.at)} answers for all of ${zone} first, so this upstream is never asked`;
    yield noEffect(at, problem, `add ${zone} to its "fallthrough", or give the zone a server block of its own`);
  }
}
