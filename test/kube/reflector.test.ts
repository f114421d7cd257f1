import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { KubeClient } from "../../src/kube/client.ts";
import { kubeconfigCredentials } from "../../src/kube/kubeconfig.ts";
import { CONFIG_MAPS } from "../../src/kube/resources.ts";
import { describeWithApiServer, startApiServer } from "../support/api-server.ts";
import { follow } from "./follow.ts";

const PATIENT = { timeout: 25_000 };
const READ_CONFIG_MAPS = [{ apiGroups: [""], resources: ["configmaps"], verbs: ["list", "watch"] }];

describeWithApiServer("list and watch on a real API server", () => {
  let api: Awaited<ReturnType<typeof startApiServer>>;
  let readerToken: string;
  beforeAll(async () => {
    api = await startApiServer();
    readerToken = await api.tokenFor("reader", READ_CONFIG_MAPS);
  });
  afterAll(() => api.close());

  const item = (group, name, value = "1") => ({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { namespace: "default", name: `${group}-${name}`, labels: { group } },
    data: { value },
  });

  async function followGroup(group, { token = readerToken, port = api.port, ...options } = {}) {
    const client = new KubeClient(await kubeconfigCredentials({ file: api.writeKubeconfig({ token, port }) }), options);
    onTestFinished(() => client.close());
    return follow(client, CONFIG_MAPS, { labelSelector: `group=${group}` });
  }

  test("lists from the cache, then follows changes, with only list and watch", async () => {
    const names = Array.from({ length: 510 }, (_, index) => index);
    await Promise.all(
      [0, 1, 2].map((lane) => api.apply(...names.filter((n) => n % 3 === lane).map((n) => item("many", n)))),
    );
    await api.apply(item("other", "a"));
    const requests = [];
    const seen = await followGroup("many", { onRequest: (report) => requests.push(report) });
    await expect.poll(() => seen.lists, PATIENT).toBe(1);
    expect(Object.keys(seen.values)).toHaveLength(510);

    await api.apply(item("many", 0, "changed"), item("many", "new"));
    await api.delete(item("many", 1));
    await expect.poll(() => seen.values["many-1"], PATIENT).toBeUndefined();
    expect(seen.values).toMatchObject({ "many-0": "changed", "many-new": "1" });
    const ok = { verb: "GET", host: `127.0.0.1:${api.port}`, code: "200" };
    expect(requests).toMatchObject([ok, ok]);
    let paged = 0;
    await api.client.list(CONFIG_MAPS, { labelSelector: "group=many" }, () => paged++);
    expect(paged).toBe(510);
    expect(seen.lines).toEqual([]);
  }, 90_000);

  test("resumes without a list after a cut", async () => {
    const proxy = await api.proxy();
    await api.apply(item("cut", "old"));
    const seen = await followGroup("cut", proxy);
    await expect.poll(seen.confirmedAtMs, PATIENT).toBeGreaterThan(0);
    proxy.cut();
    await api.delete(item("cut", "old"));
    await api.apply(item("cut", "new"));
    await expect.poll(() => seen.lines[0], PATIENT).toMatch(/^error: cannot watch configmaps: the connection .* lost/);
    proxy.restore();
    await expect.poll(() => seen.values, PATIENT).toEqual({ "cut-new": "1" });
    expect(seen.lists).toBe(1);
    expect(seen.lines.at(-1)).toBe("info: watching configmaps again");
  });

  test("keeps hearing from an idle watch, and replaces a silent one", async () => {
    const proxy = await api.proxy();
    const seen = await followGroup("silent", { port: proxy.port, silenceTimeoutMs: 2900, connectTimeoutMs: 2000 });
    await expect.poll(seen.confirmedAtMs, PATIENT).toBeGreaterThan(performance.now() + 3000);
    expect(seen.lines).toEqual([]);

    const accepted = proxy.accepted();
    proxy.silence();
    await api.apply(item("silent", "new"));
    await expect.poll(proxy.accepted, PATIENT).toBeGreaterThan(accepted);
    proxy.restore();
    await expect.poll(() => seen.values, PATIENT).toEqual({ "silent-new": "1" });
    expect(seen.lines[0]).toContain("silent for 2.9s");
  });

  test("names a missing permission, and goes on once it is granted", async () => {
    const seen = await followGroup("denied", { token: await api.tokenFor("late", []) });
    await expect
      .poll(() => seen.lines[0], PATIENT)
      .toMatch(/permission is missing \(403\).*cannot list resource "configmaps"/);
    await api.tokenFor("late", READ_CONFIG_MAPS);
    await expect.poll(() => seen.lists, PATIENT).toBe(1);
  });

  test("lists again when its version has expired, and when etcd was restored", async () => {
    const proxy = await api.proxy();
    await api.apply(item("restore", "gone"));
    const seen = await followGroup("restore", proxy);
    await expect.poll(() => seen.lists, PATIENT).toBe(1);

    proxy.cut();
    await api.delete(item("restore", "gone"));
    await api.apply(item("restore", "kept"));
    // A restarted API server has no history to resume from.
    const restore = await api.backUp();
    proxy.restore();
    await expect.poll(() => seen.values, PATIENT).toEqual({ "restore-kept": "1" });
    expect(seen.lists).toBe(2);

    for (let value = 1; value <= 100; value++) await api.apply(item("restore", "lost", String(value)));
    await expect.poll(() => seen.values["restore-lost"], PATIENT).toBe("100");
    await restore();
    await expect.poll(() => seen.values, PATIENT).toEqual({ "restore-kept": "1" });
    expect(seen.lines.join("\n")).toContain("was etcd restored?");
  }, 240_000);
});
