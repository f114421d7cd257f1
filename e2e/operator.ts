// The steps by which docs/operator.md installs and removes the operator.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { getJson, IMAGE, kubectl, kustomizeImages } from "./cluster.ts";
import { eventually } from "./lookups.ts";

export const NAMESPACE = "portolan-dns";
const GUARD = "deploy/operator/guard.yaml";
const INSTALLED = ["deploy/operator/rbac.yaml", "deploy/operator/deployment.yaml", "deploy/crd.yaml"];

export async function installOperator({ folders = ["deploy"], image = IMAGE } = {}) {
  const overlay = mkdtempSync(join(tmpdir(), "portolan-e2e-"));
  const resources = folders.map((folder) => relative(overlay, folder));
  writeFileSync(join(overlay, "kustomization.yaml"), JSON.stringify({ resources, images: kustomizeImages(image) }));
  await kubectl("apply", "-k", overlay).finally(() => rmSync(overlay, { recursive: true }));
}

export function uninstallOperator() {
  const files = ["deploy/adopt/rbac.yaml", ...INSTALLED];
  return kubectl("delete", "--ignore-not-found", ...files.flatMap((file) => ["-f", file]));
}

export async function removeOperatorAndDns() {
  await uninstallOperator();
  await kubectl("patch", "-f", GUARD, "--type=merge", "-p", '{"metadata":{"finalizers":null}}');
  await kubectl("delete", "--ignore-not-found", "-f", GUARD);
  // No client is left to drain, and the Namespace would wait for each Pod's lameduck time.
  const managed = ["-l", "app.kubernetes.io/managed-by=portolan-operator"];
  await kubectl("delete", "--all-namespaces", "daemonsets,services,configmaps,serviceaccounts", ...managed);
  await kubectl("delete", "--all-namespaces", "pods", ...managed, "--grace-period=1");
  await eventually(() => kubectl("delete", "--ignore-not-found", "namespace", NAMESPACE));
  await kubectl("delete", "--ignore-not-found", "clusterrole,clusterrolebinding", "portolan-dns");
}

export const patchSpec = (spec) => kubectl("patch", "dns/default", "--type=merge", "-p", JSON.stringify({ spec }));

export async function condition(type) {
  return (await getJson("dns/default")).status.conditions.find((each) => each.type === type);
}

export function operatorLog() {
  return kubectl("logs", "-n", NAMESPACE, "-l", "app.kubernetes.io/name=portolan-operator", "--tail=-1");
}
