import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { inShop, PATIENT, startStock } from "../cluster/support.ts";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { namespace, pod, resolve, service } from "../support/cluster.ts";
import { startPortolan } from "../support/process.ts";
import { serveScripted } from "../support/scripted.ts";

const WAITING = "portolan_reload_waiting_seconds";
const POD = "10-244-0-7.shop.pod.cluster.local A";
const count = (log, pattern) => log.filter((line) => pattern.test(line)).length;

describeWithApiServer("a reload that needs other data from the cluster", () => {
  let api = null;
  beforeAll(async () => {
    api = await startApiServer();
    await api.apply(namespace("shop"), service("web", "10.96.1.1"), pod("db-0", "10.244.0.7"));
  });
  afterAll(() => api?.close());

  const OPTIONS = "snapshot snapshot\nstartup_timeout 20s\n#more";
  const edited = (server, more) => server.corefile.replace("#more", more).replace("20s", "10ms");
  const ttlOf = async (server) => (await server.ask(inShop("web"))).answer[0].split(" ")[1];
  const state = async (server) => [
    await resolve(server, inShop("web")),
    await resolve(server, inShop("none")),
    await resolve(server, POD),
    ...(await server.probes()),
  ];
  const AS_BEFORE = ["NOERROR 10.96.1.1", "NXDOMAIN", "NXDOMAIN", 200, 200];
  const WITH_PODS = AS_BEFORE.with(2, "NOERROR 10.244.0.7");

  async function startThenCut(plugins) {
    const proxy = await api.proxy();
    const server = await startStock(api.writeKubeconfig({ port: proxy.port }), { options: OPTIONS, plugins });
    await expect.poll(() => existsSync(join(server.directory, "snapshot")), PATIENT).toBe(true);
    proxy.cut();
    return [server, proxy];
  }

  function signal(server, corefile) {
    server.write("Corefile", corefile);
    server.child.kill("SIGUSR1");
  }

  test.for(["", "multisocket 2"])("waits through an outage, with the snapshot untouched %s", async (plugins) => {
    const [server, proxy] = await startThenCut(plugins);
    const snapshot = () => readFileSync(join(server.directory, "snapshot"));
    const before = snapshot();
    signal(server, edited(server, "pods verified"));
    await server.logged(/WARNING.*The reload is waiting for the API server.*pods/);
    expect(await state(server)).toEqual(AS_BEFORE);
    expect(await server.metric(WAITING)).toBeGreaterThan(0.9);
    expect([readdirSync(server.directory).sort(), snapshot()]).toEqual([["Corefile", "snapshot"], before]);

    proxy.restore();
    await server.logged(/Reloading complete/);
    for (let times = 0; times < 8; times++) expect(await state(server)).toEqual(WITH_PODS);
    expect(await server.metric(WAITING)).toBe(0);
    await expect.poll(() => snapshot().equals(before), PATIENT).toBe(false);
  });

  test("waits for a right that the role lacks, and goes on when it is granted", async () => {
    const rule = (apiGroup, ...resources) => ({ apiGroups: [apiGroup], resources, verbs: ["list", "watch"] });
    const rules = [rule("", "namespaces", "services"), rule("discovery.k8s.io", "endpointslices")];
    const token = await api.tokenFor("no-pods", rules);
    const server = await startStock(api.writeKubeconfig({ token }), { options: OPTIONS });
    signal(server, edited(server, "pods verified"));
    await server.logged(/The reload is waiting for .*pods/);
    expect(await state(server)).toEqual(AS_BEFORE);
    await api.tokenFor("no-pods", [...rules, rule("", "pods")]);
    await server.logged(/Reloading complete/);
    expect(await state(server)).toEqual(WITH_PODS);
  });

  test("gives way to a later edit, which the reload plugin still sees", async () => {
    const [server, proxy] = await startThenCut("reload 2s");
    server.write("Corefile", edited(server, "pods verified"));
    await server.logged(/The reload is waiting/);
    server.write("Corefile", edited(server, "").replace("ttl 30", "ttl 7"));
    await server.logged(/Reloading complete/);
    expect([await ttlOf(server), await server.metric("coredns_reload_failed_total")]).toEqual(["7", 0]);

    proxy.restore();
    await api.apply(service("later", "10.96.1.2"));
    await expect.poll(() => resolve(server, inShop("later")), PATIENT).toBe("NOERROR 10.96.1.2");
    expect([await state(server), count(server.log, /Reloading complete/)]).toEqual([AS_BEFORE, 1]);
  });

  test("does not hold up SIGTERM", async () => {
    const [server] = await startThenCut();
    signal(server, edited(server, "pods verified"));
    await server.logged(/The reload is waiting/);
    server.child.kill("SIGTERM");
    expect(await server.exited).toBe(0);
  });

  test("does not wait if only the snapshot's options change, or if the serving load has no more itself", async () => {
    const [server, proxy] = await startThenCut();
    expect(await server.reload(server.corefile.replace("snapshot snapshot", "snapshot moved 1h"))).toBe(true);
    await expect.poll(() => existsSync(join(server.directory, "moved")), PATIENT).toBe(true);

    const unsynced = await startStock(api.writeKubeconfig({ port: proxy.port }), { options: "startup_timeout 10ms" });
    expect(await unsynced.reload(unsynced.corefile.replace("cache 30", "cache 20"))).toBe(true);
  });
});

