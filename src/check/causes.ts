// The server says what it cannot read. Where the cause of that is a well-known one, `check` says what to do about it.

import type { Complaint, Directive, Line } from "../corefile/syntax.ts";
import { BUILT_IN_PLUGINS } from "../plugins/index.ts";
import type { Plan } from "../server/plan.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { isOptionOf, moveIntoBraces, OPTION_NAMES } from "./option-names.ts";
import { where } from "./rules/block.ts";

const UNREADABLE: readonly unknown[] = ["syntax", "forward-target"];
const OWN_SERVER = "keep a CoreDNS for its zones and forward them there, or supply a plugin with -load";
const FAILOVER = 'list all the upstreams in one forward, and write "failover" with the response codes in its braces';

/** Those that builds of CoreDNS often add, and what takes their place. */
const EXTERNAL_PLUGINS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    alternate: FAILOVER,
    fallback: FAILOVER,
    fanout: 'write "forward", which asks its upstreams in turn',
    k8s_gateway: 'write "k8s_external" for Services; for Ingresses and routes, forward their zone to k8s_gateway',
    kubernetai: 'give each cluster a server block with "kubernetes" and its "kubeconfig"',
    records: 'write the records in "hosts", "template" or "file"',
    redisc: 'write "cache"',
    blocklist: 'list the names in "hosts" or "template", or supply a plugin with -load',
    firewall: 'write "acl" or "view"',
    unbound: 'run Unbound beside the server, and "forward" to it',
    ratelimit: "remove it, or supply a plugin with -load",
    rrl: "remove it, or supply a plugin with -load",
    lighthouse: OWN_SERVER,
    mdns: OWN_SERVER,
    multicluster: 'name its zone after "kubernetes", and write "multicluster ZONE" in the braces of kubernetes',
    ocp_dnsnameresolver: "remove it; EgressFirewall rules then no longer learn addresses from this server",
    redis: OWN_SERVER,
  }),
);

/** The plan's errors, each with the advice that fits it. */
export function errorsWithCauses({ blocks, errors }: Plan, plugins: readonly PluginEntry[]): Complaint[] {
  if (errors.length === 0) return [];
  const available = new Set(plugins.flatMap(({ name, load }) => (load ? name : [])));
  const ofUsers = new Set(plugins.flatMap((entry) => (BUILT_IN_PLUGINS.includes(entry) ? [] : entry.name)));
  const causes = new Map<string, Partial<Complaint> | undefined>();
  for (const directive of blocks.flatMap(({ source }) => source.directives)) {
    const isAvailable = available.has(directive.name.text);
    if (isAvailable && ofUsers.has(directive.name.text)) continue;
    causes.set(where(directive.name), isAvailable ? strayOption(directive) : externalPlugin(directive));
    for (const option of directive.options) causes.set(where(option.name), misplaced(option, directive, available));
  }
  return errors.map((error) => ({ ...error, ...(UNREADABLE.includes(error.rule) && causes.get(where(error.at))) }));
}

function externalPlugin({ name: { text } }: Directive): Partial<Complaint> | undefined {
  const suggestion = EXTERNAL_PLUGINS.get(text);
  return suggestion ? { problem: `Portolan does not have the external plugin "${text}"`, suggestion } : undefined;
}

function strayOption({ name, args }: Directive): Partial<Complaint> | undefined {
  const option = args.find(({ text }) => isOptionOf(name.text, text));
  return option && { suggestion: moveIntoBraces(name.text, option.text) };
}

function misplaced({ name }: Line, directive: Directive, plugins: ReadonlySet<string>): Partial<Complaint> | undefined {
  const plugin = directive.name.text;
  if (name.text === "transfer" && (plugin === "file" || plugin === "auto")) {
    return {
      rule: "retired-option",
      problem: `the option "transfer" of ${plugin} is retired`,
      suggestion: 'use the transfer plugin: a directive of its own, with "to" in its braces',
    };
  }
  const isPlugin = plugins.has(name.text) && OPTION_NAMES.has(plugin) && !isOptionOf(plugin, name.text);
  if (!isPlugin) return undefined;
  return { suggestion: `"${name.text}" is a plugin: move it out of the braces of ${plugin}` };
}
