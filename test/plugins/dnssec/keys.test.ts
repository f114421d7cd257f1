import { createECDH } from "node:crypto";
import { inspect } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parseKeyPair } from "../../../src/plugins/dnssec/key-pair.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { describeWithKeys, makeKey } from "./peers.ts";

test.for([
  ["dnssec\ndnssec", "only be used once"],
  ["dnssec {\nkey\n}", "at least 1 argument"],
  ["dnssec {\nkey file\n}", "at least 2 arguments"],
  ["dnssec {\nkey fiel k\n}", 'did you mean "file"'],
  ["dnssec {\nkey aws_secretsmanager k\n}", /Corefile:3: "key aws_secretsmanager" is not supported; .*"key file KEY"/],
  ["dnssec {\ncache_capacity many\n}", "not a whole number"],
  ["dnssec {\ncapacity 1\n}", 'no option "capacity"'],
  ["dnssec {\nkey file absent.private\n}", /Corefile:3: cannot read .*absent\.key: no such file/],
])("refuses %j", ([corefile, message]) => expect(serve(corefile)).rejects.toThrow(message));

test("without a key it warns, and passes every query on", async () => {
  const server = await serve("dnssec {\ncache_capacity 0\n}\nwhoami");
  expect(server.log.join("\n")).toMatch(/"0" counts as 1.*has no key|has no key.*"0" counts as 1/s);
  expect((await server.ask("a. A", { dnssecOk: true })).additional).toHaveLength(2);
});

describeWithKeys("key pairs", () => {
  const ALGORITHMS = ["RSASHA256 -b 1024", "ECDSAP256SHA256", "ED25519"];
  const keys = {};
  let removeFolder = null;

  beforeAll(async () => {
    const { directory } = scratchFolder({}, (remove) => (removeFolder = remove));
    const make = (algorithm) => makeKey(directory, "example.org", `dnssec-keygen -a ${algorithm}`);
    for (const algorithm of ALGORITHMS) keys[algorithm] = await Promise.all([make(algorithm), make(algorithm)]);
  });
  afterAll(() => removeFolder());

  const serveWith = (publicText, privateText, zone = "example.org") =>
    serve(`root keys\ndnssec ${zone} {\nkey file k\n}`, {
      files: { "keys/k.key": publicText, "keys/k.private": privateText },
    });
  const secretOf = ({ privateText }) => /^Private(?:Key|Exponent): (.*)/m.exec(privateText)[1];

  test.for(ALGORITHMS)("halves of two %s keys are refused", async (algorithm) => {
    const [one, other] = keys[algorithm];
    await expect(serveWith(one.publicText, other.privateText)).rejects.toThrow(/k.key and .*k.private are not the two/);
  });

  test.for([
    ["Windows line ends and a byte order mark", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`],
    ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["tabs, blank lines and comments", (text) => text.replaceAll(" ", "\t").replaceAll("\n", " ; note\n\n")],
    ["small letters", (text) => text.replace(/^\w+:|DNSKEY/gm, (word) => word.toLowerCase())],
  ])("files with %s give the same key", async ([, change]) => {
    const [key] = keys.ED25519;
    const server = await serveWith(change(key.publicText), change(key.privateText));
    expect((await server.ask("example.org DNSKEY", { dnssecOk: true })).answer[1]).toContain(` ${key.tag} `);
  });

  test.for([
    ["swapped files", (key) => [key.privateText, key.publicText], /k\.key:\d+: expected one DNSKEY/],
    ["a bare secret as the public half", (key) => [`a ${secretOf(key)}`, ""], /k\.key:1: expected one DNSKEY/],
    ["another type", (key) => [key.publicText.replace("DNSKEY", "KEY"), ""], /k\.key: expected one DNSKEY/],
    ["DSA", (key) => [key.publicText.replace(" 3 13 ", " 3 3 "), ""], "algorithm 3, which is not supported"],
    ["a bare secret", (key) => [key.publicText, secretOf(key)], 'k.private has no line "PrivateKey:"'],
    ["bad base64", (key) => [key.publicText, key.privateText.replace("Key: ", "Key: !")], "k.private:3: PrivateKey is"],
    [
      "a secret cut short",
      (key) => [key.publicText, `PrivateKey: ${secretOf(key).slice(0, 32)}`],
      "not the two halves",
    ],
  ])("refuses %s, and shows no secret", async ([, texts, message]) => {
    const [key] = keys.ECDSAP256SHA256;
    const error = await serveWith(...texts(key)).catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(inspect(error, { depth: 9 })).not.toContain(secretOf(key).slice(0, 12));
  });

  test("an ECDSA secret may lack its leading zeros", () => {
    const curve = createECDH("prime256v1");
    curve.setPrivateKey(Buffer.alloc(31, 7));
    const publicText = `example.org. DNSKEY 256 3 13 ${curve.getPublicKey().subarray(1).toString("base64")}`;
    expect(parseKeyPair("k", publicText, `PrivateKey: ${curve.getPrivateKey("base64")}`).signatureBytes).toBe(64);
  });

  test("a key signs its own zone and those below, and no other", async () => {
    const [{ publicText, privateText }] = keys.ED25519;
    const server = await serveWith(publicText, privateText, "sub.example.org");
    expect((await server.ask("sub.example.org DNSKEY")).answer[0]).toMatch(/^sub.example.org. 3600 IN DNSKEY/);
    await expect(serveWith(publicText, privateText, "org")).rejects.toThrow(
      'Corefile:4: the key "k" is for example.org., and can sign none of the zones',
    );
  });

  test("a key without the ZONE flag is warned of", async () => {
    const [{ publicText, privateText }] = keys.ED25519;
    const server = await serveWith(publicText.replace("DNSKEY 256", "DNSKEY 0"), privateText);
    expect(server.log.join()).toContain("lacks the ZONE flag");
  });
});
