// `forward` as the fields of the spec, where they can say what it does.

import type { Directive, Line } from "../../corefile/syntax.ts";
import { formatIp, formatSocketAddress, type Ip, type SocketAddress, unmapIp } from "../../dns/ip.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import type { ForwardRule } from "../../plugins/forward/options.ts";
import { SYSTEM_RESOLV_CONF } from "../../server/host.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import type { Remarks } from "./remarks.ts";
import type { ForwardingFields, ImportedSpec, Server } from "./spec.ts";
import { withoutOptions } from "./syntax.ts";

export interface Forward {
  readonly rule: ForwardRule;
  readonly directive: Directive;
}

const POLICIES = { random: "Random", round_robin: "RoundRobin", sequential: "Sequential" } as const;
const HOST_NAME = /^[a-z\d]([a-z\d-]*[a-z\d])?(\.[a-z\d]([a-z\d-]*[a-z\d])?)*$/i;

export function forwardsOf(block: PlannedBlock): Forward[] {
  const forward = pluginOf(block, "forward");
  return forward?.options.map((rule, index) => ({ rule, directive: forward.directives[index] as Directive })) ?? [];
}

/** The operator refuses its own Service as an upstream, so `ownAddresses` can be named only in text. */
export function fitsFields({ rule }: Forward, ownAddresses: readonly Ip[]): boolean {
  const { to, except, next, nextOnNodata, failover, preferUdp, forceTcp, failFast, readTimeoutMs, healthCheck } = rule;
  const isSpecial = except.length + next.length + failover.length > 0 || nextOnNodata || failFast;
  // These are written for upstreams that do not answer otherwise.
  const isCoaxed =
    (preferUdp && !forceTcp) || readTimeoutMs > 2000 || !healthCheck.recursionDesired || healthCheck.name.length > 1;
  const serverName = serverNameOf(rule);
  const fits = (upstream: ForwardRule["to"][number]): boolean => {
    if (upstream.kind !== "address") return upstream.token.text === SYSTEM_RESOLV_CONF && serverName === undefined;
    if (upstream.zone || ownAddresses.includes(unmapIp(upstream.address))) return false;
    if (serverName === undefined) return upstream.scheme === "dns";
    return upstream.scheme === "tls" && (upstream.serverName ?? rule.tlsServerName) === serverName;
  };
  return !isSpecial && !isCoaxed && to.every(fits) && (serverName === undefined || HOST_NAME.test(serverName));
}

export function upstreamResolversOf(forward: Forward, remarks: Remarks): ImportedSpec["upstreamResolvers"] {
  const upstreams = forward.rule.to.map((to) =>
    to.kind === "address"
      ? ({ type: "Network", address: formatIp(to.address), port: to.port } as const)
      : ({ type: "SystemResolvConf" } as const),
  );
  return { upstreams, ...sharedFields(forward, "upstream", remarks) };
}

/** Every upstream must be an address. */
export function forwardPluginOf(forward: Forward, name: string, remarks: Remarks): Server["forwardPlugin"] {
  const upstreams = forward.rule.to.map((to) => formatSocketAddress(to as SocketAddress));
  return { upstreams, ...sharedFields(forward, name, remarks) };
}

/** For a `forward` that stays Corefile text, which can name no file. */
export function forwardAsText({ rule, directive }: Forward, remarks: Remarks): Directive {
  const { authorities } = rule.tls;
  if (!authorities) return directive;
  const problem = `the operator's Pods do not have the file ${quote(authorities.text)}, so the system's roots are trusted`;
  remarks.gap(authorities, problem, "move these upstreams to servers or upstreamResolvers, which take a caBundle");
  return withoutOptions(directive, "tls");
}

function serverNameOf({ to: [first], tlsServerName }: ForwardRule): string | undefined {
  return first?.kind === "address" && first.scheme === "tls" ? (first.serverName ?? tlsServerName) : undefined;
}

function sharedFields({ rule, directive }: Forward, name: string, remarks: Remarks): ForwardingFields {
  const serverName = serverNameOf(rule);
  const isCarried = ({ name: { text } }: Line): boolean =>
    ["policy", "force_tcp"].includes(text) || (serverName !== undefined && ["tls", "tls_servername"].includes(text));
  for (const option of directive.options.filter((each) => !isCarried(each))) remarks.harmless(option);
  return {
    policy: POLICIES[rule.policy],
    protocolStrategy: rule.forceTcp ? "TCP" : undefined,
    transportConfig:
      serverName === undefined
        ? undefined
        : { transport: "TLS", tls: { serverName, caBundle: caBundleOf(rule, name, remarks) } },
  };
}

function caBundleOf(
  { tls: { authorities } }: ForwardRule,
  owner: string,
  remarks: Remarks,
): { name: string } | undefined {
  if (!authorities) return undefined;
  const name = `ca-${owner.replace(/[^a-z\d]+/g, "-")}`.replace(/-$/, "");
  const problem = `the operator's Pods do not have the file ${quote(authorities.text)}`;
  const suggestion = `put it in the ConfigMap ${quote(name)} of their namespace, under the key ca-bundle.crt`;
  remarks.gap(authorities, problem, suggestion);
  return { name };
}
