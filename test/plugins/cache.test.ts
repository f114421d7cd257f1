import { afterEach, describe, expect, test, vi } from "vitest";
import { Flag } from "../../src/dns/codes.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const SOA = "example. 900 IN SOA ns.example. admin.example. 1 2 3 4 5";
const address = (ttl, last = 1) => ({ answer: [`a.example. ${ttl} IN A 192.0.2.${last}`] });
const ttlOf = ({ answer, authority }) => Number([...answer, ...authority][0]?.split(" ")[1]);

afterEach(() => vi.restoreAllMocks());

async function cached(config, parts = address(100)) {
  const upstream = await startUpstream(() => parts);
  const server = await serve(`${config}\nforward . ${upstream.address}`);
  const now = performance.now.bind(performance);
  let offsetMs = 0;
  vi.spyOn(performance, "now").mockImplementation(() => now() + offsetMs);
  const pass = (seconds) => (offsetMs += seconds * 1000);
  return { ...server, upstream, pass, lookUp: (options) => server.ask("a.example. A", options) };
}

test.for([
  {
    does: "keeps an answer for its lowest TTL",
    config: "cache",
    reply: { ...address(100), authority: ["example. 70 IN NS ns.example."] },
    ttl: 70,
    asked: 1,
  },
  { does: "caps the TTL", config: "cache 30", reply: address(100), ttl: 30, asked: 1 },
  { does: "raises a TTL to the minimum", config: "cache", reply: address(0), ttl: 5, asked: 1 },
  { does: "stores no TTL of zero", config: "cache {\nsuccess 10 60 0\n}", reply: address(0), ttl: 0, asked: 2 },
  {
    does: "keeps NXDOMAIN by the denial limits",
    config: "cache {\ndenial 10 20\n}",
    reply: { rcode: "NXDOMAIN", authority: [SOA] },
    ttl: 20,
    asked: 1,
  },
  {
    does: "takes an alias without the type for a denial",
    config: "cache {\ndenial 10 20\n}",
    reply: { answer: ["a.example. 60 IN CNAME b.example."], authority: [SOA] },
    ttl: 20,
    asked: 1,
  },
  {
    does: "follows aliases",
    config: "cache",
    reply: { answer: ["a.example. 60 IN CNAME B.example.", "b.example. 40 IN A 192.0.2.1"] },
    ttl: 40,
    asked: 1,
  },
  {
    does: "keeps a referral briefly",
    config: "cache",
    reply: { authority: ["example. 70 IN NS ns.example."] },
    ttl: 5,
    asked: 1,
  },
  { does: "stores no denial without an SOA", config: "cache", reply: { rcode: "NXDOMAIN" }, ttl: NaN, asked: 2 },
  {
    does: "stores no answer to another name",
    config: "cache",
    reply: { answer: ["b.example. 40 IN A 192.0.2.1"] },
    ttl: 40,
    asked: 2,
  },
  {
    does: "stores nothing truncated",
    config: "cache",
    reply: { ...address(100), flags: Flag.QR | Flag.TC },
    ttl: 100,
    asked: 2,
  },
  { does: "stores SERVFAIL", config: "cache", reply: { rcode: "SERVFAIL" }, ttl: NaN, asked: 1 },
  {
    does: "can leave SERVFAIL alone",
    config: "cache {\nservfail 0\n}",
    reply: { rcode: "SERVFAIL" },
    ttl: NaN,
    asked: 2,
  },
  {
    does: "limits the TTL of what is disabled",
    config: "cache 30 {\ndisable success example\n}",
    reply: address(100),
    ttl: 30,
    asked: 2,
  },
  { does: "leaves other zones alone", config: "cache 30 other", reply: address(100), ttl: 100, asked: 2 },
])("cache $does", async ({ config, reply, ttl, asked }) => {
  const { lookUp, upstream } = await cached(config, reply);
  expect(ttlOf(await lookUp())).toBe(ttl);
  await lookUp();
  expect(upstream.queries).toHaveLength(asked);
});

