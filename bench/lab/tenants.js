// Makes tenants of the cluster's Namespaces, and Pods of the load's clients.
import { NAMESPACES, namespace, namespaceOf, range } from "./objects.js";

export const TENANT_LABEL = "tenant";
const TENANTS = 4;

/** One Pod of each tenant, at the addresses that bench/native/flood.c sends from. */
export async function makeTenants(cluster) {
  for (const i of range(NAMESPACES)) {
    const label = { op: "add", path: `/metadata/labels/${TENANT_LABEL}`, value: `tenant-${i % TENANTS}` };
    await cluster.patch(namespace(namespaceOf(i)), [label]);
  }
  for (const i of range(TENANTS)) {
    const metadata = { name: "default", namespace: namespaceOf(i) };
    const pod = { apiVersion: "v1", kind: "Pod", metadata, spec: { containers: [{ name: "app", image: "app" }] } };
    await cluster.create({ apiVersion: "v1", kind: "ServiceAccount", metadata });
    await cluster.create(pod);
    await cluster.patch(pod, [{ op: "add", path: "/status/podIP", value: `127.0.1.${i}` }], "/status");
  }
}
