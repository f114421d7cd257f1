import { rmSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { serve } from "../support/serve.ts";

beforeEach(() => void vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "setInterval", "clearInterval"] }));
afterEach(() => void vi.useRealTimers());

const FAULTS = [
  { fault: "bad syntax", spoil: ({ write }) => write("Corefile", "whoami {") },
  { fault: "an unknown directive", spoil: ({ write }) => write("Corefile", "whoam") },
  { fault: "a plugin that cannot start", spoil: ({ write }) => write("Corefile", "forward . absent.conf") },
  { fault: "a missing file", spoil: ({ directory }) => rmSync(join(directory, "Corefile")) },
];

async function start(corefile, options) {
  const server = await serve(corefile, options);
  const refused = () => server.metric("portolan_corefile_refused");
  /** The gauge after a few checks of the file, which take turns of the real event loop. */
  async function refusedLater() {
    for (let check = 0; check < 3; check++) {
      await vi.advanceTimersByTimeAsync(2000);
      for (let turn = 0; turn < 300; turn++) await setImmediate();
    }
    return refused();
  }
  return { ...server, refused, refusedLater };
}

test.for(FAULTS)("$fault that reload finds shows until the edit is undone", async ({ spoil }) => {
  const server = await start("reload 2s 0");
  expect(server.refused()).toBe(0);
  spoil(server);
  await expect.poll(server.refusedLater, { timeout: 15_000 }).toBe(1);
  expect(await server.refusedLater()).toBe(1);
  server.write("Corefile", "reload 2s 0");
  await expect.poll(server.refusedLater, { timeout: 15_000 }).toBe(0);
});

test.for(FAULTS)("$fault that a signal finds shows until the edit is undone, without another", async ({ spoil }) => {
  const server = await start("whoami");
  spoil(server);
  await expect(server.reload()).rejects.toThrow();
  expect([server.refused(), await server.refusedLater()]).toEqual([1, 1]);
  server.write("Corefile", "whoami");
  await expect.poll(server.refusedLater, { timeout: 15_000 }).toBe(0);
});

test("an unchanged Corefile that no longer loads shows until it does", async () => {
  const files = { "upstreams.conf": "nameserver 127.0.0.2" };
  const server = await start("reload 2s 0\nforward . upstreams.conf", { files });
  rmSync(join(server.directory, "upstreams.conf"));
  await expect(server.reload()).rejects.toThrow();
  expect(await server.refusedLater()).toBe(1);
  server.write("upstreams.conf", files["upstreams.conf"]);
  await server.reload();
  expect(server.refused()).toBe(0);
});
