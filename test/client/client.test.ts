import { createSocket } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createSecureContext, createServer as createTlsServer } from "node:tls";
import { expect, onTestFinished, test, vi } from "vitest";
import { DnsClient } from "../../src/client/client.ts";
import { exchangeOnce } from "../../src/client/exchange-once.ts";
import { overHttps } from "../../src/client/https.ts";
import { overTls } from "../../src/client/tls.ts";
import { overUdp } from "../../src/client/udp.ts";
import { decodeMessage } from "../../src/dns/decode.ts";
import { encodeMessage } from "../../src/dns/encode.ts";
import { formatSocketAddress, parseSocketAddress } from "../../src/dns/ip.ts";
import { certificates, describeWithOpenssl, identity } from "../support/certificates.ts";
import { packetsOn, queryFor } from "../support/client.ts";
import { silence, times } from "../support/forwarding.ts";
import { serve } from "../support/serve.ts";
import { replyTo, startUpstream } from "../support/upstream.ts";

const LIMITS = { expireMs: 10_000, maxAgeMs: Infinity, maxIdleConnections: Infinity };
const WAIT = { timeout: 20_000 };

/**
 * Answers each connection's queries in turn, and never gets past a name that holds "slow". One with "distant" takes
 * 100 ms. It hangs up at one with "dropped", and after it has refused one with "refused".
 */
