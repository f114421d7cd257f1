import { expect, test } from "vitest";
import { startPortolan } from "../support/process.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const WAIT = { timeout: 20_000 };
const fatalLines = (log) => log.filter((line) => line.startsWith("[FATAL]"));

test.for([
  { through: "itself", corefile: "loop\nforward . 127.0.0.1:{$PORT}" },
  { through: "a cache", corefile: "cache\nloop\nforward . 127.0.0.1:{$PORT}" },
  { through: "TCP", corefile: "loop\nforward . 127.0.0.1:{$PORT} {\nforce_tcp\n}" },
  { through: "several threads", corefile: "multisocket 3\nloop\nforward . 127.0.0.1:{$PORT}" },
  {
    through: "a server without the plugin",
    corefile: ". {\nloop\nforward . 127.0.0.1:{$OTHER_PORT}\n}\n.:{$OTHER_PORT} {\nforward . 127.0.0.1:{$PORT}\n}",
  },
])("a loop through $through ends the process, and names the likely cause", async ({ corefile }) => {
  const { exited, log, port } = await startPortolan(corefile, { wait: false });
  expect(await exited).toBe(1);
  expect(fatalLines(log)).toEqual([
    expect.stringMatching(
      `^\\[FATAL] plugin/loop: Loop \\(127.0.0.1:\\d+ -> :${port}\\) detected for zone "\\.", see https://coredns.io/plugins/loop#troubleshooting. Query: "HINFO \\d+\\.\\d+\\." .*resolvConf`,
    ),
  ]);
});

test("probes the block's first zone at its bound address, again after a reload", async () => {
  const upstream = await startUpstream();
  const block = (target) => `a.test b.test {\nbind 127.0.0.2\nloop\nforward . ${target}\n}`;
  const { log, reload, port } = await serve(block(upstream.address));
  await expect
    .poll(() => upstream.queries, WAIT)
    .toMatchObject([{ type: "HINFO", name: expect.stringMatching(/^\d+\.\d+\.a\.test\.$/) }]);
  await reload(block("127.0.0.2:{$PORT}"));
  await expect
    .poll(() => fatalLines(log), WAIT)
    .toEqual([expect.stringContaining(`-> 127.0.0.2:${port}) detected for zone "a.test."`)]);
});

test("does not take a silent upstream for a loop", async () => {
  const upstream = await startUpstream(() => undefined);
  const { log } = await serve(`loop\nforward . ${upstream.address}`);
  const probes = () => new Set(upstream.queries.filter(({ type }) => type === "HINFO").map(({ name }) => name));
  await expect.poll(() => probes().size, WAIT).toBe(3);
  expect(fatalLines(log)).toEqual([]);
});

test("does not take a chain of blocks for a loop", async () => {
  const upstream = await startUpstream();
  const hop = (key, next) => `${key} {\nloop\nforward . ${next}\n}\n`;
  const { log } = await serve(
    hop(".", "127.0.0.1:{$B_PORT}") + hop(".:{$B_PORT}", "127.0.0.1:{$C_PORT}") + hop(".:{$C_PORT}", upstream.address),
  );
  await expect.poll(() => upstream.queries.length, WAIT).toBe(3);
  expect(fatalLines(log)).toEqual([]);
});

test("lets nobody end the server with a probe's name once the test is over", async () => {
  const upstream = await startUpstream();
  const { ask, log } = await serve(`loop\nforward . ${upstream.address}`);
  await expect.poll(() => upstream.queries.length, WAIT).toBe(1);
  await ask("after.the.probe");
  for (let count = 0; count < 4; count++) await ask(`${upstream.queries[0].name} HINFO`);
  expect(fatalLines(log)).toEqual([]);
});

test.for([
  ["loop now", "takes no arguments"],
  ["loop\nloop", "only be used once"],
])("refuses %j", ([config, message]) => expect(serve(config)).rejects.toThrow(message));
