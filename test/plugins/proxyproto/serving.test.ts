import { once } from "node:events";
import { Duplex } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import { connect as connectTls } from "node:tls";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { checkCorefile } from "../../../src/check/index.ts";
import { frame } from "../../../src/net/frames.ts";
import { certificates, describeWithOpenssl } from "../../support/certificates.ts";
import { packetsOn, readReply } from "../../support/client.ts";
import { startPortolan } from "../../support/process.ts";
import { serve } from "../../support/serve.ts";
import { startUpstream } from "../../support/upstream.ts";
import { askOn, NONE, open, query, seen, udpPeer } from "./clients.ts";
import { LOCAL, padding, v1, v2 } from "./headers.ts";

const ALLOW = "allow 127.0.0.1/32";
const CLIENT = v2("192.0.2.7");
const block = (options, rest = "whoami") => `proxyproto {\n${options}\n}\n${rest}`;
const warnings = ({ log }) => log.filter((line) => line.includes("dropping"));

describe("options", () => {
  test.for([
    ["proxyproto on", "takes no arguments"],
    [block("allow 192.0.2.1"), 'Corefile:3: "192.0.2.1" is not a CIDR; write "192.0.2.1/32"'],
    [block("allow 192.0.2.0/33"), "is not a CIDR"],
    [block("default"), "takes 1 argument"],
    [block("default require"), "is not allowed here"],
    [block("udp_session_tracking"), "at least 1 argument"],
    [block("udp_session_tracking 5"), "is not a duration"],
    [block("udp_session_tracking 5s 0"), "is not in range"],
    [block("udp_session_tracking 5s 1 2"), "at most 2 arguments"],
    [block("alow 192.0.2.0/24"), 'did you mean "allow"'],
  ])("refuses %j", ([text, message]) => expect(serve(text)).rejects.toThrow(message));

  test.for([
    ["", true],
    ["allow", true],
    ["default reject", true],
    ["default use", false],
    [ALLOW, false],
  ])("for %j, says that no header is believed: %s", async ([options, warns]) => {
    const findings = JSON.stringify(await checkCorefile(`. {\n${block(options)}\n}`));
    expect(/no header is believed.*allow CIDR.*default use/.test(findings)).toBe(warns);
  });
});

test.for([
  [ALLOW, "127.0.0.1", "A 192.0.2.7"],
  [ALLOW, "127.0.0.2", "A 127.0.0.2"],
  ["allow ::ffff:127.0.0.0/104", "127.0.0.2", "A 192.0.2.7"],
  ["allow 10.0.0.0/8 127.0.0.2/32\n}\nproxyproto {\nallow ::1/128\ndefault reject", "127.0.0.2", "A 192.0.2.7"],
  ["", "127.0.0.1", "A 127.0.0.1"],
  ["default USE", "127.0.0.2", "A 192.0.2.7"],
  [`${ALLOW}\ndefault use`, "127.0.0.2", "A 192.0.2.7"],
  [`${ALLOW}\ndefault ignore`, "127.0.0.2", "A 127.0.0.2"],
  [`${ALLOW}\ndefault reject`, "127.0.0.2", "dropped"],
])("under %j a header from %s gives %s, and none is needed", async ([options, from, expected]) => {
  const { port } = await serve(block(options));
  const peer = await udpPeer(port, from);
  expect([await peer.outcome(CLIENT, query()), await askOn(open(port, from), CLIENT)]).toEqual([expected, expected]);
  expect([await peer.ask(), await askOn(open(port, from))]).toEqual([`A ${from}`, `A ${from}`]);
});

test("under `default skip` a header is taken for the start of a message", async () => {
  const { port } = await serve(block(`${ALLOW}\ndefault skip`));
  expect(await (await udpPeer(port, "127.0.0.2")).outcome(CLIENT, query())).toBe("NOTIMP");
  // The signature starts with the length 0x0d0a.
  const socket = open(port, "127.0.0.2").end(Buffer.concat([CLIENT], 2 + 0x0d0a));
  expect(readReply((await packetsOn(socket).next()).value).rcode).toBe("FORMERR");
});

