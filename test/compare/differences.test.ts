import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { knownDifference, meaningOfKnown } from "../../src/compare/known.ts";
import { Flag, TYPES } from "../../src/dns/codes.ts";
import { decodeMessage } from "../../src/dns/decode.ts";
import { message } from "../../src/dns/message.ts";
import { parseLowerName } from "../../src/dns/name.ts";
import { replyTo, startUpstream } from "../support/upstream.ts";
import { askedOf, compared, SOA } from "./support.ts";

const addresses = (name, ttl, ...lasts) => ({ answer: lasts.map((last) => `${name} ${ttl} IN A 192.0.2.${last}`) });

/** Each row has what the old and the new server say of its name, given how often they have been asked for it. */
async function compareRows(rows) {
  const serving = (side) => {
    const counts = new Map();
    return startUpstream(({ name, transport }) => {
      counts.set(name, (counts.get(name) ?? 0) + 1);
      return rows[name] ? rows[name][side](name, counts.get(name), transport) : { rcode: "NXDOMAIN" };
    });
  };
  const [old, now] = [await serving(0), await serving(1)];
  return { ...(await compared(old, now, { replay: Object.keys(rows).join("\n") })), old };
}

test("order, letter case, TTLs and the serial make no difference, nor does a reply that needs TCP", async () => {
  const many = Array.from({ length: 200 }, (_, at) => at);
  const { asked, same, settled, old } = await compareRows({
    "order.test.": [(name) => addresses(name, 30, 1, 2), (name) => addresses(name.toUpperCase(), 7, 2, 1)],
    "alias.test.": [
      (name) => ({ answer: [`${name} 5 IN CNAME a.test.`] }),
      (name) => ({ answer: [`${name} 5 IN CNAME A.Test.`] }),
    ],
    "serial.test.": [() => ({ authority: [SOA] }), () => ({ authority: [SOA.replace(" 1 ", " 2 ")] })],
    "wide.test.": [(name) => addresses(name, 5, ...many), (name) => addresses(name, 5, ...many.toReversed())],
  });
  expect({ same, settled }).toEqual({ same: asked, settled: 0 });
  expect(askedOf(old).filter((question) => question === "order.test. A")).toHaveLength(1);
});

test("a difference is reported only if it stays", async () => {
  const one = (name) => addresses(name, 30, 1);
  let turn = 0;
  const inTurn = (name) => addresses(name, 30, turn++ % 2);
  let cachedAtMs = 0;
  const cachedFor = (seconds) => (name) => {
    cachedAtMs ||= performance.now();
    const left = seconds - Math.floor((performance.now() - cachedAtMs) / 1000);
    return left > 0 ? addresses(name, left, 9) : one(name);
  };
  const { labels, passed, differences } = await compareRows({
    "changed.svc.cluster.local.": [(name, count) => addresses(name, 30, count === 1 ? 2 : 1), one],
    "cached.svc.cluster.local.": [cachedFor(5), one],
    "in-turn.test.": [inTurn, inTurn],
    "pool.test.": [(name, count) => addresses(name, 30, count), (name, count) => addresses(name, 30, 100 + count)],
    "restless.svc.cluster.local.": [(name, count) => addresses(name, 30, 1 + count), one],
    "address.test.": [one, (name) => addresses(name, 30, 2)],
    "code.test.": [() => ({}), () => ({ rcode: "NXDOMAIN" })],
    "flags.test.": [one, (name) => ({ ...one(name), flags: Flag.QR | Flag.RD })],
    "glue.test.": [one, (name) => ({ ...one(name), additional: one(name).answer })],
    "minimum.test.": [() => ({ authority: [SOA] }), () => ({ authority: [SOA.replace(/30$/, "5")] })],
    "text.test.": [(name) => ({ answer: [`${name} 5 IN TXT a`] }), (name) => ({ answer: [`${name} 5 IN TXT A`] })],
  });
  const stayed = [
    "address.test",
    "code.test",
    "flags.test",
    "glue.test",
    "minimum.test",
    "restless.svc.cluster.local",
    "text.test",
  ];
  expect(labels).toEqual(Object.fromEntries(stayed.map((name) => [`${name}. A`, null])));
  expect(passed).toBe(false);
  const reply = (last) => ({
    rcode: "NOERROR",
    flags: ["rd", "ra"],
    ...addresses("address.test.", 30, last),
    authority: [],
    additional: [],
  });
  expect(differences[0]).toEqual({ name: "address.test.", type: "A", old: reply(1), new: reply(2), known: null });
});

