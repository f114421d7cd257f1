// Portolan inside the command, on the cluster's Corefile.

import { decodeMessage, Malformed } from "../dns/decode.ts";
import { encodeMessage } from "../dns/encode.ts";
import { formatIp } from "../dns/ip.ts";
import { MAX_MESSAGE_BYTES } from "../dns/message.ts";
import type { CheckedCorefile } from "../installation/corefiles.ts";
import { type MissingFile, startOutsidePod } from "../installation/embedded.ts";
import { remotePluginsIn } from "../installation/remote-zones.ts";
import { kubernetesFrom } from "../plugins/kubernetes/index.ts";
import { withinTime } from "../scheduling/waiting.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf, printable } from "../text/printable.ts";
import type { Cluster } from "./cluster.ts";
import type { Link, RemoteLink } from "./server.ts";

export interface OwnServerSettings {
  readonly corefile: CheckedCorefile;
  /** Says where the Corefile is from. */
  readonly origin: string;
  readonly cluster: Cluster | undefined;
  readonly plugins: readonly PluginEntry[];
  readonly resolvConf: string | undefined;
  /** The port that the old server's queries come to. If no block has it, the first for plain DNS is taken. */
  readonly port: number | undefined;
  readonly warn: (text: string) => void;
}

export interface OwnLink extends Link {
  readonly missingFiles: readonly MissingFile[];
  readonly remotePlugins: readonly string[];
}

/** It takes the old server's addresses for its own, and answers as for the client that the old one sees. */
export async function ownLink(old: RemoteLink, settings: OwnServerSettings): Promise<OwnLink> {
  const { corefile, origin, cluster, resolvConf, warn } = settings;
  const kubernetes = kubernetesFrom(async (selection, log) => {
    if (!cluster) throw new InputError("there is no cluster to serve; give -f or --kubeconfig");
    return cluster.openSource(selection, log);
  });
  const plugins = settings.plugins.map((entry) =>
    entry.name === "kubernetes" ? { ...entry, load: async () => kubernetes } : entry,
  );
  const { addresses } = old;
  const server = await startOutsidePod(corefile, { plugins, asksUpstreams: true, resolvConf, addresses });
  for (const file of server.unseenImports) warn(`only the Pod has ${file}, so what it imports is missing here`);

  const plain = server.listenAddresses.filter(({ scheme }) => scheme === "dns");
  if (plain.length === 0) {
    await server.close();
    throw new InputError(printable(`${origin}: no block serves plain DNS`));
  }
  const port = plain.find((address) => address.port === settings.port)?.port;
  const client = formatIp(old.client);
  return {
    label: `Portolan in this process, on ${origin}`,
    hasUdp: true,
    maxInFlight: Infinity,
    missingFiles: server.missingFiles,
    remotePlugins: remotePluginsIn(server.plan),
    async exchange(query, transport, timeoutMs) {
      const encoded = encodeMessage(query, MAX_MESSAGE_BYTES).toString("base64");
      const asking = server.ask({ query: encoded, client, transport, port }, addresses);
      const asked = await withinTime(timeoutMs, "the query", asking).catch(messageOf);
      if (typeof asked === "string") return { reply: undefined, problem: asked };
      const { steps } = asked;
      const reply = asked.reply === undefined ? undefined : decodeMessage(Buffer.from(asked.reply, "base64"));
      return reply && !(reply instanceof Malformed)
        ? { reply, steps }
        : { reply: undefined, problem: "dropped", steps };
    },
    close: server.close,
  };
}
