// The real process, with a stock Corefile and default settings, against upstreams that misbehave.
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Flag, OptionCode } from "../../../src/dns/codes.ts";
import { encodeMessage } from "../../../src/dns/encode.ts";
import { parseName } from "../../../src/dns/name.ts";
import { queryFor, readReply } from "../../support/client.ts";
import { gist, questionsTo, says, silence, startHeldUpstream, times } from "../../support/forwarding.ts";
import { startPortolan } from "../../support/process.ts";
import { freePort } from "../../support/scratch.ts";
import { openFiles } from "../../support/stock.ts";
import { replyTo, startUpstream } from "../../support/upstream.ts";

const WAIT = { timeout: 15_000 };
const SERVICE = JSON.stringify({
  apiVersion: "v1",
  kind: "Service",
  metadata: { name: "web", namespace: "default" },
  spec: { clusterIP: "10.96.0.7", ports: [{ port: 80 }] },
});
const CLUSTER_NAME = "web.default.svc.cluster.local A";

function stock(upstreams, options = "") {
  return `errors
    health 127.0.0.1:{$HEALTH_PORT}
    prometheus 127.0.0.1:{$METRICS_PORT}
    kubernetes cluster.local in-addr.arpa ip6.arpa {
      manifests service.json
      fallthrough in-addr.arpa ip6.arpa
    }
    forward . ${upstreams.map(({ address }) => address).join(" ")} {
      ${options}
    }
    cache 30
    loop
    loadbalance`;
}

function start(upstreams, options, env) {
  return startPortolan(stock(upstreams, options), { files: { "service.json": SERVICE }, env });
}

async function timed(pending) {
  const startMs = performance.now();
  return { gist: gist(await pending), ms: performance.now() - startMs };
}

async function openSocket() {
  const socket = createSocket({ type: "udp4", recvBufferSize: 2 ** 20 });
  onTestFinished(() => void socket.close());
  await once(socket.bind(0, "127.0.0.1"), "listening");
  return socket;
}

/** Sends packets from one client as fast as the server reads them: after each run, it waits for a cluster name. */
async function pour(server, count, packetAt, onReply = () => {}) {
  const socket = (await openSocket()).on("message", onReply);
  await new Promise((resolve) => socket.connect(server.port, "127.0.0.1", resolve));
  for (let index = 0; index < count; index++) {
    socket.send(packetAt(index));
    if (index % 100 === 99) expect(gist(await server.ask(CLUSTER_NAME))).toBe("10.96.0.7");
  }
}

describe.for([
  { udp: "the addon", env: {} },
  { udp: "node:dgram", env: { PORTOLAN_NO_NATIVE: "1" } },
])("with $udp", ({ env }) => {
  test.for([false, true])("ignores forged and broken replies, and uses the real one (tcp %s)", async (tcp) => {
    const stranger = await openSocket();
    const upstream = await startUpstream(async ({ message, name, send, sourcePort }) => {
      const forged = (parts) => replyTo(message, { ...says("203.0.113.66")({ name }), ...parts });
      const { question } = message;
      await new Promise((resolve) => (tcp ? resolve() : stranger.send(forged(), sourcePort, "127.0.0.1", resolve)));
      send(forged({ id: message.id ^ 1 }));
      for (const other of [{ name: parseName("other.example") }, { type: 28 }, { class: 3 }]) {
        send(forged({ question: { ...question, ...other } }));
      }
      send(forged({ question: undefined }));
      send(forged({ question: undefined, rcode: "REFUSED" }));
      for (const rcode of ["NOERROR", "NXDOMAIN"]) send(replyTo(message, { question: undefined, rcode }));
      send(replyTo(message, { question: undefined, rcode: "REFUSED", id: message.id ^ 1 }));
      send(forged({ flags: 0 }));
      send(forged({ question: { ...question, name: parseName("other.example") } }).subarray(0, 20));
      for (const length of [0, 1, 11, 12, ...(tcp ? [20, -1] : [])]) send(forged().subarray(0, length));
      return says("192.0.2.1")({ name });
    });
    const server = await start([upstream], "", env);
    expect(gist(await server.ask("a.example A", { tcp }))).toBe("192.0.2.1");
    expect(questionsTo(upstream)).toHaveLength(1);
  });

  test("the next upstream answers within 500 ms if the first is dead", async () => {
    const dead = { address: `127.0.0.1:${await freePort()}` };
    const server = await start([dead, await startUpstream()], "policy sequential", env);
    const result = await timed(server.ask("a.example A"));
    expect(result.gist).toBe("192.0.2.1");
    expect(result.ms).toBeLessThan(500);
  });

  test("ids and source ports keep changing", async () => {
    const upstream = await startUpstream();
    const server = await start([upstream], "", env);
    for (let run = 0; run < 30; run++)
      await Promise.all(times(20, (n) => server.ask(`r${run}n${n}.example A`, { id: 7 })));
    const queries = questionsTo(upstream);
    const portsFrom = (first) => new Set(queries.slice(first, first + 300).map(({ sourcePort }) => sourcePort)).size;
    expect(Math.min(...times(300, portsFrom))).toBeGreaterThanOrEqual(30);
    const steps = queries.slice(1).map(({ message }, index) => (message.id - queries[index].message.id) & 0xffff);
    expect(new Set(steps).size).toBeGreaterThan(570);
  });

  test("running out of file descriptors fails queries only while it lasts", async () => {
    const upstream = await startHeldUpstream();
    const server = await startPortolan(stock([upstream], "read_timeout 20s"), {
      files: { "service.json": SERVICE },
      env,
      prefix: ["sh", "-c", 'ulimit -n 80 && exec "$@"', "sh"],
    });
    await pour(server, 1000, (n) => encodeMessage(queryFor(`n${n}.example A`)));
    await server.logged(/too many open files/);
    upstream.release();
    await expect.poll(async () => gist(await server.ask("after.example A")), WAIT).toBe("192.0.2.1");
  });

  test("a reload lets queries in flight finish, and leaves no socket behind", async () => {
    const upstream = await startHeldUpstream();
    // The server's own health check opens a connection a second after each load, and keeps it.
    const corefile = (options) => stock([upstream], options).replace(/health .*/, "");
    const server = await startPortolan(corefile("read_timeout 20s"), { files: { "service.json": SERVICE }, env });
    await vi.waitUntil(() => upstream.queries.length > 0, WAIT);
    const before = openFiles(server.child);
    const replies = [];
    for (let load = 1; load <= 5; load++) {
      replies.push(...[false, true].map((tcp) => server.ask(`n${load}.example A`, { tcp, timeoutMs: 20_000 })));
      await vi.waitUntil(() => questionsTo(upstream).length === 2 * load, WAIT);
      expect(await server.reload(corefile(`read_timeout ${20 + load}s\nexpire ${load}h`))).toBe(true);
    }
    expect(await server.reload(corefile("expire 6h"))).toBe(true);
    upstream.release();
    expect((await Promise.all(replies)).map(gist)).toEqual(times(10, () => "192.0.2.1"));
    await expect.poll(() => openFiles(server.child), WAIT).toBeLessThanOrEqual(before);
  });
});

