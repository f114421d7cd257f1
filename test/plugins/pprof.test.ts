import { once } from "node:events";
import { get as request } from "node:http";
import { Socket } from "node:net";
import { expect, test, vi } from "vitest";
import { checkCorefile } from "../../src/check/index.ts";
import { pprof } from "../../src/plugins/pprof/index.ts";
import { summarise } from "../../src/profile/summary.ts";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

const PPROF = "pprof 127.0.0.1:{$PPROF_PORT}";
const urlOf = ({ ports }, path) => `http://127.0.0.1:${ports.PPROF_PORT}/debug/pprof${path}`;

test("listens on CoreDNS's address by default", () => {
  expect(pprof.parse([{ args: [], options: [] }], {})).toEqual({ host: "localhost", port: 6053 });
});

test("leads to an index, and refuses what it cannot give", async () => {
  const server = await serve(PPROF);
  const index = await fetch(urlOf(server, ""));
  expect(index.url).toBe(urlOf(server, "/"));
  expect(await index.text()).toMatch(/href="profile.*href="heap/s);
  expect((await fetch(urlOf(server, "/goroutine"))).status).toBe(404);
  for (const seconds of ["0", "-1", "301", "soon"]) {
    const refusal = await server.get("PPROF_PORT", `/debug/pprof/profile?seconds=${seconds}`);
    expect(refusal).toEqual({ status: 400, body: "seconds must be above 0 and at most 300\n" });
  }
});

test("a profile outlasts a reload and the port's time limit, keeps out a second, and ends with its client", async () => {
  const server = await serve(PPROF);
  const limits = vi.spyOn(Socket.prototype, "setTimeout");
  const another = () => fetch(urlOf(server, "/heap?seconds=0.01"));
  const long = request(urlOf(server, "/profile?seconds=300"), { agent: false }).on("error", () => {});
  const [{ localPort }] = await once(long, "socket").then(([socket]) => once(socket, "connect").then(() => [socket]));
  const limitOfLong = () => limits.mock.calls.findLast((_, at) => limits.mock.contexts[at].remotePort === localPort);
  await expect.poll(limitOfLong).toEqual([0]);

  await server.reload();
  const refusal = await another();
  expect([refusal.status, await refusal.text()]).toEqual([500, expect.stringMatching(/^another profile is being/)]);

  long.destroy();
  await expect.poll(async () => (await another()).status, { timeout: 10_000 }).toBe(200);
  expect(summarise(Buffer.from(await (await another()).arrayBuffer()))[0].total).toBeGreaterThan(2 ** 20);
  expect(server.log.filter((line) => line.includes("ERROR"))).toEqual([]);
  limits.mockRestore();
});

test("names the line whose port is taken", async () => {
  const { port } = await startUpstream();
  await expect(serve(PPROF, { env: { PPROF_PORT: port } })).rejects.toThrow(/Corefile:2: pprof: .*in use/);
});

test.for(["block", "block 100"])("takes %j, and says that it does nothing", async (option) => {
  expect(await checkCorefile(`. {\npprof {\n${option}\n}\n}`)).toMatchObject([
    { severity: "warning", line: 3, problem: expect.stringContaining("block has no effect") },
  ]);
});

test.for([
  ["pprof 6053", "not an address with a port"],
  ["pprof :1 :2", "at most 1 argument"],
  ["pprof\npprof", "only be used once"],
  ["pprof {\nblock often\n}", "not a whole number"],
  ["pprof {\nmutex\n}", 'no option "mutex"'],
])("refuses %j", ([config, message]) => expect(serve(config)).rejects.toThrow(message));
