import { execFileSync } from "node:child_process";
import dns from "node:dns";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { connect as connectPlain } from "node:net";
import { join } from "node:path";
import { connect } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { parseCorefile } from "../../../src/corefile/parse.ts";
import { ControlReader } from "../../../src/plugins/dnstap/control-frames.ts";
import { dnstap } from "../../../src/plugins/dnstap/index.ts";
import { FrameQueue } from "../../../src/plugins/dnstap/queue.ts";
import { RelayReceiver, RelaySender } from "../../../src/plugins/dnstap/relay.ts";
import { BUILT_IN_PLUGINS } from "../../../src/plugins/index.ts";
import { startEmbedded } from "../../../src/server/embedded.ts";
import { thisHost } from "../../../src/server/host.ts";
import { certificates, describeWithOpenssl, identity } from "../../support/certificates.ts";
import { startPortolan } from "../../support/process.ts";
import { freePort, scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { CONTENT_TYPE, Collector, control, words } from "./collector.ts";

const DROPPED = "portolan_dnstap_dropped_total";
const CONNECTED = "portolan_dnstap_collectors";
/** Makes each message about 30 kB, so that a few queries fill any buffer. */
const LARGE = `{\nextra ${"x".repeat(30_000)}\n}`;
const soon = (read) => expect.poll(read, { timeout: 10_000, interval: 10 });
const linesOf = (log, text) => log.filter((line) => line.includes(text));

function fakeTimeouts() {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"], shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

function read(text) {
  const warnings = [];
  const { directives } = parseCorefile(`. {\n${text}\n}`, "Corefile").blocks[0];
  const [rule] = dnstap.parse(directives, { warn: ({ problem }) => warnings.push(problem) });
  return { rule, warnings: warnings.join("\n") };
}

test.for([
  ["tap.sock", { endpoint: { scheme: "unix", path: "tap.sock" }, isFull: false, bufferMib: 1, queueUnits: 1 }],
  ["unix:///a full 1024 4096", { endpoint: { path: "/a" }, isFull: true, bufferMib: 1024, queueUnits: 4096 }],
  ["tls://[::1]:6000/ {\nskipverify\n}", { endpoint: { scheme: "tls", host: "::1", port: 6000 }, skipsVerify: true }],
  ["listen tcp://:6000 full", { endpoint: { host: "" }, listens: true, isFull: true }],
  ["/a 2 4096", { isFull: false, bufferMib: 2, queueUnits: 4096 }],
  ["/a ful 2", { isFull: false, bufferMib: 2 }, 'passes over "ful"'],
  ["/a full 1 1 1", { isFull: true }, 'passes over "1"'],
  ["/a {\nidentity a version b\n}", { identity: "a", version: "b" }, "several options"],
  ["listen tcp://:6000 {\ntls a b\n}", { listens: true }, "is not encrypted"],
  ["tcp://collector", undefined, "is no endpoint"],
  ["listen tls://:6000", undefined, "has no certificate"],
])("reads %j", ([text, expected, warning = /^$/]) => {
  const { rule, warnings } = read(`dnstap ${text}`);
  expect({ rule }).toMatchObject({ rule: expected });
  expect(warnings).toMatch(warning);
});

test.for([
  ["", "at least 1 argument"],
  ["listen", "at least 1 argument"],
  ["/a full 1025", "from 1 to 1024"],
  ["/a 0", "from 1 to 1024"],
  ["/a full 1 0", "from 1 to 4096"],
  ["/a {\nidentitiy a\n}", 'did you mean "identity"'],
  ["/a {\nextra\n}", "takes 1 argument"],
  ["tls://a:1 {\ntls a b\n}", "only for"],
  ["listen tls://a:1 {\ntls a\n}", "at least 2 arguments"],
])("refuses %j", ([text, message]) => expect(() => read(`dnstap ${text}`)).toThrow(message));

test("control frames are read however they are cut", () => {
  const reader = new ControlReader();
  const bytes = Buffer.concat([control(1, "other", CONTENT_TYPE), control(5)]);
  expect([...bytes].flatMap((byte) => [...reader.read(Buffer.of(byte))])).toEqual([
    { type: 1, contentTypes: ["other", CONTENT_TYPE] },
    { type: 5, contentTypes: [] },
  ]);
});

test.for([
  ["does not speak Frame Streams", Buffer.from("HTTP/1.1 400 Bad Request\r\n")],
  ["a control frame of 4294967295 bytes", words(0, 2 ** 32 - 1)],
  ["cut short", words(0, 12, 1, 1, 9)],
  ["unexpected control frame of type 2", control(2)],
  ["does not accept", control(1, "other")],
])("a collector is left, for the reason %j", async ([problem, accept]) => {
  const collector = await new Collector({ accept }).listen();
  const { log } = await serve(`dnstap ${collector.endpoint}`);
  await soon(() => log.join("\n")).toContain(problem);
  expect(collector.controls).not.toContain("START");
});

test("an absent collector is logged once, and gets the queue when it comes, through a reload", async () => {
  const { ask, log, reload, directory } = await serve("dnstap tap.sock\nwhoami");
  await ask("a.test");
  await reload("dnstap tap.sock full\nwhoami");
  await ask("a.test");
  const collector = await new Collector().listen(join(directory, "tap.sock"));
  expect((await collector.take(4)).map(({ query }) => query !== undefined)).toEqual([false, false, true, false]);
  expect(linesOf(log, "[ERROR] plugin/dnstap: No connection to dnstap endpoint")).toHaveLength(1);

  collector.hangUp();
  await collector.started(2);
  await ask("a.test");
  await collector.take(6);
});

test("the log says why a collector with several addresses cannot be reached", async () => {
  const addresses = ["127.0.0.1", "127.0.0.2"].map((address) => ({ address, family: 4 }));
  const [port, { reload, log }] = [await freePort(), await serve("whoami")];
  const lookup = vi.spyOn(dns, "lookup").mockImplementation((_name, _options, done) => done(null, addresses));
  onTestFinished(() => lookup.mockRestore());
  await reload(`dnstap tcp://localhost:${port}`);
  await soon(() => log.join("\n")).toMatch(/No connection to dnstap endpoint: .*: connection refused/);
});

test.for([
  { listen: "", seconds: 30 },
  { listen: "listen", seconds: 5 },
])("dnstap $listen leaves a collector that stalls for $seconds s, and not one that is idle", async (how) => {
  fakeTimeouts();
  const path = join(scratchFolder().directory, "tap.sock");
  const collector = new Collector();
  if (!how.listen) await collector.listen(path);
  const { ask, log, metric } = await serve(`dnstap ${how.listen} ${path} ${LARGE}\nwhoami`);
  await (how.listen ? collector.join(path) : collector.started());
  await ask("a.test");
  await collector.take(2);
  vi.advanceTimersByTime(60_000);
  collector.sockets.at(-1).pause();
  for (let count = 0; count < 12; count++) await ask("a.test");
  expect(metric(CONNECTED)).toBe(1);
  vi.advanceTimersByTime(how.seconds * 1000);
  await soon(() => log.join("\n")).toContain(`it stalled for ${how.seconds}s`);
  await soon(() => metric(DROPPED)).toBeGreaterThan(0);
  collector.hangUp();
});

test("a collector that never answers holds up nothing, and is dialled again", async () => {
  fakeTimeouts();
  const collector = await new Collector({ accept: "" }).listen();
  const { ask, log } = await serve(`dnstap ${collector.endpoint}\nwhoami`);
  expect((await ask("a.test")).rcode).toBe("NOERROR");
  await soon(() => collector.controls).toEqual(["READY"]);
  collector.accept = control(1);
  vi.advanceTimersByTime(5000);
  await collector.take(2);
  expect(log.join("\n")).toContain("did not complete the handshake");
});

test("a connection outlives reloads, failed ones too, and stops with the last that names it", async () => {
  const [collector, other] = [await new Collector().listen(), await new Collector().listen()];
  const { ask, reload } = await serve(`dnstap ${collector.endpoint}\nwhoami`);
  await reload(`dnstap ${collector.endpoint}\nwhoami\nerrors`);
  await expect(reload(`dnstap ${other.endpoint}\nfile missing/zone a.test\ntls no.crt no.key`)).rejects.toThrow();
  await ask("a.test");
  await reload("whoami");
  await ask("a.test");
  expect(collector.controls).toEqual(["READY", "START", "STOP"]);
  expect(collector.types).toBe("CQ CR");
  expect(other.sockets).toEqual([]);
});

test("a collector that stops reading costs bounded memory, and each message is sent or counted", async () => {
  const collector = await new Collector().listen(join(scratchFolder().directory, "tap.sock"));
  const { ask, log, metric, close } = await serve(`dnstap ${collector.endpoint} ${LARGE}\nwhoami`);
  await collector.started();
  collector.sockets[0].pause();
  for (let count = 0; count < 150; count++) await ask("a.test");
  expect(linesOf(log, "Dropped dnstap messages")).toHaveLength(1);
  collector.sockets[0].resume();
  await close();
  expect(collector.messages.length * 30_000).toBeLessThan(6 * 2 ** 20);
  expect(collector.messages.length + metric(DROPPED)).toBe(300);
  const logged = linesOf(log, "Dropped dnstap").map((line) => Number(/messages: (\d+)/.exec(line)[1]));
  expect(logged.reduce((sum, count) => sum + count)).toBe(metric(DROPPED));
});

test("the queue takes exactly as many messages as it may", () => {
  const queue = new FrameQueue(3, 2 ** 20);
  const frames = words(4, 1, 4, 2);
  expect([2, 2, 2].map((count) => queue.push(frames, count))).toEqual([2, 1, 0]);
  const { buffer, length } = queue.shift();
  expect(buffer.subarray(0, length)).toEqual(words(4, 1, 4, 2, 4, 1));
  expect(queue.push(frames, 2)).toBe(2);
});

test("listen: each collector gets what comes after it has joined, through a reload", async () => {
  const corefile = "dnstap listen tcp://127.0.0.1:{$TAP_PORT}\nwhoami";
  const { ask, ports, reload, close, metric } = await serve(corefile);
  const first = await new Collector().join(ports.TAP_PORT);
  await ask("a.test");
  const second = await new Collector().join(ports.TAP_PORT);
  await reload(`${corefile}\nerrors`);
  await ask("a.test");
  expect(metric(CONNECTED)).toBe(2);
  await close();
  expect([first.types, second.types]).toEqual(["CQ CR CQ CR", "CQ CR"]);
  expect(first.controls).toEqual(["READY", "START", "STOP"]);
});

test("listen: a slow collector is disconnected, and the others lose nothing", async () => {
  const { ask, directory, metric, log } = await serve(`dnstap listen tap.sock ${LARGE}\nwhoami`);
  const path = join(directory, "tap.sock");
  const [slow, quick] = [await new Collector().join(path), await new Collector().join(path)];
  slow.sockets.at(-1).pause();
  for (let count = 0; count < 100; count++) await ask("a.test");
  expect(await quick.take(200)).toHaveLength(200);
  expect(metric(CONNECTED)).toBe(1);
  expect(metric(DROPPED)).toBeGreaterThan(100);
  expect(log.join("\n")).toContain("it is too slow");
});

test("listen: takes 32 collectors, and the oldest of 32 silent connections makes way", async () => {
  const { directory, metric, log } = await serve("dnstap listen tap.sock");
  const path = join(directory, "tap.sock");
  const collectors = new Collector();
  for (let count = 0; count < 33; count++) await collectors.join(path);
  await soon(() => log.join("\n")).toContain("32 others are connected");

  const silent = new Collector({ accept: "" });
  for (let count = 0; count < 33; count++) {
    silent.read(connectPlain(path));
    await once(silent.sockets[count], "READY");
  }
  await soon(() => silent.sockets.map(({ closed }) => closed)).toEqual([true, ...Array(32).fill(false)]);
  expect(metric(CONNECTED)).toBe(32);
});

test("listen: a stale socket is replaced, and a live one or another file is not", async () => {
  const { directory } = scratchFolder({ file: "kept" });
  const [stale, live, file] = ["stale", "live", "file"].map((name) => join(directory, name));
  execFileSync(process.execPath, ["-e", "net.createServer().listen(process.argv[1], () => process.exit())", stale]);
  expect(existsSync(stale)).toBe(true);
  await new Collector().listen(live);
  const { log } = await serve([stale, live, file].map((path) => `dnstap listen ${path}`).join("\n"));
  await new Collector().join(stale);
  await soon(() => linesOf(log, "Failed to start dnstap listener")).toHaveLength(2);
  expect(readFileSync(file, "utf8")).toBe("kept");
});

test("an embedded server opens no endpoint", async () => {
  const collector = await new Collector().listen();
  const corefile = parseCorefile(`. {\ndnstap ${collector.endpoint}\nwhoami\n}`, "Corefile");
  const server = await startEmbedded(corefile, { dnsPort: 53, host: thisHost(), plugins: BUILT_IN_PLUGINS });
  expect(server.metrics.read().map(({ name }) => name)).not.toContain(CONNECTED);
  await server.close();
  expect(collector.sockets).toEqual([]);
});

test("under multisocket every thread's messages arrive on one connection, up to the shutdown", async () => {
  const [dialled, port] = [await new Collector().listen(), await freePort()];
  const { ask, child, exited, reload } = await startPortolan(
    `multisocket 3\ndnstap ${dialled.endpoint}\ndnstap listen tcp://127.0.0.1:${port}\nhosts none {\n192.0.2.1 a.test\n}`,
  );
  const joined = await new Collector().join(port);
  await Promise.all(Array.from({ length: 60 }, () => ask("a.test")));
  expect(await reload()).toBe(true);
  await Promise.all(Array.from({ length: 60 }, () => ask("a.test")));
  child.kill("SIGTERM");
  expect(await exited).toBe(0);
  for (const { messages, controls } of [dialled, joined]) {
    expect(messages).toHaveLength(240);
    expect(controls).toEqual(["READY", "START", "STOP"]);
  }
});

test("a thread drops what is past its share of 8 MiB, until the main one has caught up", async () => {
  const counts = { sent: 0, lost: 0 };
  const health = { noteLoss: (count) => (counts.lost += count), reportLosses() {} };
  const receiver = new RelayReceiver("test", { send: (_, count) => (counts.sent += count), close() {} }, health);
  const sender = new RelaySender("test", health);
  onTestFinished(() => Promise.all([sender.close(), receiver.close()]));
  sender.divideAmong(3);
  for (const round of [1, 2]) {
    for (let count = 0; count < 8; count++) sender.send(Buffer.alloc(2 ** 20), 1);
    await soon(() => counts).toEqual({ sent: 4 * round, lost: 4 * round });
  }
});

describeWithOpenssl("TLS", () => {
  test.for([
    { name: "server", options: "", isTrusted: true },
    { name: "nameonly", options: "", isTrusted: false },
    { name: "stranger", options: "", isTrusted: false },
    { name: "stranger", options: "{\nskipverify\n}", isTrusted: true },
  ])("a collector with the certificate $name, and $options", async ({ name, options, isTrusted }) => {
    const collector = await new Collector().listen(0, identity(name));
    const env = { SSL_CERT_FILE: scratchFolder().write("roots", certificates()["ca.crt"]) };
    const { ask, log } = await serve(`dnstap ${collector.endpoint} ${options}\nwhoami`, { env });
    await ask("a.test");
    if (isTrusted) await collector.take(2);
    else await soon(() => log.join("\n")).toMatch(/No connection to dnstap endpoint.*certificate/);
    expect(collector.controls.length > 0).toBe(isTrusted);
  });

  test.for([
    { options: "", admitted: [true, true, true] },
    { options: "ca.crt", admitted: [true, false, false] },
    { options: "ca.crt\nskipverify", admitted: [true, true, true] },
  ])("listen, with $options after the key", async ({ options, admitted }) => {
    const tls = `dnstap listen tls://127.0.0.1:{$TAP_PORT} {\ntls server.crt server.key ${options}\n}\nwhoami`;
    const { ask, ports, reload, close } = await serve("dnstap listen tcp://127.0.0.1:{$TAP_PORT}", {
      files: certificates(),
    });
    await reload(tls);
    const dial = (own) => connect({ host: "127.0.0.1", port: ports.TAP_PORT, ca: certificates()["ca.crt"], ...own });
    const collector = new Collector();
    await soon(() => collector.tryJoin(dial(identity("client")))).toBe(true);
    const joins = [identity("client"), identity("stranger"), {}].map((own) => new Collector().tryJoin(dial(own)));
    expect(await Promise.all(joins)).toEqual(admitted);
    await ask("a.test");
    await close();
    expect(collector.types).toBe("CQ CR");
  });

  test("listen, without the files, costs only the endpoint", async () => {
    const { ask, log } = await serve("dnstap listen tls://127.0.0.1:{$TAP_PORT} {\ntls no.crt no.key\n}\nwhoami");
    expect((await ask("a.test")).rcode).toBe("NOERROR");
    expect(log.join("\n")).toMatch(/Failed to start dnstap listener.*no\.crt/);
  });
});
