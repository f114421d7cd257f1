// `forward` reads any word as a file or a host name, and finds out only at the start that there is none.
import type { Complaint } from "../../corefile/syntax.ts";
import { parseSubnet } from "../../dns/ip.ts";
import { lowerName, tryParseName } from "../../dns/name.ts";
import type { ForwardRule } from "../../plugins/forward/index.ts";
import type { UpstreamArgument } from "../../plugins/forward/upstream-syntax.ts";
import { SYSTEM_RESOLV_CONF } from "../../server/host.ts";
import { quote } from "../../text/printable.ts";
import { DIRECTIVE_NAMES, isOptionOf, moveIntoBraces, OPTION_NAMES } from "../option-names.ts";
import { slipBetween } from "../slips.ts";
import { forwardsOf } from "./forwarding.ts";
import { holds, type Survey } from "./survey.ts";

const PLACEHOLDER = /__|^[^.]*_[^.]*$|^(x+\.){3}x+$|^a\.b\.c\.d$|^(change|replace)-?me$|^your[-.]/i;
const ALL_CAPITALS = /^[A-Z][A-Z\d-]{2,}$/;
const NEAR_ADDRESS = /^(\d+\.){3}\w+$|^(\d+\.){2}x+\.x+$/i;
const POLICIES = ["random", "round_robin", "sequential"];
const NAME_UPSTREAM = "write the upstream's address in its place";

export function* forwardTarget(survey: Survey): Iterable<Complaint> {
  for (const forward of survey.blocks.flatMap(forwardsOf)) {
    const faults = forward.to.flatMap((upstream) => {
      const fault = misreading(upstream) ?? ownName(upstream, forward, survey);
      return fault ? { at: upstream.token, ...fault } : [];
    });
    // What follows a stray option is its argument.
    if (faults[0]) yield { ...faults[0], rule: "forward-target" };
    else if (survey.network.lacksNameserver && forward.to.every(({ token }) => token.text === SYSTEM_RESOLV_CONF)) {
      yield noUpstream(forward, "the resolv.conf that was supplied");
    }
  }
}

export function noUpstream({ at }: ForwardRule, file: string): Complaint {
  const problem = `${file} names no nameserver, so forward has no upstream and the server will not start`;
  return { at, rule: "forward-target", problem, suggestion: 'add a "nameserver" line to it, or name an address here' };
}

type Fault = Pick<Complaint, "problem" | "suggestion">;

function misreading(upstream: UpstreamArgument): Fault | undefined {
  const { text } = upstream.token;
  const suggestion =
    upstream.kind === "host" ? adviceOnHost(upstream.host) : upstream.kind === "file" ? adviceOnFile(text) : undefined;
  const reading = upstream.kind === "host" ? "a host name" : "a file";
  if (!suggestion) return undefined;
  return {
    problem: `forward takes ${quote(text)} for ${reading}, and the server will not start without it`,
    suggestion,
  };
}

function adviceOnHost(host: string): string | undefined {
  if (isOptionOf("forward", host)) return moveIntoBraces("forward", host);
  if (host === "fallthrough") return 'remove it; "next" in the braces hands a query to a later forward';
  if (host === "tcp" || host === "udp") return 'write "force_tcp" or "prefer_udp" in the braces of forward';
  if (DIRECTIVE_NAMES.includes(host)) return `give ${host} a line of its own`;
  if (POLICIES.includes(host)) return `write "policy ${host}" in the braces of forward`;
  const option = OPTION_NAMES.get("forward")?.find((name) => name.includes("_") && slipBetween(host, name));
  if (option) return moveIntoBraces("forward", option);
  if (NEAR_ADDRESS.test(host)) return "correct the address";
  return PLACEHOLDER.test(host) || ALL_CAPITALS.test(host)
    ? `it looks like a placeholder: ${NAME_UPSTREAM}`
    : undefined;
}

function adviceOnFile(path: string): string | undefined {
  if (parseSubnet(path)) return "write one address, without a prefix length";
  if (/^(dns|tls|https):?\//.test(path)) return 'write the scheme with "://"';
  if (slipBetween(path, SYSTEM_RESOLV_CONF)?.added.match(/^\D*$/)) return `write ${SYSTEM_RESOLV_CONF}`;
  return /[<>{}]|\$\(/.test(path) ? `it looks like a placeholder: ${NAME_UPSTREAM}` : undefined;
}

function ownName(
  upstream: UpstreamArgument,
  { resolvers }: ForwardRule,
  { clusterZones, network: { asksClusterDns } }: Survey,
): Fault | undefined {
  if (upstream.kind !== "host" || resolvers.length > 0 || asksClusterDns) return undefined;
  const name = tryParseName(upstream.host);
  if (!name || clusterZones.length === 0) return undefined;
  if (!holds(clusterZones, lowerName(name)) && !/\.svc$/i.test(upstream.host)) return undefined;
  return {
    problem: `${quote(upstream.token.text)} is looked up before the server answers for the cluster, and the node's resolver does not know it, so the server will not start`,
    suggestion: "write the Service's cluster IP",
  };
}
