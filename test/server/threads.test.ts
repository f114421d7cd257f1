import { expect, test } from "vitest";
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
    await expect.poll(() => upstream.queries.length).toBeGreaterThanOrEqual(30);

    const reloaded = reload(corefile(1, 2));
    const answers = async () =>
      new Set((await askMany(ask, { server, timeoutMs: 2000 })).map(({ answer }) => answer[0]));
    let seen = await answers();
    while (seen.size > 1 || ![...seen][0].endsWith("192.0.2.2")) seen = await answers();
    release();
    expect(new Set((await Promise.all(inFlight)).map(({ rcode }) => rcode))).toEqual(new Set(["NOERROR"]));
    expect(await reloaded).toBe(true);
  },
);
