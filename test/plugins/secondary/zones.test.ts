import { describe, expect, onTestFinished, test, vi } from "vitest";
import { parseCorefile } from "../../../src/corefile/parse.ts";
import { parseLowerName } from "../../../src/dns/name.ts";
import { parseRecord } from "../../../src/dns/record-text.ts";
import * as memory from "../../../src/memory/guard.ts";
import { BUILT_IN_PLUGINS } from "../../../src/plugins/index.ts";
import { receiveZone } from "../../../src/plugins/secondary/receive.ts";
import { startEmbedded } from "../../../src/server/embedded.ts";
import { thisHost } from "../../../src/server/host.ts";
import { soaOf, startPrimary } from "../../support/primary.ts";
import { startPortolan } from "../../support/process.ts";
import { freePort } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { replyTo, startUpstream } from "../../support/upstream.ts";
import { comesToLog, comesToServe, from, gate, notify, PATIENCE, served, www } from "./support.ts";

async function startBoth(corefile = from, soa = {}) {
  const primary = await startPrimary({ "a.test.": www(1) }, soa);
  const server = await serve(corefile(primary));
  await comesToServe(server, 1);
  return { primary, server };
}

test.for([
  ["secondary", /secondary has no primary/],
  ["secondary {\ntransfer from\n}", /takes at least 2 arguments/],
  ["secondary {\ntransfer from *\n}", /"\*" is not an IP address/],
  ["secondary {\ntransfer to 127.0.0.1\n}", /no option "transfer to"/],
  [from({ port: 1 }, "a.test", "key absent"), /Corefile:4: .*has no usable key of this name/],
  [from({ port: 1 }, "a.test", "key name c2VjcmV0"), /^(?!.*c2VjcmV0).*key takes the name of a key, and no more/s],
])("refuses %j", ([corefile, problem]) => expect(serve(corefile)).rejects.toThrow(problem));

test("fails until the first transfer, which is retried ever more slowly", async () => {
  const primary = await startPrimary();
  const server = await serve(from(primary));
  await comesToLog(server, /secondary: All 'a.test.' masters failed to transfer, retrying in 250ms: .*NOTAUTH/);
  expect(await served(server)).toBe("SERVFAIL");
  await comesToLog(server, /retrying in 500ms/);
  primary.set("a.test.", www(1));
  await notify(server);
  await comesToServe(server, 1);
  expect(server.log).toContain(`[INFO] plugin/file: Transferred: a.test. from ${primary.address}`);
});

test("an embedded server asks no primary", async () => {
  const primary = await startPrimary({ "a.test.": www(1), "b.test.": www(2, "b.test.") });
  const corefile = parseCorefile(`. {\n${from(primary)}\n}`, "Corefile", { env: {} });
  const embedded = await startEmbedded(corefile, { plugins: BUILT_IN_PLUGINS, host: thisHost(), dnsPort: 53 });
  onTestFinished(embedded.close);
  await comesToServe(await serve(from(primary, "b.test")), 2, "b.test.");
  expect(primary.queries.map(({ name }) => name)).toEqual(["b.test."]);
});

test("a new copy shows at once behind cache, and its secondaries are told", async () => {
  const downstream = await startUpstream(({ message }) => ({ opcode: message.opcode }));
  const { primary, server } = await startBoth(
    (each) => `cache\ntransfer {\nto ${downstream.address}\n}\n${from(each)}`,
  );
  for (let times = 0; times < 3; times++) expect((await server.ask("new.a.test")).rcode).toBe("NXDOMAIN");
  primary.set("a.test.", [...www(2), "new.a.test. 60 IN A 192.0.2.9"]);
  await notify(server);
  await expect.poll(() => downstream.queries.length, PATIENCE).toBe(2);
  expect(await served(server)).toBe(2);
  expect((await server.ask("new.a.test")).answer).toHaveLength(1);
});

test("a name that fell through is the zone's as soon as it has it", async () => {
  const upstream = await startUpstream();
  const { primary, server } = await startBoth(
    (each) => `cache\n${from(each, "a.test", "fallthrough")}\nforward . ${upstream.address}`,
  );
  expect(await served(server, "b.a.test.")).toBe(1);
  primary.set("a.test.", www(2, "b.a.test."));
  await notify(server);
  await comesToServe(server, 2, "b.a.test.");
});

test("records of other zones and classes are left out", async () => {
  const strays = ["mail.b.test. 60 IN A 192.0.2.66", 'www.a.test. 60 CH TXT "x"'];
  const primary = await startPrimary({ "a.test.": [...www(1), "alias.a.test. 60 IN CNAME mail.b.test.", ...strays] });
  const server = await serve(`transfer {\nto *\n}\n${from(primary)}`);
  await comesToLog(server, /Left out 2 records that do not belong to a.test.\n.*Transferred/);
  expect((await server.ask("alias.a.test")).answer).toEqual(["alias.a.test. 60 IN CNAME mail.b.test."]);
  expect((await server.ask("a.test AXFR", { tcp: true })).answer).toHaveLength(5);
});

