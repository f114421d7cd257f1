import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { connect as connectHttp2 } from "node:http2";
import { request as httpsRequest } from "node:https";
import { connect as connectTcp } from "node:net";
import { join } from "node:path";
import { Duplex } from "node:stream";
import { buffer } from "node:stream/consumers";
import { connect } from "node:tls";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { Flag } from "../../src/dns/codes.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { frame } from "../../src/net/frames.ts";
import { certificates, describeWithOpenssl, identity } from "../support/certificates.ts";
import { packetsOn, queryFor, readReply } from "../support/client.ts";
import { gist, startHeldUpstream, times } from "../support/forwarding.ts";
import { startPortolan } from "../support/process.ts";
import { describeWith } from "../support/programs.ts";
import { freePort } from "../support/scratch.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const WAIT = { timeout: 10_000 };
const QUERY = encodeMessage(queryFor("a.example A"));
const TLS = "tls server.crt server.key ca.crt";
const trust = () => ({ host: "127.0.0.1", ca: certificates()["ca.crt"] });

async function listen(scheme, lines = TLS, upstream = undefined) {
  const { address } = upstream ?? (await startUpstream());
  return serve(`${scheme}://.:{$PORT} {\n${lines}\nforward . ${address}\n}`, { files: certificates() });
}

function ownedByTest(connection) {
  onTestFinished(() => void connection.destroy());
  return connection.on("error", () => {});
}

const openTls = (port, options) => ownedByTest(connect({ ...trust(), port, ...options }));
const openHttp2 = (port) => ownedByTest(connectHttp2(`https://127.0.0.1:${port}`, trust()));
const closing = (connection) => new Promise((resolve) => connection.on("close", resolve).resume?.());

async function subjectAt(port) {
  const socket = openTls(port);
  await once(socket, "secureConnect");
  return socket.getPeerCertificate().subject.CN;
}

function clientHello() {
  return new Promise((write) => ownedByTest(connect({ socket: new Duplex({ read() {}, write }) })));
}

async function askOn(socket) {
  socket.write(frame(encodeMessage(queryFor("a.example A"))));
  const { value } = await packetsOn(socket)
    .next()
    .catch(() => ({}));
  return value ? gist(readReply(value)) : "closed";
}

async function overHttp1(port, { method = "POST", path = "/dns-query", body }, request = httpsRequest) {
  const [response] = await once(
    request({ ...trust(), port, method, path, agent: false })
      .on("error", () => {})
      .end(body),
    "response",
  );
  return { status: response.statusCode, headers: response.headers, body: await buffer(response) };
}

async function overHttp2(port, { method = "POST", path = "/dns-query", body }, session = openHttp2(port)) {
  const stream = session.request({ ":method": method, ":path": path });
  const [headers] = await once(stream.end(body), "response");
  return { status: headers[":status"], headers, body: await buffer(stream) };
}