/** A plugin that logs its life, and whose start waits for `gate`. */
function gated() {
  const events = [];
  const gates = [];
  const onCreate = async (context) => {
    const load = gates.push(withResolvers()) - 1;
    if (load > 0) {
      await context.shared("slow", () => events.push("open") && { close: () => events.push("close") });
      context.onStart(() => gates[load].promise);
    }
    context.onServing(() => events.push(`serve ${load}`));
    context.onStop(() => events.push(`stop ${load}`));
  };
  return { events, gates, onCreate };
}

function withResolvers() {
  const parts = {};
  parts.promise = new Promise((resolve) => (parts.resolve = resolve));
  return parts;
}

test("a later edit takes over what the waiting load had opened", async () => {
  const { events, gates, onCreate } = gated();
  const server = await serveScripted("scripted", { onCreate });
  const first = server.reload("scripted\nnsid one");
  await expect.poll(() => gates.length, PATIENT).toBe(2);
  const second = server.reload("scripted\nnsid two");
  await first;
  await expect.poll(() => gates.length, PATIENT).toBe(3);
  gates[2].resolve();
  await second;
  expect(events).toEqual(["serve 0", "open", "stop 1", "serve 2", "stop 0"]);
});

test("the same Corefile again lets the waiting load finish, and any number of them make one more", async () => {
  const { events, gates, onCreate } = gated();
  const server = await serveScripted("scripted", { onCreate });
  const reloads = [server.reload()];
  await expect.poll(() => gates.length, PATIENT).toBe(2);
  for (let times = 2; times < 7; times++) {
    reloads.push(server.reload());
    await expect.poll(() => count(server.log, /Reloading$/), PATIENT).toBe(times);
  }
  gates[1].resolve();
  await expect.poll(() => gates.length, PATIENT).toBe(3);
  gates[2].resolve();
  await Promise.all(reloads);
  expect(events.filter((event) => event.startsWith("serve"))).toEqual(["serve 0", "serve 1", "serve 2"]);
});

test("an edit that cannot be read leaves the waiting load alone", async () => {
  const { events, gates, onCreate } = gated();
  const server = await serveScripted("scripted", { onCreate });
  const waiting = server.reload("scripted\nnsid one");
  await expect.poll(() => gates.length, PATIENT).toBe(2);
  await expect(server.reload("scripted\nnisd")).rejects.toThrow("unknown directive");
  gates[1].resolve();
  await waiting;
  expect(events).toContain("serve 1");
});

test("a load that fails at its last step shows as refused, and changes no other metric or the log's level", async () => {
  const taken = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => taken.close());
  await once(taken, "listening");
  const files = { one: "192.0.2.1 a.test\n", two: "192.0.2.2 a.test b.test\n" };
  let serving = null;
  const onCreate = (context) => {
    serving ??= context;
    serving.log.debug("seen");
  };
  const server = await serveScripted("hosts one\ncache\nscripted", { files, onCreate });
  const before = server.exposition().replace("portolan_corefile_refused 0", "portolan_corefile_refused 1");
  const failing = `.:${server.port} .:${taken.address().port} {\nbind 127.0.0.1\ndebug\nhosts two\ncache\nscripted\n}`;
  await expect(server.reload(failing)).rejects.toThrow("address already in use");
  expect([server.exposition(), count(server.log, /seen/)]).toEqual([before, 0]);
  expect(await resolve(server, "a.test A")).toBe("NOERROR 192.0.2.1");
});

test("signals that come together make one reload", async () => {
  const server = await startPortolan("whoami");
  for (let times = 0; times < 40; times++) {
    server.child.kill("SIGUSR1");
    await sleep(2);
  }
  await server.logged(/Reloading complete/);
  expect(await server.reload("nsid\nwhoami")).toBe(true);
  expect(count(server.log, /Reloading complete/)).toBeLessThan(10);
});

test("a user's plugin that is given up while it starts is stopped only after that", async () => {
  const plugin = `
    import { existsSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    export default { name: "slow", before: "cache", parse() {}, create(_, { log, onStart, onStop }) {
      onStart(async () => { while (!existsSync("go")) await sleep(10); log.info("started"); });
      onStop(() => log.info("stopped"));
    } };`;
  const server = await startPortolan("whoami", { args: ["-load", "./slow.mjs"], files: { "slow.mjs": plugin } });
  server.write("Corefile", "slow\nwhoami");
  server.child.kill("SIGUSR1");
  await server.logged(/The reload is waiting for onStart of the plugin slow/);
  expect(await server.reload("nsid\nwhoami")).toBe(true);
  server.write("go", "");
  await server.logged(/stopped/);
  expect(server.log.filter((line) => line.includes("plugin/slow"))).toEqual([
    "[INFO] plugin/slow: started",
    "[INFO] plugin/slow: stopped",
  ]);
});

test("portolan_corefile_info has the hash of the text that is in force", async () => {
  const text = (more) => `. {\n prometheus 127.0.0.1:{$METRICS_PORT}\n reload 2s 0\n ${more}\n}\n`;
  const server = await startPortolan(text("whoami"));
  const isInForce = async (more) => {
    const sha256 = createHash("sha256").update(text(more)).digest("hex");
    const shown = [
      await server.metric("portolan_corefile_info", { sha256 }),
      await server.metric("portolan_corefile_info"),
    ];
    expect(shown).toEqual([1, 1]);
  };
  await isInForce("whoami");
  for (const more of ["whoami # only a comment", "chaos"]) {
    server.write("Corefile", text(more));
    await vi.waitFor(() => isInForce(more), { timeout: 15_000 });
  }
  server.write("Corefile", text("nonsense"));
  await server.logged(/reload failed/);
  await isInForce("chaos");
});
