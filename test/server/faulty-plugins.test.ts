import { afterEach, expect, test, vi } from "vitest";
import { guarded } from "../../src/plugins/user-plugin.ts";
import { PATIENT } from "../cluster/support.ts";
import { startPortolan } from "../support/process.ts";
import { serve } from "../support/serve.ts";

const NEVER = "new Promise(() => {})";

/** `create` is the body of that function. It gets the directive's first argument as `word`. */
function startWith(corefile, create, options) {
  const plugin = `export default {
    name: "mine", before: "reload", parse: ([{ args }]) => args[0]?.text, create(word, context) { ${create} } };`;
  return startPortolan(corefile, { args: ["-load", "./mine.mjs"], files: { "mine.mjs": plugin }, ...options });
}

afterEach(() => vi.useRealTimers());

test.for([
  { handler: "({ then: (resolve) => resolve(query.answer([])) })", rcode: "NOERROR", panics: 0 },
  { handler: '({ kind: "transfer" })', rcode: "SERVFAIL", panics: 1 },
  { handler: '({ kind: "transfer", records: [{ name: "\\0", data: [1] }] })', rcode: "SERVFAIL", panics: 1 },
  { handler: "Promise.reject(Object.create(null))", rcode: "SERVFAIL", panics: 1 },
  { handler: "(Promise.reject(Object.create(null)), next(query))", rcode: "NOERROR", panics: 1 },
  { handler: "(setTimeout(() => next()), next(query))", rcode: "NOERROR", panics: 1 },
])("a handler that gives $handler costs no more than its query", async ({ handler, rcode, panics }) => {
  const corefile = "mine\nprometheus 127.0.0.1:{$METRICS_PORT}\nwhoami";
  const { ask, metric } = await startWith(corefile, `return (next) => (query) => ${handler};`);
  for (const tcp of [true, false]) expect((await ask("a.test. A", { tcp })).rcode).toBe(rcode);
  await expect.poll(() => metric("coredns_panics_total"), PATIENT).toBe(2 * panics);
});

test.for([
  { create: "return () => 5;", says: "Corefile:2: mine: create must return (next) => (query) => outcome" },
  { create: 'return () => { throw new Error("too soon"); };', says: "Corefile:2: mine: too soon" },
])("$create is refused with its place", async ({ create, says }) => {
  const { exited, log } = await startWith("mine", create, { wait: false });
  expect(await exited).toBe(1);
  // The log, whose lines start with their level, comes through another pipe.
  expect(log.findLast((line) => !line.startsWith("["))).toContain(says);
});

test("SIGTERM does not wait for a reload that hangs", async () => {
  const corefile = (word) => `mine ${word}\nhealth 127.0.0.1:{$HEALTH_PORT} {\nlameduck 10ms\n}\nwhoami`;
  const create = `if (word === "hang") return context.log.info("hanging"), ${NEVER};`;
  const { write, child, logged, exited } = await startWith(corefile("pass"), create);
  write("Corefile", corefile("hang"));
  child.kill("SIGUSR1");
  await logged(/hanging/);
  child.kill("SIGTERM");
  await logged(/lameduck/);
  expect(await exited).toBe(0);
});

test("a load that hangs as it stops leaves the next one ready, and the reload ends", async () => {
  const corefile = (word) => `mine ${word}\nready 127.0.0.1:{$READY_PORT}\nwhoami`;
  const create = `if (word === "hang") context.onStop(() => (context.log.info("hanging"), ${NEVER}));`;
  const { reload, logged, get } = await startWith(corefile("hang"), create);
  const reloaded = reload(corefile("pass"));
  await logged(/hanging/);
  expect(await get("READY_PORT", "/ready")).toEqual({ status: 200, body: "OK" });
  expect(await reloaded).toBe(true);
  await logged(/plugin\/mine: stopping took more than 5s/);
});

test.for(["parse", "create", "onStart"])("a reload fails if %s never ends, and the next one works", async (step) => {
  let isHanging = false;
  const hangIn = (here) => (here === step ? new Promise(() => (isHanging = true)) : undefined);
  const create = (_, { onStart }) => hangIn("create") ?? onStart(() => hangIn("onStart"));
  const { reload } = await serve("whoami", {
    plugins: [guarded({ name: "mine", parse: () => hangIn("parse"), create })],
  });
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const failed = expect(reload("mine\nwhoami")).rejects.toThrow(`Corefile:2: mine: ${step} took more than 1m`);
  await vi.waitUntil(() => isHanging, PATIENT);
  vi.advanceTimersByTime(60_000);
  vi.useRealTimers();
  await failed;
  await reload("whoami");
});
