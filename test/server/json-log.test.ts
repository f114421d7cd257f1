import { hostname } from "node:os";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatTime } from "../../src/text/time.ts";
import { asManifests, externalName, namespace, pod, service } from "../support/cluster.ts";
import { startPortolan } from "../support/process.ts";
import { startUpstream } from "../support/upstream.ts";

const JSON_LOG = ["-log-format", "json"];

/** Fails unless each line is an object with the three fields, and free of control characters. */
function objectsOf(lines) {
  expect(lines.join("")).not.toMatch(/[\p{Cc}\p{Zl}]/u);
  const objects = lines.map((line) => JSON.parse(line));
  for (const { time, level, msg } of objects) {
    expect(Math.abs(Date.parse(time) - Date.now())).toBeLessThan(60_000);
    expect([level, typeof msg]).toEqual([expect.stringMatching(/^(INFO|WARNING|ERROR)$/), "string"]);
  }
  return objects;
}

test("wraps all that the server, Node and a plugin write in any thread", async () => {
  const source = String.raw`import { threadId as id } from "node:worker_threads";
    export default { name: "noisy", after: "log", parse() {}, create(_, { log }) {
      log.warning("logged\n" + id);
      console.log("printed\x9b\u2028" + id);
      console.error(new Error("shown " + id));
      process.emitWarning("warned " + id);
      setImmediate(() => { throw new Error("thrown " + id); });
    } };`;
  const { log, logged } = await startPortolan("multisocket 2\nnoisy", {
    files: { "noisy.mjs": source },
    args: [...JSON_LOG, "-load", "noisy.mjs"],
    wait: false,
  });
  await Promise.all([logged(/Portolan-/), ...[/printed/, /shown/, /warned/, /thrown/].map((word) => logged(word, 2))]);
  const lines = objectsOf(log).map(({ level, plugin = "-", msg }) => `${level} ${plugin} ${msg}`);
  for (const id of [0, 1]) {
    expect(lines).toEqual(
      expect.arrayContaining([
        `WARNING noisy logged\\x0a${id}`,
        `INFO - printed\\x9b\\u2028${id}`,
        expect.stringMatching(`^ERROR - Error: shown ${id}\n +at `),
        expect.stringMatching(`^WARNING - .*warned ${id}`),
        expect.stringMatching(`^ERROR - uncaught exception: Error: thrown ${id}`),
      ]),
    );
  }
});

test("a query's line has the fields of tail, whether its reply is remembered or not", async () => {
  const upstream = await startUpstream();
  const objects = [
    namespace("shop"),
    pod("client.shop", "127.0.0.7"),
    service("web.shop", "10.96.0.1"),
    externalName("out.shop", "far.test"),
  ];
  const { ask, log, logged } = await startPortolan(
    `log . "{name}"\nkubernetes cluster.local {\nmanifests m\npods verified\n}\ncache\nforward . 127.0.0.1:${upstream.port}`,
    { files: { m: asManifests(objects) }, args: JSON_LOG, wait: false },
  );
  await logged(/Portolan-/);
  const [web, out, odd] = ["web.shop.svc.cluster.local.", "out.shop.svc.cluster.local.", 'a\\010\\"\\255.test.'];
  for (const name of [web.toUpperCase(), out]) {
    for (const from of ["127.0.0.7", "127.0.0.7", "127.0.0.7", "127.0.0.8"]) await ask(name, { from });
  }
  await ask(`${odd} MX`, { tcp: true });
  await logged(/"MX"/);

  const linesFor = (wanted) => objectsOf(log).filter(({ name }) => name === wanted);
  const line = {
    ...{ time: expect.any(String), level: "INFO", msg: web, replica: hostname(), ms: expect.any(Number) },
    ...{ client: "127.0.0.7", pod: "shop/client", transport: "udp", name: web, type: "A", rcode: "NOERROR" },
    ...{ answers: [expect.stringMatching(/^web\S+ 5 IN A 10\.96\.0\.1$/i)], plugin: "kubernetes", upstream: "" },
  };
  expect(linesFor(web)).toEqual([line, line, line, { ...line, client: "127.0.0.8", pod: "" }]);
  expect([linesFor(out).length, linesFor("far.test.").length]).toEqual([4, 4]);
  expect(linesFor(odd)).toMatchObject([
    { transport: "tcp", plugin: "forward", upstream: `127.0.0.1:${upstream.port}` },
  ]);
});

test.for([
  { config: "whoami\nnope", args: [], status: 1, says: 'Corefile:3: unknown directive "nope"' },
  { config: "whoami", args: ["-load", "./absent.js"], status: 1, says: "there is no file" },
  { config: "whoami", args: ["-nope"], status: 2, says: "flag provided but not defined" },
])("a start that fails says $says as JSON", async ({ config, args, status, says }) => {
  const { log, exited } = await startPortolan(config, { args: [...args, ...JSON_LOG], wait: false });
  expect(await exited).toBe(status);
  expect(objectsOf(log)).toMatchObject([{ level: "ERROR", msg: expect.stringContaining(says) }]);
});

test("times are written as toISOString writes them", () => {
  const dates = fc.date({ min: new Date(0), max: new Date("9999"), noInvalidDate: true });
  fc.assert(fc.property(dates, (date) => formatTime(date.getTime() + 0.5) === date.toISOString()));
});