describeWithOpenssl("tls", () => {
  test.for([
    ["nocert", "served served served"],
    ["request", "served served served"],
    ["require", "closed served served"],
    ["verify_if_given", "served closed served"],
    ["require_and_verify", "closed closed served"],
  ])("client_auth %s, for no certificate, a stranger's and a good one: %s", async ([mode, expected]) => {
    const { port } = await listen("tls", `${TLS} {\nclient_auth ${mode}\n}`);
    const results = await Promise.all(
      [{}, identity("stranger"), identity("client")].map((each) => askOn(openTls(port, each))),
    );
    expect(results.join(" ").replaceAll("192.0.2.1", "served")).toBe(expected);
  });

  test.for([
    ["tls server.crt", "Corefile:2: tls takes at least 2 arguments"],
    ["tls {\nacme dns.example\n}", 'Corefile:3: the option "acme" is not supported'],
    ["tls missing.crt server.key", /Corefile:2: cannot read .*missing.crt: no such file/],
    ["tls server.key server.crt", '"server.key" holds no usable certificate'],
    ["tls server.crt server.crt", '"server.crt" holds no usable private key'],
    ["tls server.crt client.key", 'the key in "client.key" does not belong to the certificate'],
    ["tls server.crt server.key ca.key", '"ca.key" holds no usable certificate'],
    [`${TLS} {\nkeylog no/such/folder\n}`, "Corefile:3: cannot write"],
  ])("refuses %j", async ([lines, message]) => {
    await expect(listen("tls", lines)).rejects.toThrow(message);
  });

  test("a reload brings the new certificate, keeps open connections, and survives a broken file", async () => {
    const server = await listen("tls", `${TLS}\ntimeouts {\nread 30s\n}`);
    const subject = async (socket) => once(socket, "secureConnect").then(() => socket.getPeerCertificate().subject.CN);
    const before = openTls(server.port);
    expect(await subject(before)).toBe("server");
    server.write("server.crt", `\uFEFF${identity("renewed").cert.replaceAll("\n", "\r\n")}`);
    await expect(server.reload()).rejects.toThrow("does not belong");
    expect(await subject(openTls(server.port))).toBe("server");
    server.write("server.key", identity("renewed").key);
    await server.reload();
    expect(await subject(openTls(server.port))).toBe("renewed");
    expect(await askOn(before)).toBe("192.0.2.1");
  });

  test("follows its files, and keeps the last good pair while they disagree or are cut short", async () => {
    const server = await listen("tls");
    const complaints = () => server.log.filter((line) => line.includes("keeping the last good TLS files"));
    server.write("server.crt", identity("renewed").cert);
    await expect.poll(complaints, WAIT).toEqual([expect.stringContaining("does not belong")]);
    expect(await subjectAt(server.port)).toBe("server");
    server.write("server.key", identity("renewed").key);
    server.write("ca.crt", certificates()["stranger.crt"] + certificates()["ca.crt"].slice(0, 200));
    await expect.poll(complaints, WAIT).toEqual([expect.anything(), expect.stringContaining('"ca.crt" is cut short')]);
    await expect(server.reload()).rejects.toThrow("is cut short");
    expect(await subjectAt(server.port)).toBe("server");
    server.write("ca.crt", certificates()["ca.crt"]);
    await expect.poll(() => subjectAt(server.port), WAIT).toBe("renewed");
  });

  test("every thread follows the certificate", async () => {
    const corefile = "tls://.:{$PORT} {\nmultisocket 3\ntls server.crt server.key\n}";
    const server = await startPortolan(corefile, { files: certificates() });
    server.write("server.crt", identity("renewed").cert);
    server.write("server.key", identity("renewed").key);
    const subjects = async () => new Set(await Promise.all(times(20, () => subjectAt(server.port))));
    await expect.poll(subjects, WAIT).toEqual(new Set(["renewed"]));
  });

  test("resumes a session across a reload, but not once the client's authority has gone", async () => {
    const server = await listen("tls", `${TLS} {\nclient_auth require_and_verify\n}`);
    const [session] = await once(openTls(server.port, identity("client")).resume(), "session");
    const resume = async () => {
      const socket = openTls(server.port, { ...identity("client"), session });
      await once(socket, "secureConnect").catch(() => {});
      return { isResumed: socket.isSessionReused(), answer: await askOn(socket) };
    };
    await server.reload();
    expect(await resume()).toEqual({ isResumed: true, answer: "192.0.2.1" });
    server.write("ca.crt", certificates()["stranger.crt"]);
    await expect.poll(resume, WAIT).toMatchObject({ answer: "closed" });
  });

  test.for(["tls", "https"])("%s answers hellos that come together one at a time", async (scheme) => {
    const { port } = await listen(scheme, `${TLS}\ntimeouts {\nread 1m\n}`);
    const hello = await clientHello();
    const sockets = times(40, () => ownedByTest(connectTcp(port, "127.0.0.1")));
    await Promise.all(sockets.map((socket) => new Promise((resolve) => socket.write(hello.subarray(0, 9), resolve))));
    await subjectAt(port);
    // The server shares this event loop, so the pass in which each reply arrives shows when it was made.
    let pass = 0;
    let counter = setImmediate(function count() {
      pass++;
      counter = setImmediate(count);
    });
    onTestFinished(() => clearImmediate(counter));
    const passes = sockets.map((socket) => once(socket, "data").then(() => pass));
    for (const socket of sockets) socket.write(hello.subarray(9));
    expect(new Set(await Promise.all(passes)).size).toBeGreaterThan(30);
  });

  test("does not time a client out while it waits for its turn", async () => {
    const { port } = await listen("tls", `${TLS}\ntimeouts {\nread 1s\n}`);
    const hello = await clientHello();
    const sockets = times(30, () => ownedByTest(connectTcp(port, "127.0.0.1")));
    const outcomes = sockets.map(async (socket) => {
      socket.write(hello);
      const outcome = await new Promise((resolve) => socket.on("data", () => resolve("served")).on("close", resolve));
      // Other work of the server's, which in all outlasts the timeout.
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 60);
      return outcome;
    });
    expect(await Promise.all(outcomes)).toEqual(times(30, () => "served"));
  });

  test("of two in a block the last counts, and the first gets a warning", async () => {
    const server = await listen("tls", `tls stranger.crt stranger.key\n${TLS}`);
    expect(await askOn(openTls(server.port))).toBe("192.0.2.1");
    expect(server.log.join("\n")).toContain("Corefile:2: only the last tls");
  });

  test("keylog writes secrets, and warns", async () => {
    const server = await listen("tls", `${TLS} {\nkeylog secrets\n}`);
    await askOn(openTls(server.port));
    expect(readFileSync(join(server.directory, "secrets"), "utf8")).toMatch(/^CLIENT_TRAFFIC_SECRET_0 \w+ \w+$/m);
    expect(server.log.join("\n")).toContain("[WARNING] plugin/tls: writing TLS secrets");
  });

  test("answers a client that has closed its side", async () => {
    const socket = openTls((await listen("tls")).port).end(frame(encodeMessage(queryFor("a.example A"))));
    expect(gist(readReply((await buffer(socket)).subarray(2)))).toBe("192.0.2.1");
  });

  test.for([
    { offered: ["h2", "dot"], agreed: "dot" },
    { offered: ["h2"], agreed: false },
    { offered: undefined, agreed: false },
  ])("serves a client whose ALPN offers $offered, and agrees on $agreed", async ({ offered, agreed }) => {
    const socket = openTls((await listen("tls")).port, { ALPNProtocols: offered });
    expect([await askOn(socket), socket.alpnProtocol]).toEqual(["192.0.2.1", agreed]);
  });

  test("without the directive, the listeners serve plain TCP and HTTP", async () => {
    expect(gist(await (await listen("tls", "")).ask("a.example A", { tcp: true }))).toBe("192.0.2.1");
    const { body } = await overHttp1((await listen("https", "")).port, { body: QUERY }, httpRequest);
    expect(gist(readReply(body))).toBe("192.0.2.1");
  });

  test.for(["tls", "https"])("%s closes connections that are mute or speak no TLS, and serves on", async (scheme) => {
    const { port } = await listen(scheme, `${TLS}\ntimeouts {\nread 1s\n}`);
    const plain = () => ownedByTest(connectTcp(port, "127.0.0.1"));
    await Promise.all(
      [plain(), plain().end(QUERY), openTls(port), openTls(port, { ALPNProtocols: ["h2"] })].map(closing),
    );
    const result =
      scheme === "tls" ? await askOn(openTls(port)) : gist(readReply((await overHttp2(port, { body: QUERY })).body));
    expect(result).toBe("192.0.2.1");
  });
});