describe("datagrams", () => {
  test("give the client's family and port, whatever the proxy's are", async () => {
    const peer = await udpPeer((await serve(block(ALLOW))).port);
    expect(readReply(await peer.exchange(CLIENT)).additional).toEqual([
      "a.test. 0 IN A 192.0.2.7",
      "_udp.a.test. 0 IN SRV 0 0 4711 .",
    ]);
    expect(await peer.ask(v2("2001:db8::7", { tlvs: padding(9000) }))).toBe("AAAA 2001:db8::7");
    expect(await peer.ask(v2("::ffff:192.0.2.8"))).toBe("A 192.0.2.8");
    expect(await peer.ask(LOCAL)).toBe("A 127.0.0.1");
  });

  test.for([
    ["version 1", [v1("TCP4 192.0.2.7 192.0.2.53 1 53"), query()], "a datagram takes only version 2"],
    ["a TCP family", [v2("192.0.2.7", { protocol: 1 }), query()], "its address family is not UDP"],
    ["no family", [v2(undefined), query()], "its address family is not UDP"],
    ["an unknown command", [v2("192.0.2.7", { first: 0x2f }), query()], "it has the unknown command 15"],
    ["half an address", [CLIENT.subarray(0, 18)], "its header is cut short"],
    ["half a TLV", [v2("192.0.2.7", { tlvs: padding(99) }).subarray(0, 50)], "its header is cut short"],
  ])("with %s are dropped with a warning", async ([, parts, problem]) => {
    const server = await serve(block(ALLOW));
    const peer = await udpPeer(server.port);
    expect(await peer.outcome(...parts)).toBe("dropped");
    expect(warnings(server)).toEqual([
      `[WARNING] dropping invalid Proxy Protocol packet from 127.0.0.1:${peer.port}: ${problem}`,
    ]);
  });

  test("that are rejected cannot fill the log, and the next line counts them", async () => {
    const server = await serve(block(`${ALLOW}\ndefault reject`));
    const peer = await udpPeer(server.port, "127.0.0.2");
    const clock = vi.spyOn(performance, "now").mockReturnValue(performance.now());
    onTestFinished(() => clock.mockRestore());
    for (let count = 0; count < 50; count++) await peer.outcome(CLIENT);
    expect(warnings(server)).toHaveLength(20);
    clock.mockReturnValue(performance.now() + 1500);
    await peer.outcome(CLIENT);
    expect(warnings(server).at(-1)).toMatch(/not allowed to send a header \(and 30 more/);
  });

  test("get a forwarded reply back to the proxy", async () => {
    const { address } = await startUpstream();
    const peer = await udpPeer((await serve(block(ALLOW, `forward . ${address}`))).port);
    expect(readReply(await peer.exchange(v2("2001:db8::7"))).answer[0]).toMatch(/A 192.0.2.1$/);
  });
});

test("a plain query whose id or length starts as a header does is answered", async () => {
  const { port } = await serve(block("default reject"));
  const peer = await udpPeer(port);
  for (const start of ["\r\n\r\n", "PROX"].map((text) => Buffer.from(text))) {
    expect(await peer.outcome(query("a.test", { id: start.readUInt16BE() }))).toBe("A 127.0.0.1");
    const padded = (bytes) => query("a.test", { id: start.readUInt16BE(2), options: [{ code: 12, data: bytes }] });
    const message = padded("\0".repeat(start.readUInt16BE() - padded("").length));
    expect(frame(message).subarray(0, 4)).toEqual(start);
    expect(await askOn(open(port), NONE, message)).toBe("A 127.0.0.1");
  }
});

describe("udp_session_tracking", () => {
  test("takes a peer's last header for its later datagrams, and no other peer's", async () => {
    const server = await serve(block(`${ALLOW}\nudp_session_tracking 1h`));
    const [peer, other] = [await udpPeer(server.port), await udpPeer(server.port)];
    expect(await peer.outcome(CLIENT)).toBe("dropped");
    expect([await peer.ask(), await other.ask()]).toEqual(["A 192.0.2.7", "A 127.0.0.1"]);
    await peer.ask(v2("192.0.2.8"));
    expect([await peer.ask(LOCAL), await peer.ask()]).toEqual(["A 127.0.0.1", "A 192.0.2.8"]);
    expect(warnings(server)).toEqual([]);
  });

  test.for([
    ["is off", ALLOW],
    ["has no time", `${ALLOW}\nudp_session_tracking 0s`],
    ["has run out", `${ALLOW}\nudp_session_tracking 1ns`],
    ["would be of a peer that is not allowed", "allow 10.0.0.0/8\nudp_session_tracking 1h"],
  ])("remembers nothing if it %s", async ([, options]) => {
    const peer = await udpPeer((await serve(block(options))).port);
    await peer.ask(CLIENT);
    expect(await peer.ask()).toBe("A 127.0.0.1");
  });

  test("forgets the peer that was used least recently", async () => {
    const { port } = await serve(block(`${ALLOW}\nudp_session_tracking 1h 2`));
    const peers = [await udpPeer(port), await udpPeer(port), await udpPeer(port)];
    await peers[0].ask(v2("192.0.2.10"));
    await peers[1].ask(v2("192.0.2.11"));
    await peers[0].ask();
    await peers[2].ask(v2("192.0.2.12"));
    expect(await Promise.all(peers.map(({ ask }) => ask()))).toEqual(["A 192.0.2.10", "A 127.0.0.1", "A 192.0.2.12"]);
  });

  test("keeps its sessions through reloads, but not for a peer that is allowed no more", async () => {
    const server = await serve(block(`${ALLOW}\nudp_session_tracking 1h`));
    const peer = await udpPeer(server.port);
    await peer.ask(CLIENT);
    await expect(server.reload(block("allow 10.0.0.0/8", "tls no.crt no.key"))).rejects.toThrow("no.crt");
    await server.reload(block(`${ALLOW}\nudp_session_tracking 2h 5`));
    expect(await peer.ask()).toBe("A 192.0.2.7");
    await server.reload(block("allow 10.0.0.0/8\nudp_session_tracking 2h 5"));
    expect(await peer.ask()).toBe("A 127.0.0.1");
  });
});

describe("streams", () => {
  test.for([
    ["version 1", v1("TCP6 2001:db8::7 ::1 4711 53"), "AAAA 2001:db8::7"],
    ["the largest header", v2("192.0.2.7", { protocol: 1, tlvs: padding(65_520) }), "A 192.0.2.7"],
    ["UNKNOWN", v1("UNKNOWN"), "A 127.0.0.1"],
    ["LOCAL", LOCAL, "A 127.0.0.1"],
    ["a bad header", v1("TCP4 nonsense"), "dropped"],
  ])("with %s", async ([, header, expected]) => {
    const server = await serve(block(ALLOW));
    expect(await askOn(open(server.port), header)).toBe(expected);
    expect(warnings(server)).toHaveLength(Number(expected === "dropped"));
  });

  test("keep the client for every query, after a header that came byte by byte", async () => {
    const socket = open((await serve(block(ALLOW))).port);
    await once(socket, "connect");
    for (const byte of v1("TCP4 192.0.2.7 192.0.2.53 4711 53")) await nextTurn(socket.write(Buffer.of(byte)));
    socket.end(Buffer.concat(Array.from({ length: 9 }, () => frame(query()))));
    const clients = [];
    for await (const reply of packetsOn(socket)) clients.push(seen(reply));
    expect(clients).toEqual(Array(9).fill("A 192.0.2.7"));
  });

  test("have one read timeout for the header and the first query together", async () => {
    const server = await serve(block(ALLOW, "timeouts {\nread 1h\n}\nwhoami"));
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    const [now, passed] = [performance.now.bind(performance), { ms: 0 }];
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + passed.ms);
    onTestFinished(() => {
      vi.useRealTimers();
      clock.mockRestore();
    });
    const [dripping, late] = [open(server.port), open(server.port)];
    const closed = Promise.all([dripping, late].map((socket) => once(socket.resume(), "close")));
    const writeAndWait = async (forDripping, forLate) => {
      dripping.write(forDripping);
      late.write(forLate);
      // Once a later connection has been answered, the server has read these.
      await askOn(open(server.port));
      passed.ms += 31 * 60_000;
      vi.advanceTimersByTime(31 * 60_000);
    };
    await writeAndWait("PRO", "PROXY ");
    await writeAndWait("XY ", "UNKNOWN\r\n");
    expect(await closed).toEqual([[false], [false]]);
  });

  test("that still wait for a header are closed with the server", async () => {
    const server = await serve(block(ALLOW, "timeouts {\nread 1h\n}\nwhoami"));
    const closed = once(open(server.port).resume(), "close");
    await askOn(open(server.port));
    await server.close();
    expect(await closed).toEqual([false]);
  });
});

