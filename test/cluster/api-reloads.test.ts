import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readSnapshot } from "../../src/cluster/snapshot-file.ts";
import { event, kubeconfigOf, PATIENT, refuse, startScriptedApi } from "../kube/scripted-api.ts";
import { namespace, resolve, service } from "../support/cluster.ts";
import { serve } from "../support/serve.ts";

const corefile = (options = "") => `kubernetes cluster.local {\nkubeconfig config\n${options}\n}`;
const ask = (server, name) => resolve(server, `${name}.shop.svc.cluster.local A`);
const clusterOf = (...services) => startScriptedApi({ items: { namespaces: [namespace("shop")], services } });

async function start(options = "") {
  const api = await clusterOf(service("web", "10.96.0.1"), service("old", "10.96.0.2"));
  const server = await serve(corefile(options), { files: { config: kubeconfigOf({ server: api.url }) } });
  await expect.poll(() => api.watches.size, PATIENT).toBe(3);
  return { api, server };
}

test("another server in the kubeconfig is listed with no reload, and the records stay until then", async () => {
  const { api, server } = await start();
  const other = await clusterOf(service("web", "10.96.0.3"));
  other.version = 5;
  other.intercept = (_, response) => refuse(response, 503);
  server.write("config", kubeconfigOf({ server: other.url }));
  await expect.poll(() => other.requests.length, PATIENT).toBeGreaterThan(3);
  expect([await ask(server, "web"), await ask(server, "old")]).toEqual(["NOERROR 10.96.0.1", "NOERROR 10.96.0.2"]);
  expect(api.watches.size).toBe(0);

  other.intercept = () => false;
  await expect.poll(() => other.watches.size, PATIENT).toBe(3);
  expect([await ask(server, "web"), await ask(server, "old")]).toEqual(["NOERROR 10.96.0.3", "NXDOMAIN"]);
  // It may be the same cluster, so a cache that is behind will not do.
  expect(other.lists().filter(({ resourceVersion }) => resourceVersion === "0")).toEqual([]);
});

test("until another server has listed every kind, the old cluster is served and saved whole", async () => {
  const { api, server } = await start("snapshot saved");
  const saved = async () => {
    const { header, entries } = await readSnapshot(join(server.directory, "saved"));
    return `${header.server} ${entries.filter(({ kind }) => kind === "service").length}`;
  };
  await expect.poll(saved, PATIENT).toBe(`${api.url}/ 2`);
  // A change that is still to be saved.
  for (const watch of api.watches) {
    if (watch.req.url.includes("/services")) watch.write(event("ADDED", service("new", "10.96.0.9")));
  }
  await expect.poll(() => ask(server, "new"), PATIENT).toBe("NOERROR 10.96.0.9");
  const other = await clusterOf(service("web", "10.96.0.3"));
  other.intercept = ({ plural }, response) => plural === "endpointslices" && refuse(response, 403);
  server.write("config", kubeconfigOf({ server: other.url }));
  await expect.poll(() => other.lists().length, PATIENT).toBeGreaterThan(7);
  expect([await ask(server, "web"), await ask(server, "old")]).toEqual(["NOERROR 10.96.0.1", "NOERROR 10.96.0.2"]);
  expect(await saved()).toContain(`${api.url}/ `);

  other.intercept = () => false;
  await expect.poll(saved, PATIENT).toBe(`${other.url}/ 1`);
  expect([await ask(server, "web"), await ask(server, "old")]).toEqual(["NOERROR 10.96.0.3", "NXDOMAIN"]);
});

test("kinds from two servers do not add up to a sync", async () => {
  const [api, other] = [await clusterOf(service("web", "10.96.0.1")), await clusterOf()];
  api.intercept = ({ plural }, response) => plural === "endpointslices" && refuse(response, 403);
  other.intercept = ({ plural }, response) => plural === "services" && refuse(response, 403);
  const server = await serve(corefile("startup_timeout 100ms"), {
    files: { config: kubeconfigOf({ server: api.url }) },
  });
  await expect.poll(() => api.watches.size, PATIENT).toBe(2);
  server.write("config", kubeconfigOf({ server: other.url }));
  await expect.poll(() => other.lists().length, PATIENT).toBeGreaterThan(4);
  expect(await ask(server, "absent")).toBe("SERVFAIL");
  other.intercept = () => false;
  await expect.poll(() => ask(server, "web"), PATIENT).toBe("NXDOMAIN");
});

test("reloads with an unreadable kubeconfig keep the records and the watches", async () => {
  const { api, server } = await start();
  server.write("config", "{");
  await server.reload(corefile("ttl 9"));
  await expect(server.reload(corefile("endpoint_pod_names"))).rejects.toThrow("config:1: not valid YAML or JSON");
  expect(await ask(server, "web")).toBe("NOERROR 10.96.0.1");
  expect(api.requests).toHaveLength(6);
  expect(server.log.join("\n")).toMatch(/WARNING.*config:1: .*keeping the last good credentials/);
});

test("a waiting reload names the kinds that it lacks, and why", async () => {
  const { api, server } = await start();
  api.intercept = ({ plural }, response) => plural === "pods" && refuse(response, 403, {}, { message: "not for you" });
  const reloaded = server.reload(corefile("pods verified"));
  await expect
    .poll(() => server.log.join("\n"), PATIENT)
    .toContain("waiting for the API server to list pods (last try: permission is missing (403): not for you)");
  api.intercept = () => false;
  await reloaded;
});

test("the lists of a reload are no older than what is being served", async () => {
  const { api, server } = await start();
  await server.reload(corefile("pods verified"));
  const versions = api.lists().map(({ plural, resourceVersion }) => `${plural} ${resourceVersion}`);
  expect(versions.slice(3).sort()).toEqual(["endpointslices 100", "namespaces 100", "pods 0", "services 100"]);
});

/** The options of a snapshot of a cluster whose API server is away by now. */
async function savedThenAway() {
  const { api, server } = await start("snapshot saved");
  await server.reload("whoami");
  api.intercept = (_, response) => refuse(response, 503);
  const files = { config: kubeconfigOf({ server: api.url }) };
  const path = join(server.directory, "saved");
  return { files, path, options: `snapshot ${path}\nstartup_timeout 50ms` };
}

test("a snapshot is read though an earlier block without one opens the same watches", async () => {
  const { files, options } = await savedThenAway();
  const first = corefile("startup_timeout 50ms").replace("cluster.local", "other.local");
  const server = await serve(`other.local {\n${first}\n}\n. {\n${corefile(options)}\n}`, { files });
  expect(await ask(server, "web")).toBe("NOERROR 10.96.0.1");
});

test("a snapshot that one block answers from is not set aside for another block", async () => {
  const { files, path, options } = await savedThenAway();
  const first = `kubernetes other.local {\nendpoint ${(await clusterOf()).url}\n${options}\n}`;
  const server = await serve(`other.local {\n${first}\n}\n. {\n${corefile(options)}\n}`, { files });
  expect(await ask(server, "web")).toBe("NOERROR 10.96.0.1");
  await server.close();
  expect([existsSync(path), existsSync(`${path}.rejected`)]).toEqual([true, false]);
});

test("a reload reads the snapshot if the serving load has no data at all", async () => {
  const { files, options } = await savedThenAway();
  const server = await serve(corefile(`${options}\npods verified`), { files });
  expect(await ask(server, "web")).toBe("SERVFAIL");
  await server.reload(corefile(options));
  expect(await ask(server, "web")).toBe("NOERROR 10.96.0.1");
});
