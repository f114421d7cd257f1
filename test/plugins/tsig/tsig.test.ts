import { describe, expect, test } from "vitest";
import { toBuffer } from "../../../src/dns/bytes.ts";
import { Opcode } from "../../../src/dns/codes.ts";
import { decodeMessage } from "../../../src/dns/decode.ts";
import { locateLastAdditional } from "../../../src/dns/locate.ts";
import { exchangeUdp, readReply } from "../../support/client.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";
import { newSecret, signed } from "./signing.ts";

const KEY = { name: "key.example", secret: newSecret() };
const OTHER = { name: "other", secret: newSecret() };
const secretLine = ({ name, secret }) => `secret ${name} ${secret}`;
const tsig = (...lines) => `tsig example {\n${[secretLine(KEY), ...lines].join("\n")}\n}`;
const statement = ({ name, secret }, algorithm = "hmac-sha256") =>
  `key "${name}" {\n\talgorithm ${algorithm};\n\tsecret "${secret}";\n};\n`;
const HOSTS = "hosts {\n192.0.2.1 a.example a.test\n}";

/** The reply, and in `signature` "valid" or what the client's check says of it. */
async function askSigned({ port }, question, options = {}, spoil = (wire) => wire) {
  const request = signed(question, { ...KEY, ...options });
  const wire = await exchangeUdp(port, spoil(request.wire));
  let signature = "valid";
  try {
    request.verifier.verify(wire, Date.now());
  } catch (error) {
    signature = error.message;
  }
  const { rcode, flags, answer } = readReply(wire);
  return { rcode, flags, answer, signature, wire };
}

/** For a request with HMAC-SHA256. */
const withMacOf = (bytes) => (wire) => {
  const [macAt, { dataAt }] = [wire.length - 6 - 32, locateLastAdditional(wire)];
  const changed = Buffer.concat([
    wire.subarray(0, macAt),
    Buffer.concat([wire.subarray(macAt, -6)], bytes),
    wire.subarray(-6),
  ]);
  changed.writeUInt16BE(bytes, macAt - 2);
  changed.writeUInt16BE(changed.length - dataAt, dataAt - 2);
  return changed;
};
const withRecordAfter = (recordOf) => (wire) => {
  const longer = Buffer.concat([wire, recordOf(wire)]);
  longer[11]++;
  return longer;
};
const tsigData = (wire) => toBuffer(decodeMessage(wire).additional.at(-1).data).subarray("hmac-sha256".length + 2);