describeWithOpenssl("proxyproto before TLS", () => {
  test("takes a header that comes in one segment with the hello", async () => {
    const corefile = `tls://.:{$PORT} {\n${block(ALLOW, "tls server.crt server.key\nwhoami")}\n}`;
    const socket = open((await serve(corefile, { files: certificates() })).port);
    const unsent = [CLIENT];
    const wire = new Duplex({
      read() {},
      write: (bytes, _, done) => socket.write(Buffer.concat([...unsent.splice(0), bytes]), done),
    });
    socket.on("data", (bytes) => wire.push(bytes));
    const secure = connectTls({ socket: wire, servername: "dns.example", ca: certificates()["ca.crt"] });
    expect(await askOn(secure)).toBe("A 192.0.2.7");
  });
});

test("acl and view go by the client", async () => {
  const { port } =
    await serve(`. {\nview inner {\nexpr incidr(client_ip(), '10.0.0.0/8')\n}\ntemplate ANY ANY {\nrcode NXDOMAIN\n}\n}
    . {\n${block(ALLOW, "acl {\nblock net 192.0.2.7\n}\nwhoami")}\n}`);
  const peer = await udpPeer(port);
  const outcomes = [];
  for (const client of ["10.0.0.1", "192.0.2.7", "192.0.2.8"]) outcomes.push(await peer.outcome(v2(client), query()));
  expect(outcomes).toEqual(["NXDOMAIN", "REFUSED", "A 192.0.2.8"]);
});

