import { unpack } from "../../cluster/packed.ts";
import type { Bytes } from "../../dns/bytes.ts";
import { formatName, joinLabels } from "../../dns/name.ts";
import type { ZoneSet } from "../../dns/zone-map.ts";
import type { Query } from "../../server/query.ts";
import type { Cluster } from "./cluster.ts";

/** Describes the Pod that asks, and the parts of the name that it asks for. */
export function describeQuery(cluster: Cluster, zones: ZoneSet, query: Query, labels: Map<string, () => string>): void {
  const setAll = (prefix: string, values: Readonly<Record<string, string>>): void => {
    for (const [name, value] of Object.entries(values)) labels.set(prefix + name, () => value);
  };
  const [pod] = cluster.index.podsAt(query.client.address);
  if (pod) {
    const [name = "", namespace = ""] = unpack(pod.key);
    setAll("kubernetes/client-", { namespace, "pod-name": name });
    setAll("kubernetes/client-label/", JSON.parse(pod.labels));
  }
  const zone = zones.match(query.name);
  if (!zone) return;
  const parts = partsOf(unpack(query.name.slice(0, -zone.length)).map(labelText), cluster.options.zonal);
  setAll("kubernetes/", parts ?? { "parse-error": "invalid query name" });
}

function labelText(label: Bytes): string {
  return formatName(joinLabels([label])).slice(0, -1);
}

function partsOf(labels: readonly string[], zonal: boolean): Record<string, string> | undefined {
  const [kind = "", namespace = "", service = "", ...rest] = labels.toReversed();
  if (!["", "svc", "pod"].includes(kind)) return undefined;
  const parts = { kind, namespace, service, endpoint: "", "port-name": "", protocol: "", ...(zonal && { zone: "" }) };
  const [first = "", second = ""] = rest;
  if (rest.length < 2) return { ...parts, endpoint: first };
  if (rest.length === 2) return { ...parts, protocol: first.replace(/^_/, ""), "port-name": second.replace(/^_/, "") };
  const isZonal = zonal && first === "_zone" && (second === "pin" || second === "prefer");
  return isZonal ? { ...parts, zone: rest.slice(2).reverse().join(".") } : undefined;
}
