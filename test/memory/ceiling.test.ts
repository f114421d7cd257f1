import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { comesToAnswer, dataOf, PATIENCE, zoneWith } from "../plugins/zone-fixtures.ts";
import { describeWithMemoryLimit, memoryOf, withMemoryLimit } from "../support/container.ts";
import { startPortolan } from "../support/process.ts";

/** `hold N` keeps N MiB on the heap, and `hold N M` makes M times as much garbage too, as a cluster's list does. */
const HOLD = `export default {
  name: "hold",
  before: "whoami",
  parse: ([{ args }]) => args.map(({ text }) => Number(text)),
  async create([mebibytes, garbage = 0], context) {
    const held = [];
    let isStopped = false;
    // Unlike onStop, this does not wait for the start to end.
    await context.shared(String(mebibytes), () => ({ close: () => (isStopped = true) }));
    context.onStart(async () => {
      const recent = [];
      for (let step = 0; held.length < mebibytes * 16 && !isStopped; step++) {
        const piece = new Array(8192).fill(0.5);
        if (step % (garbage + 1) === 0) held.push(piece);
        else recent[step % 100] = piece;
        await new Promise((resolve) => (step % 4 ? setImmediate : setTimeout)(resolve));
      }
    });
  },
};`;
const holding = (corefile, options) =>
  startPortolan(corefile, { args: ["-load", "./hold.mjs"], files: { "hold.mjs": HOLD }, ...options });

/** Each record takes about a kibibyte. */
const zone = (serial, records) => zoneWith(`a TXT ${serial}\n$GENERATE 1-${records} h$ TXT ${"x".repeat(950)}`, serial);
const FOLLOWING = [
  ["file", "file zones/db.z z {\nreload 20ms\n}"],
  ["auto", "auto {\ndirectory zones\nreload 20ms\n}"],
];

describeWithMemoryLimit("under a container's limit", () => {
  test("the heap may use more than V8's half of it", async () => {
    const server = await holding("hold 380\nwhoami", { prefix: withMemoryLimit(512) });
    expect((await server.ask("a.test")).rcode).toBe("NOERROR");
    expect(memoryOf(server).resident).toBeGreaterThan(380);
  });

  test("garbage is not held against a load", async () => {
    const server = await holding("whoami", { prefix: withMemoryLimit(170) });
    expect(await server.reload("hold 60 5\nwhoami")).toBe(true);
  });

  test("a load that outgrows it is refused, and its memory comes back", async () => {
    const server = await holding("whoami", { prefix: withMemoryLimit(170) });
    expect(await server.reload("hold 1000\nwhoami")).toBe(false);
    await server.logged(/Restart failed: .*container's memory limit of 170 MiB; raise/);
    expect((await server.ask("a.test")).rcode).toBe("NOERROR");
    expect(memoryOf(server).peak).toBeLessThan(175);
    await expect.poll(() => memoryOf(server).resident, PATIENCE).toBeLessThan(110);
  });

  test.for(FOLLOWING)("%s refuses a zone that cannot fit, once, and takes the next", async ([, corefile]) => {
    const files = { "zones/db.z": zone(1, 25_000) };
    const server = await startPortolan(corefile, { files, prefix: withMemoryLimit(135) });
    const { resident } = memoryOf(server);
    server.write("zones/db.z", zone(2, 65_000));
    await server.logged(/last good data stays: .*limit of 135 MiB/);
    await expect.poll(() => memoryOf(server).resident, PATIENCE).toBeLessThan(resident + 15);
    expect(server.log.filter((line) => line.includes("does not fit"))).toHaveLength(1);
    expect(await server.reload()).toBe(false);
    expect(await dataOf(server, "a.z TXT")).toEqual(['"1"']);
    server.write("zones/db.z", zone(3, 10_000));
    await comesToAnswer(server, "a.z TXT", ['"3"']);
    expect(memoryOf(server).peak).toBeLessThan(135);
  });

  test("auto takes a folder that cannot fit as a whole, once it has shrunk", async () => {
    const server = await startPortolan(FOLLOWING[1][1], {
      files: { "zones/db.a": zone(1, 1) },
      prefix: withMemoryLimit(135),
    });
    for (let at = 0; at < 2000; at++) server.write(`new/db.z${at}`, zone(1, 40));
    const [zones, added] = ["zones/added", "new"].map((path) => join(server.directory, path));
    renameSync(added, zones);
    await server.logged(/Failed to reload \S*zones, so the last good data stays/);
    renameSync(zones, added);
    server.write("zones/db.a", zone(2, 1));
    await comesToAnswer(server, "a.a TXT", ['"2"']);
  });

  test("at the start, what cannot fit is a plain error", async () => {
    const options = { files: { db: zone(1, 65_000) }, prefix: withMemoryLimit(100), wait: false };
    const server = await startPortolan("file db z", options);
    expect(await server.exited).toBe(1);
    expect(server.log).toEqual([expect.stringMatching(/does not fit in the container's memory limit of 100 MiB/)]);
  });

  test("threads share a zone, and all let go of the one before it", async () => {
    const corefile = `multisocket 3\n${FOLLOWING[0][1]}`;
    const server = await startPortolan(corefile, {
      files: { "zones/db.z": zone(1, 1) },
      prefix: withMemoryLimit(1024),
    });
    const { resident } = memoryOf(server);
    for (const serial of [2, 3, 4]) {
      server.write("zones/db.z", zone(serial, 40_000));
      await comesToAnswer(server, "a.z TXT", [`"${serial}"`]);
    }
    await expect.poll(() => memoryOf(server).resident, PATIENCE).toBeLessThan(resident + 65);
  });
});

test("a heap limit that the user has set refuses a load, and does not end the process", async () => {
  const server = await holding("whoami", { env: { NODE_OPTIONS: "--max-old-space-size=80" } });
  expect(await server.reload("hold 1000\nwhoami")).toBe(false);
  await server.logged(/Node's heap limit of 80 MiB/);
  expect(await server.reload("hold 20\nwhoami")).toBe(true);
});