test.for(["on", "checked"])(
  "with the memo %s, repeats are logged as their own client's through reloads",
  async (memoMode) => {
    const rest = 'log . "from {remote}"\nhosts {\n192.0.2.1 a.test\n}';
    const server = await serve(rest, { memoMode });
    const peer = await udpPeer(server.port);
    const expectLogged = async (headers, clients) => {
      server.log.length = 0;
      for (const header of headers) expect(readReply(await peer.exchange(header)).answer).toHaveLength(1);
      const logged = () => server.log.flatMap((line) => /from (\S+)$/.exec(line)?.[1] ?? []);
      await expect.poll(logged, { interval: 5 }).toEqual(clients);
    };
    const [own, seven, eight] = ["127.0.0.1", "192.0.2.7", "192.0.2.8"];
    await expectLogged([NONE, NONE], [own, own]);
    await server.reload(block(ALLOW, rest));
    await expectLogged([CLIENT, CLIENT, NONE, v2(eight), NONE], [seven, seven, own, eight, own]);
    await server.reload(block(`${ALLOW}\nudp_session_tracking 1h`, rest));
    await expectLogged([NONE, NONE, CLIENT, NONE, NONE], [own, own, seven, seven, seven]);
    await server.reload(rest);
    await expectLogged([NONE, NONE], [own, own]);
    expect(readReply(await peer.exchange(CLIENT)).rcode).toBe("NOTIMP");
  },
);

test("a header never gets a reply that was remembered for the same bytes under another id, or peer", async () => {
  const { port } = await serve(block(`${ALLOW}\ndefault reject`, "hosts {\n192.0.2.1 a.test\n}"));
  const [proxy, stranger] = [await udpPeer(port), await udpPeer(port, "127.0.0.2")];
  const lookAlike = Buffer.from(CLIENT).fill(0, 0, 2);
  for (let count = 0; count < 3; count++) {
    expect(readReply(await proxy.exchange(lookAlike)).rcode).toBe("NOTIMP");
    expect(readReply(await proxy.exchange(CLIENT)).answer).toHaveLength(1);
    expect(await stranger.outcome(CLIENT, query())).toBe("dropped");
  }
});

test.for([
  { how: "in two threads", more: "multisocket 2", noNative: "" },
  { how: "without the addon", more: "", noNative: "1" },
])("serves $how", async ({ more, noNative }) => {
  const corefile = block(`${ALLOW}\nudp_session_tracking 1h`, `${more}\nwhoami`);
  const { port } = await startPortolan(corefile, { env: { PORTOLAN_NO_NATIVE: noNative } });
  for (let count = 0; count < 8; count++) {
    const peer = await udpPeer(port);
    const clients = [await peer.ask(v2("2001:db8::7")), await peer.ask(), await askOn(open(port), CLIENT)];
    expect(clients).toEqual(["AAAA 2001:db8::7", "AAAA 2001:db8::7", "A 192.0.2.7"]);
  }
});
