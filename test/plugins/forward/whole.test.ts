// Transfers and signed requests, with upstreams that do what BIND does not. test/plugins/tsig/bind.test.ts has BIND.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Flag, RecordType } from "../../../src/dns/codes.ts";
import { decodeMessage } from "../../../src/dns/decode.ts";
import { encodeMessage } from "../../../src/dns/encode.ts";
import { parseRecord } from "../../../src/dns/record-text.ts";
import { frame } from "../../../src/net/frames.ts";
import { forward } from "../../../src/plugins/forward/index.ts";
import { endFinder } from "../../../src/plugins/forward/transfer-end.ts";
import { guarded } from "../../../src/plugins/user-plugin.ts";
import { replySigner } from "../../dns/tsig-peer.ts";
import { exchangeUdp, packetsOn, queryFor, readReply } from "../../support/client.ts";
import { freePort } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { replyTo, startUpstream } from "../../support/upstream.ts";
import { newSecret, signed } from "../tsig/signing.ts";

const KEY = { name: "key", algorithm: "hmac-sha256", secret: newSecret() };
const soa = (serial) => `example. 60 IN SOA ns. root. ${serial} 1 1 1 1`;
const ADDRESS = "a.example. 60 IN A 192.0.2.1";
const WAIT = { timeout: 10_000 };

/** Over TCP. `script` gets each request's bytes, a function that makes a reply of records, and the socket. */
async function startPrimary(script) {
  const port = await freePort();
  const sockets = new Set();
  const server = createServer((socket) => {
    sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket)));
    socket.once("data", (piece) => {
      const request = piece.subarray(2);
      script({ request, socket, reply: (...answer) => replyTo(decodeMessage(request), { answer }) });
    });
  });
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  return { address: `127.0.0.1:${port}`, sockets };
}

