import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, vi } from "vitest";
import { resourceOf, startApiServer } from "../support/api-server.ts";
import { PORTOLAN } from "../support/process.ts";

export const NAMESPACE = "portolan-dns";
export const IMAGE = "registry.example/portolan:1";

const RBAC = "rbac.authorization.k8s.io/v1";
export const named = (apiVersion, kind, name, namespace) => ({ apiVersion, kind, metadata: { name, namespace } });
export const DNS = named("operator.portolan.dev/v1", "DNS", "default");
export const LEASE = named("coordination.k8s.io/v1", "Lease", "portolan-operator", NAMESPACE);
export const CONFIG_MAP = named("v1", "ConfigMap", "dns-default", NAMESPACE);
export const DAEMON_SET = named("apps/v1", "DaemonSet", "dns-default", NAMESPACE);
export const SERVICE = named("v1", "Service", "dns-default", NAMESPACE);
export const ACCOUNT = named("v1", "ServiceAccount", "dns", NAMESPACE);
export const ROLE = named(RBAC, "ClusterRole", "portolan-dns");
export const BINDING = named(RBAC, "ClusterRoleBinding", "portolan-dns");
export const MANAGED = [CONFIG_MAP, DAEMON_SET, SERVICE, ACCOUNT, ROLE, BINDING];

export const eventually = (check) => vi.waitFor(check, { timeout: 25_000, interval: 50 });

/** An API server with deploy/ installed. Operators run beside it, by default under the role that deploy/ grants. */
export async function startCluster(flags = {}) {
  const folder = mkdtempSync(join(tmpdir(), "portolan-audit-"));
  const audit = { "audit-policy-file": join(folder, "policy"), "audit-log-path": join(folder, "log") };
  const users = [`system:serviceaccount:${NAMESPACE}:portolan-operator`];
  const rules = [{ level: "Metadata", users, verbs: ["create", "update", "patch", "delete"] }];
  // A write is logged as it arrives. A line for its response can come after a test has seen its effect.
  const policy = { apiVersion: "audit.k8s.io/v1", kind: "Policy", omitStages: ["ResponseComplete"], rules };
  writeFileSync(audit["audit-policy-file"], JSON.stringify(policy));
  const api = await startApiServer({ flags: { ...audit, ...flags } });
  await api.kubectl("apply", "-k", "deploy");
  const token = await api.tokenOf(NAMESPACE, "portolan-operator");
  const children = [];

  const patch = (object, changes, subresource) =>
    api.client.patch(resourceOf(object), { ...object.metadata, subresource }, changes);
  const condition = async (type) => (await api.get(DNS)).status.conditions.find((found) => found.type === type);

  const replaceSpec = (spec) =>
    eventually(async () => api.client.update(resourceOf(DNS), { ...(await api.get(DNS)), spec }));

  /** Waits until every object is written for that generation of the spec, which no condition promises. */
  const observes = (generation) =>
    eventually(async () => expect((await api.get(DNS)).status.observedGeneration).toBe(generation));

  /** The resource of each write request that the operator has sent. */
  function writes() {
    const lines = readFileSync(audit["audit-log-path"], "utf8").split("\n").slice(0, -1);
    return lines.map((line) => JSON.parse(line).objectRef.resource);
  }

  return {
    ...api,
    patch,
    condition,
    corefile: async () => (await api.get(CONFIG_MAP)).data.Corefile,
    reasonBecomes: (type, reason) => eventually(async () => expect((await condition(type)).reason).toBe(reason)),

    startOperator({ port, args = [], kubeconfig = api.writeKubeconfig({ token, port }) } = {}) {
      const argv = [PORTOLAN, "operator", "--image", IMAGE, ...args];
      const child = spawn(process.execPath, argv, { env: { KUBECONFIG: kubeconfig } });
      children.push(child);
      let log = "";
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
      const exited = once(child, "close").then(([code]) => code);
      return {
        exited,
        log: () => log,
        logs: (text) => eventually(() => expect(log).toContain(text)),
        stop: (signal = "SIGTERM") => child.kill(signal) && exited,
      };
    },

    observes,
    replaceSpec,
    /** Also waits until the operator has dealt with it. */
    setSpec: async (spec) => observes((await replaceSpec(spec)).metadata.generation),

    /** Stops an operator, and resolves to another once that leads. */
    async restart(operator) {
      await operator.stop();
      const next = this.startOperator();
      await next.logs("leading");
      return next;
    },

    /** Does the DaemonSet controller's part. */
    async reportPods(numberAvailable, daemonSet = DAEMON_SET) {
      const observedGeneration = (await api.get(daemonSet)).metadata.generation;
      const status = { observedGeneration, desiredNumberScheduled: 3, updatedNumberScheduled: 3, numberAvailable };
      await patch(daemonSet, { status }, "status");
    },

    async events() {
      const events = [];
      await api.client.list(resourceOf(named("v1", "Event")), { namespace: "default" }, (event) => events.push(event));
      return events
        .filter(({ involvedObject }) => involvedObject.kind === "DNS")
        .sort((a, b) => a.metadata.resourceVersion - b.metadata.resourceVersion)
        .map(({ type, reason, message }) => `${type} ${reason}: ${message}`);
    },

    /** Does `action`, lets two renewals of the Lease pass, and returns the other resources written to meanwhile. */
    async writesDuring(action) {
      const start = writes().length;
      await action();
      const done = writes().length;
      await eventually(() =>
        expect(
          writes()
            .slice(done)
            .filter((to) => to === "leases").length,
        ).toBeGreaterThan(1),
      );
      return [...new Set(writes().slice(start))].filter((to) => to !== "leases");
    },

    async close() {
      for (const child of children) child.kill("SIGKILL");
      await api.close();
      rmSync(folder, { recursive: true });
    },
  };
}
