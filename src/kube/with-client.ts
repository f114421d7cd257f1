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
  return withClientFor(await kubeconfigCredentials(choice), use, { silenceTimeoutMs: SILENCE_TIMEOUT_MS });
}

/** `withClient` for any credentials, such as a Job's. It is as patient as the server, unless told otherwise. */
export async function withClientFor<Result>(
  credentials: Credentials,
  use: (client: KubeClient) => Promise<Result>,
  patience: { readonly silenceTimeoutMs?: number } = {},
): Promise<Result> {
  const client = new KubeClient(credentials, { ...patience, retriesReads: true });
  try {
    return await use(client);
  } catch (cause) {
    throw cause instanceof ApiError ? new InputError(cause.message, { cause }) : cause;
  } finally {
    client.close();
  }
}
