import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { publishConfigMap } from "../support/config-map.ts";
import { serve } from "../support/serve.ts";
import { comesToAnswer, comesToLog, dataOf, LAST, PASSED_ON, zoneWith } from "./zone-fixtures.ts";

const SOA = "z. 60 IN SOA ns.z. admin.z. 1 2 3 4 5";
const NS = "z. 60 IN NS ns.z.";
const LONG = `${"x".repeat(60)}.`.repeat(4);
const ZONE = zoneWith(`
host A 192.0.2.1
     TXT t
Mail MX 1 HOST
     MX 2 host
My\\032Printer._ipp._tcp SRV 0 0 631 host
www CNAME host
away CNAME host.elsewhere.
other CNAME host.y.
ping CNAME pong
pong CNAME ping
*.spin CNAME a.spin
down CNAME x.child
child NS ns.child
ns.child A 192.0.2.2
deep.x.child NS ns.
long DNAME ${LONG}
leaf.empty A 192.0.2.3`);
const start = (corefile, db = ZONE) => serve(corefile, { files: { db }, plugins: [LAST] });

test.for([
  ["host.z ANY", { answer: ["host.z. 60 IN A 192.0.2.1", 'host.z. 60 IN TXT "t"'] }],
  [
    "mail.z MX",
    { answer: ["mail.z. 60 IN MX 1 host.z.", "mail.z. 60 IN MX 2 host.z."], additional: ["host.z. 60 IN A 192.0.2.1"] },
  ],
  ["my\\032printer._ipp._tcp.z SRV", { answer: ["My\\032Printer._ipp._tcp.z. 60 IN SRV 0 0 631 host.z."] }],
  ["www.z AAAA", { rcode: "NOERROR", answer: ["www.z. 60 IN CNAME host.z."], authority: [NS] }],
  ["away.z", { rcode: "NOERROR", answer: ["away.z. 60 IN CNAME host.elsewhere."] }],
  ["other.z", { answer: ["other.z. 60 IN CNAME host.y.", "host.y. 60 IN A 192.0.2.1"] }],
  ["other.z AAAA", { rcode: "NOERROR", answer: ["other.z. 60 IN CNAME host.y."], authority: [SOA] }],
  ["ping.z", { answer: ["ping.z. 60 IN CNAME pong.z.", "pong.z. 60 IN CNAME ping.z."] }],
  ["b.spin.z", { answer: ["b.spin.z. 60 IN CNAME a.spin.z.", "a.spin.z. 60 IN CNAME a.spin.z."] }],
  [
    "down.z",
    { flags: "qr aa rd", answer: ["down.z. 60 IN CNAME x.child.z."], authority: ["child.z. 60 IN NS ns.child.z."] },
  ],
  [
    "deep.x.child.z",
    { flags: "qr rd", authority: ["child.z. 60 IN NS ns.child.z."], additional: ["ns.child.z. 60 IN A 192.0.2.2"] },
  ],
  ["child.z DS", { rcode: "NOERROR", flags: "qr aa rd", answer: [], authority: [SOA] }],
  ["a.long.z CNAME", { answer: [`long.z. 60 IN DNAME ${LONG}`, `a.long.z. 60 IN CNAME a.${LONG}`] }],
  ["much-too-long.long.z", { rcode: "YXDOMAIN" }],
  ["elsewhere", { rcode: "REFUSED" }],
  ["z AXFR", { rcode: "REFUSED" }],
])("answers %s", async ([question, expected]) => {
  expect(await (await start("file db z y")).ask(question, { udpSize: 1232 })).toMatchObject(expected);
});

test("aliases that circle through two zones end in SERVFAIL", async () => {
  const server = await start("file db z y", zoneWith("a CNAME b.y.\nb CNAME a.z."));
  expect((await server.ask("a.z")).rcode).toBe("SERVFAIL");
});

test.for([
  ["absent.z", PASSED_ON],
  ["empty.z", PASSED_ON],
  ["host.z AAAA", []],
  ["absent.y", "NXDOMAIN"],
  ["elsewhere", PASSED_ON],
  ["host.child.z", ["192.0.2.1"]],
])("with fallthrough and nested zones, %s", async ([question, expected]) => {
  const server = await start("file db z y\nfile db child.z {\nfallthrough z\nupstream\n}\nlast");
  expect(await dataOf(server, question)).toEqual(expected);
});

test("drops a NOTIFY", async () => {
  const server = await start("file db z");
  await expect(server.ask("z SOA", { opcode: 4, timeoutMs: 200 })).rejects.toThrow("no reply");
  await comesToLog(server, "Dropping notify from 127.0.0.1 for z.");
});

test("tells metadata which wildcard answered", async () => {
  const server = await start("metadata\nlog . wildcard={/zone/wildcard}\nfile db z", zoneWith("*.w A 192.0.2.1"));
  await server.ask("a.w.z");
  await comesToLog(server, "wildcard=*.w.z.");
});

