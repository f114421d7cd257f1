// The real process, in which the addon answers repeats, and further threads have counts and caches of their own.
import { expect, test } from "vitest";
import { encodeMessage } from "../../src/dns/encode.ts";
import { exchangeUdp, queryFor } from "../support/client.ts";
import { asManifests, namespace, pod } from "../support/cluster.ts";
import { says, silence, times } from "../support/forwarding.ts";
import { startPortolan } from "../support/process.ts";
import { startUpstream } from "../support/upstream.ts";
import { startWithAdmin, sumBy } from "./support.ts";

const SOA = "test. 60 IN SOA ns.test. admin.test. 1 2 3 4 60";
const HOSTS = "hosts {\n192.0.2.1 a.test\nfallthrough\n}";
const MALFORMED = Buffer.from("abcd01000002000000000000", "hex");
const byLabel = (query) =>
  query.name.startsWith("gone") ? { rcode: "NXDOMAIN", authority: [SOA] } : says("192.0.2.7")(query);

async function inTurn(count, work) {
  for (let done = 0; done < count; done++) await work();
}

test.for([
  { how: "in two threads", threads: 2, env: {} },
  { how: "without the addon", threads: 1, env: { PORTOLAN_NO_NATIVE: "1" } },
])("every query is counted once, $how", async ({ threads, env }) => {
  const upstream = await startUpstream(byLabel);
  const server = await startWithAdmin(`multisocket ${threads}\n${HOSTS}\nforward . ${upstream.address}`, { env });
  await inTurn(700, () => server.ask("a.test. A", { from: "127.0.0.5" }));
  await inTurn(5, () => server.ask("A.Test. A", { tcp: true, from: "127.0.0.6" }));
  await inTurn(3, () => server.ask("gone.test. A", { server: "::1" }));
  await inTurn(3, () => server.ask("a.test. A", { edns: { udpSize: 1232, version: 1, options: [] } }));
  await server.ask("\\027[2J\\000.test. A");
  await exchangeUdp(server.port, MALFORMED);

  const census = await server.call("census", { seconds: 60 });
  expect(sumBy(census.outcomes, "rcode", "upstream")).toEqual({
    "NOERROR ": 705,
    "BADVERS ": 3,
    "FORMERR ": 1,
    [`NOERROR ${upstream.address}`]: 1,
    [`NXDOMAIN ${upstream.address}`]: 3,
  });
  expect(sumBy(census.clients, "client")).toEqual({ "127.0.0.5": 700, "127.0.0.6": 5, "::1": 3, "127.0.0.1": 5 });
  expect(sumBy(census.names, "name")).toEqual({ "a.test.": 708, "gone.test.": 3, "\\027[2j\\000.test.": 1, "": 1 });

  const filtered = await server.call("census", { seconds: 60, clients: ["127.0.0.6", "0::1"] });
  expect(sumBy(filtered.names, "name")).toEqual({ "a.test.": 5, "gone.test.": 3 });
  expect(sumBy(filtered.outcomes, "rcode")).toEqual({ NOERROR: 5, NXDOMAIN: 3 });
});

