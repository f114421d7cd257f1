import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { DNS_ADDRESS, getJson, IMAGE, kubectl, startKubectl } from "./cluster.ts";
import { ask, dnsAnswers, eventually, processStatus, testLookups, testRollout } from "./lookups.ts";

const NAMESPACE = "portolan-dns";
const DAEMON_SET = "daemonset/dns-default";
const DNS_PODS = "app.kubernetes.io/instance=dns-default";
const HEALTHY = "Available=True Progressing=False Degraded=False Upgradeable=True";
const CONDITIONS = 'go-template={{range .status.conditions}}{{.type}}={{.status}} {{end}}{{"\\n"}}';
const overlay = mkdtempSync(join(tmpdir(), "portolan-e2e-"));

const isHealthy = async () => expect((await kubectl("get", "dns/default", "-o", CONDITIONS)).trim()).toBe(HEALTHY);

async function containers() {
  const { items } = await getJson("pods", "-n", NAMESPACE, "-l", DNS_PODS);
  return items.map(({ status }) => status.containerStatuses[0].containerID);
}

beforeAll(async () => {
  const images = [
    { name: "localhost/portolan", newName: IMAGE.replace(/:[^:]*$/, ""), newTag: IMAGE.split(":").at(-1) },
  ];
  const kustomization = { resources: [relative(overlay, "deploy")], images };
  writeFileSync(join(overlay, "kustomization.yaml"), JSON.stringify(kustomization));
  await kubectl("apply", "-k", overlay);
  await eventually(isHealthy);
});

afterAll(async () => {
  rmSync(overlay, { recursive: true });
  await kubectl("delete", "--ignore-not-found", "-k", "deploy").catch(() => {});
  await eventually(() => kubectl("delete", "--ignore-not-found", "namespace", NAMESPACE));
  await kubectl("delete", "clusterrole,clusterrolebinding", "-l", "app.kubernetes.io/managed-by=portolan-operator");
});

test("the operator brings DNS up from nothing, and the Service's address resolves back to it", async () => {
  expect((await getJson("dns/default")).status.clusterIP).toBe(DNS_ADDRESS);
  expect(await ask("resolvePtr", "10.0.96.10.in-addr.arpa")).toEqual([["dns-default.portolan-dns.svc.cluster.local"]]);
  const logs = await kubectl("logs", "-n", NAMESPACE, "-l", "app.kubernetes.io/name=portolan-operator", "--tail=-1");
  expect(logs.match(/leading as/g)).toHaveLength(1);
  expect(logs).not.toContain("permission is missing");
});

test("the server runs with no capability at all", async ({ annotate }) => {
  const status = await processStatus(NAMESPACE, DAEMON_SET);
  expect(status).toMatchObject({ Uid: "65532", NoNewPrivs: "1", CapBnd: "0".repeat(16), Seccomp: "2" });
  expect(await kubectl("logs", "-n", NAMESPACE, DAEMON_SET)).not.toMatch(/dgram|WARNING|ERROR/);
  const operator = await processStatus(NAMESPACE, "deployment/portolan-operator");
  await annotate(`peak resident memory: server ${status.VmHWM} KiB, operator ${operator.VmHWM} KiB`);
});

testLookups();

test("a forwarder takes effect with no restart, and keeps to the order of its upstreams", async () => {
  const before = await containers();
  const node = (await getJson("-n", "e2e-shop", "pod/upstream")).status.hostIP;
  const forwardPlugin = { policy: "Sequential", upstreams: [`${node}:5302`, `${node}:5301`] };
  const spec = { servers: [{ name: "corp", zones: ["corp.example"], forwardPlugin }] };
  await kubectl("patch", "dns/default", "--type=merge", "-p", JSON.stringify({ spec }));

  // New names, so that no answer comes from the cache.
  const lookUp = (length) => ask("lookup", ...Array.from({ length }, () => `${randomUUID()}.corp.example.`));
  await eventually(async () => expect(await lookUp(1)).toEqual(["192.0.2.2"]));
  expect(await lookUp(40)).toEqual(Array(40).fill("192.0.2.2"));
  expect(await containers()).toEqual(before);
});

test("a deleted ConfigMap comes back, and DNS stays up", async () => {
  const before = await getJson("-n", NAMESPACE, "configmap/dns-default");
  await kubectl("delete", "-n", NAMESPACE, "configmap/dns-default", "--wait=false");
  const after = await eventually(() => getJson("-n", NAMESPACE, "configmap/dns-default"));
  expect(after.metadata.uid).not.toBe(before.metadata.uid);
  expect(after.data).toEqual(before.data);
  await isHealthy();
  expect(await ask("lookup", "new.corp.example")).toEqual(["192.0.2.2"]);
});

testRollout(NAMESPACE, DAEMON_SET, DNS_PODS);

test("a deleted DaemonSet comes back, and the conditions tell of the outage until a new Pod serves", async () => {
  const before = await containers();
  const states = [];
  const watch = startKubectl("get", "dns/default", "--watch", "-o", CONDITIONS);
  onTestFinished(() => watch.kill());
  createInterface(watch.stdout).on("line", (line) => states.push(line.trim()));
  await eventually(() => expect(states).toEqual([HEALTHY]));

  await kubectl("delete", "-n", NAMESPACE, DAEMON_SET, "--wait=false");
  await eventually(() => expect(states.slice(1)).toContain(HEALTHY));
  expect(states.slice(1, -1).filter((state) => !state.startsWith("Available=False"))).toEqual([]);
  expect(states.join("\n")).toMatch(/Progressing=True.*Degraded=True/s);
  expect((await getJson("-n", NAMESPACE, DAEMON_SET)).status.numberAvailable).toBe(1);
  expect(before).not.toEqual(expect.arrayContaining(await containers()));
  expect(await ask("lookup", "newer.corp.example")).toEqual(["192.0.2.2"]);
});

test("DNS outlives kubectl delete -k", async () => {
  await expect(kubectl("delete", "-k", "deploy")).rejects.toThrow("runs cluster DNS");
  expect((await getJson("namespace", NAMESPACE)).status.phase).toBe("Active");
  await dnsAnswers();
});
