import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { certificates, describeWithOpenssl } from "../../support/certificates.ts";
import { describeWithEtcd, startEtcd } from "../../support/etcd.ts";
import { freePort } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";
import { startProxy } from "../../support/tcp-proxy.ts";

const QUESTION = "www.sky.test A";
const ANSWER = ["www.sky.test. 300 IN A 10.0.0.1"];
const PASSWORD = "correct horse";

const etcdWith = (...options) => `errors\netcd sky.test {\n${options.join("\n")}\n}\nwhoami`;
const answerOf = async (server) => (await server.ask(QUESTION)).answer;
const eventuallyAnswers = (server) =>
  vi.waitFor(async () => expect(await answerOf(server)).toEqual(ANSWER), { timeout: 10_000 });

describeWithOpenssl("etcd's connections", () =>
  describeWithEtcd("to a real etcd", () => {
    let etcd = null;
    let files = null;

    async function proxied() {
      const proxy = await startProxy(etcd.port);
      onTestFinished(proxy.close);
      return { ...proxy, url: `http://127.0.0.1:${proxy.port}` };
    }

    // Once, though not in beforeAll: certificates are made within a test.
    beforeEach(async () => {
      if (etcd) return;
      files = certificates();
      etcd = await startEtcd({ certificates: files });
      await etcd.put({ "/skydns/test/sky/www": { host: "10.0.0.1" } });
    });
    afterAll(() => etcd?.close());

    test("passes an endpoint that refuses and one that is silent, and stays with the one that answers", async () => {
      const [silent, good] = [await proxied(), await proxied()];
      silent.silence();
      const server = await serve(etcdWith(`endpoint 127.0.0.1:${await freePort()} ${silent.url} ${good.url}`));
      expect(await answerOf(server)).toEqual(ANSWER);
      expect(silent.accepted()).toBe(1);

      silent.cut();
      silent.restore();
      expect(await answerOf(server)).toEqual(ANSWER);
      expect(silent.accepted()).toBe(1);

      good.cut();
      await eventuallyAnswers(server);
      expect(silent.accepted()).toBe(2);
    });

    test("starts without etcd, fails only its zones, and recovers", async () => {
      const proxy = await proxied();
      proxy.cut();
      const server = await serve(etcdWith(`endpoint ${proxy.url}`, "fallthrough"));
      expect(proxy.accepted()).toBe(0);
      expect((await server.ask(QUESTION)).rcode).toBe("SERVFAIL");
      expect((await server.ask("other.example A")).rcode).toBe("NOERROR");
      expect(server.log.join("\n")).toContain(`[WARNING] plugin/etcd: ${proxy.url}: `);
      proxy.restore();
      await eventuallyAnswers(server);
    });

    test("keeps its connection through a reload, and through one that fails", async () => {
      const proxy = await proxied();
      const server = await serve(etcdWith(`endpoint ${proxy.url}`));
      expect(await answerOf(server)).toEqual(ANSWER);
      await server.reload(etcdWith(`endpoint ${proxy.url}`, "min-lease-ttl 5"));
      await expect(server.reload(etcdWith(`endpoint ${proxy.url}`, "tls absent.crt"))).rejects.toThrow("absent.crt");
      expect(await answerOf(server)).toEqual(ANSWER);
      expect(proxy.accepted()).toBe(1);
    });

    const serveOverTls = (host, tls) => serve(etcdWith(`endpoint ${host}:${etcd.tlsPort}`, `tls ${tls}`), { files });

    test.for(["https://127.0.0.1", "127.0.0.1"])("tls connects to %s", async (host) => {
      expect(await answerOf(await serveOverTls(host, "client.crt client.key ca.crt"))).toEqual(ANSWER);
    });

    test.for([
      ["without a client's certificate", "127.0.0.1", "ca.crt", /alert|reset|closed|pipe/i],
      ["under another authority", "127.0.0.1", "client.crt client.key stranger.crt", /issuer|verify|self.signed/],
      ["under another name", "localhost", "client.crt client.key ca.crt", /altnames/],
    ])("tls fails %s", async ([, host, tls, problem]) => {
      const server = await serveOverTls(host, tls);
      expect((await server.ask(QUESTION)).rcode).toBe("SERVFAIL");
      expect(server.log.join()).toMatch(problem);
    });

    test("tls leaves a connection that new files would not allow", async () => {
      const server = await serveOverTls("127.0.0.1", "client.crt client.key ca.crt");
      expect(await answerOf(server)).toEqual(ANSWER);
      server.write("ca.crt", files["stranger.crt"]);
      await server.reload();
      expect((await server.ask(QUESTION)).rcode).toBe("SERVFAIL");
    });

    describe("credentials", () => {
      const serveAs = (credentials) => serve(etcdWith(`endpoint ${etcd.url}`, `credentials ${credentials}`));
      const asRoot = (...args) => etcd.ctl("--user=root:root", ...args);

      test("serve before authentication is turned on, after it, and after the token is revoked", async () => {
        await Promise.all([
          etcd.ctl("user", "add", "root:root"),
          etcd.ctl("user", "add", `dns:${PASSWORD}`),
          etcd.ctl("role", "add", "reader"),
        ]);
        await etcd.ctl("role", "grant-permission", "reader", "--prefix", "read", "/skydns/test/sky/");
        await etcd.ctl("user", "grant-role", "dns", "reader");
        const server = await serveAs(`dns "${PASSWORD}"`);
        expect(await answerOf(server)).toEqual(ANSWER);

        await etcd.ctl("auth", "enable");
        expect(await answerOf(server)).toEqual(ANSWER);
        // The role does not cover the zone's own key.
        expect((await server.ask("sky.test A")).answer).toEqual(["sky.test. 300 IN A 10.0.0.1"]);

        await asRoot("auth", "disable");
        await etcd.ctl("auth", "enable");
        const before = await etcd.calls("Authenticate");
        const replies = await Promise.all(["a", "b", "c", "d"].map((name) => server.ask(`${name}.sky.test A`)));
        expect(replies.map(({ rcode }) => rcode)).toEqual(Array(4).fill("NXDOMAIN"));
        expect((await etcd.calls("Authenticate")) - before).toBe(1);
      });

      test("that are wrong give SERVFAIL, and are not logged", async () => {
        const server = await serveAs("dns hunter2");
        expect((await server.ask(QUESTION)).rcode).toBe("SERVFAIL");
        expect(server.log.join()).toContain("authentication failed");
        expect(server.log.join()).not.toContain("hunter2");
      });

      test("without permission give SERVFAIL, not a denial", async () => {
        const server = await serveAs(`dns "${PASSWORD}"\npath /other`);
        expect((await server.ask(QUESTION)).rcode).toBe("SERVFAIL");
        expect(server.log.join()).toContain("permission denied");
      });
    });
  }),
);