test("counts down, expires, and counts hits and misses", async () => {
  const { lookUp, upstream, pass, metric } = await cached("cache");
  expect((await lookUp()).flags).toBe("qr rd ra");
  pass(40);
  const hit = await lookUp();
  expect(hit.flags).toBe("qr aa rd ra");
  expect(ttlOf(hit)).toBeLessThanOrEqual(60);
  expect(ttlOf(hit)).toBeGreaterThan(50);
  pass(60);
  expect(ttlOf(await lookUp())).toBe(100);
  expect(upstream.queries).toHaveLength(2);
  const counts = ["requests_total", "hits_total", "misses_total", "entries"].map((name) =>
    metric(`coredns_cache_${name}`),
  );
  expect(counts).toEqual([3, 1, 2, 1]);
});

test("keepttl shows the stored TTL", async () => {
  const { lookUp, pass } = await cached("cache {\nkeepttl\n}");
  await lookUp();
  pass(40);
  expect(ttlOf(await lookUp())).toBe(100);
});

test("keeps DO and CD apart, ignores case, and shows AD only to those who ask", async () => {
  const { ask, lookUp, upstream } = await cached("cache", { ...address(100), flags: Flag.QR | Flag.AD });
  expect((await lookUp()).flags).toBe("qr");
  expect(upstream.queries[0].message.flags & Flag.AD).toBe(Flag.AD);
  expect((await ask("A.Example. A", { flags: Flag.AD })).flags).toBe("qr aa ad");
  expect(upstream.queries).toHaveLength(1);
  await lookUp({ dnssecOk: true });
  await lookUp({ flags: Flag.CD });
  expect(upstream.queries).toHaveLength(3);
});

test("evicts at its capacity, and bounds the types of one name", async () => {
  const { ask, metric } = await cached("cache {\ndenial 1024\n}", { authority: [SOA] });
  for (let type = 1000; type < 1040; type++) await ask(`a.example. TYPE${type}`);
  expect(metric("coredns_cache_entries")).toBe(32);
  for (let name = 0; name < 1100; name++) await ask(`n${name}.example. A`);
  expect(metric("coredns_cache_entries")).toBe(1024);
  expect(metric("coredns_cache_evictions_total")).toBe(1140 - 1024);
});

test("prefetch refreshes a popular entry near its end", async () => {
  const { lookUp, upstream, pass } = await cached("cache {\nprefetch 2 5m 20%\n}");
  await lookUp();
  await lookUp();
  upstream.answer = () => address(100, 2);
  pass(85);
  expect((await lookUp()).answer[0]).toContain("192.0.2.1");
  await expect.poll(async () => (await lookUp()).answer[0]).toContain("192.0.2.2");
  expect(upstream.queries.map(({ transport }) => transport)).toEqual(["udp", "udp"]);
});

