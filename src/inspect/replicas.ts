import { setMaxListeners } from "node:events";
import { connect } from "node:net";
import type { KubeClient } from "../kube/client.ts";
import { kubeconfigCredentials } from "../kube/kubeconfig.ts";
import { withClient } from "../kube/with-client.ts";
import { InputError } from "../text/input-error.ts";
import { AdminClient, type AdminLink } from "./admin-client.ts";
import { findDnsPods } from "./dns-pods.ts";
import { podLink } from "./pod-link.ts";
import type { Replica } from "./replica.ts";

export interface AdminAddress {
  /** As the user wrote it. */
  readonly text: string;
  readonly host: string;
  readonly port: number;
}

export interface ReplicaOptions {
  readonly admin?: readonly AdminAddress[] | undefined;
  readonly dnsNamespace?: string | undefined;
  readonly dnsSelector?: string | undefined;
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

/**
 * Lends `use` the servers of `--admin`, or else the cluster's DNS Pods, and ends their requests afterwards. There is at
 * least one, or this throws an InputError. Pass `client` if the cluster is open already.
 */
export async function withReplicas<Result>(
  options: ReplicaOptions,
  use: (replicas: readonly Replica[]) => Promise<Result>,
  client?: KubeClient,
): Promise<Result> {
  if (!options.admin && !client) {
    const choice = { file: options.kubeconfig, context: options.context };
    await requireKubeconfig(options);
    return withClient(choice, (opened) => withReplicas(options, use, opened));
  }
  const closing = new AbortController();
  try {
    return await use(await findReplicas(options, client, closing.signal));
  } finally {
    closing.abort();
  }
}

/** Someone with no cluster at hand may not know of the other way. */
export async function requireKubeconfig({ kubeconfig, context }: ReplicaOptions): Promise<void> {
  if (kubeconfig || context) return;
  await kubeconfigCredentials().catch((cause) => {
    if (!(cause instanceof InputError)) throw cause;
    throw new InputError(`${cause.message}; give --kubeconfig, or a server's port with --admin`, { cause });
  });
}

/** For a command that runs on, and so looks more than once. Their requests end when `closed` aborts. */
export async function findReplicas(
  options: ReplicaOptions,
  client: KubeClient | undefined,
  closed: AbortSignal,
): Promise<Replica[]> {
  setMaxListeners(0, closed);
  const { admin } = options;
  if (admin || !client) return (admin ?? []).map((address) => new AdminClient(address.text, direct(address), closed));
  const pods = await findDnsPods(client, options);
  return pods.map((pod) => new AdminClient(pod.metadata.name, podLink(client, pod), closed));
}

function direct({ host, port }: AdminAddress): AdminLink {
  return {
    connect: async (signal) => connect({ host, port, signal }),
    whenRefused: "nothing listens there; is the server running with -admin?",
  };
}