describe("a check", () => {
  test.for([
    { held: 5, offered: 6, transfers: 2 },
    { held: 5, offered: 5, transfers: 1 },
    { held: 5, offered: 4, transfers: 1 },
    { held: 2 ** 32 - 1, offered: 1, transfers: 2 },
    { held: 1, offered: 2 ** 32 - 1, transfers: 1 },
  ])("of serial $held against $offered makes $transfers transfers", async ({ held, offered, transfers }) => {
    const primary = await startPrimary();
    primary.set("a.test.", www(1), held);
    const server = await serve(from(primary));
    await comesToServe(server, 1);
    primary.set("a.test.", www(2), offered);
    // The second begins only when the first has ended.
    for (const checks of [1, 2]) {
      await notify(server);
      await expect.poll(() => primary.count("SOA"), PATIENCE).toBe(checks);
    }
    expect([primary.count("AXFR"), await served(server)]).toEqual([transfers, transfers]);
  });

  test("goes on to the next primary after an error code, but takes no older zone from it", async () => {
    const [first, second] = [await startPrimary(), await startPrimary({ "a.test.": www(1) })];
    const server = await serve(from(first, "a.test", `transfer from ${second.address}`));
    await comesToServe(server, 1);
    second.set("a.test.", www(2), 5);
    await notify(server);
    await comesToServe(server, 2);
    first.set("a.test.", www(3), 6);
    first.fault = ({ type }) => (type === "AXFR" ? { rcode: "SERVFAIL" } : "none");
    second.set("a.test.", www(4), 4);
    await notify(server);
    await comesToLog(server, /serial 4, which is older than our 5/);
    expect(await served(server)).toBe(2);
  });

  test("follows the SOA's timers, expires the zone under error codes, and brings it back", async () => {
    const noJitter = vi.spyOn(Math, "random").mockReturnValue(0);
    onTestFinished(() => noJitter.mockRestore());
    const { primary, server } = await startBoth((each) => `cache\n${from(each)}`, { timers: "0 0 0" });
    primary.fault = () => ({ rcode: "REFUSED" });
    await comesToLog(server, /retrying in 1s|Zone a.test. is expired/);
    await comesToServe(server, "SERVFAIL");
    expect(server.log).toContain("[ERROR] plugin/secondary: Zone a.test. is expired");
    primary.fault = undefined;
    await comesToServe(server, 1);
    expect([primary.count("SOA"), primary.count("AXFR")]).toEqual([2, 1]);
  });
});

describe("NOTIFY", () => {
  test("from another address is dropped", async () => {
    const { server } = await startBoth();
    await expect(notify(server, "a.test.", { from: "127.0.0.9", timeoutMs: 50 })).rejects.toThrow("no reply");
    await comesToLog(server, /Dropping notify from 127.0.0.9 for a.test./);
  });

  test("in a flood during a transfer makes one more check, after it", async () => {
    const { primary, server } = await startBoth();
    const transfer = gate();
    primary.fault = ({ type }) => (type === "AXFR" ? transfer.opened : "none");
    primary.set("a.test.", www(2));
    await notify(server);
    await expect.poll(() => primary.count("AXFR"), PATIENCE).toBe(2);
    primary.set("a.test.", www(3));
    await Promise.all(Array.from({ length: 50 }, () => notify(server)));
    expect(primary.count("SOA")).toBe(1);
    transfer.open();
    await comesToServe(server, 3);
    expect([primary.count("SOA"), primary.count("AXFR")]).toEqual([2, 3]);
  });
});

