import { spawn } from "node:child_process";
import { once } from "node:events";
import { createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { createServer as createTlsServer } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { decodeMessage } from "../../../src/dns/decode.ts";
import { frame } from "../../../src/net/frames.ts";
import { certificates, describeWithOpenssl, identity } from "../../support/certificates.ts";
import { gist, times } from "../../support/forwarding.ts";
import { startPortolan } from "../../support/process.ts";
import { describeWith } from "../../support/programs.ts";
import { freePort, scratchFolder } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { replyTo, startUpstream } from "../../support/upstream.ts";

const forwardTo = (target, options, env) =>
  serve(`errors\nforward . ${target} {\n${options.join("\n")}\n}`, { files: certificates(), env });

/** Another Portolan, which ends TLS in front of a plain upstream. */
async function startEncrypted(scheme, name, clientAuth = "nocert", host = "127.0.0.1") {
  const upstream = await startUpstream();
  const corefile = `${scheme}://.:{$PORT} {
    bind ${host}
    tls ${name}.crt ${name}.key ca.crt {
      client_auth ${clientAuth}
    }
    forward . ${upstream.address}
  }`;
  return { upstream, port: (await serve(corefile, { files: certificates() })).port };
}

async function startWebServer(create, handle) {
  const requests = [];
  const server = create(identity("server"), async (request, response) => {
    const { method, url, httpVersion, headers, socket } = request;
    const query = decodeMessage(
      method === "GET" ? Buffer.from(url.split("dns=")[1], "base64url") : await buffer(request),
    );
    requests.push({
      method,
      url,
      httpVersion,
      headers,
      query,
      port: socket.remotePort,
      resumed: socket.isSessionReused(),
    });
    handle(response, replyTo(query, { answer: ["a.example. 5 IN A 192.0.2.1"] }), request, query);
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { requests, target: `https://127.0.0.1:${server.address().port}` };
}

describeWithOpenssl("encrypted upstreams", () => {
  test("reads an HTTP response that ends with its connection", async () => {
    const { target, requests } = await startWebServer(createHttpsServer, ({ socket }, reply) =>
      socket.end(Buffer.concat([Buffer.from("HTTP/1.0 200 OK\r\n\r\n"), reply])),
    );
    const server = await forwardTo(target, ["tls ca.crt"]);
    for (const name of ["a.example", "b.example"]) expect(gist(await server.ask(name))).toBe("192.0.2.1");
    expect(requests).toHaveLength(2);
  });

  const cases = [
    { does: "verifies the address", name: "server", options: ["tls ca.crt"] },
    { does: "verifies tls_servername", name: "nameonly", options: ["tls ca.crt", "tls_servername dns.example"] },
    { does: "verifies %name", name: "nameonly", suffix: "%dns.example", options: ["tls ca.crt"] },
    { does: "trusts a pinned certificate", name: "server", options: ["tls server.crt"] },
    {
      does: "presents a certificate",
      name: "server",
      auth: "require_and_verify",
      options: ["tls client.crt client.key ca.crt"],
    },
    { does: "refuses another address", name: "nameonly", options: ["tls ca.crt"], error: "does not match" },
    {
      does: "refuses another name",
      name: "server",
      options: ["tls ca.crt", "tls_servername other.example"],
      error: "does not match",
    },
    { does: "refuses another issuer", name: "stranger", options: ["tls ca.crt"], error: "self-signed" },
    { does: "refuses what the system does not trust", name: "server", options: [], error: "certificate" },
  ];
  test.for(["tls", "https"].flatMap((scheme) => cases.map((each) => ({ scheme, ...each }))))(
    "$scheme $does",
    async ({ scheme, name, suffix = "", auth, options, error }) => {
      const { upstream, port } = await startEncrypted(scheme, name, auth);
      const server = await forwardTo(`${scheme}://127.0.0.1${suffix}:${port}`, options);
      expect(gist(await server.ask("a.example A"))).toBe(error ? "SERVFAIL" : "192.0.2.1");
      expect(upstream.queries).toHaveLength(error ? 0 : 1);
      if (error) expect(server.log.join("\n")).toContain(error);
    },
  );

  const addresses = [
    { host: "::1", name: undefined, answer: "192.0.2.1" },
    { host: "::1", name: "127.0.0.1", answer: "192.0.2.1" },
    { host: "127.0.0.1", name: "0:0::1", answer: "192.0.2.1" },
    { host: "::1", name: "::2", answer: "SERVFAIL" },
  ];
  test.for(["tls", "https"].flatMap((scheme) => addresses.map((each) => ({ scheme, ...each }))))(
    "$scheme at $host with the server name $name gives $answer",
    async ({ scheme, host, name, answer }) => {
      const { port } = await startEncrypted(scheme, "server", "nocert", host);
      const target = `${scheme}://${host === "::1" ? "[::1]" : host}:${port}`;
      const server = await forwardTo(target, ["tls ca.crt", name ? `tls_servername ${name}` : ""]);
      expect(gist(await server.ask("a.example A"))).toBe(answer);
      expect(server.log.join("\n").includes("does not match")).toBe(answer === "SERVFAIL");
    },
  );

  test("asks an upstream that refuses the ALPN protocol dot, also after that has failed transfers", async () => {
    const upstream = createTlsServer({ ...identity("server"), ALPNProtocols: ["h2"] }, (socket) => {
      socket.on("error", () => {});
      socket.once("data", (piece) => {
        socket.end(frame(replyTo(decodeMessage(piece.subarray(2)), { answer: ["a.example. 5 IN A 192.0.2.1"] })));
      });
    });
    onTestFinished(() => void upstream.close());
    await once(upstream.listen(0, "127.0.0.1"), "listening");
    const server = await forwardTo(`tls://127.0.0.1:${upstream.address().port}`, ["tls ca.crt"]);
    for (const zone of "abcdefgh") expect(gist(await server.ask(`${zone} AXFR`, { tcp: true }))).toBe("SERVFAIL");
    expect(server.log.join("\n")).toContain(": TLS: tlsv1 alert no application protocol");
    expect(gist(await server.ask("a.example A"))).toBe("192.0.2.1");
  });

  test("takes the system's roots from SSL_CERT_FILE", async () => {
    const { port } = await startEncrypted("tls", "server");
    const SSL_CERT_FILE = scratchFolder().write("roots", certificates()["ca.crt"]);
    const server = await forwardTo(`tls://127.0.0.1:${port}`, [], { SSL_CERT_FILE });
    expect(gist(await server.ask("a.example A"))).toBe("192.0.2.1");
  });

  test("trusts what the CA file holds after a reload", async () => {
    const { port } = await startEncrypted("tls", "server");
    const server = await forwardTo(`tls://127.0.0.1:${port}`, ["tls ca.crt"]);
    expect(gist(await server.ask("a.example A"))).toBe("192.0.2.1");
    server.write("ca.crt", certificates()["stranger.crt"]);
    await server.reload();
    expect(gist(await server.ask("a.example A"))).toBe("SERVFAIL");
  });

  test("follows its authorities and its certificate, and drops the connections and sessions made before", async () => {
    const { port } = await startEncrypted("tls", "server", "require_and_verify");
    const server = await forwardTo(`tls://127.0.0.1:${port}`, ["tls client.crt client.key ca.crt", "expire 1m"]);
    let serial = 0;
    const answerBecomes = (expected) =>
      expect.poll(async () => gist(await server.ask(`n${serial++}.example A`)), { timeout: 15_000 }).toBe(expected);
    await answerBecomes("192.0.2.1");
    server.write("ca.crt", certificates()["stranger.crt"]);
    await answerBecomes("SERVFAIL");
    server.write("ca.crt", certificates()["ca.crt"]);
    await answerBecomes("192.0.2.1");
    server.write("client.crt", identity("stranger").cert);
    server.write("client.key", identity("stranger").key);
    await answerBecomes("SERVFAIL");
  });

  test("many silent upstreams are dialled only so often, and a healthy one is still reached", async () => {
    let dials = 0;
    const silent = createServer((socket) => {
      dials++;
      socket.on("error", () => {}).resume();
    });
    onTestFinished(() => void silent.close());
    await once(silent.listen(0, "127.0.0.1"), "listening");
    const { port } = await startEncrypted("tls", "server");
    const line = (zone, to) => `forward ${zone} tls://127.0.0.1:${to} {\ntls ca.crt\n}\n`;
    const corefile = times(100, (n) => line(`z${n}.corp`, silent.address().port)).join("") + line(".", port);
    const server = await startPortolan(corefile, { files: certificates() });
    expect(gist(await server.ask("a.example A"))).toBe("192.0.2.1");
    const dead = [];
    for (let round = 0; round < 8; round++) {
      dead.push(...times(100, (n) => server.ask(`n${round}.z${n}.corp A`, { timeoutMs: 20_000 })));
      const healthy = await Promise.all(times(3, (n) => server.ask(`n${n}.r${round}.example A`)));
      expect(healthy.map(gist)).toEqual(times(3, () => "192.0.2.1"));
    }
    await Promise.all(dead);
    expect(dials).toBeGreaterThan(20);
    expect(dials).toBeLessThan(600);
  });

  const versions = [
    { version: "2.0", create: createSecureServer },
    { version: "1.1", create: createHttpsServer },
  ];
  test.for(versions.flatMap((each) => ["GET", "POST"].map((method) => ({ ...each, method }))))(
    "sends $method over HTTP $version, on one connection",
    async ({ version, create, method }) => {
      const { requests, target } = await startWebServer(create, (response, reply) => response.end(reply));
      const server = await forwardTo(target, ["tls ca.crt", `doh_method ${method}`]);
      for (const name of ["a", "b", "c"]) expect(gist(await server.ask(`${name}.example A`))).toBe("192.0.2.1");
      expect(requests[0]).toMatchObject({ method, httpVersion: version, query: { id: 0 } });
      expect(requests[0].url).toMatch(method === "GET" ? /^\/dns-query\?dns=[\w-]+$/ : /^\/dns-query$/);
      expect(new Set(requests.map(({ port }) => port)).size).toBe(1);
    },
  );

  test.for(versions)("resumes TLS when an HTTP $version server closes after each response", async ({ create }) => {
    const { requests, target } = await startWebServer(create, (response, reply, { stream }) => {
      if (stream) stream.session.close();
      else response.setHeader("connection", "close");
      response.end(reply);
    });
    const server = await forwardTo(target, ["tls ca.crt", "max_connect_attempts 1"]);
    for (const name of ["a", "b", "c"]) expect(gist(await server.ask(`${name}.example A`))).toBe("192.0.2.1");
    expect(requests.map(({ resumed }) => resumed)).toEqual([false, true, true]);
  });

  const ages = [
    { age: "250", ttls: [50, 30, 0] },
    { age: undefined, ttls: [300, 3600, 100] },
    { age: "-5", ttls: [300, 3600, 100] },
    { age: "99999999999999999999", ttls: [0, 0, 0] },
  ];
  test.for(versions.flatMap((each) => ages.map((row) => ({ ...each, ...row }))))(
    "an Age of $age leaves TTLs of $ttls over HTTP $version",
    async ({ create, age, ttls }) => {
      const sections = {
        answer: ["a.example. 300 IN CNAME b.example."],
        authority: ["example. 3600 IN SOA ns.example. admin.example. 1 2 3 4 280"],
        additional: ["ns.example. 100 IN A 192.0.2.53"],
      };
      const { target } = await startWebServer(create, (response, _reply, _request, query) =>
        response.writeHead(200, age ? { age } : {}).end(replyTo(query, sections)),
      );
      const { message } = await (await forwardTo(target, ["tls ca.crt"])).ask("a.example A");
      expect([...message.answer, ...message.authority, ...message.additional].map(({ ttl }) => ttl)).toEqual(ttls);
    },
  );

  test("relays a refusal that is a bare header over HTTPS", async () => {
    const { target } = await startWebServer(createSecureServer, (response, _reply, _request, query) =>
      response.end(replyTo(query, { question: undefined, rcode: "REFUSED" })),
    );
    expect(gist(await (await forwardTo(target, ["tls ca.crt"])).ask("a.example A"))).toBe("REFUSED");
  });

  const faults = [
    { error: "HTTP status 503", handle: (response, reply) => response.writeHead(503).end(reply) },
    { error: "no reply to the query", handle: (response) => response.end("<html></html>") },
    { error: "no reply to the query", handle: (response, reply) => response.write(Buffer.concat([reply], 70_000)) },
    { error: "i/o timeout", handle: (response) => response.write("x") },
    { error: /reset the stream|socket hang up|EOF/, handle: (response) => response.destroy() },
  ];
  test.for(versions.flatMap((each) => faults.map((fault) => ({ ...each, ...fault }))))(
    "reports $error over HTTP $version",
    async ({ create, handle, error }) => {
      const { target } = await startWebServer(create, handle);
      const server = await forwardTo(target, ["tls ca.crt", "max_connect_attempts 1"]);
      expect(gist(await server.ask("a.example A"))).toBe("SERVFAIL");
      expect(server.log.join("\n")).toMatch(error);
    },
  );
});

describeWith(["openssl", "unbound"], "install Debian's openssl and unbound")("Unbound", () => {
  test.for([
    { scheme: "tls", method: "POST" },
    { scheme: "https", method: "POST" },
    { scheme: "https", method: "GET" },
  ])("answers over $scheme ($method)", async ({ scheme, method }) => {
    const port = await freePort();
    const { directory, write } = scratchFolder(certificates());
    const settings = `server:
      interface: 127.0.0.1@${port}
      ${scheme}-port: ${port}
      tls-service-key: server.key
      tls-service-pem: server.crt
      incoming-num-tcp: 200
      directory: "${directory}"
      username: ""
      chroot: ""
      pidfile: ""
      use-syslog: no
      local-zone: "." refuse
      local-zone: "example." redirect
      local-data: "example. 5 IN A 192.0.2.1"\n`;
    const unbound = spawn("unbound", ["-d", "-c", write("unbound.conf", settings)], { stdio: "ignore" });
    onTestFinished(() => void unbound.kill("SIGKILL"));
    const server = await forwardTo(`${scheme}://127.0.0.1:${port}`, ["tls ca.crt", `doh_method ${method}`]);
    await expect.poll(async () => gist(await server.ask("a.example A")), { timeout: 15_000 }).toBe("192.0.2.1");
    const replies = await Promise.all(times(40, (n) => server.ask(`n${n}.example A`)));
    expect(replies.map(({ answer }) => answer[0].split(".")[0])).toEqual(times(40, (n) => `n${n}`));
  });
});
