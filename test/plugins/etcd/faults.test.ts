import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseIp } from "../../../src/dns/ip.ts";
import { parseEndpoint } from "../../../src/plugins/etcd/endpoint.ts";
import { Store } from "../../../src/plugins/etcd/store.ts";
import { freePort, scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { prefixFor, rangeReply, startScriptedEtcd } from "./scripted-etcd.ts";

const KEY = "/skydns/test/sky/www";
const QUESTION = "www.sky.test A";
const MIB = 1024 * 1024;

const corefileFor = ({ url }) => `errors\netcd sky.test {\nendpoint ${url}\n}\nwhoami`;
const withHost = (host, lease = 0) => rangeReply([[KEY, { host }, lease]]);
const hasCalls = (etcd, count) =>
  vi.waitFor(() => expect(etcd.calls).toHaveLength(count), { interval: 5, timeout: 10_000 });
const ioTurn = () => new Promise(setImmediate);

function storeOf(...members) {
  const store = new Store({ endpoints: members.map(({ url }) => parseEndpoint(url, false)) }, undefined, {
    warning() {},
  });
  onTestFinished(() => store.close());
  return store;
}

function holdTheClock() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "performance"] });
  onTestFinished(() => vi.useRealTimers());
}

test.for([
  ["announces too much", ({ begin }) => begin(prefixFor(9 * MIB)), "larger than 8 MiB"],
  ["sends more than it announces", ({ begin }) => begin(Buffer.concat([prefixFor(1), Buffer.alloc(9)])), "malformed"],
  ["sends less", ({ begin }) => begin(prefixFor(9)).end(), "malformed"],
  ["cuts a key short", ({ reply }) => reply(withHost("10.0.0.1").subarray(0, -1)), "malformed"],
  ["has an error", ({ begin }) => begin("", 14).end(), "gRPC status 14"],
  [
    "is no gRPC server",
    ({ stream }) => stream.respond({ ":status": 404 }, { endStream: true }),
    "without a gRPC status",
  ],
  ["has too many keys", ({ reply }) => reply(rangeReply(Array(20_001).fill(["/other", {}]))), "more than 20000 keys"],
])("an etcd that %s gives SERVFAIL", async ([, onCall, problem]) => {
  const server = await serve(corefileFor(await startScriptedEtcd(onCall)));
  expect((await server.ask(QUESTION)).rcode).toBe("SERVFAIL");
  expect(server.log.find((line) => line.includes("plugin/errors"))).toContain(problem);
});

test("a silent etcd holds up no other query and no reload, after which its answer still arrives", async () => {
  const etcd = await startScriptedEtcd();
  const server = await serve(corefileFor(etcd));
  const waiting = server.ask(QUESTION);
  await hasCalls(etcd, 1);
  expect((await server.ask("other.example A")).rcode).toBe("NOERROR");
  await server.reload("whoami");
  etcd.calls[0].reply(withHost("10.0.0.1"));
  expect((await waiting).answer).toEqual(["www.sky.test. 300 IN A 10.0.0.1"]);
  await vi.waitFor(() => expect(etcd.sessions[0].destroyed).toBe(true));
});

test("the apex is denied a CAA record without a read", async () => {
  const etcd = await startScriptedEtcd();
  const server = await serve(corefileFor(etcd));
  expect(await server.ask("sky.test CAA")).toMatchObject({ rcode: "NOERROR", answer: [] });
  expect(etcd.calls).toEqual([]);
});

test("cancel ends the wait", async () => {
  const server = await serve(`cancel 20ms\n${corefileFor(await startScriptedEtcd())}`);
  expect((await server.ask(QUESTION)).rcode).toBe("SERVFAIL");
  expect(server.log.join()).toMatch(/the read took more than (\d+ms|0s)/);
});

test("a read ends after 5 s, and the next has a new connection", async () => {
  const etcd = await startScriptedEtcd();
  const store = storeOf(etcd);
  holdTheClock();
  const failure = store.read(KEY).catch(({ message }) => message);
  while (etcd.calls.length < 1) await ioTurn();
  await vi.advanceTimersByTimeAsync(5000);
  expect(await failure).toContain("5s");
  const read = store.read(KEY);
  while (etcd.calls.length < 2) await ioTurn();
  etcd.calls[1].reply(withHost("10.0.0.1"));
  expect((await read).entries).toHaveLength(1);
  expect(etcd.sessions).toHaveLength(2);
});

test("no call is sent to a server that has not greeted, and all that wait for it end together", async () => {
  const mute = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => mute.close());
  await once(mute, "listening");
  const store = storeOf({ url: `127.0.0.1:${mute.address().port}` });
  const reads = Promise.allSettled(Array.from({ length: 50 }, (_, at) => store.read(KEY + at)));
  const [socket] = await once(mute, "connection");
  const received = [];
  await once(
    socket.on("data", (data) => received.push(data)),
    "data",
  );
  await once(socket.end(), "close");
  expect(Buffer.concat(received).includes(KEY)).toBe(false);
  expect((await reads).filter(({ reason }) => /closed the connection/.test(reason.message))).toHaveLength(50);
});

