// The cluster whose names are compared: manifests, or what an API server holds.

import { ApiSource } from "../cluster/api-source.ts";
import type { IndexEntry } from "../cluster/entries.ts";
import { importEntry, importSliceEntry } from "../cluster/imports.ts";
import { candidatesOf, selectEntries } from "../cluster/manifest-entries.ts";
import { fixedSource } from "../cluster/manifest-source.ts";
import { type ClusterObject, namespaceEntry, podEntry, serviceEntry, sliceEntry } from "../cluster/objects.ts";
import { type ClusterSource, type Selection, untilState } from "../cluster/source.ts";
import { fetchManifests } from "../installation/fetch.ts";
import type { KubeClient } from "../kube/client.ts";
import { type KubeconfigChoice, kubeconfigCredentials } from "../kube/kubeconfig.ts";
import { ANY_VERSION } from "../kube/resource-version.ts";
import { ENDPOINT_SLICES, NAMESPACES, PODS, type Resource, SERVICE_IMPORTS, SERVICES } from "../kube/resources.ts";
import type { Logger } from "../log/logger.ts";
import type { Manifest } from "../manifests/manifest.ts";
import { runAtOnce } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";

export interface Cluster {
  /** All objects, whatever the Corefile selects. An API server's Pods are many, and come only if `pods` is set. */
  forEach(wanted: Pick<Selection, "pods" | "podNames" | "imports">, take: (entry: IndexEntry) => void): Promise<void>;
  /** Objects among which the Corefile may be. */
  installedIn(namespace: string): Promise<readonly Manifest[]>;
  /** For the server in this process. It is complete, and follows changes. */
  openSource(selection: Selection, log: Logger): Promise<ClusterSource>;
}

const SYNC_LIMIT_MS = 120_000;

export function manifestCluster(manifests: readonly Manifest[], warn: (text: string) => void): Cluster {
  return {
    async forEach(wanted, take) {
      const all = { ...wanted, labels: "", namespaceLabels: "", endpoints: true, pods: true };
      const tables = runAtOnce(selectEntries([runAtOnce(candidatesOf(manifests, all, warn))], all));
      for (const table of Object.values(tables)) for (const entry of table.values()) take(entry);
    },
    installedIn: async () => manifests,
    openSource: async (selection, log) => fixedSource(manifests, selection, log),
  };
}

export function liveCluster(client: KubeClient, choice: KubeconfigChoice): Cluster {
  return {
    async forEach({ pods, podNames, imports }, take) {
      const list = (resource: Resource, entryOf: (object: ClusterObject) => IndexEntry | undefined): Promise<unknown> =>
        client.list<ClusterObject>(resource, { notOlderThan: ANY_VERSION }, (object) => {
          const entry = entryOf(object);
          if (entry) take(entry);
        });
      await list(NAMESPACES, namespaceEntry);
      await list(SERVICES, serviceEntry);
      await list(ENDPOINT_SLICES, (slice) => sliceEntry(slice, podNames));
      if (imports) {
        await list(SERVICE_IMPORTS, importEntry);
        await list(ENDPOINT_SLICES, (slice) => importSliceEntry(slice, podNames));
      }
      if (pods) await list(PODS, podEntry);
    },
    installedIn: (namespace) => fetchManifests(client, namespace),
    async openSource(selection, log) {
      const source = await ApiSource.open({
        selection,
        log,
        client: {},
        openCredentials: () => kubeconfigCredentials(choice),
        restore: async () => undefined,
        onSliceEvent() {},
      });
      const { index } = source;
      await untilState(index, () => index.isComplete, AbortSignal.timeout(SYNC_LIMIT_MS)).catch(async (cause) => {
        const awaited = source.awaited();
        await source.close();
        throw new InputError(`gave up waiting for ${awaited}`, { cause });
      });
      return source;
    },
  };
}
