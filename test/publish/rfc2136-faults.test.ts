// What BIND cannot be made to do.
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { connect as connectTls } from "node:tls";
import { describe, expect, onTestFinished, test } from "vitest";
import { SignedConnection } from "../../src/client/signed-connection.ts";
import { transferZone } from "../../src/client/transfer.ts";
import { Flag, RecordType } from "../../src/dns/codes.ts";
import { decodeMessage, Malformed } from "../../src/dns/decode.ts";
import { message } from "../../src/dns/message.ts";
import { parseLowerName } from "../../src/dns/name.ts";
import { FrameReader, frame } from "../../src/net/frames.ts";
import { MIB } from "../../src/text/numbers.ts";
import { replySigner } from "../dns/tsig-peer.ts";
import { startProxy } from "../support/tcp-proxy.ts";
import { replyTo } from "../support/upstream.ts";
import { batchOf, create, failureOf, keyOf, linesOf, openProvider, setOf } from "./rfc2136-setting.ts";

const soa = (serial) => `example.org. 60 SOA ns.invalid. root.invalid. ${serial} 60 60 60 60`;
const SOA = soa(1);
const WWW = "www.example.org. 60 A 192.0.2.1";
const BATCH = batchOf([create(setOf("www 60 A", "192.0.2.1"))]);

