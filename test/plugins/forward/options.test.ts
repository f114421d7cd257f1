import { expect, test, vi } from "vitest";
import { Flag, RecordClass } from "../../../src/dns/codes.ts";
import {
  directive,
  gist,
  inTurn,
  questionsTo,
  says,
  silence,
  startHeldUpstream,
  times,
} from "../../support/forwarding.ts";
import { freePort } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { replyTo, startUpstream } from "../../support/upstream.ts";

const WAIT = { timeout: 10_000 };
const code = (rcode) => () => ({ rcode });
const startUpstreams = (...answers) => Promise.all(answers.map((answer) => startUpstream(answer)));
const dead = async () => ({ address: `127.0.0.1:${await freePort()}` });

test("passes on the query's case, class, flags and options, and relays the reply's", async () => {
  const options = [{ code: 65001, data: "there" }];
  const upstream = await startUpstream(({ message }) => ({
    rcode: "NXDOMAIN",
    flags: Flag.QR | Flag.AA | Flag.AD,
    edns: { ...message.edns, options: [{ code: 65001, data: "back" }] },
  }));
  const server = await serve(directive([upstream]));
  const reply = await server.ask("MiXed.example CH TXT", { flags: Flag.CD, dnssecOk: true, udpSize: 1400, options });
  expect(upstream.queries[0]).toMatchObject({
    name: "MiXed.example.",
    message: { flags: Flag.CD, question: { class: RecordClass.CH }, edns: { dnssecOk: true, udpSize: 1400, options } },
  });
  expect(reply).toMatchObject({ rcode: "NXDOMAIN", flags: "qr aa ad", edns: { options: [{ data: "back" }] } });
  const labels = { proxy_name: "forward", to: upstream.address, rcode: "NXDOMAIN" };
  expect(server.metric("coredns_proxy_request_duration_seconds_count", labels)).toBe(1);
});

test("uses the first directive that covers the name, but for its exceptions", async () => {
  const [first, second] = await startUpstreams(says("192.0.2.1"), says("192.0.2.2"));
  const server = await serve(`forward example ${first.address} {
    except private.example
  }
  forward b.example ${second.address}
  forward a.private.example ${second.address}`);
  const replies = await Promise.all(
    ["x.b.example", "a.private.example", "private.example", "org"].map((name) => server.ask(`${name} A`)),
  );
  expect(replies.map(gist)).toEqual(["192.0.2.1", "192.0.2.2", "SERVFAIL", "SERVFAIL"]);
});

test.for([
  { policy: "sequential", expected: "1111" },
  { policy: "round_robin", expected: "1231" },
])("policy $policy", async ({ policy, expected }) => {
  const upstreams = await startUpstreams(...times(3, (index) => says(`192.0.2.${index + 1}`)));
  const gists = await inTurn(await serve(directive(upstreams, `policy ${policy}`)), 4);
  expect(gists.map((address) => address.at(-1)).join("")).toBe(expected);
});

test("spreads queries over all upstreams by default", async () => {
  const upstreams = await startUpstreams(...times(3, (index) => says(`192.0.2.${index + 1}`)));
  expect(new Set(await inTurn(await serve(directive(upstreams)), 60)).size).toBe(3);
});

test.for([
  { options: [], tcp: false, large: true, expected: ["udp"], truncated: true },
  { options: [], tcp: true, large: true, expected: ["tcp"], truncated: false },
  { options: ["force_tcp"], tcp: false, large: false, expected: ["tcp"], truncated: false },
  { options: ["prefer_udp", "force_tcp"], tcp: false, large: true, expected: ["tcp"], truncated: true },
  { options: ["prefer_udp"], tcp: true, large: false, expected: ["udp"], truncated: false },
  { options: ["prefer_udp"], tcp: true, large: true, expected: ["udp", "tcp"], truncated: false },
])(
  "with $options, tcp $tcp and large $large asks over $expected",
  async ({ options, tcp, large, expected, truncated }) => {
    const upstream = await startUpstream(({ name }) => ({
      answer: times(large ? 50 : 1, (n) => `${name} 5 IN A 192.0.2.${n}`),
    }));
    const reply = await (await serve(directive([upstream], ...options))).ask("a.example A", { tcp });
    expect(upstream.queries.map(({ transport }) => transport)).toEqual(expected);
    expect(reply.flags.includes("tc")).toBe(truncated);
  },
);

test("takes a reply that was cut in the middle of a record as truncated", async () => {
  const upstream = await startUpstream(({ message, send }) => {
    send(replyTo(message, { flags: Flag.QR | Flag.TC, answer: ["a.example. 5 IN A 192.0.2.1"] }).subarray(0, -2));
  });
  expect(await (await serve(directive([upstream]))).ask("a.example A")).toMatchObject({ flags: "qr tc", answer: [] });
});