test("a silent first upstream costs under 2.5 s, and nothing after 10 s, even across a reload", async () => {
  const silent = await startUpstream(silence);
  const server = await start([silent, await startUpstream()], "policy sequential");
  const tenSeconds = sleep(10_000);
  const first = await timed(server.ask("a.example A"));
  expect(first.gist).toBe("192.0.2.1");
  expect(first.ms).toBeLessThan(2500);
  await tenSeconds;
  await server.reload();
  expect(gist(await server.ask("b.example A"))).toBe("192.0.2.1");
  expect(questionsTo(silent).map(({ name }) => name)).toEqual(["a.example."]);
});

test.for([1, 3])("with %i silent upstreams, SERVFAIL comes within 5 s and a repeat fails at once", async (count) => {
  const upstreams = await Promise.all(times(count, () => startUpstream(silence)));
  const server = await start(upstreams);
  const ask = (cookie) => timed(server.ask("a.example A", { options: [{ code: OptionCode.COOKIE, data: cookie }] }));
  const pending = ask("11111111");
  expect(await Promise.race([pending, server.ask(CLUSTER_NAME).then(gist)])).toBe("10.96.0.7");
  const first = await pending;
  expect(first.gist).toBe("SERVFAIL");
  expect(first.ms).toBeLessThan(5000);
  const asked = upstreams.flatMap(questionsTo).length;
  expect((await ask("22222222")).gist).toBe("SERVFAIL");
  expect(upstreams.flatMap(questionsTo)).toHaveLength(asked);
});

test("200 identical misses make one upstream query, and each client keeps its id and letter case", async () => {
  const upstream = await startHeldUpstream();
  const server = await start([upstream], "read_timeout 20s");
  const nameAt = (id) => (id % 2 ? "Same.Example." : "sAME.example.");
  const replies = [];
  await pour(
    server,
    200,
    (id) => encodeMessage(queryFor(nameAt(id), { id })),
    (packet) => replies.push(readReply(packet)),
  );
  await expect.poll(() => server.metric("portolan_forward_merged_total"), WAIT).toBe(199);
  upstream.release();
  await expect.poll(() => replies.length, WAIT).toBe(200);
  expect(questionsTo(upstream)).toHaveLength(1);
  const owners = replies.sort((a, b) => a.message.id - b.message.id).map(({ answer }) => answer[0].split(/\s/)[0]);
  expect(owners).toEqual(times(200, nameAt));
});

