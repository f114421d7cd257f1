import { ConfigErrors } from "../../corefile/config-error.ts";
import { MAX_COREFILE_BYTES } from "../../corefile/files.ts";
import { parseCorefile } from "../../corefile/parse.ts";
import { Rcode } from "../../dns/codes.ts";
import { DNS_PORT } from "../../dns/message.ts";
import { readText } from "../../files/read.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import { kubernetesOver } from "../../plugins/kubernetes/index.ts";
import { withUserPlugins } from "../../plugins/load.ts";
import { type EmbeddedServer, startEmbedded } from "../../server/embedded.ts";
import { thisHost } from "../../server/host.ts";
import type { Plugin, PluginEntry } from "../../server/plugin.ts";
import type { TraceStep } from "../../server/trace-steps.ts";
import { InputError } from "../../text/input-error.ts";
import { printable } from "../../text/printable.ts";

export interface OfflineCluster {
  readonly manifests: readonly Manifest[];
  readonly domain: string;
  readonly conf: string | undefined;
  readonly load: readonly string[];
  readonly nodeResolvConf: string | undefined;
  readonly warn: (text: string) => void;
}

const REVERSE_ZONES = "in-addr.arpa ip6.arpa";

/** Our own server, in this process. Without a Corefile it has no plugin that could open a socket. */
export async function startOfflineServer(cluster: OfflineCluster): Promise<Pick<EmbeddedServer, "ask" | "close">> {
  const { manifests, domain, conf, nodeResolvConf, warn } = cluster;
  const kubernetes: PluginEntry = { name: "kubernetes", load: async () => kubernetesOver(manifests) };
  const plugins =
    conf === undefined
      ? [kubernetes, { name: STAND_IN.name, load: async () => STAND_IN }]
      : (await withUserPlugins(cluster.load, process.cwd())).map((one) =>
          one.name === "kubernetes" ? kubernetes : one,
        );
  const text =
    conf === undefined
      ? `. {\nkubernetes ${domain || "."} ${REVERSE_ZONES} {\npods insecure\nfallthrough ${REVERSE_ZONES}\n}\nupstream\n}`
      : readText(conf, MAX_COREFILE_BYTES);

  const server = await startEmbedded(parseCorefile(text, conf ?? "--cluster-domain", { env: process.env }), {
    plugins,
    host: { ...thisHost(), ...(nodeResolvConf && { resolvConf: nodeResolvConf }) },
    dnsPort: DNS_PORT,
    log: (line) =>
      conf !== undefined && /^\[(WARNING|ERROR|FATAL)\]/.test(line) && warn(`the server logs: ${line.trim()}`),
  }).catch((error) => {
    if (conf !== undefined || !(error instanceof ConfigErrors)) throw error;
    // The fault is in a manifest, and the user has no Corefile to correct.
    const problems = error.complaints.map(({ problem }) => printable(problem.replace(/^kubernetes: /, "")));
    throw new InputError(problems.join("\n"), { cause: error });
  });
  if (!server.listenAddresses.some(({ scheme }) => scheme === "dns")) {
    await server.close();
    throw new InputError(printable(`${conf}: no block serves plain DNS, which is all that a Pod's resolver speaks`));
  }
  if (conf !== undefined) return server;
  return {
    close: server.close,
    async ask(request) {
      const { reply, steps } = await server.ask(request);
      return { reply, steps: steps.map(withoutOurCorefile) };
    },
  };
}

/** Takes the place of `forward`. */
const STAND_IN: Plugin = {
  name: "upstream",
  parse() {},
  create: () => () => (query) => query.deny(Rcode.NOERROR, []),
};

/** The user has no such file to look into, and the stand-in's reply is none. */
function withoutOurCorefile(step: TraceStep): TraceStep {
  if (step.kind === "block") return { ...step, at: "" };
  return step.kind === "answer" && step.plugin === STAND_IN.name ? { ...step, plugin: "", rcode: "NOT_SENT" } : step;
}
