import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { afterEach, expect, test, vi } from "vitest";
import { Pacer } from "../../src/compare/pacer.ts";
import { PORTOLAN, portolan } from "../pod/support.ts";
import { asManifests, service } from "../support/cluster.ts";
import { atTestEnd, freePort, scratchFolder } from "../support/scratch.ts";
import { startUpstream } from "../support/upstream.ts";
import { coreDnsConfigMap } from "./support.ts";

const WEB = "web.shop.svc.cluster.local.";
const files = { "all.json": asManifests([service("web", "10.96.0.5")]) };
const serving = (address, text = "same") =>
  startUpstream(({ name, type }) => {
    if (name === WEB && type === "A") return { answer: [`${name} 5 IN A ${address}`] };
    return type === "TXT" ? { answer: [`${name} 5 IN TXT "${text}"`] } : { rcode: "NXDOMAIN" };
  });

afterEach(() => vi.useRealTimers());

test("two servers that agree pass, with progress apart from the result", async () => {
  const [old, now] = [await serving("10.96.0.5"), await serving("10.96.0.5")];
  const { status, stderr, json } = await portolan(
    `compare --old ${old.address} --new ${now.address} -f all.json -o json`,
    files,
  );
  const asked = old.queries.length;
  expect(json()).toMatchObject({
    asked,
    same: asked,
    differences: [],
    servers: { old: { unanswered: 0, silent: null } },
  });
  expect(stderr).toMatch(new RegExp(`^Asked 0 of ${asked} `));
  expect(status).toBe(0);
});

test("the text shows what differs, as text, and ends in the times and a verdict", async () => {
  const [old, now] = [await serving("10.96.0.5"), await serving("10.96.0.6", `\\027[31m${"x".repeat(200)}`)];
  const { status, stdout } = await portolan(`compare --old ${old.address} --new ${now.address} -f all.json`, files);
  expect(stdout).toContain(
    `Differs: ${WEB} A\n  old  1 record (rd ra)\n       A 10.96.0.5\n  new  1 record (rd ra)\n       A 10.96.0.6\n`,
  );
  expect(stdout).toMatch(
    /MEDIAN +99TH.*\nold +[\d.]+ m?s +[\d.]+ m?s .*\nnew .*\n\n.*\n2 unexpected differences\..*\n$/,
  );
  expect(stdout).not.toContain("\x1b");
  expect(stdout).not.toMatch(/.{101}/);
  expect(status).toBe(1);
});

test.for([
  ["has no socket", async () => ({ address: `127.0.0.1:${await freePort()}` }), "connection refused"],
  ["says nothing", () => startUpstream(() => undefined), "i/o timeout"],
])("a server that %s fails the comparison", async ([, start, problem]) => {
  const [old, now] = [await serving("10.96.0.5"), await start()];
  const { status, stdout } = await portolan(`compare --old ${old.address} --new ${now.address} -f all.json`, files);
  expect(stdout).toContain(`The new server is silent: ${now.address}: ${problem}.`);
  expect(status).toBe(1);
});

test("servers that have none of the Services agree, but not without a word", async () => {
  const { address } = await startUpstream(() => ({ rcode: "REFUSED" }));
  const { stdout, stderr } = await portolan(`compare --old ${address} --new ${address} -f all.json`, files);
  expect(stdout).toMatch(/The old server gave no record of any Service.*in what could be compared\.\n$/s);
  expect(stderr).toContain("--old and --new are the same server");
});

test("a log from standard input needs no cluster", async () => {
  const { address, queries } = await serving("10.96.0.5");
  const { status, stderr } = await portolan(
    `compare --old ${address} --new ${address} --replay -`,
    {},
    { input: "a.test MX\n" },
  );
  expect(queries.map(({ name, type }) => `${name} ${type}`)).toEqual(["a.test. MX", "a.test. MX"]);
  expect(stderr).toMatch(/no cluster's names are asked: .*kubeconfig/);
  expect(status).toBe(0);
});

test("Ctrl-C gives what there is, no verdict, and leaves no file behind", async () => {
  const old = await serving("10.96.0.5");
  const manifests = scratchFolder().write("all.json", asManifests([coreDnsConfigMap({ Corefile: ". {\nwhoami\n}" })]));
  const temporary = scratchFolder().directory;
  const args = [PORTOLAN, "compare", "--old", old.address, "-f", manifests, "--rate", "1"];
  const child = spawn(process.execPath, args, { env: { ...process.env, TMPDIR: temporary } });
  atTestEnd(() => child.kill("SIGKILL"));
  const stdout = child.stdout.toArray();
  await vi.waitFor(() => expect(old.queries.length).toBeGreaterThan(1), 20_000);
  const copies = () => readdirSync(temporary).filter((name) => name.startsWith("portolan-"));
  expect(copies()).toHaveLength(1);
  child.kill("SIGINT");
  expect(await once(child, "close")).toEqual([1, null]);
  expect((await stdout).join("")).toMatch(
    /^Unconfirmed \(\d+\).*Stopped with \d+ of \d+ questions open\.\nNo verdict/s,
  );
  expect(copies()).toEqual([]);
});

test("a signal ends it while it waits for standard input", async () => {
  const child = spawn(process.execPath, [PORTOLAN, "compare", "--old", "127.0.0.1:1", "--replay", "-"]);
  atTestEnd(() => child.kill("SIGKILL"));
  // More than a pipe holds, so the write ends only once the command reads.
  await new Promise((resolve) => child.stdin.write("a.test A\n".repeat(100_000), resolve));
  child.kill("SIGINT");
  expect(await once(child, "exit")).toEqual([null, "SIGINT"]);
});

test.for([
  ["--old 127.0.0.1:1 --new 127.0.0.1:2", /kubeconfig.*give -f/],
  ["--new 127.0.0.1:1", /required option '--old/],
  ["--old kube-dns", /Give an address such as/],
  ["--old 127.0.0.1:1 --new 127.0.0.1:1 -conf Corefile", /cannot be used with/],
  ["--old 127.0.0.1:1 --rate 0", /1 or more/],
  ["--old 127.0.0.1:1 -f - --replay -", /standard input can be read only once/],
  ["--old 127.0.0.1:1 -conf absent", /cannot read absent/],
  ["--old svc/kube-dns", /kubeconfig/],
])("compare %s is refused in a line", async ([args, message]) => {
  const { status, stderr } = await portolan(`compare ${args}`);
  expect(stderr).toMatch(message);
  expect(stderr.trim()).not.toContain("\n");
  expect(status).toBe(1);
});

test("no second holds more turns than the rate, also after a pause, and none holds fewer for nothing", async () => {
  vi.useFakeTimers();
  const pacer = new Pacer(200);
  const times = [];
  const take = (count) => Array.from({ length: count }, () => pacer.turn().then(() => times.push(performance.now())));
  take(300);
  await vi.advanceTimersByTimeAsync(1800);
  take(500);
  await vi.advanceTimersByTimeAsync(2700);
  expect(times).toHaveLength(800);
  expect(Math.min(...times.slice(200).map((time, at) => time - times[at]))).toBeGreaterThanOrEqual(1000);
});
