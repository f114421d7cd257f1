import { PassThrough } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatSocketAddress } from "../../../src/dns/ip.ts";
import { Registry } from "../../../src/metrics/registry.ts";
import { NOBODY } from "../../../src/net/peer.ts";
import { readHeader } from "../../../src/plugins/proxyproto/header.ts";
import { HeaderReader } from "../../../src/plugins/proxyproto/reader.ts";
import { Sessions } from "../../../src/plugins/proxyproto/sessions.ts";
import { PreambleCutter, StreamPreambles } from "../../../src/server/listeners/stream-preambles.ts";
import { LOCAL, padding, v1, v2 } from "./headers.ts";

const LONGEST_IP = Array(8).fill("ffff").join(":");
const GOOD = [
  ["TCP4", v1("TCP4 192.0.2.7 192.0.2.53 4711 53"), "tcp 192.0.2.7:4711"],
  ["TCP6", v1("TCP6 2001:DB8::7 ::1 0 65535"), "tcp [2001:db8::7]:0"],
  ["a mapped TCP6", v1("TCP6 ::ffff:192.0.2.7 ::ffff:192.0.2.53 1 53"), "tcp 192.0.2.7:1"],
  ["UNKNOWN", v1("UNKNOWN"), undefined],
  ["the longest line", v1(`UNKNOWN ${LONGEST_IP} ${LONGEST_IP} 65535 65535`), undefined],
  ["UDP over IPv4", v2("192.0.2.7"), "udp 192.0.2.7:4711"],
  ["TCP over IPv6", v2("2001:db8::7", { protocol: 1 }), "tcp [2001:db8::7]:4711"],
  ["a mapped address", v2("::ffff:192.0.2.7"), "udp 192.0.2.7:4711"],
  ["TLVs", v2("192.0.2.7", { tlvs: padding(300) }), "udp 192.0.2.7:4711"],
  ["LOCAL", LOCAL, undefined],
  ["LOCAL with addresses", v2("192.0.2.7", { first: 0x20 }), undefined],
  ["LOCAL with an unknown family", v2(undefined, { first: 0x20, family: 0xff }), undefined],
  ["UNSPEC", v2(undefined), undefined],
  ["a Unix socket", v2(undefined, { family: 0x31, tlvs: Buffer.alloc(216) }), undefined],
];

test.for(GOOD)("reads %s", ([, header, expected]) => {
  const { length, source } = readHeader(Buffer.concat([Buffer.from("xx"), header, Buffer.from("more\r\n")]), 2);
  expect([length, source && `${source.transport} ${formatSocketAddress(source)}`]).toEqual([header.length, expected]);
});

test.for([
  ["a bare LF", Buffer.from("PROXY UNKNOWN\n"), "CRLF"],
  ["a line without end", v1(`UNKNOWN ${"x".repeat(92)}`), "over 107 bytes"],
  ["another protocol", v1("UDP4 192.0.2.7 192.0.2.53 1 53"), "not TCP4"],
  ["a longer word than UNKNOWN", v1("UNKNOWNS"), "not TCP4"],
  ["a missing port", v1("TCP4 192.0.2.7 192.0.2.53 1"), "not TCP4"],
  ["a port with a leading zero", v1("TCP4 192.0.2.7 192.0.2.53 01 53"), "not TCP4"],
  ["a port out of range", v1("TCP4 192.0.2.7 192.0.2.53 1 65536"), "above 65535"],
  ["an octal address", v1("TCP4 192.0.2.07 192.0.2.53 1 53"), "not IPv4"],
  ["mixed families", v1("TCP6 ::1 192.0.2.53 1 53"), "not IPv6"],
  ["version 3", v2("192.0.2.7", { first: 0x31 }), "version 3"],
  ["command 2", v2("192.0.2.7", { first: 0x22 }), "command 2"],
  ["family 4", v2("192.0.2.7", { family: 0x41 }), "address family"],
  ["protocol 3", v2("192.0.2.7", { protocol: 3 }), "address family"],
  ["IPv4's length for IPv6", v2("192.0.2.7", { family: 0x22 }), "too short"],
])("refuses %s", ([, header, problem]) => expect(readHeader(header).problem).toContain(problem));

test.for(["POST /dns-query", "PRI * HTTP/2.0", "PROX\0", "\r\n\r\n\0\r\nQUIT\0", "\x16\x03\x01"])(
  "finds none in %j",
  (text) => expect(readHeader(Buffer.from(text)).kind).toBe("absent"),
);

test("a stream gives the same client and bytes however it is cut, though each piece's memory is used again", () => {
  const reader = new HeaderReader({ allowed: [], otherwise: "use" }, new Sessions(), undefined);
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const property = fc.property(fc.constantFrom(...GOOD), sizes, ([, header, expected], each) => {
    const stream = Buffer.concat([header, Buffer.from("the query")]);
    const cutter = new PreambleCutter(reader, NOBODY);
    let [cut, at] = ["incomplete", 0];
    for (let count = 0; cut === "incomplete" && at < stream.length; count++) {
      const piece = Buffer.from(stream.subarray(at, at + each[count % each.length]));
      at += piece.length;
      cut = cutter.take(piece);
      if (cut === "incomplete") piece.fill(0);
    }
    expect(formatSocketAddress(cut.client)).toBe(expected?.slice(4) ?? "0.0.0.0:0");
    expect(`${cut.rest}${stream.subarray(at)}`).toBe("the query");
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("the oldest of the connections that wait for a header goes when there are too many", () => {
  const metrics = new Registry();
  const preambles = new StreamPreambles({ config: { timeouts: { readMs: 60_000 } } }, metrics);
  const sockets = Array.from({ length: 4097 }, () => new PassThrough());
  for (const socket of sockets) preambles.accept(socket, NOBODY, undefined);
  const closed = sockets.flatMap(({ destroyed }, at) => (destroyed ? [at] : []));
  preambles.close();
  expect([closed, metrics.dropped("tcp_connections").read(), preambles.size]).toEqual([[0], [1], 0]);
});

test("a session ends when it has been unused for its time", () => {
  const [sessions, limits] = [new Sessions(), { idleMs: 100, maxPeers: 1 }];
  sessions.remember(NOBODY, "client", 0, limits);
  expect([99, 198, 298].map((nowMs) => sessions.recall(NOBODY, nowMs, limits))).toEqual([
    "client",
    "client",
    undefined,
  ]);
});
