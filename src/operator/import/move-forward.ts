// Makes a `forward` ask the same servers from the operator's Pods as it did from the old ones.
import type { Directive, Token } from "../../corefile/syntax.ts";
import { formatIp, formatSocketAddress, type Ip, isLoopback } from "../../dns/ip.ts";
import { describe } from "../../installation/installation.ts";
import type { ForwardRule } from "../../plugins/forward/options.ts";
import type { UpstreamArgument } from "../../plugins/forward/upstream-syntax.ts";
import { baseOf, parseLegacyIp, readPod } from "../../pod/pod.ts";
import { SYSTEM_RESOLV_CONF } from "../../server/host.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { quote } from "../../text/printable.ts";
import { DNS_PORT } from "../names.ts";
import type { Origin } from "./listeners.ts";
import { reportLocal } from "./move-peers.ts";
import { isMounted, pathInPod } from "./pod-files.ts";
import { spellZone, withoutOptions, wordAt } from "./syntax.ts";

const SYSTEM_ROOTS = "/etc/ssl/certs/ca-certificates.crt";

/** A file of authorities stays, since a field can name one. */
export function moveForward(directive: Directive, rule: ForwardRule, block: PlannedBlock, origin: Origin): Directive[] {
  const { remarks, installation } = origin;
  const targets = rule.to.flatMap((to) => moveUpstream(to, block, origin).map((text) => wordAt(to.token, text)));
  if (targets.length === 0) return [];
  let moved: Directive = { ...directive, args: [directive.args[0] as Token, ...targets] };
  const { certificate, authorities } = rule.tls;
  if (certificate) {
    const problem = `the operator's Pods have no client certificate, so the "tls" of ${spellZone(rule.from)} is left out`;
    remarks.gap(certificate, problem, "let the upstream take them without one, or use the chart");
  }
  if (certificate || (authorities?.text === SYSTEM_ROOTS && !isMounted(SYSTEM_ROOTS, installation))) {
    moved = withoutOptions(moved, "tls");
  }
  const source = moved.options.find(({ name }) => name.text === "source_address");
  if (!source) return [moved];
  const problem = "source_address is left out: the operator's Pods have addresses of their own";
  remarks.gap(source.name, problem, "let the upstream take queries from the Pods' and the nodes' addresses");
  return [withoutOptions(moved, "source_address")];
}

function moveUpstream(to: UpstreamArgument, block: PlannedBlock, origin: Origin): string[] {
  const { installation, remarks } = origin;
  const { token } = to;
  if (to.kind === "address") return [isLoopback(to.address) ? moveLoopback(to, origin) : token.text];
  const path = pathInPod(token.text, block, installation);
  const content = installation.mounted.read(path);
  if (to.kind === "host" && content === undefined) return [token.text];
  if (path === SYSTEM_RESOLV_CONF && !isMounted(path, installation)) return podNameservers(token, origin);

  const addresses = Array.from(content?.matchAll(/^\s*nameserver\s+([^\s#;]+)/gm) ?? [], ([, text]) => text as string);
  const outcome = addresses.length > 0 ? "its present nameservers are copied" : "it is left out";
  const problem = `the operator's Pods do not have the file ${quote(path)}, so ${outcome}`;
  remarks.gap(token, problem, "keep its nameservers in the resource from now on");
  return addresses;
}

function moveLoopback(to: UpstreamArgument & { kind: "address" }, origin: Origin): string {
  const { installation, plan, servedPort, remarks } = origin;
  const { server } = installation;
  if (to.scheme === "dns" && to.port === servedPort)
    return formatSocketAddress({ address: to.address, port: DNS_PORT });
  if (plan.blocks.some(({ keys }) => keys.some(({ port }) => port === to.port))) {
    const problem = `${quote(to.token.text)} is another block of this Corefile, on a port that the operator lacks`;
    remarks.gap(to.token, problem, "put that block's directives in place of this forward");
  } else if (server && (server.pod.containers.length > 1 || readPod(server.workload, "default").hostNetwork)) {
    reportLocal(to.token, quote(to.token.text), origin);
  }
  return to.token.text;
}

/** The operator's Pods have the node's resolv.conf, and nothing added to it. */
function podNameservers(at: Token, { installation: { server }, remarks }: Origin): string[] {
  if (!server) return [SYSTEM_RESOLV_CONF];
  const pod = readPod(server.workload, "default");
  const added = (pod.dnsConfig?.nameservers ?? []).map((text) => formatIp(parseLegacyIp(text) as Ip));
  const workload = describe(server.workload);
  if (added.length > 0) remarks.note(at, `the nameservers in the dnsConfig of ${workload} are written out`);
  if (baseOf(pod) === "cluster") {
    const problem = `under the dnsPolicy of ${workload} this file names the cluster's DNS itself`;
    remarks.note(at, problem, "the operator's Pods ask the node's resolvers");
  }
  return baseOf(pod) === "none" ? added : [SYSTEM_RESOLV_CONF, ...added];
}