test.for([
  { options: [], answers: [code("SERVFAIL"), says("192.0.2.2")], expected: "SERVFAIL" },
  {
    options: ["failover servfail REFUSED"],
    answers: [code("SERVFAIL"), code("REFUSED"), says("192.0.2.3")],
    expected: "192.0.2.3",
  },
  { options: ["failover SERVFAIL REFUSED"], answers: [code("SERVFAIL"), code("REFUSED")], expected: "REFUSED" },
  {
    options: ["failover REFUSED", "read_timeout 500ms", "max_connect_attempts 1"],
    answers: [code("REFUSED"), silence],
    expected: "REFUSED",
  },
])("with $options gives $expected", async ({ options, answers, expected }) => {
  const server = await serve(directive(await startUpstreams(...answers), "policy sequential", ...options));
  expect(gist(await server.ask("a.example A"))).toBe(expected);
});

test.for([
  { option: "next NXDOMAIN", rcode: "NXDOMAIN", hasNext: true, expected: "192.0.2.2" },
  { option: "next NXDOMAIN", rcode: "REFUSED", hasNext: true, expected: "REFUSED" },
  { option: "next NXDOMAIN", rcode: "NXDOMAIN", hasNext: false, expected: "NXDOMAIN" },
  { option: "next_on_nodata", rcode: "NOERROR", hasNext: true, expected: "192.0.2.2" },
  { option: "next_on_nodata", rcode: "NXDOMAIN", hasNext: true, expected: "NXDOMAIN" },
])("$option after $rcode gives $expected", async ({ option, rcode, hasNext, expected }) => {
  const [first, second] = await startUpstreams(code(rcode), says("192.0.2.2"));
  const server = await serve(directive([first], option) + (hasNext ? directive([second]) : ""));
  expect(gist(await server.ask("a.example A"))).toBe(expected);
});

test.for([
  { options: [], attempts: 2 },
  { options: ["max_connect_attempts 3"], attempts: 3 },
])("with $options gives up after $attempts timeouts, and says why", async ({ options, attempts }) => {
  const upstream = await startUpstream(silence);
  const server = await serve(`errors\n${directive([upstream], "read_timeout 50ms", ...options)}`);
  expect(gist(await server.ask("a.example A"))).toBe("SERVFAIL");
  expect(questionsTo(upstream)).toHaveLength(attempts);
  expect(server.log.join("\n")).toContain(`a.example. A: read udp ${upstream.address}: i/o timeout`);
});

test("max_concurrent refuses what is over it, until places are free again", async () => {
  const upstream = await startHeldUpstream();
  const server = await serve(`errors\n${directive([upstream], "max_concurrent 3", "read_timeout 20s")}`);
  const held = times(3, (n) => server.ask(`n${n}.example A`, { from: `127.0.0.${n + 2}` }));
  await vi.waitFor(() => expect(upstream.queries).toHaveLength(3), WAIT);
  expect(gist(await server.ask("over.example A"))).toBe("REFUSED");
  expect(server.log.join("\n")).toContain("concurrent queries exceeded maximum 3");
  expect(server.metric("coredns_forward_max_concurrent_rejects_total")).toBe(1);
  upstream.release();
  await Promise.all(held);
  expect(gist(await server.ask("over.example A"))).toBe("192.0.2.1");
});

test.for([
  [1, 1],
  [2, 2],
  [5, 5],
  [6, 4],
  [10, 8],
  [20, 16],
])("under max_concurrent %i a lone client gets %i places", async ([limit, places]) => {
  const upstream = await startHeldUpstream();
  const server = await serve(directive([upstream], `max_concurrent ${limit}`, "read_timeout 20s"));
  const replies = times(limit + 1, (n) => server.ask(`n${n}.example A`));
  const settled = () => upstream.queries.length + server.metric("coredns_forward_max_concurrent_rejects_total");
  await expect.poll(settled, WAIT).toBe(limit + 1);
  upstream.release();
  expect((await Promise.all(replies)).filter(({ rcode }) => rcode === "NOERROR")).toHaveLength(places);
});

test.for([
  { option: "", udpSize: undefined, flags: "qr tc rd ra", records: 0, transports: ["udp"] },
  { option: "", udpSize: 1232, flags: "qr rd ra", records: 40, transports: ["udp"] },
  { option: "prefer_udp", udpSize: undefined, flags: "qr tc rd ra", records: 30, transports: ["udp", "tcp"] },
])("a datagram of 667 bytes gives $records records with '$option' and size $udpSize", async (row) => {
  const answer = times(40, (n) => `a.example. 60 IN A 192.0.2.${n}`);
  const upstream = await startUpstream(({ message, send }) => void send(replyTo(message, { answer })));
  const reply = await (await serve(directive([upstream], row.option))).ask("a.example A", { udpSize: row.udpSize });
  expect([reply.flags, reply.answer.length]).toEqual([row.flags, row.records]);
  expect(upstream.queries.map(({ transport }) => transport)).toEqual(row.transports);
});

