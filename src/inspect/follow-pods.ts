import { setTimeout as sleep } from "node:timers/promises";
import { ApiError } from "../kube/api-error.ts";
import type { KubeClient } from "../kube/client.ts";
import { ANY_VERSION } from "../kube/resource-version.ts";
import { keyOf, PODS } from "../kube/resources.ts";
import type { Pod } from "./pod.ts";
import type { PodDirectory } from "./pod-directory.ts";

export interface PodScope {
  /** Without one, the whole cluster. */
  readonly namespace: string | undefined;
  readonly signal: AbortSignal;
}

/** In case a proxy ends each watch at once. */
const REWATCH_MS = 250;
const RELIST_MS = 5000;
/** So that a large cluster is not listed all the time. */
const RELIST_MS_PER_POD = 10;

/** Reads from the API server's cache, one Pod at a time. Returns the list's version. */
export async function listPods(client: KubeClient, directory: PodDirectory, scope: PodScope): Promise<string> {
  const gone = new Set(directory.pods().map(keyOf));
  const version = await client.list<Pod>(PODS, { ...scope, notOlderThan: ANY_VERSION }, (pod) => {
    gone.delete(keyOf(pod.metadata));
    directory.upsert(pod);
  });
  for (const key of gone) directory.remove(key);
  return version;
}

/** Keeps the directory current until the signal aborts. Unlike a Reflector, it also does for a user who may only list. */
export async function followPods(
  client: KubeClient,
  directory: PodDirectory,
  scope: PodScope,
  listedVersion: string,
): Promise<void> {
  const { signal } = scope;
  let version: string | undefined = listedVersion;
  while (!signal.aborted) {
    try {
      version ??= await listPods(client, directory, scope);
      await client.watch<Pod>(PODS, { ...scope, resourceVersion: version }, ({ type, object }) => {
        version = object.metadata.resourceVersion;
        if (type === "DELETED") directory.remove(keyOf(object.metadata));
        else if (type !== "BOOKMARK") directory.upsert(object);
      });
      await sleep(REWATCH_MS, undefined, { signal });
    } catch (error) {
      if (!(error instanceof ApiError || signal.aborted)) throw error;
      version = undefined;
      await sleep(RELIST_MS + RELIST_MS_PER_POD * directory.pods().length, undefined, { signal }).catch(() => {});
    }
  }
}
