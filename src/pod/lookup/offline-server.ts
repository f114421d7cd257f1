// Our own server, in this process, over the objects of manifests.
import { parseCorefile } from "../../corefile/parse.ts";
import { Rcode } from "../../dns/codes.ts";
import { DNS_PORT } from "../../dns/message.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import { kubernetesOver } from "../../plugins/kubernetes/index.ts";
import type { KubernetesOptions } from "../../plugins/kubernetes/options.ts";
import { withUserPlugins } from "../../plugins/load.ts";
import { type EmbeddedServer, startEmbedded } from "../../server/embedded.ts";
import { thisHost } from "../../server/host.ts";
import type { Plugin, PluginEntry } from "../../server/plugin.ts";
import type { TraceStep } from "../../server/trace-steps.ts";
import { InputError } from "../../text/input-error.ts";
import { printable } from "../../text/printable.ts";

export interface OfflineCluster {
  readonly manifests: readonly Manifest[];
  readonly load: readonly string[];
  readonly nodeResolvConf: string | undefined;
  readonly warn: (text: string) => void;
}

export interface OfflineServer extends Pick<EmbeddedServer, "ask" | "close"> {
  /** Where its Corefile comes from, unless that is our own. */
  readonly corefile?: string;
  /** The cluster domains that a Corefile among the manifests serves. */
  readonly domains?: readonly string[];
}

/** The fault is in a manifest, whatever the Corefile says. */
export class ManifestFault extends InputError {}

const REVERSE_ZONES = "in-addr.arpa ip6.arpa";

/** With a Corefile of our own, which has no plugin that could open a socket. */
export async function startPlainServer({ manifests }: OfflineCluster, domain: string): Promise<OfflineServer> {
  const text = `. {\nkubernetes ${domain || "."} ${REVERSE_ZONES} {\npods insecure\nfallthrough ${REVERSE_ZONES}\n}\nupstream\n}`;
  const server = await startOver(manifests, (kubernetes) =>
    startEmbedded(parseCorefile(text, "", { env: {} }), {
      plugins: [kubernetes, { name: STAND_IN.name, load: async () => STAND_IN }],
      host: thisHost(),
      dnsPort: DNS_PORT,
    }),
  );
  return {
    close: server.close,
    async ask(request) {
      const { reply, steps } = await server.ask(request);
      return { reply, steps: steps.map(withoutOurCorefile) };
    },
  };
}

/** With a Corefile on this machine, upstreams and all. */
export async function startWithConf(cluster: OfflineCluster, conf: string, text: string): Promise<OfflineServer> {
  const { manifests, load, nodeResolvConf, warn } = cluster;
  const plugins = await withUserPlugins(load, process.cwd());
  const corefile = parseCorefile(text, conf, { env: process.env });
  const server = await startOver(manifests, (kubernetes) =>
    startEmbedded(corefile, {
      plugins: replaced(plugins, kubernetes),
      host: { ...thisHost(), ...(nodeResolvConf && { resolvConf: nodeResolvConf }) },
      dnsPort: DNS_PORT,
      log: warningsTo(warn),
    }),
  );
  if (servesPlainDns(server)) return { ask: server.ask, close: server.close, corefile: conf };
  await server.close();
  throw new InputError(printable(`${conf}: ${NO_PLAIN_DNS}`));
}

export const NO_PLAIN_DNS = "no block serves plain DNS, which is all that a Pod's resolver speaks";

export function servesPlainDns({ listenAddresses }: EmbeddedServer): boolean {
  return listenAddresses.some(({ scheme }) => scheme === "dns");
}

export function replaced(plugins: readonly PluginEntry[], ...others: readonly PluginEntry[]): PluginEntry[] {
  return plugins.map((entry) => others.find(({ name }) => name === entry.name) ?? entry);
}

/** For a server's log. */
export function warningsTo(warn: (text: string) => void): (line: string) => void {
  return (line) => /^\[(WARNING|ERROR|FATAL)\]/.test(line) && warn(`the server logs: ${line.trim()}`);
}

/** Gives `start` a `kubernetes` that reads the manifests. The server would blame their faults on its directive. */
export async function startOver<Server>(
  manifests: readonly Manifest[],
  start: (kubernetes: PluginEntry) => Promise<Server>,
): Promise<Server> {
  const over = kubernetesOver(manifests);
  let fault: InputError | undefined;
  const plugin: Plugin<KubernetesOptions> = {
    ...over,
    async create(options, context) {
      try {
        return await over.create?.(options, context);
      } catch (error) {
        if (error instanceof InputError && !("complaints" in error)) fault = error;
        throw error;
      }
    },
  };
  try {
    return await start({ name: plugin.name, load: async () => plugin });
  } catch (error) {
    throw fault ? new ManifestFault(fault.message, { cause: fault }) : error;
  }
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
