import { expect, test } from "vitest";
import { guarded } from "../../src/plugins/user-plugin.ts";
import { gist, says, times } from "../support/forwarding.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const CORP = "forward corp {$ONE}";
const REST = "forward . {$ONE}";

test.for([
  { edit: "another line", lines: ["cache", "forward lab {$TWO}", CORP, REST], fetched: [] },
  { edit: "limits", lines: ["cache", CORP, `${REST} {\nmax_concurrent 9\nread_timeout 3s\n}`], fetched: [] },
  { edit: "serve_stale", lines: ["cache {\nserve_stale\n}", CORP, REST], fetched: [] },
  { edit: "transfer", lines: ["cache", "transfer {\nto *\n}", CORP, REST], fetched: [] },
  { edit: "the stub's upstream", lines: ["cache", "forward corp {$TWO}", REST], fetched: ["a.corp."] },
  { edit: "the default upstream", lines: ["cache", CORP, "forward . {$TWO}"], fetched: ["a.example."] },
  { edit: "the order", lines: ["cache", "forward . {$TWO}", CORP], fetched: ["a.corp.", "a.example."] },
  {
    edit: "an exception",
    lines: ["cache", `${CORP} {\nexcept a.corp\n}`, "forward corp {$TWO}", REST],
    fetched: ["a.corp."],
  },
  { edit: "a handover", lines: ["cache", `${CORP} {\nnext NXDOMAIN\n}`, REST], fetched: ["a.corp."] },
  { edit: "a rewrite of names", lines: ["cache", "rewrite name b.corp a.corp", CORP, REST], fetched: [] },
  {
    edit: "the options that upstreams are sent",
    lines: ["cache", "rewrite edns0 local set 0xffee 0x01", CORP, REST],
    fetched: ["a.corp.", "a.example."],
  },
  { edit: "the TTL", lines: ["cache 10", CORP, REST], fetched: ["a.corp.", "a.example."] },
  { edit: "a plugin that edits replies", lines: ["cache", "minimal", CORP, REST], fetched: ["a.corp.", "a.example."] },
])("after an edit of $edit, $fetched are fetched again", async ({ lines, fetched }) => {
  const [one, two] = await Promise.all([startUpstream(), startUpstream()]);
  const server = await serve(["cache", CORP, REST].join("\n"), { env: { ONE: one.address, TWO: two.address } });
  const askBoth = () => Promise.all([server.ask("a.corp A"), server.ask("a.example A")]);
  await askBoth();
  await askBoth();
  one.queries.length = 0;
  await server.reload(lines.join("\n"));
  await askBoth();
  expect([...one.queries, ...two.queries].map(({ name }) => name).sort()).toEqual(fetched);
});

test.for(["dnssec signed.test", "etcd kv.test", "secondary copy.test {\ntransfer from {$TWO}\n}"])(
  "beside %j, an edit of forward ends only its own entries",
  async (line) => {
    const [one, two] = await Promise.all([startUpstream(), startUpstream()]);
    const server = await serve(["cache", line, REST].join("\n"), { env: { ONE: one.address, TWO: two.address } });
    await server.ask("a.example A");
    await server.reload(["cache", line, CORP, REST].join("\n"));
    await server.ask("a.example A");
    expect(one.queries).toHaveLength(1);
  },
);

test("behind a user's plugin, which may change the name, any edit of forward empties the cache", async () => {
  const [one, two] = await Promise.all([startUpstream(), startUpstream(says("192.0.2.2"))]);
  const plugins = [guarded({ name: "etcd", parse() {}, create() {} })];
  const server = await serve(`cache\netcd\nforward . ${one.address}`, { plugins });
  await server.ask("a.example A");
  await server.reload(`cache\netcd\nforward corp ${two.address}\nforward . ${one.address}`);
  expect(gist(await server.ask("a.example A"))).toBe("192.0.2.1");
  expect(one.queries).toHaveLength(2);
});

test("caches share the default capacity, and one that is written is the cache's own", {
  timeout: 120_000,
}, async () => {
  // Each entry takes some 20 places.
  const upstream = await startUpstream(({ name }) => ({ answer: times(200, (n) => `${name} 600 IN A 192.0.2.${n}`) }));
  const block = (zone, options = "") => `${zone}. {\ncache ${options}\nforward . ${upstream.address}\n}\n`;
  const own = block("own", "{\nsuccess 10000\n}");
  const server = await serve(own + times(4, (n) => block(`z${n}`)).join(""));
  const entries = (labels) => server.metric("coredns_cache_entries", { type: "success", ...labels });
  const fill = async (zone, count) => {
    for (let n = 0; n < count; n++) await server.ask(`n${n}.${zone} A`, { tcp: true });
  };
  await fill("own", 700);
  const capacity = entries({ zones: "own." });
  expect(capacity).toBeLessThan(700);
  for (let n = 0; n < 4; n++) await fill(`z${n}`, 200);
  expect(entries({ zones: "own." })).toBe(capacity);
  expect(entries()).toBe(2 * capacity);
  expect(entries({ zones: "z3." })).toBe(200);

  await expect(server.reload(`${block("failed")}. {\nforward . ./missing\n}`)).rejects.toThrow("missing");
  expect(entries()).toBe(2 * capacity);
  await server.reload(own + block("z3"));
  expect(entries()).toBe(capacity + 200);
  expect(entries({ zones: "z2." })).toBeUndefined();
});
