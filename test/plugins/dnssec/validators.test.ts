import { afterAll, beforeAll, expect, test } from "vitest";
import { asManifests, externalName, namespace, service, slice } from "../../support/cluster.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { delv, describeWithValidators, makeKey, run, startUnbound } from "./peers.ts";

const GENERATORS = [
  "dnssec-keygen -a RSASHA1 -b 1024",
  "dnssec-keygen -a NSEC3RSASHA1 -b 1024",
  "dnssec-keygen -a RSASHA256 -b 1024",
  "dnssec-keygen -a RSASHA512 -b 1024",
  "dnssec-keygen -a ECDSAP384SHA384",
  "dnssec-keygen -a ED25519",
  "dnssec-keygen -a ED448",
  "ldns-keygen -a RSASHA256 -b 1024",
  "ldns-keygen -a ECDSAP256SHA256 -k",
  "ldns-keygen -a ED25519",
];
const KSK = "dnssec-keygen -a ECDSAP256SHA256 -f KSK";
const SMALL_ZONE =
  "$TTL 60\n@ SOA ns root 1 60 60 60 60\n@ NS ns\nns A 192.0.2.53\nwww A 192.0.2.1\n*.wild A 192.0.2.2\n";
const ZONE = `${SMALL_ZONE}
MiXed MX 10 Mail.Example.ORG.
mixed MX 10 mail.example.org.
mixed MX 5 A.example.org.
mail A 192.0.2.25
svc HTTPS 1 WWW.Example.org. alpn=h2
long 604800 A 192.0.2.3
uneven 30 A 192.0.2.200
uneven 90 A 192.0.2.4
texts TXT "b" "a"
texts TXT "b"
texts TXT "\\200"
all PTR www
all MX 1 mail
all CAA 0 issue "ca.example"
all HTTPS 1 .
all NAPTR 1 1 "U" "E2U+sip" "" Sip.Example.org.
all DNAME example.net.
all TYPE65280 \\# 1 00
alias CNAME WWW
dangling CNAME gone
away CNAME www.example.net.
away-gone CNAME gone.example.net.
plain CNAME www.plain.example.
moved DNAME example.net.
open NS ns.open
ns.open A 192.0.2.54
secure NS ns.example.net.
secure DS 1 13 2 ${"ab".repeat(32)}
`;
const nameOf = (bytes, first = "a") => `${first.repeat(bytes - 206)}.${`${"b".repeat(63)}.`.repeat(3)}example.org`;
const CLUSTER = asManifests([
  namespace("shop"),
  service("web", "10.96.0.1"),
  service("db", "None"),
  slice("db", ["10.0.0.3", "10.0.0.1", "10.0.0.2"]),
  service("wide", "None"),
  slice(
    "wide",
    Array.from({ length: 200 }, (_, at) => `10.0.1.${at + 1}`),
  ),
  externalName("inner", "web.shop.svc.cluster.local"),
  externalName("broken", "gone.shop.svc.cluster.local"),
  externalName("outer", "www.example.org"),
]);