test("tails show what they ask for, from every thread, repeats and dropped queries included", async () => {
  const upstream = await startUpstream(async (query) => {
    if (query.name.startsWith("slow")) await new Promise((resolve) => setTimeout(resolve, 1100));
    return byLabel(query);
  });
  const server = await startWithAdmin(
    `. {\nmultisocket 2\n${HOSTS}\nforward . ${upstream.address}\n}\nhidden.test {\nmultisocket 2\nacl {\ndrop\n}\n}`,
  );
  await inTurn(10, () => server.ask("a.test. A"));
  const [ofClient, ofName, denied, dropped, slow] = await Promise.all(
    [
      { clients: ["127.0.0.5"] },
      { name: "B.test" },
      { rcode: "NXDOMAIN" },
      { rcode: "NO_REPLY" },
      { slowerMs: 1000 },
    ].map(server.tail),
  );
  await expect(server.ask("hidden.test. A", { timeoutMs: 50 })).rejects.toThrow();
  await inTurn(20, () => server.ask("a.test. A", { from: "127.0.0.5" }));
  for (const name of ["ab.test.", "x\\001b.test.", "gone.B.TEST.", "slow.test."])
    await server.ask(`${name} TXT`, { tcp: true });

  await expect.poll(() => slow).toMatchObject([{ name: "slow.test." }]);
  await expect
    .poll(() => ofClient)
    .toEqual(
      times(20, () => ({
        time: expect.stringMatching(/^\d{4}-.*Z$/),
        client: "127.0.0.5",
        transport: "udp",
        name: "a.test.",
        type: "A",
        rcode: "NOERROR",
        answers: ["a.test. 3600 IN A 192.0.2.1"],
        ms: expect.any(Number),
        plugin: "hosts",
        upstream: "",
      })),
    );
  const gone = { name: "gone.b.test.", type: "TXT", transport: "tcp", plugin: "forward", upstream: upstream.address };
  await expect.poll(() => [ofName, denied]).toMatchObject([[gone], [gone]]);
  await expect.poll(() => dropped).toMatchObject([{ name: "hidden.test.", rcode: "NO_REPLY", plugin: "acl" }]);
  expect(sumBy((await server.call("census", { seconds: 60 })).outcomes, "rcode").NO_REPLY).toBe(1);
});

test("a flush makes a changed name right in every thread, under its aliases too, and leaves other names", async () => {
  let address = "192.0.2.1";
  const upstream = await startUpstream((query) =>
    query.name === "alias.test."
      ? { answer: ["alias.test. 60 IN CNAME DB.test.", `db.test. 60 IN A ${address}`] }
      : query.name.startsWith("gone")
        ? byLabel(query)
        : says(address)(query),
  );
  const server = await startWithAdmin(`multisocket 2\ncache 60\nforward . ${upstream.address}`);
  // Each query comes from a new port, so that these reach both threads, and are remembered there.
  const addressesOf = async (name) => {
    const seen = new Set();
    await inTurn(30, async () => seen.add((await server.ask(`${name} A`)).answer.at(-1)?.split(" ").at(-1)));
    return [...seen];
  };
  for (const name of ["db.test.", "alias.test.", "x.db.test.", "gone.db.test.", "adb.test."]) await addressesOf(name);
  address = "192.0.2.2";

  const { entries } = await server.call("cache", { name: "DB.test" });
  const entry = { kind: "answer", type: "A", rcode: "NOERROR", source: upstream.address, block: `.:${server.port}` };
  expect(entries).toMatchObject(
    [0, 1].map((thread) => ({ ...entry, thread, answers: [expect.stringMatching(/192.0.2.1$/)] })),
  );
  expect(entries[0].ageSeconds + entries[0].remainingSeconds).toBe(60);

  expect(await server.call("flush", { name: "db.test", withSubdomains: false })).toEqual({
    answer: 4,
    denial: 0,
    failure: 0,
  });
  await server.logged("Cache flushed for db.test. \\(answers: 4,");
  expect([await addressesOf("db.test."), await addressesOf("alias.test.")]).toEqual([[address], [address]]);
  expect(await addressesOf("x.db.test.")).toEqual(["192.0.2.1"]);

  expect(await server.call("flush", { name: "db.test", withSubdomains: true })).toEqual({
    answer: 6,
    denial: 2,
    failure: 0,
  });
  expect([await addressesOf("x.db.test."), await addressesOf("adb.test.")]).toEqual([[address], ["192.0.2.1"]]);
});

test("a failure that is repeated from memory is still its upstream's, until a flush", async () => {
  const [silent, failing] = [await startUpstream(silence), await startUpstream(() => ({ rcode: "SERVFAIL" }))];
  const server = await startWithAdmin(
    `cache 60\nforward a.test ${silent.address} {\nread_timeout 100ms\nmax_fails 0\n}\nforward b.test ${failing.address}`,
  );
  for (const name of ["a.test.", "b.test."]) await inTurn(10, () => server.ask(`${name} A`));
  const { outcomes } = await server.call("census", { seconds: 60 });
  expect(sumBy(outcomes, "rcode", "upstream")).toEqual({
    [`SERVFAIL ${silent.address}`]: 10,
    [`SERVFAIL ${failing.address}`]: 10,
  });
  expect((await server.call("cache", { name: "a.test" })).entries).toMatchObject([
    { kind: "failure", source: silent.address },
  ]);
  expect(await server.call("flush", { name: ".", withSubdomains: true })).toEqual({ answer: 0, denial: 0, failure: 2 });
});

