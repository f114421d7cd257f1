import { generateKeyPairSync } from "node:crypto";
import { createSocket } from "node:dgram";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { readUint32 } from "../../../src/dns/bytes.ts";
import { RecordType } from "../../../src/dns/codes.ts";
import { encodeMessage } from "../../../src/dns/encode.ts";
import { SigningQueue } from "../../../src/plugins/dnssec/signing-queue.ts";
import { queryFor } from "../../support/client.ts";
import { asManifests, externalName, namespace, service, slice } from "../../support/cluster.ts";
import { startPortolan } from "../../support/process.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";
import { delv, describeWithValidators, makeKey } from "./peers.ts";

const DO = { dnssecOk: true };
const DAY_MS = 86_400_000;
const ZONE = `$TTL 60
@ 45 SOA ns root 1 60 60 60 45
@ NS ns
ns A 192.0.2.53
www A 192.0.2.1
mx MX 1 www
long 86400 A 192.0.2.3
*.wild A 192.0.2.2
alias CNAME www
dangling CNAME gone
inward CNAME host.open
open NS ns.open
ns.open A 192.0.2.54
secure NS ns.example.net.
secure DS 1 13 2 ${"ab".repeat(32)}
${Array.from({ length: 400 }, (_, at) => `many AAAA 2001:db8::${at}`).join("\n")}
`;
const HITS = "coredns_dnssec_cache_hits_total";
const MISSES = "coredns_dnssec_cache_misses_total";
const ENTRIES = "coredns_dnssec_cache_entries";

/** "NOERROR | www A, www RRSIG A | … | …", with names relative to example.org. */
function outline({ rcode, answer, authority, additional }) {
  const brief = (line) => {
    const [name, , , type, covered] = line.split(" ");
    return `${name.replace(/\.?example\.org\.$/, "") || "@"} ${type === "RRSIG" ? `RRSIG ${covered}` : type}`;
  };
  return [rcode, ...[answer, authority, additional].map((section) => section.map(brief).join(", ") || "-")].join(" | ");
}

const fieldsOf = (section, type) => section.map((line) => line.split(" ")).filter((fields) => fields[3] === type);
const tagsOf = ({ answer }) => fieldsOf(answer, "RRSIG").map((fields) => Number(fields[10]));
const signatureOf = ({ message }) => message.answer.find(({ type }) => type === RecordType.RRSIG).data;

