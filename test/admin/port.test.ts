import { readFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { readFlags } from "../../src/cli/flags.ts";
import { formatSocketAddress } from "../../src/dns/ip.ts";
import { describeWithOwnNetwork, inOwnNetwork } from "../support/network.ts";
import { startPortolan } from "../support/process.ts";
import { freePort, scratchFolder } from "../support/scratch.ts";
import { startWithAdmin } from "./support.ts";

test.for([
  ["127.0.0.1:9000", "127.0.0.1:9000"],
  ["localhost", "127.0.0.1:8153"],
  ["LocalHost:9000", "127.0.0.1:9000"],
  ["127.0.0.2", "127.0.0.2:8153"],
  ["[::1]:9000", "[::1]:9000"],
])("-admin %s listens on %s", ([written, address]) => {
  expect(formatSocketAddress(readFlags(["-admin", written]).admin)).toBe(address);
});

test.for([":8153", "0.0.0.0:8153", "[::]:8153", "192.0.2.1:8153", "localhost.example:8153", "127.0.0.1:0", "on", ""])(
  "-admin %j is refused",
  (written) => expect(() => readFlags(["-admin", written])).toThrow("use a loopback address"),
);

describeWithOwnNetwork("by default", () => {
  const OWN = "# Kubernetes-managed hosts file.\n127.0.0.1 localhost\n";
  const NODES = "# Kubernetes-managed hosts file (host network).\n127.0.0.1 localhost\n";
  const IN_POD = { KUBERNETES_SERVICE_HOST: "192.0.2.1" };

  test.for([
    { where: "in a Pod with its own network", hosts: OWN, env: IN_POD, isOpen: true },
    { where: "in such a Pod under -admin off", hosts: OWN, env: IN_POD, args: ["-admin", "off"], isOpen: false },
    { where: "under hostNetwork", hosts: NODES, env: IN_POD, isOpen: false },
    { where: "on a plain machine", hosts: "127.0.0.1 localhost\n", env: {}, isOpen: false },
  ])("$where the port is open: $isOpen", async ({ hosts, env, args, isOpen }) => {
    const { directory } = scratchFolder({ hosts });
    const mount = ["unshare", "--mount", "sh", "-ec", `mount --bind ${join(directory, "hosts")} /etc/hosts; exec "$@"`];
    const { child } = await startPortolan("whoami", { env, args, prefix: [...inOwnNetwork("true"), ...mount, "sh"] });
    // 127.0.0.1:8153, as the kernel writes it.
    expect(readFileSync(`/proc/${child.pid}/net/tcp`, "utf8").includes("0100007F:1FD9")).toBe(isOpen);
  });
});

test("a port that is taken, even by another Portolan, costs a warning", async () => {
  const { adminPort } = await startWithAdmin("whoami");
  const second = await startPortolan("whoami", { args: ["-admin", `127.0.0.1:${adminPort}`] });
  expect(await second.logged("admin port")).toMatch(`[WARNING] The admin port is off`);
  expect((await second.ask("a.test. A")).rcode).toBe("NOERROR");
});

test("a Corefile that names the same port has it", async () => {
  const port = await freePort();
  const server = await startPortolan("health 127.0.0.1:{$HEALTH_PORT}", {
    env: { HEALTH_PORT: port },
    args: ["-admin", `127.0.0.1:${port}`],
  });
  expect((await server.get("HEALTH_PORT", "/health")).status).toBe(200);
});

test("nothing that a web page can send is carried out, and bad requests get a reason", async () => {
  const { post, call, log, adminPort } = await startWithAdmin("whoami");
  const everything = { name: ".", withSubdomains: true };
  const ours = { "portolan-admin": "1" };
  for (const options of [
    { headers: { "content-type": "text/plain" } },
    { headers: { origin: "https://page.example", "access-control-request-method": "POST" }, method: "OPTIONS" },
    { headers: { ...ours, origin: "https://page.example" } },
    { headers: { ...ours, origin: `http://localhost:${adminPort}` } },
    { headers: { ...ours, host: `page.example:${adminPort}` } },
    { headers: { ...ours, host: "127.0.0.1.page.example" } },
  ]) {
    const response = await post("flush", everything, options);
    expect(response.statusCode).toBe(403);
    expect(Object.keys(response.headers).join()).not.toContain("access-control");
  }
  expect((await post("flush", "", { method: "GET" })).statusCode).toBe(404);
  expect(log.join()).not.toContain("flushed");

  await expect(call("constructor", {})).rejects.toThrow("404 this server has no such route");
  await expect(call("flush", "{")).rejects.toThrow("400 the request: Invalid JSON");
  await expect(call("cache", { name: "a..b" })).rejects.toThrow("400 name: it is not a domain name");
  await expect(call("census", { seconds: 60, clients: ["web"] })).rejects.toThrow("400 clients.0: it is not an IP");
  const socket = connect(adminPort, "127.0.0.1");
  socket.end("POST /v1/cache HTTP/1.1\r\nHost: localhost\r\nPortolan-Admin: 1\r\nContent-Length: 2000000\r\n\r\n");
  expect(await text(socket)).toMatch(/^HTTP\/1.1 413/);
  expect(await call("cache", { name: "a.test", fromLater: true })).toEqual({ entries: [] });
});

test("a ninth tail ends the oldest", async () => {
  const { post } = await startWithAdmin("whoami");
  const tails = [];
  while (tails.length < 9) tails.push((await post("tail", {})).resume());
  expect(tails.map(({ statusCode }) => statusCode)).toEqual(Array(9).fill(200));
  await expect.poll(() => tails.map(({ destroyed }) => destroyed)).toEqual([true, ...Array(8).fill(false)]);
});