test("neither a cache hit, a failure nor one server's rotation clears a difference", async () => {
  const fixed = (last) => (name) => addresses(name, 30, last);
  const pool = (first) => (name, count) => addresses(name, 30, first + count);
  const hitAfterMiss = (last) => (name, count) => ({
    ...addresses(name, 300 - count, last),
    flags: Flag.QR | Flag.RD | Flag.RA | (count > 1 ? Flag.AA : 0),
  });
  const failingAt = (counts, otherwise) => (name, count) =>
    counts.includes(count) ? { rcode: "SERVFAIL" } : otherwise(name, count);
  const alias = (first) => (name, count) => ({ answer: [`${name} 30 IN CNAME edge${first + count}.test.`] });
  const differing = {
    "cached.test.": [hitAfterMiss(1), hitAfterMiss(2)],
    "hiccup.test.": [failingAt([1], fixed(1)), fixed(2)],
    "pinned.test.": [pool(0), fixed(99)],
    "no-ra.test.": [pool(0), (name, count) => ({ ...pool(100)(name, count), flags: Flag.QR | Flag.RD })],
    "outage.test.": [failingAt([2, 3, 4], fixed(1)), failingAt([2, 3, 4], () => ({ rcode: "NXDOMAIN" }))],
    "flaky.test.": [fixed(1), failingAt([1, 2, 3], fixed(1))],
  };
  const { labels, differences } = await compareRows({
    ...differing,
    "recovers.test.": [fixed(1), failingAt([1], fixed(1))],
    "edge.test.": [alias(0), alias(100)],
    "long-cached-pool.test.": [hitAfterMiss(99), pool(0)],
  });
  expect(labels).toEqual(Object.fromEntries(Object.keys(differing).map((name) => [`${name} A`, null])));
  expect(differences.find(({ name }) => name === "outage.test.").new.rcode).toBe("NXDOMAIN");
});

test("a name that both drop is the same, and makes neither silent", async () => {
  const dropping = () => startUpstream(({ type }) => (type === "MX" ? undefined : { rcode: "NXDOMAIN" }));
  const { passed, asked, same } = await compared(await dropping(), await dropping(), {
    replay: "a.test MX",
  });
  expect({ passed, same }).toEqual({ passed: true, same: asked });
});

const WEB = "web.shop.svc.cluster.local.";
const PAY = "pay.shop.svc.cluster.local.";
const REVERSE = "7.0.244.10.in-addr.arpa.";
const own = (parts) => ({ flags: Flag.QR | Flag.AA, ...parts });
const [ABSENT, NO_DATA, FAILED] = ["NXDOMAIN", "NOERROR", "SERVFAIL"].map((rcode) => own({ rcode }));
const records = (name, ...all) => own({ answer: all.map((each) => `${name} 5 IN ${each}`) });
const cut = (last) => ({ ...records(WEB, `A 10.0.0.${last}`), flags: Flag.QR | Flag.TC });
const pointer = (...services) => records(REVERSE, ...services.map((name) => `PTR a.${name}.shop.svc.cluster.local.`));
const uses = (plugin) => ({ hasPlugin: (name) => name === plugin });

