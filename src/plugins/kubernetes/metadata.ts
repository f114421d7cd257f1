import { unpack } from "../../cluster/packed.ts";
import type { Bytes } from "../../dns/bytes.ts";
import { formatName, joinLabels } from "../../dns/name.ts";
import type { ZoneSet } from "../../dns/zone-map.ts";
import type { Query } from "../../server/query.ts";
import type { Cluster } from "./cluster.ts";

type Metadata = Map<string, () => string>;

/** Describes the Pod that asks, and the parts of the name that it asks for. */
export function describeQuery(cluster: Cluster, zones: ZoneSet, query: Query, metadata: Metadata): void {
  const pod = cluster.clientPod(query.client.address);
  if (pod) {
    const [name = "", namespace = ""] = unpack(pod.key);
    metadata.set("kubernetes/client-namespace", () => namespace).set("kubernetes/client-pod-name", () => name);
    for (const [key, value] of Object.entries<string>(JSON.parse(pod.labels))) {
      metadata.set(`kubernetes/client-label/${key}`, () => value);
    }
  }
  const zone = zones.match(query.name);
  if (!zone) return;
  const isMulticluster = cluster.options.multicluster.includes(zone);
  const zonal = cluster.options.zonal && !isMulticluster;
  describeName(unpack(query.name.slice(0, -zone.length)), { zonal, isMulticluster }, metadata);
}

function describeName(
  labels: Bytes[],
  { zonal, isMulticluster }: { zonal: boolean; isMulticluster: boolean },
  metadata: Metadata,
): void {
  const [kind = "", namespace = "", service = "", first = "", second = "", ...rest] = labels.reverse();
  const isZonal = zonal && first === "_zone" && (second === "pin" || second === "prefer") && rest.length > 0;
  if (!["", "svc", "pod"].includes(kind) || (rest.length > 0 && !isZonal)) {
    metadata.set("kubernetes/parse-error", () => "invalid query name");
    return;
  }
  const isInCluster = isMulticluster && second !== "" && !first.startsWith("_") && !second.startsWith("_");
  const isPort = second !== "" && !isZonal && !isInCluster;
  metadata
    .set("kubernetes/kind", () => kind)
    .set("kubernetes/namespace", () => textOf(namespace))
    .set("kubernetes/service", () => textOf(service))
    .set("kubernetes/endpoint", () => (isInCluster ? textOf(second) : second ? "" : textOf(first)))
    .set("kubernetes/port-name", () => (isPort ? textOf(second).replace(/^_/, "") : ""))
    .set("kubernetes/protocol", () => (isPort ? textOf(first).replace(/^_/, "") : ""));
  if (isMulticluster) metadata.set("kubernetes/cluster", () => (isInCluster ? textOf(first) : ""));
  if (zonal) metadata.set("kubernetes/zone", () => rest.map(textOf).reverse().join("."));
}

function textOf(label: Bytes): string {
  return label && formatName(joinLabels([label])).slice(0, -1);
}