test("while no endpoint can be reached one query in 100 ms is tried, and after a quiet second all are", async () => {
  const store = storeOf({ url: `127.0.0.1:${await freePort()}` }, { url: `127.0.0.1:${await freePort()}` });
  holdTheClock();
  await expect(store.read(KEY)).rejects.toThrow("connection refused");
  const triedAfter = async (ms) => {
    await vi.advanceTimersByTimeAsync(ms);
    return [1, 2, 3].filter(() => typeof store.admit(async () => {}) !== "string").length;
  };
  expect([await triedAfter(0), await triedAfter(100), await triedAfter(900)]).toEqual([0, 1, 3]);
});

test("a reply that has begun is not asked for elsewhere", async () => {
  const message = withHost("10.0.0.1");
  const slow = await startScriptedEtcd(({ begin }) => begin(prefixFor(message.length)));
  const store = storeOf(slow, await startScriptedEtcd(({ reply }) => reply(withHost("10.0.0.2"))));
  holdTheClock();
  const read = store.read(KEY);
  const timers = vi.getTimerCount();
  while (vi.getTimerCount() === timers) await ioTurn();
  await vi.advanceTimersByTimeAsync(2000);
  slow.calls[0].stream.end(message);
  expect((await read).entries[0].address).toBe(parseIp("10.0.0.1"));
});

test("a connection that is lost under a read is replaced at once", async () => {
  const etcd = await startScriptedEtcd(({ reply }) =>
    etcd.calls.length === 2 ? etcd.sessions[0].destroy() : reply(withHost("10.0.0.1")),
  );
  const store = storeOf(etcd);
  await store.read(KEY);
  expect((await store.read(KEY)).entries).toHaveLength(1);
});

test("queries that come during a read share the next one, and never that one", async () => {
  const etcd = await startScriptedEtcd();
  const store = storeOf(etcd);
  const reads = [store.read(KEY)];
  await hasCalls(etcd, 1);
  reads.push(store.read(KEY), store.read(KEY));
  etcd.calls[0].reply(withHost("10.0.0.1"));
  await hasCalls(etcd, 2);
  etcd.calls[1].reply(withHost("10.0.0.2"));
  const addresses = (await Promise.all(reads)).map(({ entries }) => entries[0].address);
  expect(addresses).toEqual(["10.0.0.1", "10.0.0.2", "10.0.0.2"].map(parseIp));
});

test("past 1000 waiting queries the next fails at once, until they have ended", async () => {
  const etcd = await startScriptedEtcd();
  const store = storeOf(etcd);
  const waiting = Array.from({ length: 1000 }, () => store.admit(() => store.read(KEY)));
  expect(store.admit(() => store.read(KEY))).toContain("1000 queries are waiting");
  await hasCalls(etcd, 2);
  for (const { reply } of etcd.calls) reply(rangeReply([]));
  await Promise.all(waiting);
  expect(await store.admit(async () => "admitted")).toBe("admitted");
});

test("large replies share 16 MiB, and leave small ones alone", async () => {
  let onCall = ({ begin }) => begin(prefixFor(8 * MIB));
  const etcd = await startScriptedEtcd((call) => onCall(call));
  const store = storeOf(etcd);
  const stalled = Promise.allSettled([store.read("/a"), store.read("/b")]);
  await expect(store.read("/c")).rejects.toThrow("too many large replies");
  onCall = ({ reply }) => reply(withHost("10.0.0.1"));
  expect((await store.read(KEY)).entries).toHaveLength(1);

  for (const { stream } of etcd.calls.slice(0, 2)) stream.end();
  await stalled;
  onCall = ({ reply }) => reply(rangeReply([[KEY, { text: "x".repeat(60_000) }]]));
  expect((await store.read(KEY)).entries).toHaveLength(1);
});

test("a lease is counted down, and asked about again within a minute", async () => {
  const etcd = await startScriptedEtcd(({ reply }) => reply(Buffer.of(3 << 3, 100)));
  const { leases } = storeOf(etcd);
  holdTheClock();
  const after = async (seconds) => {
    await vi.advanceTimersByTimeAsync(seconds * 1000);
    await leases.learn(["\x07"]);
    return [leases.secondsLeft("\x07"), etcd.calls.length];
  };
  expect([await after(0), await after(40), await after(20)]).toEqual([
    [100, 1],
    [60, 1],
    [100, 2],
  ]);
});

test("a lease that cannot be asked about gives the lowest TTL", async () => {
  const etcd = await startScriptedEtcd(({ method, reply, begin }) =>
    method === "Range" ? reply(withHost("10.0.0.1", 7)) : begin("", 14).end(),
  );
  const server = await serve(corefileFor(etcd));
  expect((await server.ask(QUESTION)).answer).toEqual(["www.sky.test. 30 IN A 10.0.0.1"]);
});

test("an endpoint may be a Unix socket", async () => {
  const path = join(scratchFolder().directory, "etcd");
  const server = await serve(corefileFor(await startScriptedEtcd(({ reply }) => reply(withHost("10.0.0.1")), path)));
  expect((await server.ask(QUESTION)).answer).toHaveLength(1);
});
