// How a cluster's DNS Service is recognised: that of a distribution, of the chart, or of the operator.
import type { Scope } from "../kube/resources.ts";
import type { Labels } from "../kube/selector.ts";
import { fieldAt, type Manifest } from "../manifests/manifest.ts";
import { DEFAULT_NAMESPACE, WORKLOAD_NAME } from "../operator/names.ts";

export const DNS_NAMESPACES: readonly string[] = ["kube-system", "openshift-dns", DEFAULT_NAMESPACE];

type Mark = { readonly name: string; readonly isCommon?: true } | { readonly label: string; readonly value: string };

/** The likeliest first. Where we run beside `kube-dns`, the kubelets still point at that. */
const MARKS: readonly Mark[] = [
  { name: "kube-dns" },
  // Elsewhere than in the usual namespaces, this is somebody's own CoreDNS.
  { name: "coredns", isCommon: true },
  { name: WORKLOAD_NAME },
  { label: "k8s-app", value: "kube-dns" },
  { label: "app.kubernetes.io/name", value: "portolan" },
];

/** The Services and their Pods both carry these. */
export const DNS_LABEL_SCOPES: readonly Scope[] = MARKS.flatMap((mark) =>
  "label" in mark ? { labelSelector: `${mark.label}=${mark.value}` } : [],
);

export const DNS_SERVICE_SCOPES: readonly Scope[] = [
  ...MARKS.flatMap((mark) => ("name" in mark ? { fieldSelector: `metadata.name=${mark.name}` } : [])),
  ...DNS_LABEL_SCOPES,
];

export interface ServiceMetadata {
  readonly name?: string | undefined;
  readonly namespace?: string | undefined;
  readonly labels?: Labels | null | undefined;
}

/** The lower, the likelier that this is the cluster's DNS. Undefined if nothing says that it is. */
export function dnsRankOf({ name, namespace = "", labels }: ServiceMetadata): number | undefined {
  const isInUsualNamespace = DNS_NAMESPACES.includes(namespace);
  const rank = MARKS.findIndex((mark) =>
    "name" in mark ? mark.name === name && (isInUsualNamespace || !mark.isCommon) : labels?.[mark.label] === mark.value,
  );
  return rank < 0 ? undefined : rank + (isInUsualNamespace ? 0 : MARKS.length);
}

export function dnsRankOfManifest({ name, namespace, object }: Manifest): number | undefined {
  return dnsRankOf({ name, namespace, labels: fieldAt(object, ["metadata", "labels"]) as Labels | undefined });
}

/** Whether its name and place alone say so. A label is also on the Services for metrics. */
export function hasDnsName({ name, namespace = "" }: ServiceMetadata): boolean {
  return DNS_NAMESPACES.includes(namespace) && MARKS.some((mark) => "name" in mark && mark.name === name);
}
