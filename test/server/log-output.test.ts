import { expect, test } from "vitest";
import { flood } from "../support/flood.ts";
import { CLUSTER_NAME, memoryMiB, startStock, stockCorefile } from "../support/stock.ts";

test.for([
  { state: "blocked", breakOutput: (stdout) => stdout.pause() },
  { state: "closed", breakOutput: (stdout) => stdout.destroy() },
])("a $state standard output neither stalls the server nor grows it", { timeout: 300_000 }, async ({ breakOutput }) => {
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
