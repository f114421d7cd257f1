import { execFile, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, test } from "vitest";
import { asManifests, service } from "../support/cluster.ts";
import { describeWithOwnNetwork, inOwnNetwork } from "../support/network.ts";
import { PORTOLAN } from "../support/process.ts";
import { atTestEnd, freePort, scratchFolder } from "../support/scratch.ts";

const POD = inOwnNetwork("ip address add 192.0.2.7/32 dev lo");
const HOSTS = "hosts none {\n 192.0.2.1 four.test\n 2001:db8::1 six.test\n}";
const DENIAL = "template ANY ANY gone.test {\n rcode NXDOMAIN\n}";
const SILENT_API = "kubernetes cluster.local {\n endpoint http://127.0.0.1:1\n startup_timeout 100ms\n}";

function trial(corefile, args, files = {}) {
  const { directory } = scratchFolder({ Corefile: corefile, ...files });
  const flags = ["--ready", "8181", "--health", "8080", ...args, "--", "-dns.remap", "53:5353"];
  const [program, ...rest] = [...POD, process.execPath, PORTOLAN, "trial", ...flags];
  return new Promise((resolve) =>
    execFile(program, rest, { cwd: directory }, (error, stdout, stderr) =>
      resolve({ status: error?.code ?? 0, lastLine: (stdout + stderr).trim().split("\n").at(-1) }),
    ),
  );
}

const block = (body, key = ".") => `${key} {\n health {\n lameduck 1h\n }\n ready\n ${body}\n}\n`;

describeWithOwnNetwork("portolan trial", () => {
  test("passes a server that is ready and resolves names of either family", async () => {
    const outcome = await trial(block(HOSTS), ["--probe", "four.test", "--probe", "SIX.test."]);
    expect(outcome).toEqual({ status: 0, lastLine: "The trial passed." });
  });

  test("sees past isolate, tells no collector, and waits for no primary and no etcd", async () => {
    const socket = join(scratchFolder().directory, "tap");
    const connections = [];
    const collector = createServer((connection) => connections.push(connection.destroy())).listen(socket);
    const body = `multisocket 2
      dnstap ${socket} full
      proxyproto {\n allow 192.0.2.0/24\n}
      kubernetes cluster.local {\n manifests all.json\n pods verified\n isolate\n}
      secondary copy.test {\n transfer from 127.0.0.1:1\n}
      etcd sky.test {\n endpoint http://127.0.0.1:1\n}`;
    const files = { "all.json": asManifests([service("web", "10.96.0.5")]) };
    const outcome = await trial(block(body), ["--probe", "web.shop.svc.cluster.local"], files);
    collector.close();
    expect([outcome, connections]).toEqual([{ status: 0, lastLine: "The trial passed." }, []]);
  });

  test.for([
    {
      fault: "an unknown directive",
      corefile: block("forwrd . 192.0.2.1"),
      says: 'Corefile:6: unknown directive "forwrd"',
    },
    { fault: "a missing file", corefile: block("forward . absent.conf"), says: "absent.conf" },
    { fault: "another port", corefile: block("whoami", ".:1053"), says: "no block serves DNS at 192.0.2.7:5353" },
    { fault: "loopback only", corefile: block("bind 127.0.0.1"), says: "no block serves DNS at 192.0.2.7:5353" },
    { fault: "no ready", corefile: ". {\n health\n}", says: "no block serves ready at 192.0.2.7:8181" },
    { fault: "no cluster", corefile: block(SILENT_API), args: ["--timeout", "1s"], says: "it waits for kubernetes" },
    {
      fault: "a denial",
      corefile: block(DENIAL),
      args: ["--probe", "gone.test"],
      says: "gone.test. does not resolve: NXDOMAIN",
    },
  ])("fails for $fault, and ends with the cause", async ({ corefile, args = [], says }) => {
    expect(await trial(corefile, args)).toEqual({ status: 1, lastLine: expect.stringContaining(says) });
  });
});

test("a trial that is told to end while the server starts has not passed", async () => {
  const waiting = "kubernetes cluster.local {\n endpoint http://127.0.0.1:1\n startup_timeout 1m\n}";
  const { directory } = scratchFolder({ Corefile: `.:${await freePort()} {\n bind 127.0.0.1\n ${waiting}\n}` });
  const child = spawn(process.execPath, [PORTOLAN, "trial"], { cwd: directory });
  atTestEnd(() => child.kill("SIGKILL"));
  const stderr = child.stderr.toArray();
  await once(child.stdout, "data");
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([1, null]);
  expect((await stderr).join("")).toContain("the trial was interrupted");
});

test.for([
  { args: ["--help"], status: 0, says: "(default: 60s)" },
  { args: ["--probe", "https://web.shop"], status: 1, says: "Leave out the scheme" },
])("trial $args says $says", ({ args, status, says }) => {
  // Should it start the server after all, this Corefile stops it.
  const { directory } = scratchFolder({ Corefile: "}" });
  const run = spawnSync(process.execPath, [PORTOLAN, "trial", ...args], { cwd: directory, encoding: "utf8" });
  expect([run.status, run.stdout + run.stderr]).toEqual([status, expect.stringContaining(says)]);
});