describe("a signed request", () => {
  test.for([
    ["an unknown key", OTHER, undefined, "NOTAUTH", "BADKEY"],
    ["another secret", { secret: OTHER.secret }, undefined, "NOTAUTH", "BADSIG"],
    ["a changed flag", {}, (wire) => wire.fill(0, 2, 3), "NOTAUTH", "BADSIG"],
    ["another secret and a wrong time", { secret: OTHER.secret, nowMs: 0 }, undefined, "NOTAUTH", "BADSIG"],
    ["no MAC", {}, withMacOf(0), "NOTAUTH", "BADSIG"],
    ["half a MAC", {}, withMacOf(16), "NOTAUTH", "BADTRUNC"],
    ["less than half a MAC", {}, withMacOf(15), "FORMERR", "not signed"],
    ["too long a MAC", {}, withMacOf(33), "FORMERR", "not signed"],
    [
      "a record after it",
      {},
      withRecordAfter(() => Buffer.of(0, 0, 41, 2, 0, 0, 0, 0, 0, 0, 0)),
      "FORMERR",
      "not signed",
    ],
    [
      "two signatures",
      {},
      withRecordAfter((wire) => wire.subarray(locateLastAdditional(wire).start)),
      "FORMERR",
      "not signed",
    ],
  ])("with %s is not answered", async ([, options, spoil, rcode, says]) => {
    const reply = await askSigned(await serve(`${tsig()}\n${HOSTS}`), "a.example A", options, spoil);
    expect(reply).toMatchObject({ rcode, answer: [], signature: expect.stringContaining(says) });
    if (/BADKEY|BADSIG/.test(says)) expect(tsigData(reply.wire).readUInt16BE(8)).toBe(0);
  });

  test.for([-400, 400])("that is %i s off is told both times, under a MAC", async (seconds) => {
    const server = await serve(`${tsig()}\n${HOSTS}`);
    const nowMs = Date.now() + 1000 * seconds;
    const { rcode, signature, wire } = await askSigned(server, "a.example A", { nowMs });
    const data = tsigData(wire);
    expect([rcode, signature]).toEqual(["NOTAUTH", expect.stringContaining("BADTIME")]);
    expect([data.readUIntBE(0, 6), data.readUInt16BE(8)]).toEqual([Math.floor(nowMs / 1000), 32]);
    expect(Math.abs(data.readUIntBE(data.length - 6, 6) - Date.now() / 1000)).toBeLessThan(60);
  });

  test("is verified under the id that it was signed with", async () => {
    const reply = await askSigned(await serve(`${tsig()}\n${HOSTS}`), "a.example A", {}, (wire) => wire.fill(7, 0, 2));
    expect(reply).toMatchObject({ rcode: "NOERROR", signature: "valid" });
  });

  test("gets a bare code signed, and its cause reaches errors", async () => {
    const server = await serve(`errors\n${tsig()}`);
    expect(await askSigned(server, "a.example A")).toMatchObject({ rcode: "SERVFAIL", signature: "valid" });
    expect(server.log.join("\n")).toMatch(/plugin\/errors: 2 a.example. A: .*no next plugin/);
  });

  test("gets an empty reply with TC if the answer leaves no room for the signature", async () => {
    const lines = Array.from({ length: 28 }, (_, at) => `192.0.2.${at} a.example`);
    const server = await serve(`${tsig()}\nhosts {\n${lines.join("\n")}\n}`);
    expect((await server.ask("a.example A")).answer).toHaveLength(28);
    expect(await askSigned(server, "a.example A")).toMatchObject({
      flags: "qr aa tc rd",
      answer: [],
      signature: "valid",
    });
    expect((await askSigned(server, "a.example A", { udpSize: 1232 })).answer).toHaveLength(28);
  });

  test("is answered unsigned outside the zones, whatever its key", async () => {
    const reply = await askSigned(await serve(`${tsig("require all")}\n${HOSTS}`), "a.test A", OTHER);
    expect(reply).toMatchObject({ rcode: "NOERROR", signature: expect.stringContaining("not signed") });
  });

  test("goes upstream without its signature, and shares the cache", async () => {
    const upstream = await startUpstream();
    const server = await serve(`${tsig()}\ncache\nforward . ${upstream.address}`);
    for (let round = 0; round < 2; round++) expect((await askSigned(server, "a.example A")).signature).toBe("valid");
    expect(upstream.queries.map(({ message }) => message.additional)).toEqual([[]]);
  });

  test("is never remembered, while an unsigned one is", async () => {
    const server = await serve(`${tsig()}\n${HOSTS}`);
    const options = { id: 1, nowMs: Date.now() };
    for (let round = 0; round < 4; round++)
      expect((await askSigned(server, "a.example A", options)).signature).toBe("valid");
    expect(server.metric("portolan_memo_checks_total")).toBeUndefined();
    for (let round = 0; round < 4; round++) await server.ask("a.example A");
    if (!process.env.PORTOLAN_NO_NATIVE) expect(server.metric("portolan_memo_checks_total")).toBeGreaterThan(0);
  });

  test("needs a key of its own block", async () => {
    const server = await serve(
      `example. {\n${tsig()}\n${HOSTS}\n}\ntest {\ntsig {\n${secretLine(OTHER)}\n}\n${HOSTS}\n}`,
    );
    expect((await askSigned(server, "a.test A")).signature).toContain("BADKEY");
    expect((await askSigned(server, "a.test A", OTHER)).signature).toBe("valid");
  });
});

test.for([
  ["require none", "a.example A", Opcode.QUERY, false],
  ["require all", "a.example A", Opcode.QUERY, true],
  ["require all", "a.test A", Opcode.QUERY, false],
  ["require TXT AXFR", "a.example A", Opcode.QUERY, false],
  ["require TXT AXFR", "a.example TXT", Opcode.QUERY, true],
  ["require all\nrequire TXT", "a.example A", Opcode.QUERY, true],
  ["require_opcode NOTIFY", "a.example SOA", Opcode.QUERY, false],
  ["require_opcode UPDATE NOTIFY\nrequire TXT", "a.example SOA", Opcode.NOTIFY, true],
  ["require_opcode all", "a.example A", Opcode.QUERY, true],
])("under %j, %s with opcode %i needs a signature: %s", async ([lines, question, opcode, isRequired]) => {
  const server = await serve(`${tsig(lines)}\nwhoami`);
  expect((await server.ask(question, { opcode })).rcode).toBe(isRequired ? "REFUSED" : "NOERROR");
  if (isRequired)
    expect(await askSigned(server, question, { opcode })).toMatchObject({ rcode: "NOERROR", signature: "valid" });
});