describeWithOpenssl("https://", () => {
  const versions = [
    { version: "1.1", send: overHttp1 },
    { version: "2", send: overHttp2 },
  ];
  const dns = `dns=${QUERY.toString("base64url")}`;
  const requests = [
    { what: "POST", body: QUERY, status: 200 },
    { what: "GET", method: "GET", path: `/dns-query?ct&${dns}`, status: 200 },
    { what: "another path", path: "/dns-query/", body: QUERY, status: 404 },
    { what: "PUT", method: "PUT", body: QUERY, status: 400 },
    { what: "no parameter", method: "GET", status: 400 },
    { what: "two parameters", method: "GET", path: `/dns-query?${dns}&${dns}`, status: 400 },
    { what: "padding", method: "GET", path: `/dns-query?${dns}=`, status: 400 },
    { what: "half a message", body: QUERY.subarray(0, 15), status: 400 },
    { what: "a response", body: encodeMessage(queryFor("a.example A", { flags: Flag.QR })), status: 400 },
    { what: "too long a body", body: Buffer.concat([QUERY], 70_000), status: 400 },
  ];
  test.for(versions.flatMap((each) => requests.map((request) => ({ ...each, ...request }))))(
    "HTTP $version answers $what with $status",
    async ({ send, status, ...request }) => {
      const server = await listen("https");
      const response = await send(server.port, request);
      expect(response.status).toBe(status);
      const labels = { server: `https://:${server.port}`, status: `${status}` };
      expect(server.metric("coredns_dns_https_responses_total", labels)).toBe(1);
      if (status !== 200) return;
      expect(response.headers["content-type"]).toBe("application/dns-message");
      expect(gist(readReply(response.body))).toBe("192.0.2.1");
    },
  );

  test.for([
    { maxAge: 20, reply: { answer: ["a.example. 60 IN A 192.0.2.1", "a.example. 20 IN A 192.0.2.2"] } },
    { maxAge: 3600, reply: { answer: ["a.example. 86400 IN A 192.0.2.1"] } },
    { maxAge: 30, reply: { rcode: "NXDOMAIN", authority: ["example. 30 IN SOA ns. me. 1 2 3 4 30"] } },
    { maxAge: 10, reply: { rcode: "NXDOMAIN", authority: ["example. 30 IN SOA ns. me. 1 2 3 4 10"] } },
    { maxAge: 2, reply: { authority: ["example. 2 IN NS ns.example."] } },
    { maxAge: 5, reply: { authority: ["example. 60 IN NS ns.example."] } },
    { maxAge: 5, reply: { rcode: "SERVFAIL" } },
  ])("allows caching for $maxAge s", async ({ maxAge, reply }) => {
    const { port } = await listen("https", TLS, await startUpstream(() => reply));
    expect((await overHttp2(port, { body: QUERY })).headers["cache-control"]).toBe(`max-age=${maxAge}`);
  });

  test("answers a dropped query with 500", async () => {
    const { port } = await listen("https", `${TLS}\nacl {\ndrop\n}`);
    expect((await overHttp2(port, { body: QUERY })).status).toBe(500);
  });

  test("serves more queries on a connection than it allows streams, also after some are cancelled", async () => {
    const { port } = await listen("https");
    const session = openHttp2(port);
    await once(session, "remoteSettings");
    for (const stream of times(20, () => session.request({ ":method": "POST", ":path": "/dns-query" }))) {
      stream.write(QUERY, () => stream.close(8));
    }
    const responses = await Promise.all(times(300, () => overHttp2(port, { body: QUERY }, session)));
    expect(new Set(responses.map(({ status }) => status))).toEqual(new Set([200]));
  });

  test("closes a connection that hoards memory in unfinished bodies", async () => {
    const server = await listen("https", `${TLS}\ntimeouts {\nread 1m\n}`);
    const session = openHttp2(server.port);
    times(4, () =>
      ownedByTest(session.request({ ":method": "POST", ":path": "/dns-query" })).write(Buffer.alloc(60_000)),
    );
    await closing(session);
    expect(server.metric("portolan_dropped_total", { reason: "https_memory" })).toBe(1);
  });

  test("makes room for a new client when 200 are idle", async () => {
    const server = await listen("https", `${TLS}\ntimeouts {\nread 1m\n}`);
    await Promise.all(times(200, () => once(openHttp2(server.port), "remoteSettings")));
    expect((await overHttp2(server.port, { body: QUERY })).status).toBe(200);
    expect(server.metric("portolan_dropped_total", { reason: "https_connections" })).toBe(1);
  });

  test.for(versions)("HTTP $version finishes a query when a reload removes the listener", async ({ send }) => {
    const upstream = await startHeldUpstream();
    const server = await listen("https", TLS, upstream);
    const response = send(server.port, { body: QUERY });
    await vi.waitUntil(() => upstream.queries.length > 0, WAIT);
    const reloaded = server.reload(`.:${await freePort()} {\nerrors\n}`);
    await vi.waitFor(
      () => expect(once(ownedByTest(connectTcp(server.port, "127.0.0.1")), "connect")).rejects.toThrow(),
      WAIT,
    );
    upstream.release();
    expect(gist(readReply((await response).body))).toBe("192.0.2.1");
    await reloaded;
  });
});

describeWith(["openssl", "kdig"], "install Debian's openssl and knot-dnsutils")("kdig", () => {
  test.for([
    { scheme: "tls", flag: "+tls" },
    { scheme: "https", flag: "+https" },
    { scheme: "https", flag: "+https-get" },
  ])("is answered with $flag", async ({ scheme, flag }) => {
    const { port, directory } = await listen(scheme);
    const verify = ["+tls-ca=ca.crt", "+tls-hostname=dns.example"];
    const args = ["@127.0.0.1", "-p", `${port}`, flag, ...verify, "+keepopen", "+short", "a.example", "b.example"];
    const { stdout } = await promisify(execFile)("kdig", args, { cwd: directory });
    expect(stdout.trim().split(/\s+/)).toEqual(["192.0.2.1", "192.0.2.1"]);
  });
});