describeWithValidators("real validators", () => {
  let server = null;
  let unbound = null;
  let removeFolder = null;
  let keys = null;

  beforeAll(async () => {
    const files = { zone: ZONE, small: SMALL_ZONE, cluster: CLUSTER };
    const { directory, write } = scratchFolder(files, (remove) => (removeFolder = remove));
    const make = (zone, command) => makeKey(directory, zone, command);
    const [org, orgZsk, net, cluster, signed, part, ...each] = await Promise.all([
      make("example.org", KSK),
      ...["example.org", "example.net", "cluster.local", "signed.example", "wild.part.example"].map((zone) =>
        make(zone),
      ),
      ...GENERATORS.map((command, at) => make(`z${at}.example`, command)),
    ]);
    keys = { org, cluster, each };
    write("presigned", SMALL_ZONE + signed.publicText);
    await run("dnssec-signzone", ["-z", "-o", signed.zone, "presigned", signed.path], directory);
    const block = (zone, file, pairs, signs = "") =>
      `${zone} {\nroot ${directory}\nfile ${file}\ncache\ndnssec ${signs} {\nkey file ${pairs.map(({ path }) => path).join(" ")}\n}\n}\n`;
    server = await serve(
      [
        block("example.org", "zone", [org, orgZsk]),
        block("example.net", "small", [net]),
        block("signed.example", "presigned.signed", [signed]),
        block("part.example", "small", [part], part.zone),
        ...each.map((key) => block(key.zone, "small", [key])),
        `plain.example {\nfile ${directory}/small\n}\n`,
        `. {\nkubernetes cluster.local {\nmanifests ${directory}/cluster\n}\ncache 30\nloadbalance\ndnssec cluster.local {\nkey file ${cluster.path}\n}\n}`,
      ].join(""),
    );
    unbound = await startUnbound(server.port, [org, net, cluster, signed, part]);
  });

  afterAll(async () => {
    await unbound?.close();
    await server?.close();
    removeFolder();
    expect(server.log.filter((line) => /ERROR|WARNING/.test(line))).toEqual([]);
  });

  test.for(GENERATORS)("delv accepts what a key of %s signs", async (command) => {
    const key = keys.each[GENERATORS.indexOf(command)];
    expect(await delv(server.port, key, `www.${key.zone} A`)).toBe("fully validated");
  });

  test.for([
    ["org", "MIXED.example.org MX", "fully validated"],
    ["org", "a.b.wild.example.org A", "fully validated"],
    ["org", "gone.example.org A", "negative response, fully validated"],
    ["org", "example.org TXT", "negative response, fully validated"],
    ["org", "open.example.org DS", "negative response, fully validated"],
    ["org", `${nameOf(255)} A`, "negative response, fully validated"],
    ["cluster", "db.shop.svc.cluster.local A", "fully validated"],
    ["cluster", "gone.shop.svc.cluster.local A", "negative response, fully validated"],
  ])("delv with the key %s says of %s: %s", async ([key, question, verdict]) => {
    expect(await delv(server.port, keys[key], question)).toBe(verdict);
  });

  const verdictOn = async (question) => {
    const { rcode, flags, answer } = await unbound.ask(question);
    const types = new Set(answer.map((line) => line.split(" ")[3]).filter((type) => type !== "RRSIG"));
    return [rcode, flags.includes("ad") ? "secure" : "insecure", ...types].join(" ");
  };

  test.for([
    ["example.org DNSKEY", "DNSKEY"],
    ["example.org SOA", "SOA"],
    ["example.org NS", "NS"],
    ["example.org MX"],
    ["mixed.example.org MX", "MX"],
    ["svc.example.org HTTPS", "HTTPS"],
    ["long.example.org A", "A"],
    ["uneven.example.org A", "A"],
    ["texts.example.org TXT", "TXT"],
    ["mail.example.org ANY", "A"],
    ["x.y.wild.example.org A", "A"],
    ["*.wild.example.org A", "A"],
    ["x.wild.example.org TXT"],
    ["wild.example.org A"],
    ["www.example.org CNAME"],
    ["www.example.org NS"],
    ["absent.example.org NSEC", "NSEC"],
    ["missing.example.org DS"],
    ["ds.wild.example.org DS"],
    ["ds.wild.example.org A", "A"],
    ["open.example.org DS"],
    ["secure.example.org DS", "DS"],
    ["alias.example.org A", "CNAME A"],
    ["alias.example.org AAAA", "CNAME"],
    ["dangling.example.org A", "CNAME"],
    ["away.example.org A", "CNAME A"],
    ["away-gone.example.org A", "CNAME"],
    ["www.moved.example.org A", "DNAME CNAME A"],
    [`${nameOf(253)} A`],
    [`${nameOf(254)} A`],
    [`${nameOf(255)} A`],
    [`${nameOf(255, "\\255")} A`],
    ["www.signed.example A", "A"],
    ["x.wild.signed.example A", "A"],
    ["www.signed.example TXT"],
    ["x.wild.part.example A", "A"],
    ["x.wild.part.example TXT"],
    ["web.shop.svc.cluster.local A", "A"],
    ["web.shop.svc.cluster.local AAAA"],
    ["shop.svc.cluster.local ANY"],
    ["db.shop.svc.cluster.local A", "A"],
    ["wide.shop.svc.cluster.local A", "A"],
    ["_http._tcp.db.shop.svc.cluster.local SRV", "SRV"],
    ["inner.shop.svc.cluster.local A", "CNAME A"],
    ["inner.shop.svc.cluster.local AAAA", "CNAME"],
    ["broken.shop.svc.cluster.local A", "CNAME"],
    ["outer.shop.svc.cluster.local A", "CNAME A"],
    ["web.shop.svc.cluster.local.shop.svc.cluster.local A"],
  ])("unbound finds %s secure", async ([question, types = ""]) => {
    expect(await verdictOn(question), unbound.log.at(-1)).toBe(`NOERROR secure ${types}`.trim());
  });

  test("a zone that was signed beforehand keeps its own denials", async () => {
    expect(await verdictOn("gone.signed.example A")).toBe("NXDOMAIN secure");
  });

  test("an alias into an unsigned zone is insecure, and not bogus", async () => {
    expect(await verdictOn("plain.example.org A")).toBe("NOERROR insecure CNAME A");
  });

  test("a resolver that reuses an NSEC denies no type that exists", async () => {
    expect(await verdictOn("all.example.org A")).toBe("NOERROR secure");
    for (const type of ["PTR", "MX", "CAA", "HTTPS", "NAPTR", "DNAME", "TYPE65280"]) {
      expect(await verdictOn(`all.example.org ${type}`)).toBe(`NOERROR secure ${type}`);
    }
  });
});
