import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { loadAddon } from "../../src/native/addon.ts";
import { frame } from "../../src/net/frames.ts";
import { PATIENT } from "../cluster/support.ts";
import { packetsOn, queryFor, readReply } from "../support/client.ts";
import { CLUSTER_NAME, memoryMiB, openFiles, startStock, stockCorefile } from "../support/stock.ts";

const queryWith = (id, name = CLUSTER_NAME) => frame(encodeMessage(queryFor(`${name} A`, { id })));

async function open(port) {
  const socket = connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => {});
  onTestFinished(() => socket.destroy());
  await once(socket, "connect");
  return socket;
}

async function idsOn(socket, count = Infinity) {
  const ids = [];
  for await (const packet of packetsOn(socket)) if (ids.push(readReply(packet).message.id) === count) break;
  return ids;
}

test("answers thousands of pipelined queries after the client has closed its half", async () => {
  const socket = await open((await startStock()).port);
  const ids = Array.from({ length: 5000 }, (_, id) => id);
  socket.end(Buffer.concat(ids.map((id) => queryWith(id, id % 10 ? CLUSTER_NAME : `n${id}.example.`))));
  expect((await idsOn(socket)).sort((a, b) => a - b)).toEqual(ids);
});

test("a query does not wait for the one before it", async () => {
  const { port, upstream } = await startStock();
  let release = null;
  const released = new Promise((resolve) => (release = resolve));
  upstream.answer = () => released;
  const socket = await open(port);
  socket.end(Buffer.concat([queryWith(1, "slow.example."), queryWith(2)]));
  const ids = [];
  for await (const packet of packetsOn(socket)) {
    ids.push(readReply(packet).message.id);
    release({});
  }
  expect(ids).toEqual([2, 1]);
});

test("serves a query that comes byte by byte", async () => {
  const socket = await open((await startStock(stockCorefile("timeouts {\nread 5m\n}"))).port);
  for (const byte of queryWith(7)) await sleep(2, socket.write(Buffer.of(byte)));
  expect(await idsOn(socket, 1)).toEqual([7]);
});

test("closes after maxtcpqueries", async () => {
  const socket = await open((await startStock(stockCorefile("timeouts {\nmaxtcpqueries 2\n}"))).port);
  socket.write(Buffer.concat([1, 2, 3].map((id) => queryWith(id))));
  expect(await idsOn(socket)).toEqual([1, 2]);
});

test("idle, dripping and never-reading clients are dropped, cost little and hold up nobody", {
  timeout: 150_000,
}, async () => {
  // Large replies fill the system's buffers after few queries, which keeps the test quick on a busy machine.
  const addresses = Array.from({ length: 100 }, (_, last) => `192.0.2.${last} large.example`).join("\n");
  const { port, ask, child } = await startStock(stockCorefile(`hosts {\n${addresses}\nfallthrough\n}`));
  const filesBefore = openFiles(child);
  const burst = Buffer.concat(Array.from({ length: 4000 }, (_, id) => queryWith(id, "large.example.")));
  const sockets = await Promise.all(Array.from({ length: 1500 }, () => open(port)));
  const [idle, dripping, deaf] = [0, 1, 2].map((kind) => sockets.filter((_, at) => at % 3 === kind));
  for (const socket of idle.slice(250)) socket.write(queryWith(1));
  for (const socket of dripping) socket.write(Buffer.concat([queryWith(1), Buffer.of(0xff, 0xff)]));
  for (const socket of deaf) socket.pause().write(burst);
  const drip = setInterval(() => dripping.map((socket) => socket.write("x")), 500);
  onTestFinished(() => clearInterval(drip));

  for (const tcp of [true, false])
    expect((await ask(`${CLUSTER_NAME} A`, { tcp, timeoutMs: 30_000 })).answer).toHaveLength(1);
  await expect.poll(() => openFiles(child), { timeout: 60_000, interval: 250 }).toBeLessThan(filesBefore + 5);
  expect(memoryMiB(child, "VmHWM")).toBeLessThan(130);
});

test("at the limit of connections an idle one is closed, not one that awaits a reply", async () => {
  const { port, upstream, metric } = await startStock(stockCorefile("timeouts {\nread 5m\nidle 5m\n}"));
  let release = null;
  const released = new Promise((resolve) => (release = resolve));
  const waiting = await open(port);
  const idle = [];
  while (idle.length < 4095) idle.push(...(await Promise.all(Array.from({ length: 63 }, () => open(port)))));
  upstream.answer = () => released;
  waiting.write(queryWith(1, "slow.example."));
  await expect.poll(() => upstream.queries.some(({ name }) => name === "slow.example."), PATIENT).toBe(true);

  const newcomer = await open(port);
  newcomer.write(queryWith(2));
  expect(await idsOn(newcomer, 1)).toEqual([2]);
  release({});
  expect(await idsOn(waiting, 1)).toEqual([1]);
  expect(await metric("portolan_dropped_total", { reason: "tcp_connections" })).toBe(1);
});

test("survives running out of file descriptors", async () => {
  const { port, ask, get, child, metric } = await startStock(undefined, { prefix: ["prlimit", "--nofile=64:64"] });
  const sockets = await Promise.all(Array.from({ length: 200 }, () => open(port)));
  await expect.poll(() => openFiles(child), PATIENT).toBeGreaterThan(60);
  await Promise.any(sockets.map((socket) => once(socket.resume(), "close")));
  expect((await ask(`${CLUSTER_NAME} A`)).answer).toHaveLength(1);
  expect((await ask("during.example. A")).rcode).toMatch(/SERVFAIL|NOERROR/);

  for (const socket of sockets) socket.destroy();
  await expect
    .poll(async () => (await ask(`${CLUSTER_NAME} A`, { tcp: true })).rcode, { timeout: 10_000 })
    .toBe("NOERROR");
  expect((await ask("after.example. A")).rcode).toBe("NOERROR");
  expect((await get("HEALTH_PORT", "/health")).status).toBe(200);
  // Without the addon, Node turns them away and tells nobody.
  if (loadAddon().addon)
    expect(await metric("portolan_dropped_total", { reason: "tcp_descriptors" })).toBeGreaterThan(0);
});