describe("the last good zone stays", () => {
  const soa = soaOf("a.test.", { serial: 2 });
  test.for([
    ["begins without an SOA", () => ({ answer: www(2) }), /does not begin with/],
    ["ends with another SOA", () => ({ answer: [soa, ...www(2), soaOf("a.test.")] }), /ends with another SOA/],
    ["has NSEC3", () => ({ answer: [soa, "a.test. 0 IN TYPE51 \\# 5 0100000000", soa] }), /NSEC3 is not supported/],
    ["is garbage", ({ send }) => void send(Buffer.alloc(30, 0xff)), /malformed/],
    [
      "is cut off",
      ({ send, message }, primary) => {
        send(replyTo(message, { answer: [soa, ...www(2)] }));
        setImmediate(primary.close);
      },
      /Failed to refresh a.test., retrying in 10m.*(closed|reset)/,
    ],
  ])("if the transfer %s", async ([, fault, problem]) => {
    const { primary, server } = await startBoth();
    primary.set("a.test.", www(2));
    primary.fault = (asked) => (asked.type === "AXFR" ? fault(asked, primary) : "none");
    await notify(server);
    await comesToLog(server, problem);
    expect(await served(server)).toBe(1);
  });

  test.for([
    ["records", { maxRecords: 100 }, () => "h", /limit of 100 records/],
    ["bytes", { maxBytes: 2 ** 20 }, () => `${"x".repeat(60)}.`.repeat(3).concat("h"), /limit of 1 MiB/],
    ["memory", { maxBytes: 2 ** 20 }, (at) => `${"x.".repeat(100)}h${at}`, /limit of 1 MiB in memory/],
    ["time", { maxMs: 5 }, () => "h", /took more than 5ms/],
  ])("since an endless transfer meets the limit of %s", async ([, limit, owner, problem]) => {
    let sent = 0;
    const next = () => parseRecord(sent++ === 0 ? soa : `${owner(sent)}.a.test. 60 IN A 192.0.2.1`);
    const connection = { send: async () => async () => ({ message: { rcode: 0, answer: [next()] } }) };
    const limits = { maxRecords: Infinity, maxBytes: Infinity, maxMs: Infinity, ...limit };
    const attempt = { signal: new AbortController().signal, onLarge() {} };
    await expect(receiveZone(connection, parseLowerName("a.test"), attempt, limits)).rejects.toThrow(problem);
  });
});

test.for([
  { hosts: 1, isGuarded: false },
  { hosts: 3000, isGuarded: true },
])("memory is watched during a transfer of $hosts hosts: $isGuarded", async ({ hosts, isGuarded }) => {
  const others = Array.from({ length: hosts - 1 }, (_, at) => `h${at}.a.test. 60 IN A 192.0.2.1`);
  const primary = await startPrimary({ "a.test.": [...www(1), ...others] });
  const guard = vi.spyOn(memory, "guardMemory");
  onTestFinished(() => guard.mockRestore());
  const transfers = gate();
  primary.fault = () => transfers.opened;
  const server = await serve(from(primary));
  guard.mockClear();
  transfers.open();
  await comesToServe(server, 1);
  await notify(server);
  await expect.poll(() => primary.count("SOA"), PATIENCE).toBe(1);
  expect(guard).toHaveBeenCalledTimes(Number(isGuarded));
});

describe("a reload", () => {
  test("that leaves the directive alone asks the primary nothing", async () => {
    const { primary, server } = await startBoth();
    await server.reload(`cache\n${from(primary)}`);
    expect([await served(server), primary.queries.length]).toEqual([1, 1]);
  });

  test.for([
    ["adds a zone", (primary) => from(primary, "a.test b.test")],
    ["changes the block's zones", (primary) => `a.test b.test {\n${from(primary, "")}\n}`],
    ["names another primary", (_, port) => from({ port })],
  ])("that %s keeps the copy while the primary is down", async ([, edit]) => {
    const { primary, server } = await startBoth();
    primary.close();
    await server.reload(edit(primary, await freePort()));
    expect(await served(server)).toBe(1);
  });

  test("takes the zone of a new primary whatever its serial", async () => {
    const { server } = await startBoth();
    await server.reload(from(await startPrimary({ "a.test.": www(2) })));
    await comesToServe(server, 2);
  });

  test("gives no copy to other clients of another primary", async () => {
    const { primary, server } = await startBoth();
    const [port, silent] = [await freePort(), await freePort()];
    await server.reload(`. {\n${from(primary)}\n}\n.:${port} {\n${from({ port: silent })}\n}`);
    expect((await server.ask("www.a.test", { port })).rcode).toBe("SERVFAIL");
  });

  test("that fails changes nothing, and asks no new primary", async () => {
    const { primary, server } = await startBoth();
    const other = await startPrimary({ "a.test.": www(9) });
    const broken = `. {\n${from(other)}\n}\nb.test {\nfile absent {\nreload 0\n}\n}`;
    await expect(server.reload(broken)).rejects.toThrow(/absent/);
    primary.set("a.test.", www(2));
    await notify(server);
    await comesToServe(server, 2);
    expect(other.queries).toEqual([]);
  });
});

test("under multisocket one transfer serves every thread, and any of them takes a NOTIFY", async () => {
  const primary = await startPrimary({ "a.test.": www(1) });
  const server = await startPortolan(`multisocket 2\n${from(primary)}`);
  const answers = async () => new Set(await Promise.all(Array.from({ length: 30 }, () => served(server))));
  await expect.poll(answers, PATIENCE).toEqual(new Set([1]));
  // Each comes from another port, and so reaches either thread.
  for (let version = 2; version <= 6; version++) {
    primary.set("a.test.", www(version));
    await notify(server);
    await expect.poll(answers, PATIENCE).toEqual(new Set([version]));
  }
  expect(primary.count("AXFR")).toBe(6);
  primary.close();
  expect(await server.reload(`multisocket 3\n${from(primary, "a.test b.test")}`)).toBe(true);
  expect(await answers()).toEqual(new Set([6]));
});