/** Calls `script` for each request. Its `send` takes the parts of a reply, and how to sign it. */
async function startScripted(script, serverKey = keyOf("publish")) {
  const sockets = [];
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.push(socket.on("error", () => {}));
    const frames = new FrameReader();
    socket.on("data", (piece) => {
      frames.push(piece);
      const wire = frames.next();
      if (!wire) return;
      const decoded = decodeMessage(wire);
      const request = decoded instanceof Malformed ? decoded.partial : decoded;
      const sign = replySigner(wire, serverKey);
      const sendBytes = (reply, signing) => socket.write(frame(sign(reply, signing)));
      const send = (parts, signing) =>
        sendBytes(replyTo(request, { opcode: request.opcode, flags: Flag.QR | Flag.AA, ...parts }), signing);
      script({ request, wire, socket, send, sendBytes });
    });
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

/** Sends the messages, each its records or its parts, and hangs up. */
const transferOf =
  (...messages) =>
  ({ send, socket }) => {
    for (const parts of messages) send(Array.isArray(parts) ? { answer: parts } : parts, parts);
    socket.end();
  };

describe("a transfer", () => {
  test("may have unsigned messages, no question, repeated records and strangers", async () => {
    const strangers = ["example.net. 60 A 192.0.2.1", 'www.example.org. 60 CH TXT "x"'];
    const middle = { answer: [WWW, "WWW.example.org. 60 A 192.0.2.2", ...strangers], question: undefined, skip: true };
    const { zone } = await openProvider(await startScripted(transferOf([SOA, WWW], middle, [SOA])));
    expect(linesOf(await zone.list())).toEqual(["www.example.org 60 A 192.0.2.1 192.0.2.2"]);
  });

  test.for([
    { fault: "is cut", messages: [[SOA, WWW]], says: "the server closed the connection" },
    { fault: "is a lone SOA", messages: [[SOA]], says: "the server closed the connection" },
    { fault: "begins without the SOA", messages: [[WWW, SOA]], says: "does not begin with the zone's SOA" },
    { fault: "ends with another SOA", messages: [[SOA, WWW, soa(2)]], says: "ends with another SOA" },
    { fault: "goes on after its end", messages: [[SOA, SOA, WWW]], says: "goes on after its last SOA" },
    { fault: "fails midway", messages: [[SOA], { rcode: "SERVFAIL" }, [SOA]], says: "answered SERVFAIL" },
    { fault: "is truncated", messages: [{ answer: [SOA, SOA], flags: Flag.QR | Flag.TC }], says: "is truncated" },
    { fault: "is unsigned", messages: [{ answer: [SOA, SOA], skip: true }], says: "is not signed" },
    { fault: "ends unsigned", messages: [[SOA], { answer: [SOA], skip: true }], says: "last message is not signed" },
    { fault: "answers something else", messages: [{ answer: [SOA, SOA], opcode: 4 }], says: "to another request" },
  ])("fails if it $fault", async ({ messages, says }) => {
    const { zone } = await openProvider(await startScripted(transferOf(...messages)));
    await expect(zone.list()).rejects.toThrow(says);
  });

  test("fails if a message is malformed", async () => {
    const port = await startScripted(({ request, sendBytes }) =>
      sendBytes(replyTo(request, { answer: [SOA, SOA] }).fill(3, 7, 8)),
    );
    await expect((await openProvider(port)).zone.list()).rejects.toThrow("the reply is malformed");
  });

  test("leaves nothing of a host that failed in what the next one gives", async () => {
    const ports = [await startScripted(transferOf([SOA, WWW])), await startScripted(transferOf([SOA, SOA]))];
    expect(linesOf(await (await openProvider(ports)).zone.list())).toEqual([]);
  });

  function endless({ send, socket }) {
    const more = () => socket.writable && (send({ answer: Array(50).fill(WWW) }) ? setImmediate(more) : undefined);
    send({ answer: [SOA] });
    socket.on("drain", more);
    more();
  }

  test.for([
    { limit: { maxRecords: 1000 }, script: endless, says: "more than the limit of 1,000 records" },
    { limit: { maxBytes: MIB / 16 }, script: endless, says: "larger than the limit of 0.0625 MiB" },
    { limit: { maxMs: 20 }, script: endless, says: "the transfer took more than 20ms" },
    { limit: { silenceMs: 20 }, script: () => {}, says: "the reply took more than 20ms" },
  ])("that never ends stops at $limit", async ({ limit, script, says }) => {
    const port = await startScripted(script);
    const key = keyOf("publish", { name: parseLowerName("publish") });
    const dial = () => connect(port, "127.0.0.1");
    const connection = new SignedConnection({ dial, key, connectMs: 20_000, silenceMs: 20_000, ...limit });
    onTestFinished(() => connection.close());
    const limits = { maxRecords: Infinity, maxBytes: Infinity, maxMs: Infinity, ...limit };
    await expect(transferZone(connection, parseLowerName("example.org"), limits, () => {})).rejects.toThrow(says);
  });

  test("does not wait for ever for a TLS handshake", async () => {
    const proxy = await startProxy(await startScripted(() => {}));
    onTestFinished(proxy.close);
    proxy.silence();
    const connection = new SignedConnection({ dial: () => connectTls(proxy.port, "127.0.0.1"), connectMs: 20 });
    onTestFinished(() => connection.close());
    await expect(connection.send(message({}))).rejects.toThrow("connecting took more than 20ms");
  });

  test.for(["stopped", "closed"])("ends at once, and asks no other host, when the provider is %s", async (how) => {
    let asked = 0;
    const port = await startScripted(() => {
      asked++;
      if (how === "stopped") stop.abort();
      else provider.close();
    });
    const { zone, provider, stop } = await openProvider([port, port]);
    await expect(zone.list()).rejects.toThrow(/aborted|cancelled/);
    expect(asked).toBe(1);
  });
});

describe("an update", () => {
  test.for([
    { reply: "none", script: ({ socket }) => socket.end(), name: "Error" },
    { reply: "an unsigned NOERROR", script: ({ send }) => send({}, { skip: true }), name: "Error" },
    { reply: "an unsigned REFUSED", script: ({ send }) => send({ rcode: "REFUSED" }, { skip: true }), name: "Error" },
    { reply: "under another secret", script: ({ send }) => send({}), secret: "other", name: "Error" },
    { reply: "NOTIMP", script: ({ send }) => send({ rcode: "NOTIMP" }), name: "Error" },
    { reply: "FORMERR", script: ({ send }) => send({ rcode: "FORMERR", question: undefined }), name: "Refusal" },
  ])("whose reply is $reply fails with $name", async ({ script, secret, name }) => {
    const { zone } = await openProvider(await startScripted(script, keyOf("publish", secret && { secret })));
    expect((await failureOf(zone.write(BATCH))).name).toBe(name);
  });

  test("may be answered with a copy of itself", async () => {
    const port = await startScripted(({ wire, sendBytes }) => {
      const copy = Buffer.from(wire.subarray(0, wire.lastIndexOf("\x07publish\0")));
      copy[2] |= 0x80;
      copy[11] = 0;
      sendBytes(copy);
    });
    await expect((await openProvider(port)).zone.write(BATCH)).resolves.toBeUndefined();
  });
});

describe("queries", () => {
  const answerTo = ({ question }) => (question.type === RecordType.SOA ? { answer: [SOA] } : { rcode: "NXDOMAIN" });
  const NAMES = Array.from({ length: 10 }, (_, at) => `n${at}.example.org`);
  const lookUp = async (script) =>
    (await openProvider(await startScripted(script), { usesTransfers: false })).zone.lookUp(NAMES);

  test("go on when the server hangs up after each answer, and ask for no recursion", async () => {
    const flags = [];
    await lookUp(({ request, send, socket }) => {
      if (!socket.writable) return;
      flags.push(request.flags);
      send(answerTo(request));
      socket.end();
    });
    expect(flags).toEqual(Array(NAMES.length + 1).fill(0));
  });

  test.for([
    { fault: "fails", spoil: ({ send }) => send({ rcode: "SERVFAIL" }), says: "SERVFAIL for n7.example.org CNAME" },
    {
      fault: "comes from a cache",
      spoil: ({ send }) => send({ rcode: "NXDOMAIN", flags: Flag.QR }),
      says: "not authoritative",
    },
    { fault: "never comes", spoil: ({ socket }) => socket.end(), says: "closed the connection" },
  ])("fail together if one answer $fault", async ({ spoil, says }) => {
    const script = (asked) =>
      asked.request.question.name.includes("n7") ? spoil(asked) : asked.send(answerTo(asked.request));
    await expect(lookUp(script)).rejects.toThrow(says);
  });
});
