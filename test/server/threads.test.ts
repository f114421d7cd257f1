import { readFileSync, rmSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { frame } from "../../src/net/frames.ts";
import { PATIENT } from "../cluster/support.ts";
import { packetsOn, queryFor, readReply } from "../support/client.ts";
import { startPortolan } from "../support/process.ts";
import { startUpstream } from "../support/upstream.ts";

const env = { PORTOLAN_NO_NATIVE: "" };
const METRICS = "prometheus 127.0.0.1:{$METRICS_PORT}\nwhoami";

/** `code` runs in each further thread as it loads its plugins, and `hooks` in its `create`. */
function startWith(corefile, { code = "", hooks = "" }) {
  const plugin = `
    import { existsSync } from "node:fs";
    import { isMainThread } from "node:worker_threads";
    if (!isMainThread) { ${code} }
    export default { name: "mine", before: "cache", parse() {}, create(_, context) { if (!isMainThread) { ${hooks} } } };`;
  return startPortolan(corefile, { env, args: ["-load", "./mine.mjs"], files: { "mine.mjs": plugin } });
}

const askMany = (ask, options) => Promise.all(Array.from({ length: 30 }, () => ask("a.test. A", options)));

test.for(['throw new Error("no room")', "process.exit(7)"])(
  "a thread that cannot start fails only the reload: %s",
  async (fault) => {
    const server = await startWith(METRICS, { code: `if (!existsSync("mended")) ${fault};` });
    expect(await server.reload(`multisocket 3\n${METRICS}`)).toBe(false);
    await server.logged(/Restart failed: a thread has failed: .*(no room|status 7)/);
    server.write("mended", "");
    expect(await server.reload()).toBe(true);
    await askMany(server.ask);
    expect(await server.metric("coredns_dns_requests_total")).toBe(30);
  },
);

test("a thread that is slow to start holds up neither /metrics nor SIGTERM", async () => {
  const code = 'console.log("loading"); await new Promise((resolve) => setTimeout(resolve, 600_000));';
  const server = await startWith(METRICS, { code });
  server.write("Corefile", `multisocket 2\n${METRICS}`);
  server.child.kill("SIGUSR1");
  await server.logged(/^loading/);
  expect(await server.metric("coredns_build_info")).toBe(1);
  server.child.kill("SIGTERM");
  expect(await server.exited).toBe(0);
});

test("a thread that ends while it serves ends the process", async () => {
  const hooks = 'context.every(20, () => existsSync("now") && process.exit(7));';
  const server = await startWith("multisocket 2\nmine\nwhoami", { hooks });
  server.write("now", "");
  expect(await server.exited).toBe(1);
  expect(server.log).toContain("[FATAL] a thread has failed: it ended with status 7");
});

test("a further thread keeps its young generation small", async () => {
  const hooks = `context.onServing(async () => {
    const survivors = [];
    for (let at = 0; at < 20_000_000; at++) survivors[at % 50_000] = { at };
    const spaces = (await import("node:v8")).getHeapSpaceStatistics();
    console.log("young MiB", spaces.find(({ space_name }) => space_name === "new_space").space_size / 2 ** 20);
  });`;
  const server = await startWith("multisocket 2\nmine\nwhoami", { hooks });
  await server.logged(/^young MiB/);
  // It may double once while the thread starts.
  expect(server.log.find((line) => line.startsWith("young MiB"))).toBeOneOf(["young MiB 8", "young MiB 16"]);
});

test("a thread survives a stray throw, and its last words reach the log", async () => {
  const hooks = `
    context.onServing(() => setTimeout(() => { throw new Error("stray"); }));
    context.onShutdown(() => context.log.info("winding down"));
    context.onStop(() => context.log.info("stopped"));`;
  const server = await startWith("multisocket 2\nmine\nwhoami", { hooks });
  await server.logged(/uncaught exception: Error: stray/);
  await askMany(server.ask);
  server.child.kill("SIGTERM");
  expect(await server.exited).toBe(0);
  expect(server.log.slice(-2)).toEqual(["[INFO] plugin/mine: winding down", "[INFO] plugin/mine: stopped"]);
});

test.for(["127.0.0.1", "127.0.0.2"])(
  "threads that a reload retires take no query to %s while they finish their own",
  async (server) => {
    let release = () => {};
    const held = new Promise((resolve) => (release = () => resolve({})));
    const upstream = await startUpstream(() => held);
    const corefile = (threads, last) =>
      `multisocket ${threads}\nhosts {\n192.0.2.${last} a.test\nfallthrough\n}\nforward . ${upstream.address} {\nread_timeout 4s\n}`;
    const { ask, reload } = await startPortolan(corefile(3, 1), { env });
    const inFlight = Array.from({ length: 30 }, (_, at) => ask(`n${at}.test. A`, { server }));
    await expect.poll(() => upstream.queries.length, PATIENT).toBeGreaterThanOrEqual(30);

    const reloaded = reload(corefile(1, 2));
    const answers = async () => new Set((await askMany(ask, { server })).map(({ answer }) => answer[0]));
    let seen = await answers();
    while (seen.size > 1 || ![...seen][0].endsWith("192.0.2.2")) seen = await answers();
    release();
    expect(new Set((await Promise.all(inFlight)).map(({ rcode }) => rcode))).toEqual(new Set(["NOERROR"]));
    expect(await reloaded).toBe(true);
  },
);

test("a thread that hangs fails /health, holds up no scrape, and is missed by none of its counts", async () => {
  const hooks = 'context.every(20, () => { while (existsSync("hang")); });';
  const server = await startWith(`multisocket 2\nmine\nhealth 127.0.0.1:{$HEALTH_PORT}\n${METRICS}`, { hooks });
  const health = async () => (await server.get("HEALTH_PORT", "/health")).status;
  await askMany(server.ask);
  expect([await health(), await server.metric("coredns_dns_requests_total")]).toEqual([200, 30]);
  server.write("hang", "");
  await server.logged(/ERROR.*thread 1 has not answered/);
  expect([await health(), await server.metric("coredns_dns_requests_total")]).toEqual([503, 30]);
  expect(await server.reload()).toBe(false);
  rmSync(join(server.directory, "hang"));
  await server.logged(/Thread 1 answers again/);
  expect([await health(), await server.reload()]).toEqual([200, true]);
});

const answering = (threads, address) => `multisocket ${threads}\nhosts none {\n${address} a.test\n}`;

/** How many sockets listen on the port for TCP. */
function listeningOn(port) {
  const local = `:${port.toString(16).toUpperCase().padStart(4, "0")} 0+:0000 0A`;
  return ["tcp", "tcp6"].flatMap((file) => readFileSync(`/proc/net/${file}`, "utf8").match(RegExp(local, "g")) ?? [])
    .length;
}

test("with fewer threads, open connections stay and get the new answers, and the spare sockets close", async () => {
  const server = await startPortolan(answering(4, "192.0.2.1"), { env });
  const clients = Array.from({ length: 24 }, () => {
    const socket = connect(server.port, "127.0.0.1");
    onTestFinished(() => socket.destroy());
    const replies = packetsOn(socket);
    return async () => {
      socket.write(frame(encodeMessage(queryFor("a.test. A"))));
      return readReply((await replies.next()).value)
        .answer[0].split(" ")
        .at(-1);
    };
  });
  const heard = async () => [...new Set(await Promise.all(clients.map((ask) => ask())))];
  expect([await heard(), listeningOn(server.port)]).toEqual([["192.0.2.1"], 4]);
  for (const address of ["192.0.2.2", "192.0.2.3"]) {
    expect(await server.reload(answering(1, address))).toBe(true);
    await expect.poll(() => listeningOn(server.port), { timeout: 10_000 }).toBe(1);
    expect(await heard()).toEqual([address]);
  }
});

test("no new connection is lost while the number of threads goes up and down", { timeout: 120_000 }, async () => {
  const server = await startPortolan(answering(3, "192.0.2.1"), { env });
  const outcomes = new Set();
  let isAsking = true;
  const clients = Array.from({ length: 12 }, async () => {
    while (isAsking) outcomes.add(await server.ask("a.test. A", { tcp: true }).then(({ rcode }) => rcode, String));
  });
  for (const threads of [1, 3, 2, 1, 3, 1]) {
    expect(await server.reload(answering(threads, "192.0.2.1"))).toBe(true);
    await expect.poll(() => listeningOn(server.port), { timeout: 10_000 }).toBe(threads);
  }
  isAsking = false;
  await Promise.all(clients);
  expect([...outcomes]).toEqual(["NOERROR"]);
});
