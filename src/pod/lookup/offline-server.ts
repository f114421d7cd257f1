// Our own server, in this process, over the objects of manifests.

import { parseCorefile } from "../../corefile/parse.ts";
import { Rcode } from "../../dns/codes.ts";
import { DNS_PORT } from "../../dns/message.ts";
import { optionsOf } from "../../installation/parsed-plugins.ts";
import { remotePluginsIn, withoutRemoteZones } from "../../installation/remote-zones.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import { kubernetes, kubernetesOver } from "../../plugins/kubernetes/index.ts";
import type { KubernetesOptions } from "../../plugins/kubernetes/options.ts";
import { withUserPlugins } from "../../plugins/load.ts";
import { type EmbeddedServer, startEmbedded } from "../../server/embedded.ts";
import { thisHost } from "../../server/host.ts";
import type { Reply } from "../../server/outcome.ts";
import type { Plugin, PluginEntry } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import type { TraceStep } from "../../server/trace-steps.ts";
import { InputError } from "../../text/input-error.ts";
import { printable } from "../../text/printable.ts";

export interface OfflineCluster {
  readonly manifests: readonly Manifest[];
  /** The Pod that asks, if `manifests` have none with an address. Only `isolate` is told of it. */
  readonly madeUpClient: Manifest | undefined;
  readonly load: readonly string[];
  readonly nodeResolvConf: string | undefined;
  readonly warn: (text: string) => void;
}

export interface OfflineServer extends Pick<EmbeddedServer, "ask" | "close"> {
  /** Where its Corefile comes from, unless that is our own. */
  readonly corefile?: string;
  /** The cluster domains that a Corefile among the manifests serves. */
  readonly domains?: readonly string[];
  /** Whether its answers depend on which Pod asks. */
  readonly isolates?: boolean;
}

/** The fault is in a manifest, whatever the Corefile says. */
export class ManifestFault extends InputError {}

const REVERSE_ZONES = "in-addr.arpa ip6.arpa";

/** With a Corefile of our own, which has no plugin that could open a socket. */
export async function startPlainServer(cluster: OfflineCluster, domain: string): Promise<OfflineServer> {
  const text = `. {\nkubernetes ${domain || "."} ${REVERSE_ZONES} {\npods insecure\nfallthrough ${REVERSE_ZONES}\n}\nupstream\n}`;
  const server = await startWithManifests(cluster, (kubernetes) =>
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
  const { load, nodeResolvConf, warn } = cluster;
  const plugins = await withUserPlugins(load, process.cwd());
  const corefile = parseCorefile(text, conf, { env: process.env });
  const server = await startWithManifests(cluster, (kubernetes) =>
    startEmbedded(corefile, {
      plugins: withoutRemoteZones(replaced(plugins, kubernetes), asUnsent),
      host: { ...thisHost(), ...(nodeResolvConf && { resolvConf: nodeResolvConf }) },
      dnsPort: DNS_PORT,
      log: warningsTo(warn),
    }),
  );
  const ask: OfflineServer["ask"] = async (request, ownAddresses) => {
    const { reply, steps } = await server.ask(request, ownAddresses);
    return { reply, steps: markUnsent(steps, remotePluginsIn(server.plan)) };
  };
  if (servesPlainDns(server)) return { ask, close: server.close, corefile: conf, isolates: isolates(server) };
  await server.close();
  throw new InputError(printable(`${conf}: ${NO_PLAIN_DNS}`));
}

export const NO_PLAIN_DNS = "no block serves plain DNS, which is all that a Pod's resolver speaks";

export function servesPlainDns({ listenAddresses }: EmbeddedServer): boolean {
  return listenAddresses.some(({ scheme }) => scheme === "dns");
}

export function isolates({ plan }: EmbeddedServer): boolean {
  return optionsOf(plan.blocks, "kubernetes").some(({ isolation }) => isolation);
}

/** What a query gets that is not sent. With a failure, an alias of an outside name would lose its CNAME. */
export function asUnsent(query: Query): Reply {
  return query.deny(Rcode.NOERROR, []);
}

/** Turns the empty replies that `plugins` got from `asUnsent` into NOT_SENT. */
export function markUnsent(steps: readonly TraceStep[], plugins: readonly string[]): TraceStep[] {
  return steps.map((step) => {
    const isUnsent = step.kind === "answer" && step.rcode === "NOERROR" && plugins.includes(step.plugin);
    return isUnsent ? { ...step, rcode: "NOT_SENT" } : step;
  });
}

export function replaced(plugins: readonly PluginEntry[], ...others: readonly PluginEntry[]): PluginEntry[] {
  return plugins.map((entry) => others.find(({ name }) => name === entry.name) ?? entry);
}

/** For a server's log. */
export function warningsTo(warn: (text: string) => void): (line: string) => void {
  return (line) => /^\[(WARNING|ERROR|FATAL)\]/.test(line) && warn(`the server logs: ${line.trim()}`);
}

/** Gives `start` a `kubernetes` that reads the manifests. The server would blame their faults on its directive. */
export async function startWithManifests<Server>(
  { manifests, madeUpClient }: OfflineCluster,
  start: (kubernetes: PluginEntry) => Promise<Server>,
): Promise<Server> {
  let fault: InputError | undefined;
  const plugin: Plugin<KubernetesOptions> = {
    ...kubernetes,
    async create(options, context) {
      try {
        const known = options.isolation && madeUpClient ? [...manifests, madeUpClient] : manifests;
        return await kubernetesOver(known).create?.(options, context);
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
  create: () => () => asUnsent,
};

/** Hides our Corefile's lines, which the user cannot look into, and marks the stand-in's reply as not sent. */
function withoutOurCorefile(step: TraceStep): TraceStep {
  if (step.kind === "block") return { ...step, at: "" };
  return step.kind === "answer" && step.plugin === STAND_IN.name ? { ...step, plugin: "", rcode: "NOT_SENT" } : step;
}
