// Plugins that talk to a server of the user's. What ran in the old Pods or on their nodes is not beside the new ones.
import type { Directive, Token } from "../../corefile/syntax.ts";
import { isLoopback, parseIp, parseSocketAddress } from "../../dns/ip.ts";
import { parseEndpoint } from "../../plugins/etcd/endpoint.ts";
import { baseOf, readPod } from "../../pod/pod.ts";
import { quote } from "../../text/printable.ts";
import type { Origin } from "./listeners.ts";
import { quoteLine } from "./remarks.ts";
import { withoutOptions } from "./syntax.ts";

/** It stays if its collector is on the network. */
export function moveDnstap(directive: Directive, origin: Origin): Directive[] {
  const hostPort = /^(?:tcp|tls):\/\/(.+)/.exec(directive.args[0]?.text ?? "")?.[1];
  const host = hostPort && parseEndpoint(hostPort, false)?.host;
  if (host && !isLocal(host) && !needsClusterDns(host, origin)) return [directive];
  const problem = `${quoteLine(directive)} is left out, which changes no answer, but its collector gets no more`;
  origin.remarks.note(directive.name, problem, "name the collector's address with tcp:// in extraDirectives");
  return [];
}

export function moveEtcd(directive: Directive, origin: Origin): Directive {
  const { remarks } = origin;
  // The default is localhost.
  const urls = directive.options.findLast(({ name }) => name.text === "endpoint")?.args;
  if (!urls) reportLocal(directive.name, "the default endpoint of etcd", origin);
  for (const url of urls ?? []) {
    const endpoint = parseEndpoint(url.text, false);
    if (!endpoint) continue;
    if (isLocal(endpoint.host)) reportLocal(url, quote(url.text), origin);
    else if (needsClusterDns(endpoint.host, origin)) {
      const problem = `the old Pods asked the cluster's DNS for ${quote(endpoint.host)}, and the operator's ask the node's`;
      remarks.gap(url, problem, "write its address");
    }
  }
  const options = directive.options.map((option) => {
    if (option.name.text !== "tls" || option.args.length === 0) return option;
    const problem = `the files of ${quoteLine(option)} are left out: the operator's Pods have none of the old Pods' files`;
    remarks.gap(option.name, problem, "give etcd a public certificate and let it ask for none, or use the chart");
    // The bare word keeps the connection encrypted.
    return { ...option, args: [] };
  });
  return { ...directive, options };
}

export function moveSecondary(directive: Directive, origin: Origin): Directive {
  for (const word of directive.options.flatMap(({ name, args }) => (name.text === "transfer" ? args : []))) {
    const primary = parseSocketAddress(word.text, 53);
    if (primary && isLoopback(primary.address)) reportLocal(word, quote(word.text), origin);
  }
  const problem = "a Pod on each node will transfer these zones, and a NOTIFY to the Service reaches only one";
  origin.remarks.note(directive.name, problem, "let the primaries allow them all");
  const key = directive.options.find(({ name }) => name.text === "key");
  if (key) {
    const unsigned = 'the "key" of secondary is left out with its secret, so transfers are not signed';
    origin.remarks.gap(key.name, unsigned, "use the chart, where a Secret can give it");
  }
  return withoutOptions(directive, "key");
}

export function reportLocal(at: Token, what: string, { remarks }: Origin): void {
  const problem = `${what} is a sidecar or the node itself, and in the operator's Pods it is neither`;
  remarks.gap(at, problem, "give that server an address that Pods can reach");
}

function isLocal(host: string): boolean {
  const address = parseIp(host);
  return address ? isLoopback(address) : host === "localhost";
}

function needsClusterDns(host: string, { installation: { server } }: Origin): boolean {
  return !parseIp(host) && server !== undefined && baseOf(readPod(server.workload, "default")) === "cluster";
}