test("an answer that was on its way at a flush is not kept, and no later query waits for it", async () => {
  const held = [];
  const upstream = await startUpstream(
    (query) => new Promise((resolve) => held.push((ip) => resolve(says(ip)(query)))),
  );
  const server = await startWithAdmin(`cache 60\nforward . ${upstream.address}`);
  const early = server.ask("a.test. A");
  await expect.poll(() => held.length).toBe(1);
  await server.call("flush", { name: "a.test", withSubdomains: false });
  const late = server.ask("a.test. A");
  await expect.poll(() => held.length).toBe(2);
  held[1]("192.0.2.2");
  await late;
  held[0]("192.0.2.1");
  await early;
  expect((await server.ask("a.test. A")).answer[0]).toMatch(/192.0.2.2$/);
});

test("a name is shown and flushed under the one that it is rewritten to", async () => {
  const upstream = await startUpstream();
  const rules = "rewrite name api.corp.test real.test\nrewrite name suffix .old.test .new.test answer auto";
  const server = await startWithAdmin(`${rules}\ncache 60\nforward . ${upstream.address}`);
  for (const name of ["api.corp.test.", "a.old.test.", "a.b.old.test.", "other.test."]) await server.ask(`${name} A`);
  expect((await server.call("cache", { name: "api.corp.test" })).entries).toMatchObject([{ kind: "answer" }]);
  expect((await server.call("flush", { name: "api.corp.test", withSubdomains: false })).answer).toBe(1);
  expect((await server.call("flush", { name: "old.test", withSubdomains: true })).answer).toBe(2);
});

test("a query that is asked for a client is neither counted nor logged as the client's", async () => {
  const server = await startWithAdmin("log\nwhoami");
  const query = encodeMessage(queryFor("a.test. A")).toString("base64");
  const { steps } = await server.call("ask", { query, client: "10.244.0.9", transport: "udp" });
  expect(steps.at(-1)).toMatchObject({ kind: "answer", plugin: "whoami" });
  expect((await server.call("census", { seconds: 60 })).outcomes).toEqual([]);
  await server.ask("b.test. A");
  expect(await server.logged(" IN ")).toContain("b.test.");
});

test("under pods verified, queries to any block are counted by the client's Namespace, with the admin port off", async () => {
  const cluster = asManifests([namespace("shop"), pod("web.shop", "127.0.0.7")]);
  const kubernetes = "kubernetes cluster.local {\nmanifests cluster.json\npods verified\n}";
  const corefile = `cluster.local {\nmultisocket 2\nprometheus 127.0.0.1:{$METRICS_PORT}\n${kubernetes}\n}\ntest {\nmultisocket 2\n${HOSTS}\n}`;
  const server = await startPortolan(corefile, { files: { "cluster.json": cluster } });
  const counted = () =>
    Promise.all(["shop", ""].map((name) => server.metric("portolan_client_queries_total", { namespace: name })));
  await inTurn(30, () => server.ask("web.shop.svc.cluster.local. A", { from: "127.0.0.7" }));
  await inTurn(20, () => server.ask("a.test. A", { from: "127.0.0.7" }));
  await inTurn(7, () => server.ask("a.test. A"));
  expect(await counted()).toEqual([50, 7]);

  await server.reload();
  await server.ask("a.test. A", { from: "127.0.0.7" });
  expect(await counted()).toEqual([51, 7]);
  await server.reload(corefile.replace("pods verified", ""));
  await server.ask("a.test. A", { from: "127.0.0.7" });
  expect(await counted()).toEqual([51, 7]);
});
