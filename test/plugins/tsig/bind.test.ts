// With BIND before us, behind us, and as the judge of every signature.
import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, expect, test } from "vitest";
import { SECRET, startBind } from "../../support/bind.ts";
import { certificates } from "../../support/certificates.ts";
import { describeWith, findProgram } from "../../support/programs.ts";
import { freePort } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { COMPLAINT, dig, newSecret } from "./signing.ts";

const HOSTS = 3000;
const recordsOf = (zone) => Array.from({ length: HOSTS }, (_, at) => `h${at}.${zone}. 600 TXT "${"x".repeat(40)}"`);
const zoneAt = (serial) =>
  [`@ 60 SOA ns.invalid. root.invalid. ${serial} 1h 1h 1d 60`, "@ 60 NS ns.invalid.", ...recordsOf("ours.test")].join(
    "\n",
  );
const AS_BIND_KEY = `-y hmac-sha256:publish:${SECRET}`;
const OWN_SECRET = newSecret();
const ourBlock = (to) =>
  `ours.test {\ntsig {\nsecrets copier.key\nsecret Own ${OWN_SECRET}\nrequire all\n}\nfile zone\ntransfer {\nto ${to}\n}\n}`;
const count = (text, pattern) => text.match(new RegExp(pattern, "g"))?.length ?? 0;

function expectVerified(text, status = "NOERROR") {
  expect(text).not.toMatch(COMPLAINT);
  expect(text).toMatch(/ANY\s+TSIG\s+hmac-\S+ \d+ 300 [1-9].* NOERROR 0/);
  if (!text.includes("XFR size")) expect(text).toContain(`status: ${status}`);
}

function expectWholeZone(text) {
  expect(text).not.toMatch(COMPLAINT);
  expect([count(text, "\\sTXT\\s"), count(text, "\\sSOA\\s")]).toEqual([HOSTS, 2]);
  expect(Number(/messages (\d+)/.exec(text)[1])).toBeGreaterThan(1);
}

const PROGRAMS = ["named", "dig", "nsupdate", "tsig-keygen", "openssl"];

