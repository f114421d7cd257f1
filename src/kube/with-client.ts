import { InputError } from "../text/input-error.ts";
import { ApiError } from "./api-error.ts";
import { KubeClient } from "./client.ts";
import type { Credentials } from "./credentials.ts";
import { type KubeconfigChoice, kubeconfigCredentials } from "./kubeconfig.ts";

/** Shorter than the server's, as someone is waiting at a terminal. */
const SILENCE_TIMEOUT_MS = 10_000;

/** Lends a command the kubeconfig's cluster. A failed request becomes an InputError. */
export async function withClient<Result>(
  choice: KubeconfigChoice,
  use: (client: KubeClient) => Promise<Result>,
): Promise<Result> {
  return withClientFor(await kubeconfigCredentials(choice), use);
}

/** `withClient` for credentials that may come from elsewhere, as a Pod's do. */
export async function withClientFor<Result>(
  credentials: Credentials,
  use: (client: KubeClient) => Promise<Result>,
): Promise<Result> {
  const client = new KubeClient(credentials, { silenceTimeoutMs: SILENCE_TIMEOUT_MS, retriesReads: true });
  try {
    return await use(client);
  } catch (cause) {
    throw cause instanceof ApiError ? new InputError(cause.message, { cause }) : cause;
  } finally {
    client.close();
  }
}