test("an alias leads into a closed zone only for a key of that zone, whoever filled the cache", async () => {
  const alias = 'template IN A {\nanswer "{{ .Name }} 60 IN CNAME a.example."\n}';
  const open = `test {\ntsig {\n${secretLine(KEY)}\n${secretLine(OTHER)}\n}\ncache\n${alias}\n}`;
  const server = await serve(`example. {\n${tsig("require all")}\n${HOSTS}\n}\n${open}`);
  for (let round = 0; round < 2; round++) {
    expect((await askSigned(server, "b.test A")).answer.join()).toContain("192.0.2.1");
    expect((await server.ask("b.test A")).answer.join()).not.toContain("192.0.2.1");
    expect((await askSigned(server, "b.test A", OTHER)).answer.join()).not.toContain("192.0.2.1");
  }
});

describe("secrets", () => {
  const COREFILE = `root /nowhere\ntsig {\nsecrets keys.conf\n}\nwhoami`;

  test("holds a key to its algorithm, where secret lets the client choose", async () => {
    const server = await serve(`${tsig("secrets keys.conf")}\nwhoami`, {
      files: { "keys.conf": statement(OTHER, "hmac-sha512") },
    });
    expect((await askSigned(server, "a.example A", { ...OTHER, algorithm: "hmac-sha512" })).signature).toBe("valid");
    expect((await askSigned(server, "a.example A", OTHER)).signature).toContain("BADSIG");
    expect((await askSigned(server, "a.example A", { algorithm: "hmac-sha1" })).signature).toBe("valid");
  });

  test("is read again by a reload, and a bad file changes nothing", async () => {
    const server = await serve(COREFILE, { files: { "keys.conf": statement(KEY) } });
    server.write("keys.conf", statement(OTHER).slice(0, -4));
    await server.reload().catch(() => {});
    expect((await askSigned(server, "a.example A")).signature).toBe("valid");
    server.write("keys.conf", statement(OTHER));
    await server.reload();
    expect((await askSigned(server, "a.example A")).signature).toContain("BADKEY");
    expect((await askSigned(server, "a.example A", OTHER)).signature).toBe("valid");
  });
});

describe("no message repeats a secret", () => {
  const { secret } = KEY;
  const expectNoSecret = (text) => expect(text.toLowerCase()).not.toContain(secret.slice(2, 14).toLowerCase());

  test.for(
    [
      [`secret ${secret}`, "secret has 1 argument"],
      [`secret name hmac-sha256 ${secret}`, "secret has 3 arguments"],
      [`secrets name ${secret}`, "secrets has 2 arguments"],
      [`secrets ${secret}`, "cannot read this file"],
      ["secrets absent.conf", "absent.conf: no such file"],
      [`secrte name ${secret}`, 'did you mean "secret"'],
      [secret, "no such option"],
      [`secret name ${secret}{`, "is joined to the word"],
      [`secret name\n${secret} {`, "opens a block"],
      [`}\n${secret}\nwhoami {`, '"..."'],
      [`require AXFR ${secret}`, "argument 2 of require is no type"],
      [`require_opcode ${secret}`, "argument 1 of require_opcode is no opcode"],
      [`secret ${secret}${secret} name`, "not a domain name"],
      [`secret name ${secret}\nsecret NAME. ${secret}`, "already defined"],
      [`secret key.example ${secret}\nsecrets keys.conf`, "keys.conf:1: a key of this name is already defined"],
    ].map(([lines, says]) => ({ lines, says })),
  )("in the error $says", async ({ lines, says }) => {
    const error = await serve(`tsig {\n${lines}\n}`, { files: { "keys.conf": statement(KEY) } }).catch(
      (thrown) => thrown,
    );
    expect(error.message).toContain(says);
    expectNoSecret(error.message);
  });

  test.for([
    { text: `tsig {\nsecret key.example ${secret}!\n}`, says: "not base64", gets: "BADSIG" },
    { text: "tsig {\nsecret key.example {$UNSET}\n}", says: "empty", gets: "BADSIG", key: { secret: "" } },
    { text: "tsig {\nsecrets keys.conf\n}", says: "keys.conf:2: the key's algorithm is not supported", gets: "BADSIG" },
    { text: `tsig secret key.example ${secret}`, says: "among the zones", gets: "BADKEY" },
  ])("in the warning $says, and the key opens nothing", async ({ text, says, gets, key }) => {
    const server = await serve(`${text}\nwhoami`, { files: { "keys.conf": statement(KEY, "hmac-md5") } });
    expect(server.log.join("\n")).toContain(says);
    expectNoSecret(server.log.join("\n"));
    expect((await askSigned(server, "key.example A", key)).signature).toContain(gets);
  });
});
