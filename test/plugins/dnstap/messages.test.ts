import { spawn } from "node:child_process";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { toBytes } from "../../../src/dns/bytes.ts";
import { encodeMessage } from "../../../src/dns/encode.ts";
import { Batch } from "../../../src/plugins/dnstap/batch.ts";
import { Encoder } from "../../../src/plugins/dnstap/encoder.ts";
import { exchangeUdp, queryFor, readReply } from "../../support/client.ts";
import { describeWith, findProgram } from "../../support/programs.ts";
import { freePort, scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";
import { newSecret, signed } from "../tsig/signing.ts";
import { Collector, decode } from "./collector.ts";

const HOSTS = "hosts none {\n192.0.2.1 a.test\n}";

/** `end` shuts the server down, so the messages that it gives are all that there are. */
async function tapped(corefile, options) {
  const collector = await new Collector().listen();
  const server = await serve(corefile.replaceAll("ENDPOINT", collector.endpoint), options);
  const end = () => server.close().then(() => collector.messages);
  return { ...server, collector, end };
}

const queryMs = ({ querySeconds, queryNanoseconds }) => querySeconds * 1000 + queryNanoseconds / 1e6;
const responseMs = ({ responseSeconds, responseNanoseconds }) => responseSeconds * 1000 + responseNanoseconds / 1e6;

test.for(["on", "checked", "off"])("every query and reply is sent as it was, with the memo %s", async (memoMode) => {
  const { port, end, collector } = await tapped(`dnstap ENDPOINT full\n${HOSTS}`, {
    memoMode,
    host: { hostname: "pod" },
  });
  const startMs = Date.now();
  const exchanges = [];
  for (let id = 1; id <= 6; id++) {
    const query = encodeMessage(queryFor("A.test", { udpSize: 1232 }));
    query.writeUInt16BE(id);
    exchanges.push([query, await exchangeUdp(port, query, { from: `127.0.0.${id}` })]);
  }
  const messages = await end();
  expect(collector.controls).toEqual(["READY", "START", "STOP"]);
  expect(messages).toHaveLength(12);
  for (const [at, [query, response]] of exchanges.entries()) {
    const [asked, answered] = messages.slice(2 * at);
    const both = { identity: "pod", payloadType: 1, family: 1, protocol: "udp", queryAddress: `127.0.0.${at + 1}` };
    expect(asked).toMatchObject({ ...both, type: "CQ", query, version: expect.stringMatching(/^Portolan-\d/) });
    expect(answered).toMatchObject({ ...both, type: "CR", response, queryPort: asked.queryPort });
    expect(Math.abs(queryMs(asked) - startMs)).toBeLessThan(30_000);
    expect(queryMs(answered)).toBe(queryMs(asked));
    expect(responseMs(answered)).toBeGreaterThanOrEqual(queryMs(asked));
  }
});

test("replies are still remembered", async () => {
  const { ask, metric } = await tapped(`dnstap ENDPOINT full {\nextra "{remote} {rcode}"\n}\n${HOSTS}`);
  for (let count = 0; count < 4; count++) await ask("a.test");
  expect(metric("portolan_memo_checks_total", { result: "same" })).toBeGreaterThan(1);
});

test("each directive gets every message, in its own form", async () => {
  const { ask, end } = await tapped(
    `dnstap ENDPOINT {\nidentity one\nversion "v é"\nextra fixed\n}\ndnstap ENDPOINT full {\nidentity two\n}\n${HOSTS}`,
  );
  for (let count = 0; count < 4; count++) await ask("a.test", { tcp: true });
  const messages = await end();
  const [one, two] = ["one", "two"].map((name) => messages.filter(({ identity }) => identity === name));
  const shown = ({ version, extra, protocol, query, response }) => [version, extra, protocol, query ?? response];
  expect(one.map(shown)).toEqual(Array(8).fill(["v é", "fixed", "tcp", undefined]));
  expect(two.map(shown)).toEqual(Array(8).fill([expect.any(String), undefined, "tcp", expect.any(Buffer)]));
});

test("extra is filled anew for each repeat", async () => {
  const extra = "{name} {remote}:{port} {>id} {rcode} {/none} {unknown}";
  const { ask, end } = await tapped(`dnstap ENDPOINT full {\nextra "${extra}"\n}\n${HOSTS}`, { memoMode: "on" });
  for (let host = 1; host <= 5; host++) await ask("a.test", { from: `127.0.0.${host}` });
  const messages = await end();
  expect(messages).toHaveLength(10);
  for (const { extra, queryAddress, queryPort, query, response } of messages) {
    const id = (query ?? response).readUInt16BE(0);
    expect(extra).toBe(`a.test. ${queryAddress}:${queryPort} ${id} ${query ? "-" : "NOERROR"} - {unknown}`);
  }
});

test.for([
  { does: "a bare code", plugins: "", types: "CQ CR" },
  { does: "no reply", plugins: "acl {\ndrop\n}", types: "CQ" },
])("$does gives $types", async ({ plugins, types }) => {
  const { ask, collector } = await tapped(`dnstap ENDPOINT full\n${plugins}`);
  void ask("a.test", { timeoutMs: 200 }).catch(() => {});
  await collector.take(types.split(" ").length);
  expect(collector.types).toBe(types);
  if (types !== "CQ") expect(readReply(collector.messages[1].response).rcode).toBe("SERVFAIL");
});

test("other blocks' queries, and internal lookups, are left out", async () => {
  const alias = 'template IN A {\nanswer "{{ .Name }} 60 IN CNAME a.test."\n}';
  const { ask, end, collector } = await tapped(`a.test {\ndnstap ENDPOINT full\n${HOSTS}\n}\nb.test {\n${alias}\n}`);
  for (let count = 0; count < 4; count++) expect((await ask("b.test")).answer).toHaveLength(2);
  await ask("nowhere.example");
  await ask("a.test");
  await end();
  expect(collector.types).toBe("CQ CR");
});

test("a transfer is one query and all of its messages", async () => {
  const records = Array.from({ length: 600 }, (_, at) => `h${at} 60 TXT "${"x".repeat(250)}"`);
  const zone = ["$ORIGIN a.test.", "@ 60 SOA ns admin 1 1 1 1 1", ...records].join("\n");
  const corefile = "a.test {\ndnstap ENDPOINT full\nfile zone\ntransfer {\nto *\n}\n}";
  const { ask, collector } = await tapped(corefile, { files: { zone } });
  await ask("a.test AXFR", { tcp: true });
  await collector.take(3);
  expect(collector.types).toMatch(/^CQ( CR){2,}$/);
});

test("forward adds each exchange with an upstream, between the client's messages", async () => {
  const [closed, upstream] = [await freePort(), await startUpstream()];
  const forward = `forward . 127.0.0.1:${closed} 127.0.0.1:${upstream.port} {\npolicy sequential\nforce_tcp\n}`;
  const { ask, end, collector } = await tapped(
    `metadata\ndnstap ENDPOINT full {\nextra "{rcode} {/forward/upstream}"\n}\ncache\n${forward}`,
  );
  await ask("a.test");
  await ask("a.test");
  const [asked, lost, sent, got, answered] = await end();
  expect(collector.types).toBe("CQ FQ FQ FR CR CQ CR");
  const ends = { protocol: "tcp", queryPort: asked.queryPort, responseAddress: "127.0.0.1" };
  expect(lost).toMatchObject({ ...ends, responsePort: closed });
  expect(sent).toMatchObject({ ...ends, responsePort: upstream.port });
  // The cache has added the AD flag.
  expect(sent.query).toEqual(Buffer.from(asked.query).fill(0x20, 3, 4));
  expect(got).toMatchObject({ ...ends, responsePort: upstream.port, queryNanoseconds: sent.queryNanoseconds });
  expect(readReply(got.response).answer).toEqual(["a.test. 60 IN A 192.0.2.1"]);
  const label = `127.0.0.1:${upstream.port}`;
  const extras = [asked, sent, got, answered].map(({ extra }) => extra);
  expect(extras).toEqual(["- -", `- ${label}`, `NOERROR ${label}`, `NOERROR ${label}`]);
});

test("a signed request that forward passes on, and its reply, are given with their signatures", async () => {
  const key = { name: "key.", secret: newSecret() };
  const upstream = await serve(`tsig {\nsecret ${key.name} ${key.secret}\n}\n${HOSTS}`);
  const { port, end } = await tapped(`dnstap ENDPOINT full\nforward . 127.0.0.1:${upstream.port}`);
  const { wire } = signed("a.test", key);
  const reply = await exchangeUdp(port, wire);
  expect((await end()).map(({ query, response }) => query ?? response)).toEqual([wire, wire, reply, reply]);
});

test("no replies are counted under dnstap's name, not even at 0", async () => {
  const { metric } = await tapped(`prometheus 127.0.0.1:{$METRICS_PORT}\ndnstap ENDPOINT\n${HOSTS}`);
  const counts = ["dnstap", "hosts"].map((plugin) => metric("coredns_dns_responses_total", { plugin }));
  expect(counts).toEqual([undefined, 0]);
});

test("any message reads back, whatever its size", () => {
  const sizes = fc.constantFrom(0, 90, 127, 128, 16_350, 16_384, 65_535);
  const address = fc.constantFrom(4, 16).chain((length) => fc.uint8Array({ minLength: length, maxLength: length }));
  const port = fc.nat(65_535);
  const messages = fc.array(fc.record({ address, port, size: sizes, extra: fc.string({ unit: "grapheme" }) }));
  const property = fc.property(messages, (all) => {
    const read = [];
    const batch = new Batch({
      send(frames, count) {
        let at = 0;
        for (let left = count; left > 0; left--) {
          const start = at + 4;
          at = start + frames.readUInt32BE(at);
          const { queryAddress, queryPort, family, response, extra = "" } = decode(frames.subarray(start, at));
          read.push([queryAddress, queryPort, family, response.length, extra]);
        }
        expect(at).toBe(frames.length);
      },
    });
    const encoder = new Encoder(batch, { identity: "i".repeat(200), version: "" });
    for (const { address, port, size, extra } of all) {
      const asker = { address: toBytes(Buffer.from(address)), port };
      encoder.write(6, { transport: "udp", asker }, 1, 2, Buffer.alloc(size), extra);
    }
    batch.flush();
    const family = ({ length }) => (length === 4 ? 1 : 2);
    expect(read).toEqual(
      all.map(({ address, port, size, extra }) => [address.join("."), port, family(address), size, extra]),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("times follow a clock that is set", async () => {
  const { ask, end } = await tapped(`dnstap ENDPOINT\n${HOSTS}`);
  vi.setSystemTime("2040-01-01T00:00:00Z");
  onTestFinished(() => void vi.useRealTimers());
  await ask("a.test");
  expect(queryMs((await end())[0])).toBeCloseTo(Date.UTC(2040, 0), -5);
});

describeWith(["dnstap"], "install Debian's golang-github-dnstap-golang-dnstap-cli")("the dnstap tool", () => {
  test.for(["-u", "-l"])("reads all four types with %s", async (flag) => {
    const address = flag === "-u" ? join(scratchFolder().directory, "tap.sock") : `127.0.0.1:${await freePort()}`;
    const tool = spawn(findProgram("dnstap"), [flag, address, "-j"]);
    onTestFinished(() => void tool.kill("SIGKILL"));
    let output = "";
    tool.stdout.on("data", (piece) => (output += piece));
    const upstream = await startUpstream();
    const endpoint = flag === "-u" ? `unix://${address}` : `tcp://${address}`;
    const { ask, metric } = await serve(
      `dnstap ${endpoint} full {\nidentity pod\n}\nforward . 127.0.0.1:${upstream.port}`,
    );
    await ask("a.test");
    await expect.poll(() => metric("portolan_dnstap_collectors"), { timeout: 10_000 }).toBe(1);
    await expect.poll(() => output.split("\n").length, { timeout: 10_000 }).toBe(5);
    const read = output
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const answer = expect.stringContaining("192.0.2.1");
    expect(read).toMatchObject([
      { identity: "pod", message: { type: "CLIENT_QUERY", query_address: "127.0.0.1", socket_protocol: "UDP" } },
      { message: { type: "FORWARDER_QUERY", response_port: upstream.port, socket_family: "INET" } },
      { message: { type: "FORWARDER_RESPONSE", response_message: answer } },
      { message: { type: "CLIENT_RESPONSE", response_message: answer } },
    ]);
  });
});
