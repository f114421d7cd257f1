// A real API server with no kubelet: Pods are only objects, and their addresses are on loopback where one must ask.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Clients } from "../../src/inspect/clients.ts";
import { findDnsPods } from "../../src/inspect/dns-pods.ts";
import { withClient } from "../../src/kube/with-client.ts";
import { pod, portolan, service } from "../pod/support.ts";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { startReplica, startTail } from "./support.ts";

const ownedBy = (kind, name) => ({ ownerReferences: [{ apiVersion: "v1", kind, name, uid: name, controller: true }] });
const OF_WEB = { ...ownedBy("ReplicaSet", "web-5f7c"), labels: { "pod-template-hash": "5f7c" } };
const KUBE_DNS = { "k8s-app": "kube-dns" };
const CHART = { "app.kubernetes.io/name": "portolan" };

function running(name, addresses, { namespace = "shop", spec = {}, status = {}, ...metadata } = {}) {
  const podIPs = addresses.map((ip) => ({ ip }));
  return {
    ...pod({ nodeName: "node-1", ...spec }, { name, namespace, ...metadata }),
    status: { phase: "Running", podIP: addresses[0], podIPs, hostIP: "10.0.0.1", ...status },
  };
}

function finishedAt(time) {
  const state = { terminated: { exitCode: 0, finishedAt: time } };
  return { phase: "Succeeded", containerStatuses: [{ name: "main", image: "app", imageID: "", state }] };
}

