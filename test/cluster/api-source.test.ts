import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { describeWithApiServer, resourceOf, startApiServer } from "../support/api-server.ts";
import { importSlice, namespace, pod, resolve, service, serviceImport, slice } from "../support/cluster.ts";
import { serve } from "../support/serve.ts";
import { AGE, addManyServices, inShop, PATIENT, reverse, startStock } from "./support.ts";

const READ = ["list", "watch"];
const CORE_RULE = { apiGroups: [""], resources: ["services", "namespaces"], verbs: READ };
const SLICE_RULE = { apiGroups: ["discovery.k8s.io"], resources: ["endpointslices"], verbs: READ };
const IMPORT_DEFINITION = new URL("../conformance/cases/rest-multicluster/objects/1-definition.yaml", import.meta.url);

describeWithApiServer("kubernetes on an API server", () => {
  let api = null;
  let barriers = 0;
  beforeAll(async () => {
    api = await startApiServer();
    await api.apply(namespace("shop"), service("web", "10.96.1.1"), service("db", "None"), slice("db", ["10.244.0.1"]));
  });
  afterAll(() => api?.close());

  const eventually = (server, question, expected, patience = PATIENT) =>
    expect.poll(() => resolve(server, question), patience).toBe(expected);

  /** A watch delivers in order, so once these later objects are served, all earlier events have been handled. */
  async function caughtUp(server) {
    const name = `barrier-${++barriers}`;
    await api.apply(service(name, "None"), slice(name, ["10.244.9.9"]));
    await eventually(server, inShop(name), "NOERROR 10.244.9.9");
  }

  async function behindProxy(settings, proxy) {
    proxy ??= await api.proxy();
    return [await startStock(api.writeKubeconfig({ port: proxy.port }), settings), proxy];
  }

  test("under cache 30, the first query after a watch event shows it", async () => {
    const server = await startStock(api.kubeconfig);
    const answers = () =>
      Promise.all([inShop("new"), reverse("10.96.2.1"), inShop("pool")].map((question) => resolve(server, question)));
    await api.apply(service("pool", "None"), slice("pool", ["10.244.1.1"]));
    await caughtUp(server);
    for (const _ of ["miss", "hit"]) expect(await answers()).toEqual(["NXDOMAIN", "NXDOMAIN", "NOERROR 10.244.1.1"]);
    expect(server.upstream.queries).toHaveLength(1);

    await api.apply(service("new", "10.96.2.1"), slice("pool", ["10.244.1.2"]));
    await caughtUp(server);
    expect(await answers()).toEqual(["NOERROR 10.96.2.1", "NOERROR new.shop.svc.cluster.local.", "NOERROR 10.244.1.2"]);

    await api.delete(service("new"), slice("pool", []));
    await caughtUp(server);
    expect(await answers()).toEqual(["NXDOMAIN", "NXDOMAIN", "NXDOMAIN"]);
  });

  test("isolate follows the Pods and the labels of Namespaces, also from a snapshot", async () => {
    const [leaving, onNode] = [pod("leaving.red", "127.0.1.1"), pod("agent.red", "127.0.1.2")];
    leaving.metadata.finalizers = ["example.com/hold"];
    onNode.spec.hostNetwork = true;
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "default", namespace: "red" } };
    await api.apply(namespace("red", { tenant: "one" }), account, service("web.red", "10.96.77.1"), onNode, leaving);
    await api.delete(leaving);
    const options = `pods verified\nisolate tenant\nsnapshot ${api.folder}/isolated\nstartup_timeout 2s`;
    const [server, proxy] = await behindProxy({ options });
    const seenFrom = (each, from) =>
      Promise.all([inShop("web"), "web.red.svc.cluster.local A"].map((question) => resolve(each, question, { from })));
    await expect.poll(() => seenFrom(server, "127.0.1.1"), PATIENT).toEqual(["NXDOMAIN", "NOERROR 10.96.77.1"]);

    await api.apply(namespace("shop", { tenant: "one" }));
    const both = ["NOERROR 10.96.1.1", "NOERROR 10.96.77.1"];
    await expect.poll(() => seenFrom(server, "127.0.1.1"), PATIENT).toEqual(both);
    server.child.kill("SIGTERM");
    await server.exited;
    proxy.cut();
    const [restarted] = await behindProxy({ options: options.replace("2s", "10ms") }, proxy);
    expect(await seenFrom(restarted, "127.0.1.1")).toEqual(both);
    expect(await seenFrom(restarted, "127.0.1.2")).toEqual(["NXDOMAIN", "NXDOMAIN"]);
  });

  test("a missing permission is logged and retried, and list and watch are all that it needs", async () => {
    const token = await api.tokenFor("dns", [CORE_RULE]);
    const server = await startStock(api.writeKubeconfig({ token }), { options: "startup_timeout 100ms" });
    await server.logged(/ERROR.*cannot list endpointslices.*forbidden/);
    await eventually(server, inShop("web"), "NOERROR 10.96.1.1");
    expect(await resolve(server, inShop("db"))).toBe("SERVFAIL");
    expect(await server.probes()).toEqual([200, 503]);

    await api.tokenFor("dns", [CORE_RULE, SLICE_RULE]);
    await eventually(server, inShop("db"), "NOERROR 10.244.0.1");
    await expect.poll(server.probes, PATIENT).toEqual([200, 200]);
  });

  test("multicluster waits for its CRD, then follows the imports, and keeps them in its snapshot", async () => {
    const proxy = await api.proxy();
    const start = (options) =>
      serve(`prometheus 127.0.0.1:{$METRICS_PORT}
        kubernetes cluster.local clusterset.local {
          kubeconfig ${api.writeKubeconfig({ port: proxy.port })}
          labels !hidden
          startup_timeout 50ms
          snapshot ${join(api.folder, "imports")}
          ${options}
        }`);
    const option = "multicluster clusterset.local";
    const imported = (name, type = "A") => `${name}.shop.svc.clusterset.local ${type}`;
    const failing = (server) => server.metric("portolan_kubernetes_watch_failing", { resource: "serviceimports" });

    const plain = await start("");
    await eventually(plain, inShop("absent"), "NXDOMAIN");
    expect(failing(plain)).toBeUndefined();
    await plain.close();

    // The snapshot that it has left knows of no imports, so it cannot deny one.
    const server = await start(option);
    await eventually(server, inShop("web"), "NOERROR 10.96.1.1");
    await expect.poll(() => failing(server), PATIENT).toBe(1);
    expect(server.log.join("\n")).toMatch(/ERROR.*cannot list serviceimports.multicluster.x-k8s.io: not found/);
    for (const question of [inShop("absent"), imported("till")])
      expect(await resolve(server, question)).toBe("SERVFAIL");

    await api.kubectl("create", "-f", fileURLToPath(IMPORT_DEFINITION));
    await eventually(server, imported("till"), "NXDOMAIN");
    const hidden = { labels: { hidden: "yes" } };
    await api.apply(
      serviceImport("hidden", ["10.112.0.9"], hidden),
      serviceImport("odd", 7, { ports: [null, "http", { port: 1e6 }, { name: 1, protocol: {}, port: 80 }] }),
      serviceImport("gone", ["10.112.0.8"]),
    );
    await eventually(server, imported("gone"), "NOERROR 10.112.0.8");
    await api.delete(serviceImport("gone"));
    await api.apply(serviceImport("till", "Headless"), importSlice("till", "west", ["10.241.0.1"], hidden));
    await api.apply(importSlice("till", "east", [{ address: "10.240.0.1", hostname: "a" }]));
    await eventually(server, imported("till"), "NOERROR 10.240.0.1");

    const questions = [...["a.east.till", "odd", "hidden", "gone"].map((name) => imported(name)), inShop("till")];
    const answersOf = (each) => Promise.all(questions.map((question) => resolve(each, question)));
    const answers = ["NOERROR 10.240.0.1", "NOERROR", "NXDOMAIN", "NXDOMAIN", "NXDOMAIN"];
    expect(await answersOf(server)).toEqual(answers);
    await server.close();
    proxy.cut();
    expect(await answersOf(await start(option))).toEqual(answers);
  });

  test("a verified Pod resolves while it runs or terminates", async () => {
    const [ending, leaving] = [pod("ending", "10.244.2.1"), pod("leaving", "10.244.2.2")];
    leaving.metadata.finalizers = ["example.com/hold"];
    await api.apply(ending, leaving);
    const server = await startStock(api.kubeconfig, { options: "pods verified" });
    await eventually(server, "10-244-2-1.shop.pod.cluster.local A", "NOERROR 10.244.2.1");
    await api.delete(leaving);
    await api.apply({ ...ending, status: { phase: "Succeeded" } });
    await eventually(server, "10-244-2-1.shop.pod.cluster.local A", "NXDOMAIN");
    expect(await resolve(server, "10-244-2-2.shop.pod.cluster.local A")).toBe("NOERROR 10.244.2.2");
    await api.client.patch(resourceOf(leaving), leaving.metadata, { metadata: { finalizers: null } });
    await eventually(server, "10-244-2-2.shop.pod.cluster.local A", "NXDOMAIN");
  });

  test("under isolate, a terminating Pod is the client at its address until it gives that back", async () => {
    const from = "127.0.5.1";
    const leaving = pod("tenant", from);
    leaving.metadata.finalizers = ["example.com/hold"];
    await api.apply(leaving);
    await api.delete(leaving);
    const server = await startStock(api.kubeconfig, { options: "pods verified\nisolate" });
    const seen = () => resolve(server, inShop("web"), { from });
    await expect.poll(seen, PATIENT).toBe("NOERROR 10.96.1.1");
    await api.apply({ ...leaving, status: { phase: "Running", podIP: null, podIPs: null } });
    await expect.poll(seen, PATIENT).toBe("NXDOMAIN");
  });

  test("Services come and go with the labels of their Namespace", async () => {
    await api.apply(namespace("lab"), service("web.lab", "10.96.3.1"));
    const server = await startStock(api.kubeconfig, { options: "namespace_labels dns=on" });
    await eventually(server, "web.lab.svc.cluster.local A", "NXDOMAIN");
    await api.apply(namespace("lab", { dns: "on" }));
    await eventually(server, "web.lab.svc.cluster.local A", "NOERROR 10.96.3.1");
    await api.apply(namespace("lab", { dns: "off" }));
    await eventually(server, "web.lab.svc.cluster.local A", "NXDOMAIN");
  });

  test("the time since a slice's trigger is measured", async () => {
    const server = await startStock(api.kubeconfig);
    await api.apply(service("timed", "None"));
    await caughtUp(server);
    const timed = slice("timed", ["10.244.3.1"]);
    const triggeredAt = new Date(Date.now() - 100_000).toJSON();
    timed.metadata.annotations = { "endpoints.kubernetes.io/last-change-trigger-time": triggeredAt };
    await api.apply(timed);
    await caughtUp(server);
    const name = "coredns_kubernetes_dns_programming_duration_seconds_sum";
    expect(await server.metric(name, { service_kind: "headless_with_selector" })).toBeCloseTo(125, -1.7);
  });

  test("reloads and further blocks use the same watches, and a changed kubeconfig takes effect", async () => {
    const [proxy, other] = [await api.proxy(), await api.proxy()];
    const kubeconfig = api.writeKubeconfig({ port: proxy.port });
    const server = await startStock(kubeconfig);
    await expect.poll(server.requests, PATIENT).toBe(6);
    const second = `second.test {\nkubernetes {\nkubeconfig ${kubeconfig}\n}\n}`;
    for (const ttl of [1, 2, 3]) await server.reload(`${server.corefile.replace("ttl 30", `ttl ${ttl}`)}\n${second}`);
    expect(await resolve(server, "web.shop.svc.second.test A")).toBe("NOERROR 10.96.1.1");
    expect(await server.requests()).toBe(6);

    writeFileSync(kubeconfig, readFileSync(api.writeKubeconfig({ port: other.port })));
    await server.reload();
    proxy.cut();
    await caughtUp(server);
  });

  test("down at start, outside names resolve and no cluster name or address is denied", async () => {
    const proxy = await api.proxy();
    proxy.cut();
    const [server] = await behindProxy({ plugins: "k8s_external out.test" }, proxy);
    await server.logged(/WARNING.*starting server with unsynced Kubernetes API/);
    await server.logged(/ERROR.*cannot list services/);
    expect(await resolve(server, "example.com A")).toBe("NOERROR 192.0.2.1");
    for (const question of [inShop("web"), inShop("gone"), reverse("10.96.1.1"), "web.shop.out.test A"]) {
      expect(await resolve(server, question)).toBe("SERVFAIL");
    }
    expect(await server.probes()).toEqual([200, 503]);

    proxy.restore();
    await expect.poll(server.probes, PATIENT).toEqual([200, 200]);
    expect(await resolve(server, reverse("10.96.1.1"))).toBe("NOERROR web.shop.svc.cluster.local.");
    expect(await resolve(server, inShop("gone"))).toBe("NXDOMAIN");
  });

  test.for([
    { after: "an outage", expires: false, name: "brief", net: "10.96.4" },
    { after: "an outage in which the watches expired", expires: true, name: "long", net: "10.96.5" },
  ])("answers hold through $after, and are right within 10 s of its end", { timeout: 180_000 }, async (row) => {
    const [changed, deleted, created] = ["changed", "deleted", "created"].map((what) => `${row.name}-${what}`);
    await api.apply(service(changed, "None"), slice(changed, ["10.244.4.1"]), service(deleted, `${row.net}.1`));
    const [server, proxy] = await behindProxy({ plugins: "debug" });
    await caughtUp(server);
    const state = () => Promise.all([changed, deleted, created].map((name) => resolve(server, inShop(name))));

    proxy.cut();
    await api.delete(service(deleted));
    await api.apply(slice(changed, ["10.244.4.2"]), service(created, `${row.net}.2`));
    // A restarted API server has no history to resume from.
    if (row.expires) await api.stop().then(api.start);
    await expect.poll(() => server.metric(AGE), PATIENT).toBeGreaterThan(5);
    expect(await state()).toEqual(["NOERROR 10.244.4.1", `NOERROR ${row.net}.1`, "NXDOMAIN"]);
    expect(await server.probes()).toEqual([200, 200]);

    const restoredAtMs = performance.now();
    proxy.restore();
    const caughtUpState = async () => {
      expect(await resolve(server, inShop("web"))).toBe("NOERROR 10.96.1.1");
      return state();
    };
    await expect
      .poll(caughtUpState, { timeout: 10_000 })
      .toEqual(["NOERROR 10.244.4.2", "NXDOMAIN", `NOERROR ${row.net}.2`]);
    const confirmedAtMs = async () => performance.now() - 1000 * (await server.metric(AGE));
    await expect.poll(confirmedAtMs, PATIENT).toBeGreaterThan(restoredAtMs - 1000);
    expect(server.log.some((line) => line.includes("the version of services has expired"))).toBe(row.expires);
  });

  test("a connection that goes silent is replaced within 60 s", { timeout: 90_000 }, async () => {
    const [server, proxy] = await behindProxy();
    await expect.poll(server.requests, PATIENT).toBe(6);
    proxy.silence();
    proxy.restore();
    await api.apply(service("unheard", "10.96.6.1"));
    expect(await resolve(server, inShop("unheard"))).toBe("NXDOMAIN");
    await eventually(server, inShop("unheard"), "NOERROR 10.96.6.1", { timeout: 60_000, interval: 500 });
  });

  test("under multisocket every thread follows the one set of watches", {
    timeout: 120_000,
  }, async () => {
    const many = await addManyServices(api);
    const server = await startStock(api.kubeconfig, { options: "startup_timeout 20s", plugins: "multisocket 3" });
    // Each query has another source port, by which the system chooses the thread.
    for (const { metadata, spec } of many) {
      expect(await resolve(server, inShop(metadata.name))).toBe(`NOERROR ${spec.clusterIP}`);
    }
    await expect.poll(server.requests, PATIENT).toBe(6);

    const everywhere = async (name) => [
      ...new Set(await Promise.all(many.slice(0, 60).map(() => resolve(server, inShop(name))))),
    ];
    expect(await server.reload(server.corefile.replace("ttl 30", "ttl 20"))).toBe(true);
    await api.apply(service("late", "10.96.7.1"));
    await api.delete(many[0]);
    await expect.poll(() => everywhere("bulk-0"), PATIENT).toEqual(["NXDOMAIN"]);
    expect(await everywhere("late")).toEqual(["NOERROR 10.96.7.1"]);
  });
});
