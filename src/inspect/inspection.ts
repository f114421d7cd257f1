import type { KubeClient } from "../kube/client.ts";
import { kubeconfigCredentials } from "../kube/kubeconfig.ts";
import { withClient } from "../kube/with-client.ts";
import { InputError } from "../text/input-error.ts";
import { Clients, WHOLE_NAMESPACE } from "./clients.ts";
import type { Owner } from "./pod.ts";
import type { Replica } from "./replica.ts";
import { findReplicas, type ReplicaOptions, requireKubeconfig } from "./replicas.ts";

export interface InspectionOptions extends ReplicaOptions {
  readonly pod?: Owner | undefined;
  readonly client?: string | undefined;
  readonly namespace?: string | undefined;
}

export interface InspectionNeeds {
  /** Whether the output is about Pods, so that even with `--admin` a cluster is worth looking for. */
  readonly wantsPods: boolean;
  /** Whether the command runs on. */
  readonly follows: boolean;
  warn(warning: string): void;
}

/** What `top` and `tail` work with: the servers, and whose queries to ask them about. */
export interface Inspection {
  /** As they are now. If they cannot be found again, as they were. */
  replicas(): Promise<readonly Replica[]>;
  /** Those that `--pod`, `-n` or `--client` mean now. Undefined for all. */
  addresses(): Promise<readonly string[] | undefined>;
  /** Undefined without a cluster. */
  readonly clients: Clients | undefined;
}

export async function withInspection(
  options: InspectionOptions,
  needs: InspectionNeeds,
  use: (inspection: Inspection) => Promise<void>,
): Promise<void> {
  const choice = { file: options.kubeconfig, context: options.context };
  const inspect = (client?: KubeClient): Promise<void> => run(options, needs, client, use);
  if (!options.admin) await requireKubeconfig(options);
  if (!options.admin || options.pod || options.namespace || choice.file || choice.context)
    return withClient(choice, inspect);
  if (!needs.wantsPods) return inspect();
  try {
    await kubeconfigCredentials(choice);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    needs.warn(`clients stay addresses: ${error.message}`);
    return inspect();
  }
  return withClient(choice, inspect);
}

async function run(
  options: InspectionOptions,
  { follows, warn }: InspectionNeeds,
  client: KubeClient | undefined,
  use: (inspection: Inspection) => Promise<void>,
): Promise<void> {
  const closing = new AbortController();
  const { signal } = closing;
  try {
    let replicas = await findReplicas(options, client, signal);
    let isFirstLook = true;
    const namespace = options.namespace ?? client?.credentials.namespace ?? "default";
    const chosen = options.pod ?? (options.namespace && !options.client ? WHOLE_NAMESPACE : undefined);
    const clients = client && (await Clients.read(client, { namespace, chosen, follows, signal, warn }));
    await use({
      clients,
      addresses: async () => (options.client ? [options.client] : clients?.chosenAddresses()),
      async replicas() {
        if (!isFirstLook) replicas = await findReplicas(options, client, signal).catch(() => replicas);
        isFirstLook = false;
        return replicas;
      },
    });
  } finally {
    closing.abort();
  }
}
