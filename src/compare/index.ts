// From the command's options to a comparison that is ready to run.
import { resolve } from "node:path";
import { RecordType } from "../dns/codes.ts";
import { isLoopback, type SocketAddress } from "../dns/ip.ts";
import type { LowerName } from "../dns/name.ts";
import { optionsOf } from "../installation/parsed-plugins.ts";
import { ApiError } from "../kube/api-error.ts";
import type { KubeClient } from "../kube/client.ts";
import { type KubeconfigChoice, kubeconfigCredentials } from "../kube/kubeconfig.ts";
import { withClient } from "../kube/with-client.ts";
import { readManifests } from "../manifests/read.ts";
import { readResolvConf } from "../net/resolv-conf.ts";
import { withUserPlugins } from "../plugins/load.ts";
import type { Plan } from "../server/plan.ts";
import type { PluginEntry } from "../server/plugin.ts";
import { InputError } from "../text/input-error.ts";
import { type Cluster, liveCluster, manifestCluster } from "./cluster.ts";
import { Comparison } from "./comparison.ts";
import { type ComparedCorefile, corefileAmong, corefileOnDisk, planOf } from "./corefile.ts";
import { gatherQuestions } from "./gather.ts";
import { type OwnLink, ownLink } from "./own-link.ts";
import { Questions } from "./questions.ts";
import { addressLink, serviceLink } from "./remote-links.ts";
import { addReplayed } from "./replay.ts";
import { ComparedServer, type Link, type RemoteLink } from "./server.ts";

export type ServerChoice =
  | { readonly address: SocketAddress }
  | { readonly service: string; readonly namespace: string | undefined; readonly port: number };

export interface CompareOptions {
  readonly old: ServerChoice;
  readonly new?: ServerChoice;
  readonly conf?: string;
  readonly load?: readonly string[];
  readonly resolvConf?: string;
  readonly filename?: readonly string[];
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly namespace: string;
  readonly clusterDomain?: LowerName;
  readonly replay?: readonly string[];
  readonly rate: number;
}

type Warn = (text: string) => void;

/** What has been read from this machine. */
export interface Inputs {
  readonly options: CompareOptions;
  readonly plugins: readonly PluginEntry[];
  readonly conf: ComparedCorefile | undefined;
  readonly plan: Plan | undefined;
  readonly manifests: Cluster | undefined;
  readonly replayed: Questions;
  readonly warn: Warn;
}

/** It may wait for standard input, and opens nothing that would need closing. Throws an InputError. */
export async function readInputs(options: CompareOptions, warn: Warn): Promise<Inputs> {
  const plugins = await withUserPlugins(options.load ?? [], process.cwd());
  const conf = options.conf === undefined ? undefined : corefileOnDisk(options.conf);
  const plan = conf && (await planOf(conf.corefile, plugins));
  if (options.resolvConf !== undefined) readResolvConf(options.resolvConf);
  const paths = options.filename ?? manifestsNamedIn(plan);
  const manifests = paths.length > 0 ? manifestCluster(readManifests(paths), warn) : undefined;
  const replayed = new Questions();
  for (const path of options.replay ?? []) addReplayed(path, replayed, warn);
  return { options, plugins, conf, plan, manifests, replayed, warn };
}

/** Lends `use` the comparison, and closes what it needed. Throws an InputError. */
export async function withComparison(inputs: Inputs, use: (comparison: Comparison) => Promise<void>): Promise<void> {
  const { options, manifests } = inputs;
  const choice = { file: options.kubeconfig, context: options.context };
  if (!(await needsApiServer(inputs, choice))) return compare(inputs, manifests, undefined, use);
  return withClient(choice, (client) => compare(inputs, manifests ?? liveCluster(client, choice), client, use));
}

function manifestsNamedIn(plan: Plan | undefined): string[] {
  return (plan?.blocks ?? []).flatMap((block) =>
    optionsOf([block], "kubernetes").flatMap(({ manifests }) =>
      manifests === undefined ? [] : resolve(block.settings.root ?? "", manifests),
    ),
  );
}

