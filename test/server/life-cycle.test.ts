import { describe, expect, test } from "vitest";
import { PATIENT } from "../cluster/support.ts";
import { freePort } from "../support/scratch.ts";
import { CLUSTER_NAME, openFiles, reloadOften, startStock, stockCorefile, withHost } from "../support/stock.ts";

/** Asks without a pause, over both transports and for cluster and outside names, until told to stop. */
function steadyLoad({ ask }) {
  const outcomes = [];
  let isRunning = true;
  const clients = Array.from({ length: 8 }, async (_, client) => {
    for (let count = 0; isRunning; count++) {
      const name = client % 2 ? CLUSTER_NAME : `c${client}n${count}.example.`;
      outcomes.push(await ask(`${name} A`, { tcp: client >= 6 }).then(({ answer }) => answer.length, String));
    }
  });
  return async () => {
    isRunning = false;
    await Promise.all(clients);
    return new Set(outcomes);
  };
}

describe.for([
  { mode: "one thread", more: "", env: {} },
  { mode: "three threads", more: "multisocket 3", env: { PORTOLAN_NO_NATIVE: "" } },
  { mode: "no addon", more: "", env: { PORTOLAN_NO_NATIVE: "1" } },
])("with $mode", ({ more, env }) => {
  test("ten reloads under load lose no query", async () => {
    const server = await startStock(stockCorefile(more), { env });
    const stop = steadyLoad(server);
    for (let last = 1; last <= 10; last++) {
      expect(await server.reload(stockCorefile(`${more}\n${withHost(last)}`))).toBe(true);
      expect((await server.ask("fixed.example. A")).answer[0]).toMatch(new RegExp(`192.0.2.${last}$`));
    }
    expect(await stop()).toEqual(new Set([1]));
  });

  test("a bad Corefile or a taken port leaves everything up, and a corrected one loads", async () => {
    const good = stockCorefile(`${more}\n${withHost(1)}`);
    const server = await startStock(good, { env });
    const [taken, spare] = [server.upstream.port, await freePort()];
    const next = stockCorefile(`${more}\n${withHost(2)}`);
    for (const [bad, cause] of [
      [
        next.replace("loadbalance", "loadbalancer"),
        /Corefile:\d+: unknown directive "loadbalancer"; did you mean "loadbalance"/,
      ],
      [`${next} {`, /Restart failed: Corefile:\d+/],
      [`${next}.:${spare} .:${taken} {\nwhoami\n}`, /cannot listen on dns:.*address already in use/],
      [next.replace("{$METRICS_PORT}", taken), /prometheus: .*address already in use/],
      [next.replace("{$HEALTH_PORT}", taken), /health: .*address already in use/],
    ]) {
      expect(await server.reload(bad)).toBe(false);
      await server.logged(cause);
      expect((await server.ask("fixed.example. A")).answer[0]).toContain("192.0.2.1");
      for (const [port, path] of [
        ["HEALTH_PORT", "/health"],
        ["READY_PORT", "/ready"],
        ["METRICS_PORT", "/metrics"],
      ]) {
        expect((await server.get(port, path)).status).toBe(200);
      }
      await expect(server.ask("a. A", { port: spare, tcp: true })).rejects.toThrow("ECONNREFUSED");
    }
    expect(await server.reload(next)).toBe(true);
    expect((await server.ask("fixed.example. A")).answer[0]).toContain("192.0.2.2");
  });

  test("SIGTERM answers through lameduck, finishes what is in flight and exits 0", async () => {
    const { child, ask, upstream, logged, exited } = await startStock(stockCorefile(more, "1s"), { env });
    let release = null;
    const released = new Promise((resolve) => (release = resolve));
    upstream.answer = ({ name }) => released.then(() => ({ answer: [`${name} 60 IN A 192.0.2.1`] }));
    const inFlight = [ask("udp.example. A"), ask("tcp.example. A", { tcp: true })];
    const forwarded = () => upstream.queries.map(({ name }) => name);
    await expect.poll(forwarded, PATIENT).toEqual(expect.arrayContaining(["udp.example.", "tcp.example."]));
    child.kill("SIGTERM");
    await logged(/Going into lameduck mode for 1s/);
    expect((await ask(`${CLUSTER_NAME} A`)).answer).toHaveLength(1);
    await expect
      .poll(() => ask(`${CLUSTER_NAME} A`, { tcp: true }).then(() => "answered", String), PATIENT)
      .toContain("ECONNREFUSED");
    release();
    for (const reply of await Promise.all(inFlight)) expect(reply.answer).toHaveLength(1);
    expect(await exited).toBe(0);
  });
});

test("a hundred reloads leak no sockets", { timeout: 120_000 }, async () => {
  const server = await startStock();
  await reloadOften(server, 20);
  const files = openFiles(server.child);
  await reloadOften(server, 100);
  await expect.poll(() => openFiles(server.child), PATIENT).toBeLessThanOrEqual(files + 2);
});

test("threads share the queries, and their metrics add up", async () => {
  const server = await startStock(stockCorefile("multisocket 3"), { env: { PORTOLAN_NO_NATIVE: "" } });
  const askMany = async () => {
    for (let count = 0; count < 60; count++) expect((await server.ask("same.example. A")).answer).toHaveLength(1);
  };
  await askMany();
  // Each thread has a cache of its own.
  expect(server.upstream.queries.filter(({ name }) => name === "same.example.")).toHaveLength(3);
  expect(await server.metric("coredns_dns_requests_total", { type: "A" })).toBe(60);
  await server.reload(stockCorefile());
  await askMany();
  expect(await server.metric("coredns_dns_requests_total", { type: "A" })).toBe(120);
});

test.for([
  { signals: ["SIGINT"], status: 0 },
  { signals: ["SIGQUIT"], status: 0 },
  { signals: ["SIGINT", "SIGINT"], lameduck: "1m", status: 2 },
])("$signals ends it with status $status", async ({ signals, lameduck, status }) => {
  const { child, logged, exited, ask } = await startStock(stockCorefile("", lameduck));
  child.kill("SIGHUP");
  expect((await ask(`${CLUSTER_NAME} A`)).rcode).toBe("NOERROR");
  for (const [at, signal] of signals.entries()) {
    child.kill(signal);
    await logged(signal, at + 1);
  }
  expect(await exited).toBe(status);
});
