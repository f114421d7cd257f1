// The server that a Corefile among the manifests describes. It sends nothing, and reads no file of this machine.

import { formatIp, formatScopedIp } from "../../dns/ip.ts";
import { formatName, withoutFinalDot } from "../../dns/name.ts";
import { kubernetesZonesOf } from "../../installation/cluster-zones.ts";
import { type OutsidePodServer, startOutsidePod } from "../../installation/embedded.ts";
import { describe, type Installation } from "../../installation/installation.ts";
import { remotePluginsIn } from "../../installation/remote-zones.ts";
import { readResolvConf } from "../../net/resolv-conf.ts";
import { cache } from "../../plugins/cache/index.ts";
import { withUserPlugins } from "../../plugins/load.ts";
import { SYSTEM_RESOLV_CONF } from "../../server/host.ts";
import type { PluginEntry } from "../../server/plugin.ts";
import type { TraceStep } from "../../server/trace-steps.ts";
import { InputError } from "../../text/input-error.ts";
import { readPodFacts } from "../pod-facts.ts";
import { NO_CLIENT } from "../route.ts";
import {
  asUnsent,
  isolates,
  ManifestFault,
  markUnsent,
  NO_PLAIN_DNS,
  type OfflineCluster,
  type OfflineServer,
  replaced,
  servesPlainDns,
  startWithManifests,
  warningsTo,
} from "./offline-server.ts";

/** A real cache could hold only the empty replies to unsent queries, and would pass them off as answers. */
const IDLE_CACHE: PluginEntry = { name: cache.name, load: async () => ({ ...cache, create: () => undefined }) };

const UNKNOWN_CLIENT =
  "the Corefile's acl or view may go by the Pod's address, which is not known; give one with --client";

/** Resolves to the reason if it cannot answer for the cluster here. */
export async function startInstalledServer(
  cluster: OfflineCluster,
  installation: Installation,
): Promise<OfflineServer | string> {
  const { load, nodeResolvConf, warn } = cluster;
  const corefile = describe(installation.configMap);
  const plugins = await withUserPlugins(load, process.cwd());
  // What it logs at the start matters only if it is used.
  const early: string[] = [];
  let tell = (text: string): void => void early.push(text);
  const server = await startWithManifests(cluster, (kubernetes) =>
    startOutsidePod(installation, {
      plugins: replaced(plugins, kubernetes, IDLE_CACHE),
      asksUpstreams: false,
      unsent: asUnsent,
      resolvConf: nodeResolvConf || undefined,
      log: warningsTo((text) => tell(text)),
    }),
  ).catch((error) => {
    if (error instanceof ManifestFault || !(error instanceof InputError)) throw error;
    return `that of ${corefile} does not load here: ${error.message.split("\n")[0]}`;
  });
  if (typeof server === "string") return server;

  const domains = kubernetesZonesOf(server.plan.blocks).map((zone) => withoutFinalDot(formatName(zone)));
  const unfitness = !servesPlainDns(server) ? NO_PLAIN_DNS : domains.length === 0 && 'no block has "kubernetes"';
  if (unfitness) {
    await server.close();
    return `in that of ${corefile}, ${unfitness}`;
  }
  warnOfStart(server, early, warn);
  tell = warn;

  const names = server.plan.blocks.flatMap((block) => block.plugins.map(({ plugin }) => plugin.name));
  const goesByClient = names.includes("acl") || names.includes("view");
  const madeUpAddresses = cluster.madeUpClient ? readPodFacts(cluster.madeUpClient).addresses.map(formatIp) : [];
  const offlinePlugins = ["forward", ...remotePluginsIn(server.plan)];
  const target = installation.services[0]?.dnsTarget;
  const port = server.listenAddresses.find((one) => one.scheme === "dns" && one.port === target)?.port;
  return {
    corefile,
    domains,
    isolates: isolates(server),
    close: server.close,
    async ask(request, ownAddresses) {
      if (goesByClient && [NO_CLIENT, ...madeUpAddresses].includes(request.client)) warn(UNKNOWN_CLIENT);
      const { reply, steps } = await server.ask({ ...request, port }, ownAddresses);
      return {
        reply,
        steps: markUnsent(steps, offlinePlugins).map((step) => inUsersTerms(step, installation, nodeResolvConf)),
      };
    },
  };
}

/** One warning tells of all the files that only the Pod has, in place of the server's own lines on them. */
function warnOfStart(server: OutsidePodServer, logged: readonly string[], warn: OfflineCluster["warn"]): void {
  const absent = [...new Set([...server.missingFiles.map(({ path }) => path), ...server.unseenImports])];
  // `hosts` reads it beside its inline entries, and a Pod's holds little but localhost.
  const named = absent.filter((path) => path !== "/etc/hosts").join(", ");
  if (named) warn(`the manifests lack files that the Corefile names, so answers may differ: ${named}`);
  for (const text of logged) if (!absent.some((path) => text.includes(path))) warn(text);
}

/** Names the manifest's line in place of the mounted file's, and the node's nameservers in place of resolv.conf. */
function inUsersTerms(step: TraceStep, { mounted }: Installation, nodeResolvConf: string | undefined): TraceStep {
  if (step.kind === "upstream" && nodeResolvConf) {
    const servers = readResolvConf(nodeResolvConf).nameservers.map(formatScopedIp).join(" ");
    return { ...step, upstream: step.upstream.replace(SYSTEM_RESOLV_CONF, servers || SYSTEM_RESOLV_CONF) };
  }
  if (step.kind !== "block" && step.kind !== "rule") return step;
  const [, file, line] = /^(.*):(\d+)$/.exec(step.at) ?? [];
  if (file === undefined) return step;
  const written = mounted.relocate({ file, line: Number(line), problem: "", fix: "" });
  return { ...step, at: `${written.file}:${written.line}` };
}
