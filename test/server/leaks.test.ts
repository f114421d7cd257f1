import { expect, test } from "vitest";
import { memoryMiB, openFiles, startStock, stockCorefile } from "../support/stock.ts";

const withHost = (last) => `hosts {\n192.0.2.${last} fixed.example\nfallthrough\n}`;

test("a hundred reloads leak neither sockets nor memory", { timeout: 120_000 }, async () => {
  const server = await startStock();
  const reloads = async (count) => {
    for (let turn = 0; turn < count; turn++) {
      expect(await server.reload(stockCorefile(withHost(turn)))).toBe(true);
      for (const tcp of [true, false]) await server.ask(`n${turn}.example. A`, { tcp });
    }
  };
  await reloads(20);
  const [files, memory] = [openFiles(server.child), memoryMiB(server.child)];
  await reloads(100);
  await expect.poll(() => openFiles(server.child)).toBeLessThanOrEqual(files + 2);
  expect(memoryMiB(server.child) - memory).toBeLessThan(15);
});
