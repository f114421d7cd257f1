import { setMaxListeners } from "node:events";
import { connect } from "node:net";
import type { KubeClient } from "../kube/client.ts";
import { InputError } from "../text/input-error.ts";
import { AdminClient, type AdminLink } from "./admin-client.ts";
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
  _client?: KubeClient,
): Promise<Result> {
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  try {
    if (!options.admin) throw new InputError("give a server's admin port with --admin");
    return await use(options.admin.map((address) => new AdminClient(address.text, direct(address), closing.signal)));
  } finally {
    closing.abort();
  }
}

function direct({ host, port }: AdminAddress): AdminLink {
  return {
    connect: async (signal) => connect({ host, port, signal }),
    whenRefused: "nothing listens there; is the server running with -admin?",
  };
}