describe("a signed zone", () => {
  const chain = { "@": "SOA NS", a: "A", "x.e": "A", open: "NS", safe: "NS DS", "*.w": "A" };
  const owners = Object.keys(chain);
  const lines = Object.entries(chain).flatMap(([owner, types], at) => [
    `${owner} NSEC ${owners[at + 1] ?? "@"} ${types}`,
    ...`${types.replace(/^NS ?/, "")} NSEC`
      .trim()
      .split(" ")
      .map((type) => `${owner} RRSIG ${type} 13 2 60 2 1 7 @ AQ==`),
  ]);
  const signed = zoneWith(
    `a A 192.0.2.1\nx.e A 192.0.2.1\n*.w A 192.0.2.1\nopen NS n.\nsafe NS n.\nsafe DS 1 13 2 AB\n${lines.reverse().join("\n")}`,
  );
  const brief = (records) =>
    records.map((record) => record.replace(/ 60 IN (?:RR(SIG) \w+|(\w+)).*/, " $1$2")).join(", ");

  test.for([
    ["a.z", "a.z. A, a.z. SIG", "z. NS, z. SIG"],
    ["a.z TXT", "", "z. SOA, z. SIG, a.z. NSEC, a.z. SIG"],
    ["e.z", "", "z. SOA, z. SIG, a.z. NSEC, a.z. SIG"],
    ["f.z", "", "z. SOA, z. SIG, x.e.z. NSEC, x.e.z. SIG, z. NSEC, z. SIG"],
    ["q.w.z", "q.w.z. A, q.w.z. SIG", "z. NS, z. SIG, *.w.z. NSEC, *.w.z. SIG"],
    ["safe.z", "", "safe.z. NS, safe.z. DS, safe.z. SIG"],
    ["open.z", "", "open.z. NS, open.z. NSEC, open.z. SIG"],
  ])("proves %s to a client that sets DO, and to no other", async ([question, answer, authority]) => {
    const server = await start("file db z", signed);
    const reply = await server.ask(question, { dnssecOk: true });
    expect([brief(reply.answer), brief(reply.authority)]).toEqual([answer, authority]);
    const plain = await server.ask(question);
    expect(brief([...plain.answer, ...plain.authority])).not.toMatch(/SIG|NSEC|DS/);
  });
});

describe("loading", () => {
  test.for([
    ["file db", zoneWith("a A 1"), /db:4: "1" is not an IPv4 address/],
    ["file db", "a A 192.0.2.1", /db:1: the zone has no SOA/],
    ["file db", zoneWith("@ NSEC3PARAM 1 0 0 -"), /db:4: NSEC3 is not supported/],
    ["file db", Buffer.from("a", "utf16le"), /db:1: .*UTF-8/],
    ["file gone {\nreload 0\n}", "", /Corefile:2: cannot read .*gone/],
    ["file", "", /at least 1 argument/],
    ["file db {\ntransfer to *\n}", "", /no option "transfer"/],
  ])("refuses %j, case %#", async ([corefile, db, message]) => {
    await expect(start(corefile, db)).rejects.toThrow(message);
  });

  test("accepts serial 0", async () => {
    expect(await dataOf(await start("file db z", zoneWith("", 0)), "z SOA")).toEqual(["ns.z. admin.z. 0 2 3 4 5"]);
  });

  test("fails its zone until the file appears, and follows a ConfigMap", async () => {
    const server = await start("file volume/db z {\nreload 20ms\n}");
    await comesToLog(server, /Failed to open ".*db": trying again in 20ms/);
    expect(await dataOf(server, "a.z")).toBe("SERVFAIL");
    for (const serial of [2, 1]) {
      publishConfigMap(join(server.directory, "volume"), { db: zoneWith(`a TXT ${serial}`, serial) });
      await comesToAnswer(server, "a.z TXT", [`"${serial}"`]);
      await comesToLog(server, new RegExp(`Successfully reloaded zone "z." in ".*" with ${serial} SOA serial`));
    }
  });

  test("takes a change with the same serial only on a reload of the Corefile", async () => {
    const server = await start("file db z {\nreload 20ms\n}", zoneWith("a TXT old"));
    server.write("db", zoneWith("a TXT new"));
    await comesToLog(server, "not reloaded until its serial");
    expect(await dataOf(server, "a.z TXT")).toEqual(['"old"']);
    await server.reload();
    expect(await dataOf(server, "a.z TXT")).toEqual(['"new"']);
  });

  test("with reload_by_mtime, carried over from an earlier line, follows an included file", async () => {
    const files = { db: zoneWith("$INCLUDE part"), part: "a TXT old" };
    const server = await serve("file db y {\nreload 20ms\nreload_by_mtime\n}\nfile db z", { files });
    server.write("part", "a TXT new");
    await comesToAnswer(server, "a.z TXT", ['"new"']);
  });

  test("keeps the last good data while the file is broken or gone", async () => {
    const server = await start("file db z {\nreload 20ms\n}", zoneWith("a TXT good"));
    server.write("db", zoneWith("a TXT bad\nb A", 2));
    await comesToLog(server, /\[ERROR\] plugin\/file: .*db:5: an address is missing/);
    await expect(server.reload()).rejects.toThrow("db:5: ");
    expect(await dataOf(server, "a.z TXT")).toEqual(['"good"']);
    rmSync(join(server.directory, "db"));
    await server.reload();
    expect(await dataOf(server, "a.z TXT")).toEqual(['"good"']);
    server.write("db", zoneWith("a TXT mended", 2));
    await comesToAnswer(server, "a.z TXT", ['"mended"']);
  });
});

test("warns of a zone that a missing dot has moved below its origin", async () => {
  const server = await serve("file db example.org", { files: { db: `$ORIGIN example.org\n${zoneWith("")}` } });
  expect(server.log.join("\n")).toContain(
    "db:3: the SOA is that of example.org.example.org., but the file is served as example.org.",
  );
});

test.for(["# our hosts", "  # our hosts", "// our hosts"])("says that %j is no comment", async (line) => {
  const loading = serve("file db example.org", { files: { db: zoneWith(line) } });
  await expect(loading).rejects.toThrow(/db:4: .* starts no comment in a zone file; write ";"/);
});