describeWith(PROGRAMS, "install Debian's bind9, bind9-dnsutils and openssl")("BIND", () => {
  let [primary, bind, keyFile, tlsPort] = [];
  beforeAll(async () => {
    keyFile = execFileSync(findProgram("tsig-keygen"), ["-a", "hmac-sha384", "copier"], { encoding: "utf8" });
    primary = await serve(ourBlock("*"), { files: { "copier.key": keyFile, zone: zoneAt(1) } });
    const many = Array.from({ length: 60 }, (_, at) => `many.example.org. 600 A 192.0.2.${at}`);
    tlsPort = await freePort();
    bind = await startBind({
      files: certificates(),
      options: `listen-on port ${tlsPort} tls server { 127.0.0.1; };`,
      zones: { "example.org": many, "big.test": recordsOf("big.test"), "changing.test": recordsOf("changing.test") },
      statements: `tls server { cert-file "server.crt"; key-file "server.key"; };
        ${keyFile} zone ours.test { type secondary; primaries { 127.0.0.1 port ${primary.port} key copier; }; };`,
      zoneOptions: { "big.test": "allow-transfer { any; };" },
    });
  });
  afterAll(() => Promise.all([primary?.close(), bind?.close()]));
  const proxy = (lines = "", options = "") => serve(`${lines}\nforward . 127.0.0.1:${bind.port} {\n${options}\n}`);

  test.for(["sha1", "sha224", "sha256", "sha384", "sha512"])("verifies our reply under hmac-%s", async (hash) => {
    expectVerified(await dig(primary.port, `-y hmac-${hash}:OWN:${OWN_SECRET} H1.ours.test TXT`));
  });

  test("gets BADSIG for HMAC-MD5", async () => {
    expect(await dig(primary.port, `-y hmac-md5:own:${OWN_SECRET} ours.test SOA`)).toMatch(
      /NOTAUTH[\s\S]* 0 \d+ BADSIG/,
    );
  });

  test("verifies every message of our transfer", async () => {
    const text = await dig(primary.port, `-y hmac-sha256:own:${OWN_SECRET} ours.test AXFR`);
    expectWholeZone(text);
    expect(count(text, "\\sTSIG\\s")).toBe(Number(/messages (\d+)/.exec(text)[1]));
  });

  test("copies our zone with a key from tsig-keygen, and again after our unsigned NOTIFY", async () => {
    const comesToCopy = (serial) =>
      expect
        .poll(() => bind.log.join("\n"), { timeout: 20_000 })
        .toContain(`transferred serial ${serial}: TSIG 'copier'`);
    await comesToCopy(1);
    expect(await bind.read("ours.test")).toHaveLength(HOSTS);
    primary.write("zone", zoneAt(2));
    await primary.reload(ourBlock(`127.0.0.1:${bind.port}`));
    await comesToCopy(2);
  });

  test("has its signed replies pass every plugin that edits or stores", async () => {
    const editors =
      "cache 5\nloadbalance\nminimal\nnsid\nbufsize 1232\nrewrite ttl regex .* 7\nheader {\nresponse set ra\n}";
    const { port } = await proxy(`${editors}\ndns64 {\nallow_ipv4\n}\ntsig other.test {\nrequire all\n}`);
    const ask = (words) => dig(port, `${AS_BIND_KEY} +nsid ${words}`);
    expectVerified(await ask("many.example.org A"));
    expect(await dig(port, "many.example.org A")).toMatch(/^(?![\s\S]*TSIG)[\s\S]*\s7\s+IN\s+A\s/);
    for (const words of ["many.example.org A", "many.example.org AAAA +tcp"]) expectVerified(await ask(words));
    expectVerified(await ask("absent.example.org A"), "NXDOMAIN");
    expect(await dig(port, `-y hmac-sha256:stranger:${SECRET} example.org SOA`)).toMatch(/NOTAUTH[\s\S]*BADKEY/);
  });

  test.for(["", "force_tcp", "prefer_udp"])(
    "is asked again over TCP for a long signed reply, under %j",
    async (option) => {
      const text = await dig((await proxy("", option)).port, `${AS_BIND_KEY} +noedns many.example.org A`);
      expect(text).toContain("Truncated");
      expectVerified(text.slice(text.indexOf("Got answer")));
      expect(text).toContain("ANSWER: 60");
    },
  );

  test.for([
    ["an AXFR", "big.test AXFR"],
    ["a signed AXFR", `${AS_BIND_KEY} big.test AXFR`],
    [
      "an AXFR with a key of ours",
      `-y hmac-sha512:own:${OWN_SECRET} big.test AXFR`,
      `tsig {\nsecret own ${OWN_SECRET}\n}`,
    ],
    ["an IXFR that gets the whole zone", "big.test IXFR=0"],
  ])("sends %s through forward", async ([, words, lines = ""]) => {
    const server = await proxy(`${lines}\ncache 5\nloadbalance\nlog`, "prefer_udp");
    const text = await dig(server.port, words);
    expectWholeZone(text);
    expect(text).toMatch(/h1.big.test.\s+600\s/);
    if (words.startsWith("-y")) expectVerified(text);
    await expect.poll(() => server.log.join("\n")).toMatch(/XFR IN big.test.* NOERROR \S+ \d{6} /);
  });

  test("sends a zone through forward over TLS, also while a query's connection is idle", async () => {
    const { port } = await serve(`forward . tls://127.0.0.1:${tlsPort} {\ntls ca.crt\n}`, { files: certificates() });
    expect(await dig(port, "big.test SOA")).toContain("status: NOERROR");
    expectWholeZone(await dig(port, "big.test AXFR"));
  });

  test("sends differences, and a lone SOA, through forward", async () => {
    const { port } = await proxy();
    for (const name of ["one", "two"])
      await bind.edit({ add: [`${name}.changing.test. 60 A 192.0.2.1`] }, "changing.test");
    const [behind, current] = await Promise.all(
      [1, 3].map((serial) => dig(port, `${AS_BIND_KEY} changing.test IXFR=${serial}`)),
    );
    expectVerified(behind);
    expect([count(behind, "\\sSOA\\s"), count(current, "\\sSOA\\s")]).toEqual([6, 1]);
  });

  test("has a transfer renamed by rewrite, to its last message", async () => {
    const text = await dig(
      (await proxy("rewrite name suffix alias.test. big.test. answer auto")).port,
      "alias.test AXFR",
    );
    expectWholeZone(text);
    expect(text).not.toContain("big.test");
  });

  test("refuses a transfer through forward", async () => {
    expect((await (await proxy()).ask("example.org AXFR", { tcp: true })).rcode).toBe("REFUSED");
  });
});
