// What a real API server cannot be made to do on demand.
import { once } from "node:events";
import { createServer } from "node:http";
import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { namespace, resolve, service, slice } from "../support/cluster.ts";
import { serve } from "../support/serve.ts";

const WEB = "web.shop.svc.cluster.local A";
const PATIENT = { timeout: 15_000 };

function versioned(object, version) {
  const annotations = { note: 'é "}]{\\', ...object.metadata.annotations };
  return { ...object, metadata: { ...object.metadata, annotations, resourceVersion: `${version}` } };
}

const web = (last) => versioned(service("web", `10.96.0.${last}`), last);
const event = (type, object) => `${JSON.stringify({ type, object })}\n`;

/** `api.intercept` sees each request for Services first, and returns true if it has dealt with it. */
async function start(intercept = () => false) {
  const api = {
    items: { namespaces: [namespace("shop")], services: [web(1)], endpointslices: null },
    watches: {},
    intercept,
  };
  const listener = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://api");
    const resource = pathname.split("/").at(-1);
    if (resource === "services" && api.intercept(searchParams, response)) return;
    if (searchParams.has("watch")) {
      api.watches[resource] = response;
      return response.flushHeaders();
    }
    response.end(JSON.stringify({ items: api.items[resource], metadata: { resourceVersion: "100" } }, undefined, 2));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => listener.close().closeAllConnections());
  const server = await serve(`kubernetes cluster.local {\nendpoint http://127.0.0.1:${listener.address().port}\n}`);
  await expect.poll(() => Object.keys(api.watches), PATIENT).toHaveLength(3);
  const serves = (last) => expect.poll(() => resolve(server, WEB), PATIENT).toBe(`NOERROR 10.96.0.${last}`);
  return { api, server, serves };
}

test("reads indented lists with null items and the metadata last, and events that come a byte at a time", async () => {
  const { api, server, serves } = await start();
  await serves(1);
  for (const byte of Buffer.from(event("MODIFIED", web(2)) + event("MODIFIED", web(3)))) {
    api.watches.services.write(Buffer.of(byte));
    await nextTurn();
  }
  await serves(3);
  expect(server.log.join("\n")).not.toContain("ERROR");
});

test("a watch that ends inside an event goes on from the last whole one", async () => {
  const { api, serves } = await start();
  api.intercept = (query, response) => query.get("resourceVersion") === "2" && response.write(event("ADDED", web(3)));
  api.watches.services.end(event("MODIFIED", web(2)) + event("MODIFIED", web(3)).slice(0, 90));
  await serves(3);
});

test.for([
  ["has expired", (response) => response.end(event("ERROR", { kind: "Status", code: 410 }))],
  ["brings an event that is not JSON", (response) => response.end('{"type": ADDED}\n')],
  ["brings an event without an object", (response) => response.end(event("ADDED", {}))],
])("a watch that %s, however often it is tried, leads to a new list", async ([, spoil]) => {
  const { api, serves } = await start();
  api.items.services = [web(2)];
  api.intercept = (query, response) => query.has("watch") && spoil(response);
  spoil(api.watches.services);
  await serves(2);
});

test("a list whose next page has expired begins again, and forgets the first try", async () => {
  const firstPage = { metadata: { resourceVersion: "9", continue: "more" }, items: [service("old", "10.96.0.9")] };
  const replies = [(response) => response.end(JSON.stringify(firstPage)), (response) => response.writeHead(410).end()];
  const { server, serves } = await start((_, response) => replies.shift()?.(response));
  await serves(1);
  expect(await resolve(server, "old.shop.svc.cluster.local A")).toBe("NXDOMAIN");
});

test("a server that is too busy is left alone for as long as it asks", async () => {
  const times = [];
  const { server, serves } = await start(
    (_, response) => times.push(performance.now()) === 1 && response.writeHead(429, { "Retry-After": "1" }).end("busy"),
  );
  await serves(1);
  expect(times[1] - times[0]).toBeGreaterThan(950);
  expect(server.log.join("\n")).toMatch(/ERROR.*cannot list services: .*\(429\): busy/);
});

test("the time to program DNS is also measured when a slice loses its last endpoint", async () => {
  const { api, server } = await start();
  for (const [at, addresses] of [["10.244.0.1"], []].entries()) {
    const changed = slice("web", addresses);
    changed.metadata.annotations = { "endpoints.kubernetes.io/last-change-trigger-time": new Date().toJSON() };
    api.watches.endpointslices.write(event("MODIFIED", versioned(changed, 101 + at)));
  }
  await expect.poll(() => server.metric("coredns_kubernetes_dns_programming_duration_seconds_count"), PATIENT).toBe(2);
});

test("a failing watch shows in a gauge, through lists that succeed, until a quiet one has lasted", async () => {
  const { api, server } = await start();
  const failing = (resource) => server.metric("portolan_kubernetes_watch_failing", { resource });
  expect(failing("services")).toBe(0);
  let hasListed = false;
  const afterList = new Promise((resolve) => {
    api.intercept = (query, response) => {
      if (!query.has("watch")) hasListed = true;
      else if (hasListed) resolve([failing("services"), failing("namespaces")]);
      else return response.writeHead(410).end();
    };
  });
  api.watches.services.destroy();
  expect(await afterList).toEqual([1, 0]);
  await expect.poll(() => failing("services"), PATIENT).toBe(0);
});
