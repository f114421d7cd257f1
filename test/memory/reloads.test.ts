import { expect, test } from "vitest";
import { memoryMiB, reloadOften, startStock } from "../support/stock.ts";

test("a hundred reloads leak no memory", { timeout: 120_000 }, async () => {
  const server = await startStock();
  await reloadOften(server, 20);
  const memory = memoryMiB(server.child);
  await reloadOften(server, 100);
  expect(memoryMiB(server.child) - memory).toBeLessThan(15);
});