test("questions that could have different replies are not merged", async () => {
  const upstream = await startHeldUpstream();
  const server = await start([upstream], "read_timeout 20s");
  const subnet = (last) => ({ options: [{ code: OptionCode.SUBNET, data: `\0\x01\x18\0\xc0\0${last}` }] });
  const flags = [0, Flag.RD | Flag.CD].map((each) => ({ flags: each }));
  const ways = [
    {},
    { tcp: true },
    { udpSize: 512 },
    { udpSize: 1232 },
    { dnssecOk: true },
    subnet("a"),
    subnet("b"),
    ...flags,
  ];
  const replies = [
    ...ways.map((way) => server.ask("a.example A", way)),
    server.ask("a.example TXT"),
    server.ask("a.example CH A"),
  ];
  await expect.poll(() => questionsTo(upstream).length, WAIT).toBe(replies.length);
  upstream.release();
  await Promise.all(replies);
});

test.for([
  { option: "", places: 2000, isDistinct: true, reason: "forward_in_flight" },
  { option: "max_concurrent 1000", places: 1000, isDistinct: true, reason: "forward_in_flight" },
  { option: "", places: 4000, isDistinct: false, reason: "forward_waiting" },
])("one client holds at least half of $places places, but not all", async ({ option, places, isDistinct, reason }) => {
  const upstream = await startUpstream((asked) => asked.name === "other.example." && says("192.0.2.1")(asked));
  const server = await start([upstream], `${option}\nread_timeout 1m`);
  const sent = places + 100;
  await pour(server, sent, (n) => encodeMessage(queryFor(`n${isDistinct ? n : 0}.example A`)));
  const held = sent - (await server.metric("portolan_dropped_total", { reason }));
  expect(held).toBeGreaterThanOrEqual(places / 2);
  expect(held).toBeLessThan(places);
  expect(gist(await server.ask("other.example A", { from: "127.0.0.2" }))).toBe("192.0.2.1");
});

test("a flood of distinct long names with a slow upstream leaves memory level", { timeout: 900_000 }, async () => {
  const upstream = await startUpstream(async (asked) => {
    upstream.queries.length = 0;
    if (asked.name.length > 200) await sleep(1000);
    return says("192.0.2.1")(asked);
  });
  const server = await start([upstream]);
  const template = encodeMessage(queryFor(`${times(4, () => "x".repeat(59)).join(".")}.example A`));
  let serial = 0;
  const distinct = () => Buffer.from(template).fill(String(serial++).padStart(10, "0"), 13, 23);
  const countSeries = async () => (await server.get("METRICS_PORT", "/metrics")).body.split("\n").length;
  const tenth = process.env.CI ? 100_000 : 10_000;

  await pour(server, tenth, distinct);
  await expect.poll(() => server.metric("coredns_cache_entries", { type: "success" }), WAIT).toBeGreaterThan(1000);
  const series = await countSeries();
  for (let left = 9; left > 0; left--) {
    const [health] = await Promise.all([server.get("HEALTH_PORT", "/health"), pour(server, tenth, distinct)]);
    expect(health.status).toBe(200);
  }
  const peakKib = Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${server.child.pid}/status`, "utf8"))[1]);
  expect(peakKib / 1024).toBeLessThan(130);
  // A few appear late, such as the first eviction from the cache.
  expect(await countSeries()).toBeLessThan(series + 30);
  expect(gist(await server.ask("other.example A", { from: "127.0.0.2" }))).toBe("192.0.2.1");
  await expect.poll(async () => gist(await server.ask("after.example A")), { timeout: 3000 }).toBe("192.0.2.1");
});

test("an upstream that is silent at start is not taken for a loop", async () => {
  const upstream = await startUpstream(silence);
  const server = await start([upstream]);
  const probes = () => new Set(upstream.queries.filter(({ type }) => type === "HINFO").map(({ name }) => name)).size;
  await expect.poll(probes, WAIT).toBeGreaterThanOrEqual(3);
  expect(gist(await server.ask(CLUSTER_NAME))).toBe("10.96.0.7");
});

test.for(["", "force_tcp"])("a real loop ends the process, and the log says what to do (%s)", async (option) => {
  const corefile = stock([{ address: "127.0.0.1:{$PORT}" }], option);
  const server = await startPortolan(corefile, { files: { "service.json": SERVICE }, wait: false });
  expect(await server.exited).toBe(1);
  expect(server.log.join("\n")).toMatch(/\[FATAL\] plugin\/loop: Loop \(.*\) detected for zone "\.".*resolv\.conf/);
});

test("a directive whose upstreams are all down is named in a gauge until one is back", async () => {
  let isUp = false;
  const [flaky, good] = [await startUpstream((query) => (isUp ? replyTo(query) : undefined)), await startUpstream()];
  const server = await startPortolan(`prometheus 127.0.0.1:{$METRICS_PORT}
    forward corp.example ${flaky.address} {
      max_fails 1
      read_timeout 100ms
    }
    forward . ${flaky.address} ${good.address}`);
  const down = (labels) => server.metric("portolan_forward_all_upstreams_down", labels);
  expect(await down()).toBeUndefined();
  await server.ask("a.corp.example A");
  await vi.waitFor(async () => expect(await down({ zone: "corp.example.", to: flaky.address })).toBe(1), WAIT);
  expect(await down()).toBe(1);
  isUp = true;
  await vi.waitFor(async () => expect(await down()).toBeUndefined(), WAIT);
});
