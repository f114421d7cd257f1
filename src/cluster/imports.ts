// From the objects of the Multi-Cluster Services API (KEP-1645) to entries.
import { MAX_LABEL_BYTES } from "../dns/name.ts";
import { NAMESPACE_NAME } from "../kube/resources.ts";
import type { ServiceEntry, SliceEntry } from "./entries.ts";
import { type ClusterObject, EMPTY_LABEL, fitting, type SliceObject, serviceEntry, sliceEntry } from "./objects.ts";
import { intern, pack } from "./packed.ts";

export const IMPORT_NAME_LABEL = "multicluster.kubernetes.io/service-name";
const SOURCE_CLUSTER_LABEL = "multicluster.kubernetes.io/source-cluster";

/** The API server checks a custom resource only as far as its definition asks, so a field may hold anything. */
type Unchecked<Field extends string> = { readonly [Name in Field]?: unknown } | null;

export type ImportObject = ClusterObject & { readonly spec?: Unchecked<"type" | "ips" | "ports"> };

/** Undefined if its name is no DNS label, and as in CoreDNS for a ClusterSetIP import without ports. */
export function importEntry({ metadata, spec }: ImportObject): ServiceEntry | undefined {
  if (!NAMESPACE_NAME.test(metadata.name)) return undefined;
  const isHeadless = spec?.type === "Headless";
  const ports = listOf(spec?.ports).flatMap((port) => portOf(port as Unchecked<never>) ?? []);
  if (!isHeadless && ports.length === 0) return undefined;
  const clusterIPs = isHeadless
    ? ["None"]
    : listOf(spec?.ips)
        .map(textOf)
        .filter((ip) => ip !== "None");
  return { ...serviceEntry({ metadata, spec: { clusterIPs, ports } }), kind: "import" };
}

/** Undefined for a slice that belongs to no import or has no ready endpoint. */
export function importSliceEntry(slice: SliceObject, usePodNames: boolean): SliceEntry | undefined {
  const entry = sliceEntry(slice, usePodNames, IMPORT_NAME_LABEL);
  // A cluster's id may have a dot (KEP-2149).
  const id = fitting(slice.metadata.labels?.[SOURCE_CLUSTER_LABEL], MAX_LABEL_BYTES);
  const cluster = id && !EMPTY_LABEL.test(id) ? intern(pack(id.split("."))) : "";
  return entry && { ...entry, kind: "import-slice", cluster };
}

function portOf(fields: Unchecked<"name" | "protocol" | "port">) {
  const { name, protocol, port } = fields ?? {};
  if (typeof port !== "number" || !Number.isInteger(port) || port < 0 || port > 0xffff) return undefined;
  // Each becomes a label, after an underscore.
  const label = (value: unknown): string => fitting(textOf(value), MAX_LABEL_BYTES - 1);
  return { name: label(name), protocol: label(protocol), port };
}

function listOf(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

function textOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}
