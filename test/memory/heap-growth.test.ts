import { setImmediate as nextTurn } from "node:timers/promises";
import { getHeapSpaceStatistics } from "node:v8";
import { expect, test, vi } from "vitest";
import { paceHeap, tuneHeap } from "../../src/memory/heap-growth.ts";

vi.mock("node:v8", () => ({ setFlagsFromString: vi.fn(), getHeapSpaceStatistics: vi.fn() }));
vi.mock("../../src/native/addon.ts", () => ({ busyMs: () => performance.now(), loadAddon: () => ({}) }));

async function answerMany() {
  for (let count = 0; count < 5000; count++) paceHeap();
  await nextTurn();
}

test.for([
  ["is watched for as long as it can grow", 8, true],
  ["is left alone once V8 has refused to grow it, as under a small memory limit", 2, false],
])("the young generation %s", async ([, mebibytes, isWatched]) => {
  getHeapSpaceStatistics.mockReturnValue([{ space_name: "new_space", space_size: mebibytes * 2 ** 20 }]);
  tuneHeap();
  await answerMany();
  getHeapSpaceStatistics.mockClear();
  await answerMany();
  expect(getHeapSpaceStatistics.mock.calls.length > 0).toBe(isWatched);
});
