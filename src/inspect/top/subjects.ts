import { keyOf } from "../../kube/resources.ts";
import type { Identity } from "../clients.ts";

/** What a row is about. */
export interface Subject {
  readonly key: string;
  /** Of the Kubernetes object, if it is one. */
  readonly kind?: string;
}

export type ClientGrouping = "workload" | "namespace" | "client";

export function subjectOf({ address, pod, node }: Identity, by: ClientGrouping): Subject {
  if (!pod) return node ? { key: node, kind: "Node" } : { key: address };
  const { namespace, name, workload } = pod;
  if (by === "namespace") return { key: namespace, kind: "Namespace" };
  if (by === "client") return { key: keyOf({ namespace, name }), kind: "Pod" };
  return { key: keyOf({ namespace, name: workload.name }), kind: workload.kind };
}

/** As in `Deployment shop/web`. No two subjects have the same. */
export function titleOf({ key, kind }: Subject): string {
  return kind ? `${kind} ${key}` : key;
}
