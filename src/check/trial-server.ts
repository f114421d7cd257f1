// How the server of a trial differs from the one that is to serve.
import type { Corefile, Directive } from "../corefile/syntax.ts";
import { formatIp, type Ip } from "../dns/ip.ts";
import { BUILT_IN_PLUGINS } from "../plugins/index.ts";
import type { PluginEntry } from "../server/plugin.ts";
import type { ServerSettings } from "../server/server.ts";

export type Served = Pick<ServerSettings, "plugins" | "readCorefile">;

/** `address` is the one that the trial's queries come from. */
export function onTrial({ plugins, readCorefile }: Served, address: Ip): Served {
  return {
    plugins: plugins.map(withoutCollectors),
    readCorefile: async (purpose) => trusting(address, await readCorefile(purpose)),
  };
}

/** A collector must not take a trial's queries for a client's. Workers keep the plugin, as they open no socket for it. */
function withoutCollectors(entry: PluginEntry): PluginEntry {
  const { name, load } = entry;
  if (name !== "dnstap" || !BUILT_IN_PLUGINS.includes(entry) || !load) return entry;
  return { ...entry, load: async () => ({ ...(await load()), create: () => undefined }) };
}

/** To `isolate` the trial may be an unknown client, which would be denied the tenants' names that it is to look up. */
function trusting(address: Ip, corefile: Corefile): Corefile {
  const trust = (directive: Directive): Directive => {
    const at = directive.options.find(({ name }) => name.text === "isolate")?.name;
    if (!at || directive.name.text !== "kubernetes") return directive;
    const line = { name: { ...at, text: "isolate_trusted" }, args: [{ ...at, text: formatIp(address) }] };
    return { ...directive, options: [...directive.options, line] };
  };
  const blocks = corefile.blocks.map((block) => ({ ...block, directives: block.directives.map(trust) }));
  return { ...corefile, blocks };
}