test("checks a failed upstream as health_check says, skips it, and returns to it", async () => {
  const [first, second] = await startUpstreams(silence, says("192.0.2.2"));
  const options = [
    "policy sequential",
    "read_timeout 300ms",
    "max_fails 1",
    "health_check 20ms no_rec domain up.example",
  ];
  const server = await serve(directive([first, second], ...options));
  await server.ask("a.example A");
  await expect
    .poll(() => server.metric("coredns_proxy_healthcheck_failures_total", { to: first.address }), WAIT)
    .toBe(2);
  expect(first.queries.at(-1)).toMatchObject({ name: "up.example.", type: "NS", message: { flags: 0 } });
  await server.ask("b.example A");
  expect(questionsTo(first)).toHaveLength(1);

  first.answer = (asked) =>
    asked.type === "NS" ? { rcode: "REFUSED", question: undefined } : says("192.0.2.1")(asked);
  await expect.poll(async () => gist(await server.ask("c.example A")), WAIT).toBe("192.0.2.1");
});

test("max_fails 0 sends no checks", async () => {
  const upstream = await startUpstream(silence);
  await (await serve(directive([upstream], "max_fails 0", "read_timeout 50ms"))).ask("a.example A");
  expect(upstream.queries.map(({ type }) => type)).toEqual(["A", "A"]);
});

test.for([
  { option: "", expected: "192.0.2.1" },
  { option: "failfast_all_unhealthy_upstreams", expected: "SERVFAIL" },
])("with all upstreams down, $option gives $expected", async ({ option, expected }) => {
  const upstream = await startUpstream(silence);
  const server = await serve(directive([upstream], "read_timeout 300ms", "max_fails 1", "health_check 0s", option));
  await server.ask("a.example A");
  await expect.poll(() => server.metric("coredns_proxy_healthcheck_failures_total"), WAIT).toBeGreaterThan(1);
  upstream.answer = (asked) => asked.type === "A" && says("192.0.2.1")(asked);
  expect(gist(await server.ask("b.example A"))).toBe(expected);
  expect(server.metric("coredns_forward_healthcheck_broken_total")).toBe(1);
});

test("forgets a failure when the upstream recovers", async () => {
  const { address } = await dead();
  const server = await serve(directive([{ address }], "health_check 20ms"));
  await inTurn(server, 1);
  expect(await inTurn(server, 1)).toEqual(["SERVFAIL"]);
  expect(server.metric("portolan_forward_cached_failures_total")).toBe(1);
  await startUpstream(undefined, { port: Number(address.split(":")[1]) });
  await expect.poll(() => inTurn(server, 1), { timeout: 3000 }).toEqual(["192.0.2.1"]);
});

test("a query that the upstream ignores does not fail the name for those who ask plainly", async () => {
  const upstream = await startUpstream((asked) => !asked.message.edns?.options.length && says("192.0.2.1")(asked));
  const server = await serve(directive([upstream], "read_timeout 300ms"));
  expect(gist(await server.ask("a.example A", { options: [{ code: 8, data: "junk" }] }))).toBe("SERVFAIL");
  expect(gist(await server.ask("a.example A", { options: [] }))).toBe("192.0.2.1");
});

test.for([false, true])("moves on from a closed port, with tcp %s", async (tcp) => {
  const server = await serve(directive([await dead(), await startUpstream()], "policy sequential", "read_timeout 1m"));
  expect(await inTurn(server, 2, { tcp })).toEqual(["192.0.2.1", "192.0.2.1"]);
});

test("looks up a host name with resolver", async () => {
  const resolver = await startUpstream((asked) => (asked.type === "A" ? says("127.0.0.1")(asked) : {}));
  const upstream = await startUpstream();
  const server = await serve(`forward . dns.example:${upstream.port} {\nresolver ${resolver.address}\n}`);
  expect(await inTurn(server, 1)).toEqual(["192.0.2.1"]);
  resolver.answer = code("NXDOMAIN");
  await expect(server.reload()).rejects.toThrow(`Corefile:2: failed to resolve "dns.example:${upstream.port}"`);
});

test.for([
  { files: {}, message: /Corefile:2: cannot read .*resolv.conf: no such file/ },
  { files: { "resolv.conf": "search example\n" }, message: "Corefile:2: no valid upstream addresses found" },
])("refuses to start with $files", async ({ files, message }) => {
  await expect(serve("forward . /etc/resolv.conf", { files })).rejects.toThrow(message);
});

test("tells metadata which upstream answered", async () => {
  const upstream = await startUpstream();
  const server = await serve(`metadata\nlog . "via {/forward/upstream}"\n${directive([upstream])}`);
  await server.ask("a.example A");
  await expect.poll(() => server.log.join("\n")).toContain(`via ${upstream.address}`);
});
