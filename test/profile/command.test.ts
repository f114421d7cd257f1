import { execFile } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { PORTOLAN, startPortolan } from "../support/process.ts";
import { describeWith } from "../support/programs.ts";
import { freePort, scratchFolder } from "../support/scratch.ts";

const run = (program, args, cwd) =>
  promisify(execFile)(program, args, { cwd, env: { ...process.env, PPROF_TMPDIR: cwd } }).then(
    (output) => ({ ...output, code: 0 }),
    (error) => error,
  );
const profile = (cwd, ...args) => run(process.execPath, [PORTOLAN, "profile", ...args], cwd);

/** Only the further thread works, so the main thread sleeps in the addon's poller. */
const BUSY = `import { isMainThread } from "node:worker_threads";
  const kept = [];
  function spin() { for (const end = Date.now() + 4; Date.now() < end; ); }
  function hoard() { kept.push(new Array(4000).fill(0)); }
  function litter() { globalThis.litter = new Array(8000).fill(0); }
  export default { name: "busy", after: "log", parse() {}, create(_, { every }) {
    if (!isMainThread) for (const work of [spin, hoard, litter]) every(10, work);
  } };`;

async function startBusy(directives = "") {
  const admin = `127.0.0.1:${await freePort()}`;
  const server = await startPortolan(`multisocket 2\nbusy\nwhoami\n${directives}`, {
    files: { "busy.mjs": BUSY },
    args: ["-load", "busy.mjs", "-admin", admin],
  });
  return { ...server, admin };
}

test("finds the work of a further thread, and counts no sleep as work", async () => {
  const { admin, directory, log } = await startBusy();
  const gone = `127.0.0.1:${await freePort()}`;
  const args = ["--admin", gone, "--admin", admin, "--seconds", "1", "-o", "json", "-o", "a.pb.gz"];
  const { stdout, stderr } = await profile(directory, ...args);
  expect(stderr).toContain(`${gone}: nothing listens there`);
  const { measures, ...taken } = JSON.parse(stdout);
  expect(taken).toEqual({ replica: admin, otherReplicas: [gone], kind: "cpu", seconds: 1, file: "a.pb.gz" });
  const [cpu] = measures;
  expect(cpu.functions.filter(({ file }) => file.endsWith("busy.mjs")).length).toBeGreaterThan(0);
  expect(cpu.threads.map(({ thread }) => thread)).toEqual([0, 1]);
  expect(cpu.threads[0].total).toBeLessThan(0.5e9);
  expect(log.join("\n")).not.toMatch(/debugger|ERROR/i);
});

test("a heap profile tells what is kept from what is garbage, in 100 columns that end in what to run", async () => {
  const { admin, directory } = await startBusy();
  const { stdout } = await profile(directory, "--admin", admin, "--replica", admin, "--heap", "--seconds", "1");
  const [inUse, allocated, advice] = stdout.trimEnd().split("\n\n");
  expect(inUse).toMatch(new RegExp(`^${admin} holds .*\\(older objects\\).* hoard +\\S*busy.mjs:4`, "s"));
  expect(allocated).toMatch(/ litter +\S*busy.mjs:5/);
  const [file] = readdirSync(directory).filter((name) => /^portolan-heap-.*\.pb\.gz$/.test(name));
  expect(advice).toMatch(new RegExp(`go tool pprof .*${file}$`));
  expect(stdout.split("\n").filter((line) => line.length > 100)).toEqual([]);
});

test("a client that leaves ends the sampling in every thread", async () => {
  const { child, ports } = await startBusy("pprof 127.0.0.1:{$PPROF_PORT}");
  const tasks = `/proc/${child.pid}/task`;
  const samplers = () => readdirSync(tasks).filter((id) => /Prof/.test(readFileSync(`${tasks}/${id}/comm`, "utf8")));
  const leaving = new AbortController();
  fetch(`http://127.0.0.1:${ports.PPROF_PORT}/debug/pprof/profile`, { signal: leaving.signal }).catch(() => {});
  await expect.poll(samplers, { timeout: 20_000 }).toHaveLength(2);
  leaving.abort();
  await expect.poll(samplers, { timeout: 8000 }).toEqual([]);
});

test.for([
  { args: ["-o", "absent/a.pb.gz"], says: /^cannot write "absent\/a.pb.gz": no such file or directory;.*\n$/ },
  { args: ["-o", "old.pb.gz"], says: /^\S+: nothing listens there.*\n$/ },
  { args: ["--replica", "other"], says: /^there is no replica "other"; choose among 127.*\n$/ },
  { args: ["--seconds", "301"], says: /from 1 to 300/ },
])("$args fails in one line, and leaves the folder as it was", async ({ args, says }) => {
  const { directory } = scratchFolder({ "old.pb.gz": "old" });
  const failed = await profile(directory, "--admin", `127.0.0.1:${await freePort()}`, ...args);
  expect(failed).toMatchObject({ code: 1, stdout: "", stderr: expect.stringMatching(says) });
  expect(readdirSync(directory)).toEqual(["old.pb.gz"]);
  expect(readFileSync(join(directory, "old.pb.gz"), "utf8")).toBe("old");
});

describeWith(["go"], "install Go, for example with: micromamba install -c conda-forge go")("go tool pprof", () => {
  // Go compiles the tool when it is first used.
  test("opens both kinds of profile", { timeout: 180_000 }, async () => {
    const { ports, directory } = await startBusy("pprof 127.0.0.1:{$PPROF_PORT}");
    const open = (path, ...flags) =>
      run("go", ["tool", "pprof", ...flags, `http://127.0.0.1:${ports.PPROF_PORT}/debug/pprof/${path}`], directory);
    expect((await open("profile?seconds=1", "-tags")).stdout).toMatch(/thread: Total \d+\.\d+ms.*\): 1\n/s);
    const { stdout } = await open("heap", "-top", "-filefunctions", "-nodefraction=0");
    expect(stdout).toMatch(/Type: inuse_space.* hoard \S+busy\.mjs\n/s);
    expect(stdout).toContain(" src/server/hooks.ts\n");
  });
});
