import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Tail } from "../../src/admin/tail.ts";
import { tap } from "../../src/server/tap.ts";
import { flood } from "../support/flood.ts";
import { serve } from "../support/serve.ts";

afterEach(() => vi.useRealTimers());

async function startTail() {
  const server = await serve("whoami", { memoMode: "on" });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const tail = new Tail({});
  onTestFinished(() => tail.close());
  const takeAll = async () => {
    const text = await tail.take();
    return text === "" ? [] : [...text.trim().split("\n").map(JSON.parse), ...(await takeAll())];
  };
  await takeAll();
  return { ...server, takeAll };
}

test("a reader that is too slow is told where it lost lines, and gets the later ones", async () => {
  const { port, ask, takeAll } = await startTail();
  await flood(port, 9000, "test.", "pace.test.");
  const lines = await takeAll();
  expect(lines.findIndex((line) => "lost" in line)).toBe(lines.length - 1);
  expect(lines.length - 1 + lines.at(-1).lost).toBeGreaterThan(9000);
  await ask("later.test. A");
  expect(await takeAll()).toMatchObject([{ name: "later.test." }]);
});

test("the tap closes for a reader that has stopped, and opens when it comes back", async () => {
  const { ask, takeAll } = await startTail();
  for (const name of ["a.test.", "b.test."]) await ask(`${name} A`);
  expect(tap.isOpen).toBe(true);
  vi.advanceTimersByTime(2000);
  expect(tap.isOpen).toBe(false);

  expect(await takeAll()).toEqual([{ lost: 2 }]);
  await ask("c.test. A");
  expect(await takeAll()).toMatchObject([{ name: "c.test." }]);
});