// The second row for a label is the nearest case that it must not excuse.
test.for([
  ["name-exists", `_tcp.${WEB} SRV`, ABSENT, NO_DATA],
  ["name-exists", "shop.svc.cluster.local. TXT", ABSENT, NO_DATA],
  ["name-exists", "244.10.in-addr.arpa. PTR", ABSENT, NO_DATA],
  ["name-exists", "absent.shop.svc.cluster.local. SOA", NO_DATA, ABSENT],
  [undefined, `${WEB} AAAA`, ABSENT, NO_DATA],
  [undefined, `${REVERSE} PTR`, ABSENT, NO_DATA],
  [undefined, `${WEB} A`, NO_DATA, ABSENT],
  ["external-name-target", `${PAY} AAAA`, NO_DATA, records(PAY, `CNAME ${WEB}`)],
  ["external-name-target", `${PAY} A`, NO_DATA, FAILED],
  [undefined, `${PAY} A`, NO_DATA, records(PAY, "CNAME example.com.")],
  [undefined, `${WEB} A`, NO_DATA, FAILED],
  [undefined, `${WEB} A`, NO_DATA, records(WEB, `CNAME ${PAY}`)],
  [undefined, `${PAY} A`, NO_DATA, records(PAY, `CNAME ${WEB}`, "A 10.96.0.5")],
  ["cname-alone", `${WEB} A`, records(WEB, "CNAME a.test.", "A 10.0.0.1"), records(WEB, "A 10.0.0.1")],
  [undefined, `${WEB} A`, records(WEB, "CNAME a.test.", "A 10.0.0.1"), records(WEB, "A 10.0.0.2")],
  ["wide-service", `${WEB} A`, cut(1), cut(2)],
  [undefined, `${WEB} A`, records(WEB, "A 10.0.0.1"), cut(2)],
  ["zone-name-servers", "cluster.local. NS", NO_DATA, records("cluster.local.", "NS ns.dns.cluster.local.")],
  [undefined, "cluster.local. NS", NO_DATA, records("cluster.local.", "NS ns.example.")],
  [undefined, "corp.test. NS", NO_DATA, records("corp.test.", "NS ns.corp.test.")],
  ["pointer-without-service", `${REVERSE} PTR`, pointer("web", "gone"), pointer("web")],
  ["pointer-without-service", `${REVERSE} PTR`, pointer("web"), ABSENT, { hasNamespaceLabels: true }],
  [undefined, `${REVERSE} PTR`, pointer("web"), ABSENT],
  [
    undefined,
    `${REVERSE} PTR`,
    pointer("web"),
    FAILED,
    { hasNamespaceLabels: true, servedNamespaces: new Set(["shop"]) },
  ],
  ["second-pod-address", "fd00--7.shop.pod.cluster.local. AAAA", ABSENT, records("a.", "AAAA fd00::7")],
  [undefined, "fd00--8.shop.pod.cluster.local. AAAA", ABSENT, records("a.", "AAAA fd00::8")],
  ["dns64-failure", "a.test. AAAA", NO_DATA, FAILED, uses("dns64")],
  [undefined, "a.test. AAAA", NO_DATA, FAILED],
  ["minimal-refusal", "a.test. A", FAILED, { rcode: "REFUSED" }, uses("minimal")],
  [undefined, "a.test. A", FAILED, { rcode: "REFUSED" }],
  ["autopath-first-domain", "shop.svc.cluster.local. A", FAILED, NO_DATA, uses("autopath")],
  [undefined, `${WEB} AAAA`, FAILED, NO_DATA, uses("autopath")],
  ["any-from-file", "a.test. ANY", NO_DATA, records("a.test.", "A 10.0.0.1"), uses("file")],
  [undefined, "a.test. A", NO_DATA, records("a.test.", "A 10.0.0.1"), uses("file")],
  ["early-failure", "a.test. A", undefined, FAILED],
  [undefined, `${WEB} A`, undefined, FAILED],
  [undefined, "a.test. A", FAILED, undefined],
])("%s: %s", ([label, asked, old, now, more]) => {
  const [name, type] = asked.split(" ");
  const question = { name: parseLowerName(name), type: TYPES.parse(type), class: 1 };
  const replies = [old, now].map((parts) => parts && decodeMessage(replyTo(message({ question }), parts)));
  const facts = {
    zones: [parseLowerName("cluster.local")],
    externalZones: [],
    hasPlugin: () => false,
    servedNamespaces: new Set(),
    services: new Map([
      ["\x03web\x04shop", "cluster-ip"],
      ["\x03pay\x04shop", "external-name"],
    ]),
    hasNamespaceLabels: false,
    secondAddresses: new Set(["fd00--7"]),
    ...more,
  };
  expect(knownDifference(question, replies, facts)).toBe(label);
  if (!label) return;
  const page = readFileSync(new URL("../../docs/differences.md", import.meta.url), "utf8");
  expect(page.replaceAll("`", "").replace(/ +/g, " ")).toContain(
    `| ${label} | ${meaningOfKnown(label).slice(0, -1)} |`,
  );
});