async function startServer(create) {
  const state = { dials: 0, slow: 0, dropsConnections: false };
  const server = create(async (socket) => {
    try {
      for await (const packet of packetsOn(socket)) {
        if (packet.includes("slow")) {
          state.slow++;
          await once(socket, "close");
        }
        if (packet.includes("distant")) await sleep(100);
        if (packet.includes("dropped")) return socket.destroy();
        const isRefused = packet.includes("refused");
        const reply = replyTo(decodeMessage(packet), isRefused ? { rcode: "REFUSED" } : {});
        socket[isRefused ? "end" : "write"](Buffer.concat([Buffer.of(0, reply.length), reply]));
      }
    } catch {}
  });
  server.on("connection", (socket) => {
    state.dials++;
    if (state.dropsConnections) socket.destroy();
  });
  onTestFinished(() => void server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return Object.assign(state, { address: parseSocketAddress("127.0.0.1", server.address().port) });
}

function clientOver(transport) {
  const client = new DnsClient(transport, LIMITS);
  onTestFinished(() => client.cancelAll());
  return (name, timeoutMs = 60_000) => client.exchange(queryFor(name), performance.now(), timeoutMs);
}

/** Through `forward`, whose health checks are what shows an encrypted upstream to be alive. */
async function expectNoWaitBehindSlowNames(upstream, option, scheme = "dns", files = {}) {
  const forward = `forward . ${scheme}://${formatSocketAddress(upstream.address)} {\n${option}\nread_timeout 1m\n}`;
  const server = await serve(forward, { files });
  const slow = createSocket("udp4");
  onTestFinished(() => void slow.close());
  for (let n = 1; n <= 300; n++) {
    slow.send(encodeMessage(queryFor(`n${n}.slow.example`)), server.port, "127.0.0.1");
    if (n % 50 === 0) await sleep(10);
  }
  expect((await server.ask("fast.example", { tcp: true })).rcode).toBe("NOERROR");
  await expect.poll(() => upstream.slow, WAIT).toBeGreaterThan(32);
  await sleep(500);
  expect((await server.ask("also-fast.example", { tcp: true })).rcode).toBe("NOERROR");
}

test("hundreds of slow names hold up no other over TCP", async () => {
  await expectNoWaitBehindSlowNames(await startServer(createServer), "force_tcp");
});

test("an abort ends an exchange that has no timeout", async () => {
  const upstream = await startUpstream(silence);
  const aborter = new AbortController();
  const options = { timeoutMs: Infinity, signal: aborter.signal };
  const result = exchangeOnce(overUdp(parseSocketAddress(upstream.address, 53)), queryFor("a.example"), options);
  await vi.waitUntil(() => upstream.queries.length === 1, WAIT);
  aborter.abort();
  expect(await result).toMatchObject({ kind: "failure", problem: "cancelled" });
});

test("a short timeout is not held back by a long one that began earlier", async () => {
  const upstream = await startUpstream(silence);
  const ask = clientOver(overUdp(parseSocketAddress(upstream.address, 53)));
  const results = [ask("a.example"), ask("b.example", 60), ask("c.example", 20)];
  expect(await Promise.all(results.slice(1))).toMatchObject(times(2, () => ({ problem: "i/o timeout" })));
  expect(await Promise.race([results[0], "waiting"])).toBe("waiting");
});

describeWithOpenssl("over TLS", () => {
  const startTlsServer = () => startServer((handle) => createTlsServer(identity("server"), handle));
  const settings = () => ({ secureContext: createSecureContext({ ca: certificates()["ca.crt"] }) });

  test.for([2, 0])("hundreds of slow names hold up no other, with max_fails %i", async (maxFails) => {
    const options = `tls ca.crt\nmax_fails ${maxFails}`;
    await expectNoWaitBehindSlowNames(await startTlsServer(), options, "tls", certificates());
  });

  test.for(["dropped", "refused"])("a healthy server is not dialled for each query that is %s", async (fate) => {
    const upstream = await startTlsServer();
    const forward = `forward . tls://${formatSocketAddress(upstream.address)} {\ntls ca.crt\n}`;
    const server = await serve(forward, { files: certificates() });
    const startMs = performance.now();
    for (let n = 0; n < 300; n++) {
      expect((await server.ask(`n${n}.${fate}.example`)).rcode).toMatch(/SERVFAIL|REFUSED/);
    }
    // Four dials a second for queries, and two for health checks.
    expect(upstream.dials).toBeLessThan(70 + (6 * (performance.now() - startMs)) / 1000);
  });

  test.for([
    { scheme: "tls", over: overTls },
    { scheme: "https", over: (address, settings) => overHttps(address, settings, "POST") },
  ])("a $scheme server that drops connections is not dialled for each query", async ({ over }) => {
    const server = Object.assign(await startTlsServer(), { dropsConnections: true });
    const ask = clientOver(over(server.address, settings()));
    const startMs = performance.now();
    for (let run = 0; run < 20; run++) {
      const results = await Promise.all(times(50, (n) => ask(`n${n}.example`)));
      expect(results).toMatchObject(
        times(50, () => ({ kind: "failure", problem: expect.stringMatching(/reset|EOF|disconnected|pipe/) })),
      );
    }
    expect(server.dials).toBeLessThan(20 + (performance.now() - startMs) / 250);
  });

  test("a server that dropped connections is used again when it is back", async () => {
    const server = Object.assign(await startTlsServer(), { dropsConnections: true });
    const ask = clientOver(overTls(server.address, settings()));
    await Promise.all(times(100, (n) => ask(`n${n}.example`)));
    server.dropsConnections = false;
    await expect.poll(async () => (await ask("a.example")).kind, WAIT).toBe("reply");
    const results = await Promise.all(times(100, (n) => ask(`n${n}.example`)));
    expect(new Set(results.map(({ kind }) => kind))).toEqual(new Set(["reply"]));
  });

  test("a silent server is not dialled for each query", async () => {
    const server = await startTlsServer();
    const ask = clientOver(overTls(server.address, settings()));
    const startMs = performance.now();
    await Promise.all(times(800, (n) => ask(`n${n}.slow.example`, 3000)));
    expect(server.dials).toBeLessThan(66 + (performance.now() - startMs) / 250);
  });

  test("a stall of our own during the handshake does not time the query out", async () => {
    const server = await startTlsServer();
    const result = clientOver(overTls(server.address, settings()))("distant.example", 300);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1200);
    expect((await result).kind).toBe("reply");
  });
});