describe.for([
  ["prefetch 1 5m 20%", 85],
  ["serve_stale", 101],
])("with %s, a refresh", ([option, seconds]) => {
  test.for(["udp", "tcp"])("needs only the client's transport, %s", async (transport) => {
    const { lookUp, upstream, pass } = await cached(`cache {\n${option}\n}`);
    const tcp = transport === "tcp";
    await lookUp({ tcp });
    upstream.answer = (asked) => (asked.transport === transport ? address(100, 2) : undefined);
    pass(seconds);
    await expect.poll(async () => (await lookUp({ tcp })).answer[0]).toContain("192.0.2.2");
    expect(upstream.queries.map((asked) => asked.transport)).toEqual([transport, transport]);
  });

  test("turns to TCP when the reply is truncated, as the client would", async () => {
    const { lookUp, upstream, pass } = await cached(`cache {\n${option}\n}`);
    await lookUp();
    upstream.answer = () => ({ answer: Array.from({ length: 60 }, (_, last) => address(100, last).answer[0]) });
    pass(seconds);
    await lookUp();
    await expect.poll(() => upstream.queries.map(({ transport }) => transport)).toEqual(["udp", "udp", "tcp"]);
    await expect.poll(async () => (await lookUp({ tcp: true })).answer).toHaveLength(60);
  });

  test("that fails is logged, though not each time", async () => {
    const { lookUp, upstream, pass, log } = await cached(`cache {\n${option}\nservfail 0\n}`);
    await lookUp();
    upstream.answer = () => ({ rcode: "REFUSED" });
    pass(seconds);
    await expect.poll(async () => (await lookUp()) && upstream.queries.length).toBeGreaterThan(3);
    const line = "[WARNING] plugin/cache: cannot refresh a.example. A: the reply is REFUSED";
    expect(log).toEqual([expect.stringMatching(/plugin\/forward: upstream .* answered REFUSED/), line]);
    pass(6);
    await expect.poll(async () => (await lookUp()) && log[2]).toMatch(/REFUSED \(and \d+ more since/);
  });
});

describe("serve_stale", () => {
  async function expired(config, later) {
    const server = await cached(`cache {\n${config}\n}`);
    await server.lookUp();
    server.upstream.answer = () => later;
    server.pass(200);
    return server;
  }

  test("answers at once and refreshes behind", async () => {
    const { lookUp, metric } = await expired("serve_stale", address(100, 2));
    expect((await lookUp()).answer).toEqual(["a.example. 0 IN A 192.0.2.1"]);
    expect(metric("coredns_cache_served_stale_total")).toBe(1);
    await expect.poll(async () => (await lookUp()).answer[0]).toContain("192.0.2.2");
  });

  const STALE = ["a.example. 30 IN A 192.0.2.1"];
  const DENIAL = { rcode: "NXDOMAIN", authority: [SOA] };
  test.for([
    { does: "prefers a fresh answer", later: address(100, 2), expected: address(100, 2).answer },
    { does: "prefers a fresh denial", later: DENIAL, expected: [] },
    { does: "falls back on SERVFAIL", later: { rcode: "SERVFAIL" }, expected: STALE },
    { does: "falls back after its wait", wait: "50ms", later: undefined, expected: STALE },
    {
      does: "can prefer the old answer to a denial",
      more: "serve_stale_policy prefer_positive",
      later: DENIAL,
      expected: STALE,
    },
  ])("verify $does", async ({ wait = "0", more = "", later, expected }) => {
    const { lookUp } = await expired(`serve_stale 1h verify ${wait} 30s\n${more}`, later);
    expect((await lookUp()).answer).toEqual(expected);
  });

  test("rests after a failed refresh, and gives up an entry that is too old", async () => {
    const { lookUp, upstream, pass } = await expired("serve_stale 10m verify 0 0s 1m", { rcode: "REFUSED" });
    await lookUp();
    await lookUp();
    expect(upstream.queries).toHaveLength(2);
    pass(600);
    expect((await lookUp()).rcode).toBe("REFUSED");
  });
});

test("survives a reload, unless what lies behind it has changed", async () => {
  const { lookUp, upstream, reload } = await cached("cache");
  await lookUp();
  await reload(`log\ncache\nforward . ${upstream.address}`);
  await lookUp();
  expect(upstream.queries).toHaveLength(1);
  const other = await startUpstream(() => address(100, 2));
  await reload(`cache\nforward . ${other.address}`);
  expect((await lookUp()).answer[0]).toContain("192.0.2.2");
});

test.for([
  ["cache 0", /Corefile:2: "0" is not in range/],
  ["cache {\nprefetch 1 1m 10\n}", /Corefile:3: "10" is not a percentage/],
  ["cache {\nservfail 6m\n}", /at most 5m/],
  ["cache {\nserve_stale 1h verify 0 1500ms\n}", /whole number of seconds/],
  ["cache {\nserve_stale_policy prefer_positive\n}", /needs serve_stale/],
  ["cache {\nkeep_ttl\n}", /did you mean "keepttl"/],
])("refuses %j", async ([config, message]) => {
  await expect(serve(config)).rejects.toThrow(message);
});

test("a stale answer goes once its name is denied, even by a reply that is not stored", async () => {
  const { lookUp, pass, upstream } = await cached("cache {\nserve_stale\n}");
  await lookUp();
  upstream.answer = () => ({ rcode: "NXDOMAIN", answer: ["a.example. 60 IN CNAME gone.example."], authority: [SOA] });
  pass(101);
  await expect.poll(async () => (await lookUp()).rcode).toBe("NXDOMAIN");
});

test("a reply that is larger than the whole cache is not kept", async () => {
  const name = `${"x".repeat(60)}.`.repeat(4);
  const answer = Array.from({ length: 3500 }, (_, at) => `${name} 60 IN A 10.0.${at >> 8}.${at & 255}`);
  const { ask, upstream } = await cached("cache {\nsuccess 10\n}", { answer });
  for (const _ of [1, 2]) expect((await ask(`${name} A`, { tcp: true })).answer).toHaveLength(3500);
  expect(upstream.queries).toHaveLength(2);
});
