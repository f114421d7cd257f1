import type { LowerName } from "../../dns/name.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { ForwardRule } from "../../plugins/forward/index.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { type RuleSearch, where } from "./block.ts";
import { mayRewriteNames } from "./rewriting.ts";
import { intersect, servedZones, without, ZoneIndex, type Zones } from "./zones.ts";

export function forwardsOf(block: PlannedBlock): readonly ForwardRule[] {
  return pluginOf(block, "forward")?.options ?? [];
}

export function forwardedZones({ from, except }: ForwardRule, block: PlannedBlock): Steps<Zones> {
  return servedZones([from], block, except);
}

export function* forwardShadowed(block: PlannedBlock): RuleSearch {
  const plugin = pluginOf(block, "forward");
  if (!plugin || plugin.options.length === 1) return;
  const earlier = new ZoneIndex<ForwardRule>();
  // A new name may lie outside the block's zones.
  const isAnyNameAsked = mayRewriteNames(block);
  for (const [index, forward] of plugin.options.entries()) {
    const zones = yield* isAnyNameAsked ? without([forward.from], forward.except) : forwardedZones(forward, block);
    const taker = yield* takerOfAll(zones, earlier);
    if (taker) {
      const from = plugin.directives[index]?.args[0]?.text ?? ".";
      yield {
        at: forward.at,
        rule: "forward-shadowed",
        problem: `the first forward that covers a name is used, and the one at ${where(taker.at)} covers ${quote(from)}, so this upstream is never asked`,
        suggestion: "move this line above that one, or give its zone a server block of its own",
      };
    } else if (forward.next.length === 0 && !forward.nextOnNodata) {
      for (const zone of zones) {
        earlier.add(zone, forward);
        yield;
      }
    }
  }
}

export function* tlsNoServername(block: PlannedBlock): RuleSearch {
  for (const { to, tlsServerName } of forwardsOf(block)) {
    yield;
    // A host name is itself the name that is verified.
    const unnamed = to.find(
      (upstream) => upstream.kind === "address" && upstream.scheme === "tls" && !upstream.serverName,
    );
    if (!unnamed || tlsServerName !== undefined) continue;
    yield {
      at: unnamed.token,
      rule: "tls-no-servername",
      problem: `the certificate of ${quote(unnamed.token.text)} is checked against its address, not the provider's name, so the connection may fail`,
      suggestion: 'add "tls_servername NAME" in the braces of forward',
    };
  }
}

/** If each zone has a forward that takes all its names, that of the first zone. */
function* takerOfAll(zones: Zones, forwards: ZoneIndex<ForwardRule>): Steps<ForwardRule | undefined> {
  let first: ForwardRule | undefined;
  for (const zone of zones) {
    const taker = yield* takerOf(zone, forwards);
    if (!taker) return undefined;
    first ??= taker;
  }
  return first;
}

/** A forward that takes every name in `zone`. */
function* takerOf(zone: LowerName, forwards: ZoneIndex<ForwardRule>): Steps<ForwardRule | undefined> {
  for (const candidates of forwards.covering(zone)) {
    for (const forward of candidates) if ((yield* intersect([zone], forward.except)).length === 0) return forward;
  }
  return undefined;
}
