// What an index keeps of Namespaces and Pods for `isolate`. Without it, entries have none of these fields.
import type { NamespaceEntry, PodEntry } from "./entries.ts";
import { type ClusterObject, namespaceEntry, type PodObject, podEntry } from "./objects.ts";
import { intern } from "./packed.ts";
import type { Selection } from "./source.ts";

export function selectedNamespace(namespace: ClusterObject, { tenantLabel }: Selection): NamespaceEntry {
  const entry = namespaceEntry(namespace);
  if (tenantLabel === undefined) return entry;
  const labels = namespace.metadata.labels ?? {};
  return {
    ...entry,
    tenant: Object.hasOwn(labels, tenantLabel) ? intern(`${tenantLabel}=${labels[tenantLabel]}`) : "",
  };
}

/** As in CoreDNS, a terminating Pod is not taken up. Under `isolate` it is, since it still looks names up. */
export function selectedPod(pod: PodObject, { tenantLabel }: Selection): PodEntry | undefined {
  const isTerminating = Boolean(pod.metadata.deletionTimestamp);
  const entry = podEntry(pod);
  if (!entry || tenantLabel === undefined) return isTerminating ? undefined : entry;
  return { ...entry, addressUse: pod.spec?.hostNetwork ? "node" : isTerminating ? "leaving" : "own" };
}