/** Without a kubeconfig, a Corefile or a log still gives something to ask. */
async function needsApiServer({ options, manifests, warn }: Inputs, choice: KubeconfigChoice): Promise<boolean> {
  if ([options.old, options.new].some((server) => server && "service" in server)) return true;
  if (manifests) return false;
  const canDoWithout = options.conf !== undefined || (options.new !== undefined && options.replay !== undefined);
  if ((choice.file ?? choice.context) !== undefined) return true;
  try {
    await kubeconfigCredentials(choice);
    return true;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (!canDoWithout) throw new InputError(`${error.message}; without a cluster, give -f`, { cause: error });
    warn(`no cluster's names are asked: ${error.message}`);
    return false;
  }
}

async function compare(
  inputs: Inputs,
  cluster: Cluster | undefined,
  client: KubeClient | undefined,
  use: (comparison: Comparison) => Promise<void>,
): Promise<void> {
  const { options, plugins, warn } = inputs;
  const links: Link[] = [];
  const opened = <Opened extends Link>(link: Opened): Opened => {
    links.push(link);
    return link;
  };
  const reach = async (server: ServerChoice): Promise<RemoteLink> => {
    if ("address" in server) return opened(await addressLink(server.address));
    const { service: name, namespace = options.namespace, port } = server;
    return opened(await serviceLink(client as KubeClient, { name, namespace, port }));
  };
  try {
    const old = await reach(options.old);
    const corefile = inputs.conf ?? (await findCorefile(cluster, inputs));
    const { questions, facts } = await gatherQuestions({
      cluster,
      plan: inputs.plan ?? (corefile && (await planOf(corefile.corefile, plugins))),
      files: corefile?.files,
      replayed: inputs.replayed,
      givenZone: options.clusterDomain,
      warn,
    });
    let candidate: Link & Partial<OwnLink>;
    if (options.new) candidate = await reach(options.new);
    else {
      const own = corefile as ComparedCorefile;
      const port = own.port ?? ("address" in options.old ? options.old.address.port : undefined);
      candidate = opened(await ownLink(old, { ...own, port, cluster, plugins, resolvConf: options.resolvConf, warn }));
    }
    if (questions.size === 0) throw new InputError("there is nothing to ask; give -f, --kubeconfig or --replay");
    if (old.label === candidate.label) warn("--old and --new are the same server");
    // Both by one protocol, as a datagram may leave out additional records that a stream has room for.
    const protocol = old.hasUdp && candidate.hasUdp ? "udp" : "tcp";
    const probe = { name: facts.zones[0] as LowerName, type: RecordType.SOA };
    const paced = (link: Link): ComparedServer => new ComparedServer(link, protocol, options.rate, probe);
    const placement = {
      missingFiles: candidate.missingFiles ?? [],
      remotePlugins: candidate.remotePlugins,
      hasOtherCorefile: inputs.conf !== undefined,
      isBesideOld: old.addresses.some(isLoopback),
    };
    await use(new Comparison([paced(old), paced(candidate)], questions, facts, placement));
  } finally {
    for (const link of links) await link.close();
  }
}

/** With `--new` it only adds questions, and can be done without. */
async function findCorefile(
  cluster: Cluster | undefined,
  { options, warn }: Inputs,
): Promise<ComparedCorefile | undefined> {
  const { old } = options;
  const service = "service" in old ? old : undefined;
  try {
    const manifests = (await cluster?.installedIn(service?.namespace ?? options.namespace)) ?? [];
    return corefileAmong(manifests, service?.service);
  } catch (cause) {
    if (!(cause instanceof InputError || cause instanceof ApiError)) throw cause;
    if (!options.new) {
      const advice = options.filename ? "add its ConfigMap to -f" : "name its namespace with -n";
      throw new InputError(`found no Corefile to run: ${cause.message}; ${advice}, or give -conf or --new`, { cause });
    }
    if (cluster && !options.filename) warn(`the Corefile's names are not asked: ${cause.message}`);
    return undefined;
  }
}