describeWithApiServer("in a cluster", () => {
  let [api, replica, shopOnly] = [];

  beforeAll(async () => {
    [api, replica] = await Promise.all([startApiServer(), startReplica("whoami")]);
    const dns = (name, address, more) =>
      running(name, [address], { namespace: "kube-system", labels: KUBE_DNS, ...more });
    const withArgs = (...args) => ({ containers: [{ name: "main", image: "portolan", args }] });
    const chart = service("dns", "edge", undefined, { selector: CHART });
    const rbac = "rbac.authorization.k8s.io";
    const role = { name: "shopper", namespace: "shop" };
    const now = new Date().toISOString().replace(/\.\d+/, "");
    await api.apply(
      ...["shop", "edge"].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
      ...["shop", "edge", "kube-system"].map((namespace) => ({
        apiVersion: "v1",
        kind: "ServiceAccount",
        metadata: { name: "default", namespace },
      })),
      service("kube-dns", "kube-system", undefined, { selector: KUBE_DNS }),
      { ...chart, metadata: { ...chart.metadata, labels: CHART } },
      dns("dns-off", "10.1.0.1", { spec: withArgs("-admin=off") }),
      dns("dns-host", "10.0.0.1", { spec: { hostNetwork: true } }),
      dns("dns-evicted", "10.1.0.3", { status: { phase: "Failed" } }),
      dns("dns-chart", "10.1.0.4", { namespace: "edge", labels: CHART }),
      running("web-5f7c-a", ["127.0.1.1", "fd00::1"], OF_WEB),
      running("web-5f7c-b", ["127.0.1.2"], OF_WEB),
      running("db-0", ["127.0.1.3"], ownedBy("StatefulSet", "db")),
      running("zombie", ["127.0.1.3"], { status: finishedAt(now) }),
      running("ancient", ["127.0.1.5"], { status: finishedAt("2020-01-01T00:00:00Z") }),
      running("report-29000000-x", ["127.0.1.4"], { ...ownedBy("Job", "report-29000000"), status: finishedAt(now) }),
      running("manual-x", ["127.0.1.6"], ownedBy("Job", "manual")),
      {
        apiVersion: "batch/v1",
        kind: "Job",
        metadata: { name: "manual", namespace: "shop", ...ownedBy("CronJob", "backup") },
        spec: { template: { spec: pod({ restartPolicy: "Never" }).spec } },
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: "Role",
        metadata: role,
        rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["list"] }],
      },
      {
        apiVersion: `${rbac}/v1`,
        kind: "RoleBinding",
        metadata: role,
        roleRef: { apiGroup: rbac, kind: "Role", name: role.name },
        subjects: [{ kind: "ServiceAccount", name: role.name, namespace: "default" }],
      },
    );
    shopOnly = api.writeKubeconfig({ token: await api.tokenFor("shopper", []) });
  });
  afterAll(() => Promise.all([api.close(), replica.close()]));

  function readClients(client, more = {}) {
    const closing = new AbortController();
    onTestFinished(() => closing.abort());
    return Clients.read(client, { namespace: "shop", follows: false, signal: closing.signal, warn() {}, ...more });
  }

  test.for([
    { choice: {}, found: ["dns-chart", "dns-host", "dns-off"] },
    { choice: { dnsNamespace: "edge" }, found: ["dns-chart"] },
    { choice: { dnsSelector: "pod-template-hash" }, found: ["web-5f7c-a", "web-5f7c-b"] },
  ])("the DNS Pods for $choice are $found", async ({ choice, found }) => {
    expect((await findDnsPods(api.client, choice)).map(({ metadata }) => metadata.name)).toEqual(found);
  });

  test("each Pod that cannot be asked gets one line", async () => {
    const { status, stderr } = await portolan(`cache flush --all --kubeconfig ${api.kubeconfig}`);
    expect(status).toBe(1);
    expect(stderr.trim().split("\n")).toEqual([
      expect.stringMatching(/^dns-chart: /),
      expect.stringMatching(/^dns-host: its admin port is off under hostNetwork/),
      expect.stringMatching(/^dns-off: .*-admin off/),
    ]);
  });

  test("a user who may not see the DNS Pods is told so", async () => {
    await expect(withClient({ file: shopOnly }, (client) => findDnsPods(client, {}))).rejects.toThrow(
      /you may not list the Pods in .*kube-system/,
    );
  });

  test.for([
    {
      what: "a Pod's second family",
      address: "fd00::1",
      is: { pod: { workload: { kind: "Deployment", name: "web" } } },
    },
    { what: "an address that is used again", address: "127.0.1.3", is: { pod: { name: "db-0" } } },
    {
      what: "a Job that has just ended",
      address: "127.0.1.4",
      is: { pod: { workload: { kind: "CronJob", name: "report" } } },
    },
    {
      what: "a Job that was started by hand",
      address: "127.0.1.6",
      is: { pod: { workload: { kind: "CronJob", name: "backup" } } },
    },
    { what: "a Pod that ended long ago as nobody", address: "127.0.1.5", is: { node: undefined } },
    { what: "a Pod on the host's network as its node", address: "10.0.0.1", is: { node: "node-1" } },
  ])("identifies $what", async ({ address, is }) => {
    expect(await (await readClients(api.client)).identify(address, Date.now() - 300_000)).toMatchObject(is);
  });

  test("a user who may list one namespace gets its Pods, and a warning", () =>
    withClient({ file: shopOnly }, async (client) => {
      const warnings = [];
      const clients = await readClients(client, { warn: (warning) => warnings.push(warning) });
      expect([clients.podAt("127.0.1.3", 0).name, clients.podAt("10.1.0.4", 0)]).toEqual(["db-0", undefined]);
      expect(warnings).toEqual([expect.stringContaining('outside namespace "shop" stay addresses')]);
    }));

  test.for([
    { name: "web", problem: "did you mean --pod deployment/web?" },
    { name: "zombie", problem: "has finished, and its address may be another's" },
  ])("--pod $name is refused", async ({ name, problem }) => {
    await expect(readClients(api.client, { chosen: { kind: "Pod", name } })).rejects.toThrow(problem);
  });

  test("top adds a workload's Pods up", async () => {
    for (const last of [1, 2, 2, 3, 3, 99]) await replica.ask("a.example", { from: `127.0.1.${last}` });
    const { json } = await portolan(`top ${replica.flag} --kubeconfig ${api.kubeconfig} -o json`);
    expect(json().rows).toMatchObject([
      { key: "shop/web", kind: "Deployment", queries: 3 },
      { key: "shop/db", kind: "StatefulSet", queries: 2 },
      { key: "127.0.1.99", queries: 1 },
    ]);
  });

  test("-n alone shows the Pods of that namespace", async () => {
    for (const from of ["127.0.1.3", "127.0.1.98"]) await replica.ask("b.example", { from });
    const top = (namespace) => portolan(`top ${replica.flag} --kubeconfig ${api.kubeconfig} -n ${namespace} -o json`);
    const [shop, none] = await Promise.all([top("shop"), top("shpo")]);
    const keys = shop.json().rows.map(({ key }) => key);
    expect(keys).toContain("shop/db");
    expect(keys).not.toContain("127.0.1.98");
    expect(none).toMatchObject({ status: 1, stderr: expect.stringContaining('namespace "shpo" has no Pod') });
  });

  test("tail follows a workload as it gains a Pod", async () => {
    const tail = await startTail(
      `${replica.flag} --kubeconfig ${api.kubeconfig} --pod deploy/web -n shop --count 2 -o json`,
    );
    for (const last of [3, 1]) await replica.ask("a.example", { from: `127.0.1.${last}` });
    await tail.shows("stdout", /\n/);
    await api.apply(running("web-5f7c-c", ["127.0.1.7"], OF_WEB));
    await tail.shows("stderr", /Listening anew/);
    await replica.ask("a.example", { from: "127.0.1.7" });
    expect(await tail.ended).toBe(0);
    expect(tail.lines().map(({ pod }) => pod)).toEqual(["shop/web-5f7c-a", "shop/web-5f7c-c"]);
  });
});
