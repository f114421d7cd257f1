import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { apply, DNS_ADDRESS, getJson, IMAGE, kubectl, rolledOut, startKubectl } from "./cluster.ts";
import { ask, dnsAnswers, eventually, losesNoLookup, outlivePods, processStatus, testLookups } from "./lookups.ts";
import {
  condition,
  installOperator,
  NAMESPACE,
  operatorLog,
  patchSpec,
  removeOperatorAndDns,
  uninstallOperator,
} from "./operator.ts";
import { restartWithoutApiServer } from "./outage.ts";
import { RELEASED_IMAGE, unpackReleased } from "./released.ts";

const DAEMON_SET = "daemonset/dns-default";
const DNS_PODS = "app.kubernetes.io/instance=dns-default";
const HEALTHY = "Available=True Progressing=False Degraded=False Upgradeable=True";
const CONDITIONS = 'go-template={{range .status.conditions}}{{.type}}={{.status}} {{end}}{{"\\n"}}';
const released = unpackReleased();
let node = "";

const isHealthy = async () => expect((await kubectl("get", "dns/default", "-o", CONDITIONS)).trim()).toBe(HEALTHY);
const corp = (...ports) => [
  {
    name: "corp",
    zones: ["corp.example"],
    forwardPlugin: { policy: "Sequential", upstreams: ports.map((port) => `${node}:${port}`) },
  },
];
/** New names, so that no answer comes from the cache. */
const lookUpInCorp = (length) => ask("lookup", ...Array.from({ length }, () => `${randomUUID()}.corp.example.`));

async function containers() {
  const { items } = await getJson("pods", "-n", NAMESPACE, "-l", DNS_PODS);
  return items.map(({ status }) => status.containerStatuses[0].containerID);
}

beforeAll(async () => {
  node = (await getJson("-n", "e2e-shop", "pod/upstream")).status.hostIP;
  await kubectl("apply", "-f", `${released.deploy}/crd.yaml`);
  const dns = { apiVersion: "operator.portolan.dev/v1", kind: "DNS", metadata: { name: "default" } };
  await eventually(() => apply({ ...dns, spec: { servers: corp(5301), cache: { positiveTTL: "1m" } } }));
  await installOperator({ folders: [released.deploy], image: RELEASED_IMAGE });
  await eventually(isHealthy);
  await dnsAnswers();
});

afterAll(async () => {
  released.remove();
  await removeOperatorAndDns();
});

test("a resource and an installation of the released version upgrade in place, and lose no lookup", async ({
  annotate,
}) => {
  const identities = async () => {
    const [dns, service] = [await getJson("dns/default"), await getJson("-n", NAMESPACE, "service/dns-default")];
    return [dns.metadata.uid, dns.spec, service.metadata.uid];
  };
  const before = await identities();
  const upgrade = () => outlivePods(NAMESPACE, DNS_PODS, () => installOperator());
  await annotate(`${await losesNoLookup(upgrade)} lookups`);
  await rolledOut(NAMESPACE, "deployment/portolan-operator");
  await eventually(isHealthy);
  expect(await identities()).toEqual(before);
  expect((await getJson("-n", NAMESPACE, DAEMON_SET)).spec.template.spec.containers[0].image).toBe(IMAGE);
  expect(await lookUpInCorp(1)).toEqual(["192.0.2.1"]);
});

test("one operator leads, and the Service's address resolves back to it", async () => {
  expect((await getJson("dns/default")).status.clusterIP).toBe(DNS_ADDRESS);
  expect(await ask("resolvePtr", "10.0.96.10.in-addr.arpa")).toEqual([["dns-default.portolan-dns.svc.cluster.local"]]);
  const log = await operatorLog();
  expect(log.match(/leading as/g)).toHaveLength(1);
  expect(log).not.toContain("permission is missing");
});

test("the server runs with no capability at all", async ({ annotate }) => {
  const status = await processStatus(NAMESPACE, DAEMON_SET);
  expect(status).toMatchObject({ Uid: "65532", NoNewPrivs: "1", CapBnd: "0".repeat(16), Seccomp: "2" });
  expect(await kubectl("logs", "-n", NAMESPACE, DAEMON_SET)).not.toMatch(/dgram|WARNING|ERROR/);
  const operator = await processStatus(NAMESPACE, "deployment/portolan-operator");
  await annotate(`peak resident memory: server ${status.VmHWM} KiB, operator ${operator.VmHWM} KiB`);
});

testLookups();

test("the canary stops a Corefile that loads but cannot resolve a probe, and no client notices", async ({
  annotate,
}) => {
  const corefile = async () => (await getJson("-n", NAMESPACE, "configmap/dns-default")).data.Corefile;
  const before = await corefile();
  const lookups = await losesNoLookup(async () => {
    // Nothing listens on that port.
    await patchSpec({ servers: corp(5399), rollout: { canary: true, probes: ["probe.corp.example"] } });
    await eventually(async () => {
      expect(await lookUpInCorp(1)).toEqual(["192.0.2.1"]);
      expect((await condition("Degraded")).reason).toBe("CanaryFailed");
    });
  });
  await annotate(`${lookups} lookups`);
  expect((await condition("Degraded")).message).toMatch(/probe\.corp\.example\. does not resolve: SERVFAIL$/);
  expect(await kubectl("get", "dns")).toContain("CanaryFailed");
  expect(await corefile()).toBe(before);
  expect(await lookUpInCorp(5)).toEqual(Array(5).fill("192.0.2.1"));
});

test("a mended Corefile passes the canary, and is Progressing until it is loaded, with no restart", async () => {
  const before = await containers();
  await patchSpec({ servers: corp(5302, 5301) });
  await eventually(async () =>
    expect((await condition("Progressing")).message).toMatch(/^0 of 1 DNS Pods have loaded/),
  );
  await eventually(isHealthy);
  expect(await lookUpInCorp(40)).toEqual(Array(40).fill("192.0.2.2"));
  expect(await containers()).toEqual(before);
  expect(await kubectl("get", "-n", NAMESPACE, "pods,configmaps")).not.toContain("canary");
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

test("a container that restarts while the API server is away still answers", async () => {
  // Cutting the Pod off takes a capability.
  await kubectl("label", "namespace", NAMESPACE, "--overwrite", "pod-security.kubernetes.io/enforce=privileged");
  const { items } = await getJson("pods", "-n", NAMESPACE, "-l", DNS_PODS);
  await restartWithoutApiServer(items.find(({ metadata }) => !metadata.deletionTimestamp));
  await dnsAnswers();
});

test("uninstalling succeeds twice, and a DNS Pod that is deleted afterwards comes back", async () => {
  await uninstallOperator();
  await uninstallOperator();
  const before = await containers();
  await kubectl("delete", "pods", "-n", NAMESPACE, "-l", DNS_PODS, "--grace-period=1");
  await eventually(async () => expect(await containers()).toEqual([expect.stringMatching(/./)]));
  await dnsAnswers();
  expect(await containers()).not.toEqual(before);
  expect(await lookUpInCorp(1)).toEqual(["192.0.2.2"]);
});
