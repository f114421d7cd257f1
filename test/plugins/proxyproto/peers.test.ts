import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { certificates } from "../../support/certificates.ts";
import { describeWith, findProgram } from "../../support/programs.ts";
import { freePort } from "../../support/scratch.ts";
import { serve } from "../../support/serve.ts";

const describeWithProxies = describeWith(
  ["haproxy", "dnsdist", "dig", "curl", "openssl"],
  "install Debian's haproxy, dnsdist, bind9-dnsutils, curl and openssl",
);
const PROXYPROTO = "proxyproto {\nallow 127.0.0.1/32\ndefault reject\n}";
const CLIENT = "127.0.0.7";

const run = async (program, args) =>
  (await promisify(execFile)(findProgram(program), args, { encoding: "latin1" })).stdout;

function start(program, args) {
  const child = spawn(findProgram(program), args);
  const exited = once(child, "close");
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  const log = [];
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", (line) => log.push(line));
  return log;
}

/** The address that `whoami` saw. */
async function dig(port, ...flags) {
  const args = ["-r", "-b", CLIENT, "@127.0.0.1", "-p", `${port}`, "+noall", "+additional", ...flags, "a.test"];
  return /\sA+\s+(\S+)/.exec(await run("dig", args))?.[1];
}

describeWithProxies("proxyproto", () => {
  test("learns the client from HAProxy, in both versions, over TCP, TLS, HTTPS and HTTP", async () => {
    const server = await serve(
      `.:{$TCP_PORT} tls://.:{$TLS_PORT} https://.:{$HTTPS_PORT} {\n${PROXYPROTO}\ntls server.crt server.key\nwhoami\n}
      https://.:{$HTTP_PORT} {\n${PROXYPROTO}\nwhoami\n}`,
      { files: certificates() },
    );
    const flags = { TCP_PORT: "+tcp", TLS_PORT: "+tls", HTTPS_PORT: "+https" };
    const routes = [];
    for (const send of ["send-proxy", "send-proxy-v2 proxy-v2-options crc32c"]) {
      for (const name in server.ports) routes.push({ name, send, port: await freePort() });
    }
    const sections = routes.map(
      ({ name, send, port }) =>
        `listen p${port}\n bind 127.0.0.1:${port}\n server dns 127.0.0.1:${server.ports[name]} ${send}\n`,
    );
    const head =
      "global\n maxconn 50\n nbthread 1\ndefaults\n timeout connect 9s\n timeout client 9s\n timeout server 9s\n";
    server.write("haproxy.cfg", head + sections.join(""));
    start("haproxy", ["-db", "-f", `${server.directory}/haproxy.cfg`]);

    const overHttp1 = async (port) => {
      const url = `http://127.0.0.1:${port}/dns-query?dns=AAABAAABAAAAAAAAAWEEdGVzdAAAAQAB`;
      const body = await run("curl", ["-q", "-sS", "--noproxy", "*", "--interface", CLIENT, url]);
      return body.includes("\0\x04\x7f\0\0\x07") && CLIENT;
    };
    const ask = ({ name, port }) => (flags[name] ? dig(port, flags[name]) : overHttp1(port));
    await vi.waitFor(() => ask(routes.at(-1)), { timeout: 10_000, interval: 20 });
    expect(await Promise.all(routes.map(ask))).toEqual(Array(8).fill(CLIENT));
    // Clients that come directly need no header.
    const direct = Object.entries(server.ports).map(([name, port]) => ask({ name, port }));
    expect(await Promise.all(direct)).toEqual(Array(4).fill(CLIENT));
  });

  test("learns the client from dnsdist, and passes its health check", async () => {
    const server = await serve(`${PROXYPROTO}\nwhoami`);
    const port = await freePort();
    server.write(
      "dnsdist.conf",
      `setSecurityPollSuffix("")
      setLocal("127.0.0.1:${port}")
      newServer({ address = "127.0.0.1:${server.port}", useProxyProtocol = true, checkName = "check.test." })
      addAction(AllRule(), SetProxyProtocolValuesAction({ ["224"] = "a TLV" }))`,
    );
    const log = start("dnsdist", ["--supervised", "--disable-syslog", "-C", `${server.directory}/dnsdist.conf`]);
    await expect.poll(() => log.join("\n"), { timeout: 10_000, interval: 20 }).toMatch(/Marking downstream .* as 'up'/);
    expect([await dig(port), await dig(port, "+tcp")]).toEqual([CLIENT, CLIENT]);
    expect(server.log.filter((line) => line.includes("dropping"))).toEqual([]);
  });
});
