import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Stopwatches } from "../../src/controller/stopwatches.ts";
import { WorkQueue } from "../../src/controller/work-queue.ts";
import { LineLogger } from "../../src/log/logger.ts";
import { Registry } from "../../src/metrics/registry.ts";

// The queue reads the global clock, which the fake timers replace.
beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

const pass = (ms) => vi.advanceTimersByTimeAsync(ms);
const take = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function startQueue(work = (_key) => {}, options = {}) {
  const [runs, log, term] = [[], [], new AbortController()];
  const session = { log: new LineLogger((line) => log.push(line)), metrics: new Registry(), signal: term.signal };
  const queue = new WorkQueue(session, { name: "test", work: (key) => runs.push(key) && work(key), ...options });
  return { queue, runs, log, term };
}

test("a burst shares one run, and what comes during a run gets one more", async () => {
  const { queue, runs } = startQueue(() => take(1000));
  for (const key of "aaab") queue.add(key);
  await pass(500);
  for (const key of "aa") queue.add(key);
  await pass(400);
  expect(runs).toEqual(["a", "b"]);
  await pass(60_000);
  expect(runs).toEqual(["a", "b", "a"]);
  expect(vi.getTimerCount()).toBe(0);
});

test("a failure is retried with a backoff that no change cuts short, and holds up no other key", async () => {
  let isBroken = true;
  const { queue, runs, log } = startQueue((key) => key === "bad" && isBroken && Promise.reject(new Error("refused")));
  for (let step = 0; step < 100; step++) {
    queue.add("bad");
    queue.add("good");
    await pass(100);
  }
  const count = (key) => runs.filter((each) => each === key).length;
  expect(count("good")).toBe(100);
  expect(count("bad")).toBeGreaterThan(4);
  expect(count("bad")).toBeLessThan(12);
  expect([queue.failureOf("bad"), queue.failureOf("good")]).toEqual(["refused", undefined]);
  expect(log).toEqual(["[ERROR] refused; retrying"]);
  isBroken = false;
  await pass(3000);
  expect(queue.failureOf("bad")).toBeUndefined();
});

test("the earliest request counts, but not before the key has rested", async () => {
  const { queue, runs } = startQueue(undefined, { restMs: 5000 });
  for (const afterMs of [9000, 1000, 3000]) queue.add("a", afterMs);
  await pass(1000);
  queue.add("a");
  await pass(4900);
  expect(runs).toHaveLength(1);
  await pass(60_000);
  expect(runs).toHaveLength(2);
});

test("nothing runs, and no timer is left, once the session has ended", async () => {
  const { queue, runs, term } = startQueue();
  queue.add("a", 1000);
  term.abort();
  queue.add("b");
  expect(vi.getTimerCount()).toBe(0);
  await pass(2000);
  expect(runs).toEqual([]);
});

test("a stopwatch brings about the run in which its time is up, and no other", async () => {
  const verdicts = [];
  const { queue } = startQueue(() => verdicts.push(stopwatches.hasLasted("fault", true, 60_000)));
  const stopwatches = new Stopwatches((ms) => queue.add("a", ms));
  queue.add("a");
  await pass(600_000);
  expect(verdicts).toEqual([false, true]);
});
