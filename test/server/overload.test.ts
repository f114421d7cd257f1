import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { flood } from "../support/flood.ts";
import { CLUSTER_NAME, memoryMiB, startStock, stockCorefile } from "../support/stock.ts";

const DENIAL = { rcode: "NXDOMAIN", authority: ["example. 60 IN SOA ns.example. admin.example. 1 2 3 4 5"] };

test("a million distinct long names and a slow upstream leave memory and metrics level", {
  timeout: 300_000,
}, async () => {
  const { port, upstream, child, ask, get } = await startStock();
  upstream.answer = () => {
    upstream.queries.length = 0;
    return sleep(1000, DENIAL);
  };
  const seriesCount = async () => (await get("METRICS_PORT", "/metrics")).body.split("\n").length;
  await flood(port, 100_000, "example.", CLUSTER_NAME);
  await expect.poll(async () => (await ask("first.example. A")).rcode, { timeout: 15_000 }).toBe("NXDOMAIN");
  const before = await seriesCount();

  const flooding = flood(port, 900_000, "example.", CLUSTER_NAME).then(() => "done");
  do expect((await get("HEALTH_PORT", "/health")).status).toBe(200);
  while ((await Promise.race([flooding, sleep(500)])) !== "done");

  expect(memoryMiB(child, "VmHWM")).toBeLessThan(130);
  // A counter appears on first use, such as the cache's evictions.
  expect(await seriesCount()).toBeLessThan(before + 30);
  await expect.poll(async () => (await ask("after.example. A")).rcode, { timeout: 10_000 }).toBe("NXDOMAIN");
});

test.for([
  { state: "blocked", breakOutput: (stdout) => stdout.pause() },
  { state: "closed", breakOutput: (stdout) => stdout.destroy() },
])("a $state standard output neither stalls the server nor grows it", { timeout: 120_000 }, async ({ breakOutput }) => {
  const { port, child, ask, metric } = await startStock(stockCorefile("log"));
  breakOutput(child.stdout);
  // The lines would take 60 MiB.
  await flood(port, 200_000, "cluster.local.", CLUSTER_NAME);
  expect((await ask(`${CLUSTER_NAME} A`)).answer).toHaveLength(1);
  expect(await metric("portolan_dropped_total", { reason: "log_lines" })).toBeGreaterThan(100_000);
  expect(memoryMiB(child, "VmHWM")).toBeLessThan(110);
  child.kill("SIGTERM");
  await expect.poll(() => child.exitCode, { timeout: 10_000 }).toBe(0);
});