describeWithValidators("dnssec", () => {
  let removeFolder = null;
  let [ksk, zsk, second, cluster] = [];

  beforeAll(async () => {
    const { directory } = scratchFolder({}, (remove) => (removeFolder = remove));
    [ksk, zsk, second, cluster] = await Promise.all([
      makeKey(directory, "example.org", "dnssec-keygen -a ECDSAP256SHA256 -f KSK -L 600"),
      makeKey(directory, "example.org"),
      makeKey(directory, "example.org"),
      makeKey(directory, "cluster.local"),
    ]);
  });
  afterAll(() => removeFolder());
  afterEach(() => vi.restoreAllMocks());

  const signing = (keys = [zsk], option = "") =>
    `dnssec example.org {\nkey file ${keys.map(({ path }) => path).join(" ")}\n${option}\n}`;
  const serveZone = (more = signing(), options = {}) =>
    serve(`file zone example.org\n${more}`, { ...options, files: { zone: ZONE, ...options.files } });

  describe("over a zone file", () => {
    let server = null;
    beforeAll(async () => {
      server = await serveZone();
    });
    afterAll(() => server.close());

    test.for([
      ["mx MX", "NOERROR | mx MX, mx RRSIG MX | @ NS, @ RRSIG NS | www A, www RRSIG A"],
      ["alias A", "NOERROR | alias CNAME, alias RRSIG CNAME, www A, www RRSIG A | @ NS, @ RRSIG NS | -"],
      ["gone A", "NOERROR | - | @ SOA, @ RRSIG SOA, gone NSEC, gone RRSIG NSEC | -"],
      ["www DNSKEY", "NOERROR | - | @ SOA, @ RRSIG SOA, www NSEC, www RRSIG NSEC | -"],
      ["www NSEC", "NOERROR | www NSEC, www RRSIG NSEC | - | -"],
      [
        "dangling A",
        "NOERROR | dangling CNAME, dangling RRSIG CNAME | @ SOA, @ RRSIG SOA, gone NSEC, gone RRSIG NSEC | -",
      ],
      ["deep.open A", "NOERROR | - | open NS, open NSEC, open RRSIG NSEC | ns.open A"],
      ["inward A", "NOERROR | inward CNAME, inward RRSIG CNAME | open NS, open NSEC, open RRSIG NSEC | ns.open A"],
      ["deep.secure A", "NOERROR | - | secure NS, secure DS, secure RRSIG DS | -"],
    ])("%s gets %s", async ([question, expected]) => {
      expect(outline(await server.ask(question.replace(" ", ".example.org "), DO))).toBe(expected);
    });

    test("a query without DO gets what it would without the plugin", async () => {
      expect(outline(await server.ask("gone.example.org A", { udpSize: 1232 }))).toBe("NXDOMAIN | - | @ SOA | -");
    });

    const nsecFor = async (question) => {
      const { answer, authority } = await server.ask(question, { ...DO, tcp: true });
      const [, ttl, , , next, ...types] = fieldsOf([...answer, ...authority], "NSEC")[0];
      return { ttl, next, types };
    };

    test.for([
      ["www.example.org TXT", "A AAAA MX PTR CAA HTTPS SRV RRSIG NSEC TYPE55 TYPE65534", "TXT CNAME NS SOA DS DNSKEY"],
      ["www.example.org CAA", "TXT URI", "CAA"],
      ["www.example.org NSEC", "NSEC RRSIG", "CNAME"],
      ["example.org A", "NS SOA MX DNSKEY", "A DS CNAME"],
      ["open.example.org DS", "NS", "DS SOA"],
      ["open.example.org NS", "NS RRSIG NSEC", "DS SOA"],
    ])("the NSEC for %s lists %s, and not %s", async ([question, listed, unlisted]) => {
      const { types } = await nsecFor(question);
      expect(types).toEqual(expect.arrayContaining(listed.split(" ")));
      expect(types.filter((type) => unlisted.split(" ").includes(type))).toEqual([]);
    });

    // The parent has 205 bytes.
    const [b63, b62] = [63, 62].map((count) => "b".repeat(count));
    const below = (label) => `${label}.${b63}.${b63}.${b63}.example.org.`;
    const a = (count) => "a".repeat(count);
    test.for([
      ["a name", "GoNe.example.org.", "\\000.gone.example.org."],
      ["a cut", "host.open.example.org.", "open\\000.example.org."],
      ["253 bytes", below(a(47)), `\\000.${below(a(47))}`],
      ["254 bytes", below(a(48)), below(`${a(48)}\\000`)],
      ["255 bytes", below(a(49)), below(`${a(48)}b`)],
      ["the byte before A", below(`${a(48)}\\@`), below(`${a(48)}[`)],
      ["the highest byte", below(`${a(48)}\\255`), below(`${a(47)}b`)],
      ["the highest label", below("\\255".repeat(49)), `${b62}c.${b63}.${b63}.example.org.`],
      [
        "the zone's last name",
        `${[49, 63, 63, 63].map((n) => "\\255".repeat(n)).join(".")}.example.org.`,
        "example.org.",
      ],
    ])("the NSEC for %s covers no other name", async ([, name, next]) => {
      expect((await nsecFor(`${name} A`)).next).toBe(next);
    });

    test("an NSEC has the SOA's TTL", async () => expect((await nsecFor("gone.example.org A")).ttl).toBe("45"));

    test("a signature runs from 3 hours ago for 8 days, with 3600 as the original TTL", async () => {
      const nowMs = 1_900_000_000_000;
      vi.spyOn(Date, "now").mockReturnValue(nowMs);
      const reply = await server.ask("long.example.org A", DO);
      expect(reply.answer[1]).toMatch(/^long.example.org. 86400 IN RRSIG A 13 3 3600 \d+ \d+ \d+ example.org. /);
      const [expiration, inception] = [8, 12].map((at) => readUint32(signatureOf(reply), at) * 1000 - nowMs);
      expect([inception, expiration]).toEqual([-DAY_MS / 8, 8 * DAY_MS]);
    });

    test("a part of a set is not signed, and the whole is", async () => {
      const part = await server.ask("many.example.org AAAA", DO);
      expect([part.flags.includes("tc"), tagsOf(part)]).toEqual([true, []]);
      const whole = await server.ask("many.example.org AAAA", { ...DO, tcp: true });
      expect([whole.answer.length, tagsOf(whole)]).toEqual([401, [zsk.tag]]);
    });
  });

  test("the NSEC at the apex of a zone below the signed one lists its SOA and NS", async () => {
    const server = await serveZone(`file zone sub.example.org\n${signing()}`);
    const { authority } = await server.ask("sub.example.org A", DO);
    expect(fieldsOf(authority, "NSEC")[0]).toEqual(expect.arrayContaining(["SOA", "NS"]));
  });

  test("with keys of both kinds, those with SEP sign only the keys", async () => {
    const server = await serveZone(signing([ksk, zsk, second]));
    const keys = await server.ask("Example.ORG DNSKEY", DO);
    expect([keys.flags, tagsOf(keys)]).toEqual(["qr aa rd", [ksk.tag]]);
    expect(fieldsOf(keys.answer, "DNSKEY").map((fields) => fields.slice(0, 5).join(" "))).toEqual(
      [257, 256, 256].map((flags) => `Example.ORG. 600 IN DNSKEY ${flags}`),
    );
    expect(tagsOf(await server.ask("www.example.org A", DO))).toEqual([zsk.tag, second.tag]);
    expect((await server.ask("example.org DNSKEY")).answer).toHaveLength(3);
  });

  test("keys of one kind all sign everything, once each", async () => {
    const server = await serveZone(signing([zsk, { path: `${second.path}.key` }, { path: `${second.path}.private` }]));
    for (const question of ["example.org DNSKEY", "www.example.org A"]) {
      expect(tagsOf(await server.ask(question, DO))).toEqual([zsk.tag, second.tag]);
    }
  });

  describe("over an upstream", () => {
    const SOA = "example.org. 60 SOA ns.example.org. root.example.org. 1 1 1 1 1";
    const ask = async (parts, question = "www.example.org A") => {
      const upstream = await startUpstream(() => parts);
      return (await serve(`forward . ${upstream.address}\n${signing()}`)).ask(question, DO);
    };

    test.for([
      [{ rcode: "NXDOMAIN" }, "NXDOMAIN | - | - | -"],
      [{ rcode: "NXDOMAIN", authority: [SOA, "example.org. 60 NS ns."] }, "NXDOMAIN | - | @ SOA, @ NS | -"],
      [{ rcode: "SERVFAIL", authority: [SOA] }, "SERVFAIL | - | @ SOA | -"],
      [
        {
          rcode: "NXDOMAIN",
          answer: ["www.example.org. 60 CNAME gone.net."],
          authority: ["net. 60 SOA a. b. 1 1 1 1 1"],
        },
        "NXDOMAIN | www CNAME, www RRSIG CNAME | net. SOA | -",
      ],
    ])("%j becomes %s", async ([parts, expected]) => expect(outline(await ask(parts))).toBe(expected));

    test("a set gets its lowest TTL, and loses its duplicates", async () => {
      const answer = ["90 PTR a.", "30 PTR b.", "60 PTR A."].map((rest) => `www.example.org. ${rest}`);
      const reply = await ask({ answer }, "www.example.org PTR");
      expect(reply.answer.map((line) => line.split(" ")[1])).toEqual(["30", "30", "30"]);
      expect(outline(reply)).toBe("NOERROR | www PTR, www PTR, www RRSIG PTR | - | -");
    });

    test("what it says of our names, when asked for another, is not signed", async () => {
      const forged = "bank.example.org. 60 A 192.0.2.66";
      const upstream = await startUpstream(({ name }) => ({ answer: [`${name} 60 CNAME bank.example.org.`, forged] }));
      const server = await serve(
        `kubernetes example.org {\nmanifests m\n}\nforward . ${upstream.address}\n${signing()}`,
        {
          files: {
            m: asManifests([
              namespace("shop"),
              externalName("out", "stranger.net"),
              service("far", "None"),
              slice("far", ["stranger.net"]),
            ]),
          },
        },
      );
      expect(outline(await server.ask("stranger.net A", DO))).toBe("NOERROR | stranger.net. CNAME, bank A | - | -");
      expect(outline(await server.ask("out.shop.svc.example.org A", DO))).toBe(
        "NOERROR | out.shop.svc CNAME, out.shop.svc RRSIG CNAME, stranger.net. CNAME, bank A | - | -",
      );
      const { additional } = await server.ask("far.shop.svc.example.org SRV", DO);
      expect(additional.map((line) => line.split(" ")[3])).toEqual(["CNAME", "A"]);
    });
  });

  describe("its cache", () => {
    test("holds a set's signatures for any letter case, and through a reload", async () => {
      const server = await serveZone(`minimal\n${signing()}`);
      const first = signatureOf(await server.ask("www.example.org A", DO));
      await server.reload();
      for (const name of ["WWW", "www", "www", "www"]) {
        expect(signatureOf(await server.ask(`${name}.example.org A`, DO))).toBe(first);
      }
      const labels = { server: `dns://:${server.port}` };
      expect([HITS, MISSES].map((name) => server.metric(name, labels))).toEqual([4, 1]);
      expect(server.metric(ENTRIES, { ...labels, type: "signature" })).toBe(1);
    });

    test.for([
      ["itself", ""],
      ["cache", "cache 1000000"],
    ])("gives no signature from %s with under 2 days left, or from the future", async ([, cache]) => {
      const server = await serveZone(`${cache}\n${signing()}`, { memoMode: "off" });
      const startMs = Date.now();
      const signatureOnDay = async (day) => {
        vi.spyOn(Date, "now").mockReturnValue(startMs + day * DAY_MS);
        return signatureOf(await server.ask("long.example.org A", DO));
      };
      const [first, same, renewed, back] = [
        await signatureOnDay(0),
        await signatureOnDay(5.99),
        await signatureOnDay(6.01),
        await signatureOnDay(1),
      ];
      expect(same).toBe(first);
      expect(new Set([first, renewed, back]).size).toBe(3);
    });

    test("lets the memo keep a signature only until it is due", async () => {
      const server = await serveZone(`minimal\n${signing()}`, { memoMode: "on" });
      const startMs = Date.now();
      const clock = vi.spyOn(Date, "now").mockReturnValue(startMs);
      const signature = async () => signatureOf(await server.ask("www.example.org A", DO));
      const first = await signature();
      clock.mockReturnValue(startMs + 6 * DAY_MS - 1);
      expect(await signature()).toBe(first);
      clock.mockReturnValue(startMs + 6 * DAY_MS);
      await vi.waitFor(async () => expect(await signature()).not.toBe(first), { interval: 2, timeout: 5000 });
    });

    test("stays within its capacity, and keeps what is in use", async () => {
      const server = await serveZone(`minimal\n${signing([zsk], "cache_capacity 5")}`, { memoMode: "off" });
      const signature = async () => signatureOf(await server.ask("www.example.org A", DO));
      const first = await signature();
      for (let at = 0; at < 20; at++) {
        await server.ask(`n${at}.example.org A`, DO);
        expect(await signature()).toBe(first);
      }
      expect(server.metric(ENTRIES)).toBe(5);
    });

    test("takes a remembered reply with the entry that it drops", async () => {
      const server = await serveZone(`minimal\n${signing([zsk], "cache_capacity 1")}`);
      for (const name of ["www", "www", "www", "long", "www", "www"]) {
        expect(tagsOf(await server.ask(`${name}.example.org A`, DO))).toEqual([zsk.tag]);
      }
      expect(server.metric(MISSES)).toBe(3);
    });
  });

  test("a flood of new names is refused beyond a backlog, and holds up no other query", async () => {
    const server = await serveZone();
    const held = [];
    const { sign } = SigningQueue.prototype;
    vi.spyOn(SigningQueue.prototype, "sign").mockImplementation(async function (lane, ...rest) {
      if (lane === "denials") await new Promise((release) => held.push(release));
      return sign.call(this, lane, ...rest);
    });
    await server.ask("example.org SOA", DO);
    const socket = createSocket("udp4");
    onTestFinished(() => socket.close());
    for (let sent = 1; sent <= 2100; sent++) {
      socket.send(encodeMessage(queryFor(`n${sent}.example.org A`, DO)), server.port, "127.0.0.1");
      if (sent % 100 === 0) expect((await server.ask("gone.example.org A")).rcode).toBe("NXDOMAIN");
    }
    await vi.waitFor(() => expect(server.metric("portolan_dropped_total", { reason: "dnssec_backlog" })).toBe(52));
    expect(held).toHaveLength(2048);
    expect((await server.ask("gone.example.org A", DO)).rcode).toBe("SERVFAIL");
    expect(tagsOf(await server.ask("www.example.org A", DO))).toEqual([zsk.tag]);

    vi.restoreAllMocks();
    for (const release of held) release();
    await vi.waitFor(async () => expect((await server.ask("gone.example.org A", DO)).rcode).toBe("NOERROR"), 10_000);
  });

  test("the two lanes take turns", async () => {
    const key = { digest: null, privateKey: generateKeyPairSync("ed25519").privateKey };
    const [queue, done] = [new SigningQueue(), []];
    const lanes = [...Array(200).fill("denials"), "records"];
    await Promise.all(lanes.map((lane) => queue.sign(lane, key, "data").then(() => done.push(lane))));
    expect(done.indexOf("records")).toBeLessThan(100);
  });

  describe("over kubernetes, with cache and loadbalance", () => {
    const objects = (...more) =>
      asManifests([
        namespace("shop"),
        service("db", "None"),
        slice("db", ["10.0.0.1", "10.0.0.2", "10.0.0.3"]),
        service("wide", "None"),
        slice(
          "wide",
          Array.from({ length: 400 }, (_, at) => `10.1.${at >> 7}.${at & 127}`),
        ),
        service("some", "None"),
        slice(
          "some",
          Array.from({ length: 26 }, (_, at) => `10.2.0.${at}`),
        ),
        ...more,
      ]);
    const corefile = (more = "") =>
      `kubernetes cluster.local {\nmanifests m\n}\ncache 30\nloadbalance\ndnssec cluster.local {\nkey file ${cluster.path}\n}\n${more}`;

    test("a remembered denial gets a new signature with a new serial", async () => {
      const server = await serve(corefile(), { files: { m: objects() } });
      const denial = async () => (await server.ask("gone.shop.svc.cluster.local A", DO)).authority;
      await denial();
      const [soa, rrsig] = await denial();
      expect(await denial()).toContain(rrsig);
      expect(server.metric("portolan_memo_checks_total", { result: "same" })).toBeGreaterThan(0);
      vi.spyOn(Date, "now").mockReturnValue(Date.now() + 5000);
      server.write("m", objects(service("new", "10.96.0.9")));
      await vi.waitFor(async () => expect((await denial())[0]).not.toBe(soa), { timeout: 10_000 });
      expect(await denial()).not.toContain(rrsig);
    });

    test("addresses are shuffled under one signature, and are cut only with TC", async () => {
      const server = await serve(corefile(), { files: { m: objects() } });
      const replies = [];
      for (let at = 0; at < 30; at++) replies.push(await server.ask("db.shop.svc.cluster.local A", DO));
      expect(new Set(replies.map(signatureOf)).size).toBe(1);
      expect(new Set(replies.slice(2).map(({ answer }) => answer.join())).size).toBeGreaterThan(1);
      const cut = (dnssecOk) => server.ask("some.shop.svc.cluster.local A", { dnssecOk, udpSize: 512 });
      expect([(await cut(false)).flags, (await cut(true)).flags]).toEqual(["qr aa rd", "qr aa tc rd"]);
    });

    test("signatures of additional sets do not overflow a reply over TCP", async () => {
      const server = await serve(corefile(), { files: { m: objects() } });
      const reply = await server.ask("wide.shop.svc.cluster.local SRV", { ...DO, tcp: true });
      expect([reply.flags, tagsOf(reply), fieldsOf(reply.additional, "A").length]).toEqual([
        "qr aa rd",
        [cluster.tag],
        400,
      ]);
    });

    test("the built server signs in every thread, and without the addon", async () => {
      const files = { m: objects() };
      for (const [more, env] of [
        ["multisocket 2", {}],
        ["", { PORTOLAN_NO_NATIVE: 1 }],
      ]) {
        const server = await startPortolan(corefile(more), { files, env });
        const asked = Array.from({ length: 16 }, () => server.ask("db.shop.svc.cluster.local A", DO));
        expect((await Promise.all(asked)).flatMap(tagsOf)).toEqual(Array(16).fill(cluster.tag));
        expect(await delv(server.port, cluster, "gone.cluster.local A")).toBe("negative response, fully validated");
      }
    });
  });

  test("a reload takes new keys, also behind cache, and a failed one keeps the old", async () => {
    const files = { "k.key": zsk.publicText, "k.private": zsk.privateText };
    const server = await serveZone(`cache\n${signing([{ path: "k" }])}`, { files });
    const state = async () => [
      tagsOf(await server.ask("www.example.org A", DO)),
      (await server.ask("example.org DNSKEY")).answer[0].endsWith(second.key),
    ];
    await state();
    server.write("k.key", second.publicText);
    await expect(server.reload()).rejects.toThrow("not the two halves");
    expect(await state()).toEqual([[zsk.tag], false]);
    server.write("k.private", second.privateText);
    await server.reload();
    expect(await state()).toEqual([[second.tag], true]);
  });
});
