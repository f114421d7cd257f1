// Kubernetes objects for tests. A name is "NAME" in the Namespace "shop", or "NAME.NAMESPACE".

function metadataOf(fullName, labels) {
  const [name, namespace = "shop"] = fullName.split(".");
  return { name, namespace, labels };
}

const HTTP = [{ name: "http", port: 80 }];

export function namespace(name, labels) {
  return { apiVersion: "v1", kind: "Namespace", metadata: { name, labels } };
}

export function service(name, clusterIP, { labels, ingress, ...spec } = {}) {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: metadataOf(name, labels),
    spec: { clusterIP, ports: HTTP, ...spec },
    ...(ingress && { status: { loadBalancer: { ingress } } }),
  };
}

export function externalName(name, target) {
  return service(name, undefined, { type: "ExternalName", externalName: target });
}

/** An endpoint is an address, or `{ address, ...fields }`. */
export function slice(serviceName, endpoints, { suffix = "1", ports = HTTP, labels } = {}) {
  const { name, namespace } = metadataOf(serviceName);
  const all = endpoints.map((endpoint) => (typeof endpoint === "string" ? { address: endpoint } : endpoint));
  return {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name: `${name}-${suffix}`, namespace, labels: { "kubernetes.io/service-name": name, ...labels } },
    addressType: addressTypeOf(all[0]?.address ?? ""),
    ports,
    endpoints: all.map(({ address, ...fields }) => ({ addresses: [address], ...fields })),
  };
}

/** `ips` is a list, or "Headless". */
export function serviceImport(name, ips, { labels, ...spec } = {}) {
  return {
    apiVersion: "multicluster.x-k8s.io/v1alpha1",
    kind: "ServiceImport",
    metadata: metadataOf(name, labels),
    spec: { ...(ips === "Headless" ? { type: ips } : { type: "ClusterSetIP", ips }), ports: HTTP, ...spec },
  };
}

/** The endpoints of an import in one cluster, as for `slice`. */
export function importSlice(importName, cluster, endpoints, { labels, ...rest } = {}) {
  const { metadata, ...fields } = slice(importName, endpoints, { suffix: cluster?.toLowerCase(), ...rest });
  const own = {
    "multicluster.kubernetes.io/service-name": metadataOf(importName).name,
    "multicluster.kubernetes.io/source-cluster": cluster,
  };
  return { ...fields, metadata: { ...metadata, labels: { ...own, ...labels } } };
}

function addressTypeOf(address) {
  if (address.includes(":")) return "IPv6";
  return /[a-z]/.test(address) ? "FQDN" : "IPv4";
}

/** `addresses` is one address, or a list. */
export function pod(name, addresses, labels) {
  const all = [addresses].flat();
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: metadataOf(name, labels),
    spec: { containers: [{ name: "main", image: "none" }] },
    status: { phase: "Running", podIP: all[0], podIPs: all.map((ip) => ({ ip })) },
  };
}

export function asManifests(items) {
  return JSON.stringify({ apiVersion: "v1", kind: "List", items }, undefined, 1);
}

/** The reply's code, then the data of its answers, sorted: "NOERROR 10.96.0.1". */
export async function resolve(server, question, options) {
  const { rcode, answer } = await server.ask(question, options);
  return [rcode, ...answer.map((record) => record.split(" ").slice(4).join(" ")).sort()].join(" ");
}
