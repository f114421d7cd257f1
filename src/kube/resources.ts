/** A kind of object, and where the API serves it. */
export interface Resource {
  readonly apiVersion: string;
  readonly kind: string;
  readonly plural: string;
}

export interface ObjectMetadata {
  readonly name: string;
  readonly namespace?: string;
  readonly uid?: string;
  readonly resourceVersion?: string;
  readonly generation?: number;
  readonly deletionTimestamp?: string;
  readonly finalizers?: readonly string[];
  readonly managedFields?: readonly {
    readonly manager?: string;
    readonly time?: string;
    readonly subresource?: string;
  }[];
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** The items of a list come without `apiVersion` and `kind`. */
export interface KubeObject {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMetadata;
}

/** Without a namespace, the whole cluster. */
export interface Scope {
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
}

/** One object of a resource, or a part of it such as its `status`. */
export interface ObjectReference {
  readonly name: string;
  readonly namespace?: string | undefined;
  readonly subresource?: string;
}

/** A DNS label, as the name of a Namespace or a Service must be. */
export const NAMESPACE_NAME = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;

export const SERVICES: Resource = { apiVersion: "v1", kind: "Service", plural: "services" };
export const NAMESPACES: Resource = { apiVersion: "v1", kind: "Namespace", plural: "namespaces" };
export const NODES: Resource = { apiVersion: "v1", kind: "Node", plural: "nodes" };
export const PODS: Resource = { apiVersion: "v1", kind: "Pod", plural: "pods" };
export const CONFIG_MAPS: Resource = { apiVersion: "v1", kind: "ConfigMap", plural: "configmaps" };
export const DEPLOYMENTS: Resource = { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" };
export const DAEMON_SETS: Resource = { apiVersion: "apps/v1", kind: "DaemonSet", plural: "daemonsets" };
export const ENDPOINT_SLICES: Resource = {
  apiVersion: "discovery.k8s.io/v1",
  kind: "EndpointSlice",
  plural: "endpointslices",
};
export const SERVICE_IMPORTS: Resource = {
  apiVersion: "multicluster.x-k8s.io/v1alpha1",
  kind: "ServiceImport",
  plural: "serviceimports",
};

export function pathOf(
  { apiVersion, plural }: Resource,
  { namespace, name, subresource }: Partial<ObjectReference>,
): string {
  const segments = [...(namespace ? ["namespaces", namespace] : []), plural, name, ...(subresource?.split("/") ?? [])];
  const below = segments.flatMap((segment) => (segment ? [encodeURIComponent(segment)] : [])).join("/");
  return `/${apiVersion.includes("/") ? "apis" : "api"}/${apiVersion}/${below}`;
}

/** As kubectl and RBAC errors spell it: `endpointslices.discovery.k8s.io`. */
export function qualifiedName({ apiVersion, plural }: Resource): string {
  return apiVersion.includes("/") ? `${plural}.${apiVersion.split("/")[0]}` : plural;
}

/** As kubectl and messages spell an object: `namespace/name`, or the name alone. */
export function keyOf({ namespace, name }: ObjectReference): string {
  return namespace ? `${namespace}/${name}` : name;
}