function askOverTcp({ port }, request = encodeMessage(queryFor("example AXFR"))) {
  const socket = connect(port, "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  socket.write(frame(request));
  const packets = packetsOn(socket);
  return { socket, next: async () => (await packets.next()).value };
}

test.for([
  ["an AXFR", "AXFR", [[5], ["A"], ["A", 5]]],
  ["an empty zone", "AXFR", [[5, 5]]],
  ["an IXFR that is up to date", "IXFR", [[3]]],
  ["an IXFR that is ahead", "IXFR", [[2 ** 32 - 1]]],
  ["an IXFR that gets the zone", "IXFR", [[5], ["A"], [5]]],
  ["an IXFR of two differences", "IXFR", [[5], [3, "A", 4], [4, 5], ["A"], [5]]],
])("finds the last message of %s", ([, type, messages]) => {
  const isLast = endFinder({ type: RecordType[type], authority: [parseRecord(soa(3))] });
  const answerOf = (items) => items.map((item) => parseRecord(item === "A" ? ADDRESS : soa(item)));
  expect(messages.map((items) => isLast({ rcode: 0, answer: answerOf(items) })).indexOf(true)).toBe(
    messages.length - 1,
  );
});

describe("a transfer", () => {
  test("keeps its signatures, even with unsigned messages between them", async () => {
    const primary = await startPrimary(({ request, socket, reply }) => {
      const sign = replySigner(request, { ...KEY, secret: Buffer.from(KEY.secret, "base64") });
      const all = [sign(reply(soa(1))), sign(reply(ADDRESS), { skip: true }), sign(reply(soa(1)))];
      socket.end(Buffer.concat(all.map(frame)));
    });
    const { wire, verifier } = signed("example AXFR", KEY);
    const { next } = askOverTcp(await serve(`forward . ${primary.address}`), wire);
    for (const isSigned of [true, false, true]) expect(verifier.verify(await next(), Date.now())).toBe(isSigned);
  });

  test("comes from the next upstream if the first is gone", async () => {
    const primary = await startPrimary(({ socket, reply }) => socket.write(frame(reply(soa(1), ADDRESS, soa(1)))));
    const server = await serve(`forward . 127.0.0.1:${await freePort()} ${primary.address} {\npolicy sequential\n}`);
    expect(readReply(await askOverTcp(server).next()).answer).toHaveLength(3);
    await expect.poll(() => primary.sockets.size, WAIT).toBe(0);
  });

  test("that is refused leaves its connection to other queries", async () => {
    const upstream = await startUpstream(() => ({ rcode: "REFUSED" }));
    const server = await serve(`forward . ${upstream.address}`);
    for (const question of ["example AXFR", "example AXFR", "a.example A"]) await server.ask(question, { tcp: true });
    expect(upstream.queries.map(({ sourcePort }) => sourcePort)).toEqual(Array(3).fill(upstream.queries[0].sourcePort));
  });

  test.for([
    ["the server closed the connection", ({ socket }) => socket.end()],
    ["a message is malformed", ({ socket, reply }) => socket.write(frame(reply(ADDRESS, soa(1)).subarray(0, -3)))],
    ["a message is not part of it", ({ socket, reply }) => socket.write(frame(reply(soa(1)).fill(0, 2, 3)))],
  ])("ends in SERVFAIL at the fault: %s", async ([says, fail]) => {
    const primary = await startPrimary((asked) => {
      asked.socket.write(frame(asked.reply(soa(1))));
      fail(asked);
    });
    const server = await serve(`forward . ${primary.address}`);
    const { next } = askOverTcp(server);
    expect([readReply(await next()).rcode, readReply(await next()).rcode]).toEqual(["NOERROR", "SERVFAIL"]);
    expect(server.log.join("\n")).toContain(`was cut short: ${says}`);
  });

  test("that stalls holds up no other query, and ends after 10 s", async () => {
    const primary = await startPrimary(({ socket, reply }) => socket.write(frame(reply(soa(1)))));
    const server = await serve(`hosts {\n192.0.2.1 a.example\nfallthrough\n}\nforward . ${primary.address}`);
    const timers = vi.spyOn(globalThis, "setTimeout");
    onTestFinished(() => timers.mockRestore());
    const { socket, next } = askOverTcp(server);
    await next();
    socket.write(frame(encodeMessage(queryFor("a.example A"))));
    expect(readReply(await next()).answer).toHaveLength(1);
    for (const [expire, ms] of timers.mock.calls.slice()) if (ms === 10_000) expire();
    expect(readReply(await next()).rcode).toBe("SERVFAIL");
    await expect.poll(() => primary.sockets.size, WAIT).toBe(0);
  });

  test("without an end is read no faster than the client reads, and stops when it leaves", async () => {
    let sent = 0;
    const primary = await startPrimary(({ socket, reply }) => {
      const filler = frame(reply(`a.example. 60 IN TYPE999 \\# 60000 ${"00".repeat(60_000)}`));
      const pour = () => {
        for (let hasRoom = true; hasRoom; sent += filler.length) hasRoom = socket.write(filler);
      };
      socket.on("drain", pour).write(frame(reply(soa(1))));
      pour();
    });
    const { socket, next } = askOverTcp(await serve(`timeouts {\nwrite 1m\n}\nforward . ${primary.address}`));
    await next();
    const seen = [];
    const hasStopped = () => seen.push(sent) > 1 && seen.at(-2) === sent;
    await expect.poll(hasStopped, { ...WAIT, interval: 150 }).toBe(true);
    expect(sent).toBeLessThan(64 * 2 ** 20);
    socket.destroy();
    await expect.poll(() => primary.sockets.size, WAIT).toBe(0);
  });

  test("is refused while its client has too many, and not after they have ended", async () => {
    const primary = await startPrimary(({ socket, reply }) => socket.write(frame(reply(soa(1)))));
    const server = await serve(`forward . ${primary.address} {\nread_timeout 20s\n}`);
    const codeOfOne = async () => readReply(await askOverTcp(server).next()).rcode;
    const codes = await Promise.all(Array.from({ length: 110 }, codeOfOne));
    expect(codes.filter((code) => code === "NOERROR")).toHaveLength(102);
    expect(codes).toContain("REFUSED");
    for (const socket of primary.sockets) socket.destroy();
    await expect.poll(codeOfOne, WAIT).toBe("NOERROR");
  });
});

describe("a signed request", () => {
  const hasSignature = ({ message }) => message.additional.length > 0;

  test("shares no exchange and no cached reply, even if the upstream does not sign", async () => {
    const upstream = await startUpstream();
    const server = await serve(`cache\nforward . ${upstream.address}`);
    const askSigned = () => exchangeUdp(server.port, signed("a.example A", KEY).wire);
    await Promise.all([askSigned(), askSigned()]);
    await server.ask("a.example A");
    await askSigned();
    expect(upstream.queries.map(hasSignature)).toEqual([true, true, false, true]);
  });

  test.for([
    ["rewrite name a.example b.example", false],
    ["rewrite type A TXT", false],
    ["rewrite edns0 local set 0xffee tenant", false],
    ["header {\nquery clear rd\n}", false],
    ["rewrite name c.example b.example", true],
    ["header {\nresponse set ra\n}", true],
  ])("after %j keeps its signature: %s", async ([rule, keeps]) => {
    const upstream = await startUpstream();
    const server = await serve(`${rule}\nforward . ${upstream.address}`);
    await exchangeUdp(server.port, signed("a.example A", KEY).wire);
    expect(upstream.queries.map(hasSignature)).toEqual([keeps]);
  });

  test("whose record the upstream only echoes has a reply that is edited, and unsigned", async () => {
    const upstream = await startUpstream(({ message, send }) => {
      send(encodeMessage({ ...message, flags: Flag.QR, answer: [parseRecord(ADDRESS)] }));
    });
    const server = await serve(`rewrite ttl a.example 7\nforward . ${upstream.address}`);
    const { answer, additional } = decodeMessage(await exchangeUdp(server.port, signed("a.example A", KEY).wire));
    expect([answer.map(({ ttl }) => ttl), additional]).toEqual([[7], []]);
  });

  test.for([
    { does: "edits", change: (reply) => reply.with({ answer: [] }), isIntact: true },
    { does: "copies", change: (reply) => ({ ...reply, answer: [] }), isIntact: true },
    { does: "replaces", change: (_, query) => query.answer([]), isIntact: false },
  ])("has a reply that is intact after a user's plugin $does it: $isIntact", async ({ change, isIntact }) => {
    const primary = await startPrimary(({ request, socket, reply }) =>
      socket.write(frame(replySigner(request, { ...KEY, secret: Buffer.from(KEY.secret, "base64") })(reply(ADDRESS)))),
    );
    const create = () => (next) => async (query) => change(await next(query), query);
    const own = guarded({ name: "own", parse() {}, create });
    const server = await serve(`own\nlate . ${primary.address}`, { plugins: [own, { ...forward, name: "late" }] });
    const { wire, verifier } = signed("a.example A", KEY);
    const reply = await askOverTcp(server, wire).next();
    if (isIntact) expect(verifier.verify(reply, Date.now())).toBe(true);
    expect(readReply(reply).answer).toHaveLength(isIntact ? 1 : 0);
  });
});
