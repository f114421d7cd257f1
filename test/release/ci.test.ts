// .ci/run in a project of its own, in which nothing needs installing and the steps are small scripts.
import { spawnSync } from "node:child_process";
import { chmodSync, cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../package/checkout.ts";
import { scratchFolder } from "../support/scratch.ts";

const SUITE = `node_${process.versions.node.split(".")[0]}`;

function runCi(steps, files = {}) {
  const { directory, write } = scratchFolder();
  const project = join(directory, "project");
  const all = {
    Dockerfile: `ARG BUILD_BASE=docker.io/library/node:${process.versions.node}-slim`,
    ".ci/tools.sh": "tools=/none; from_debian() { :; }; from_conda() { :; }",
    ".ci/release": "#!/bin/sh",
    "scripts/set-up.js": "",
    "native/udp.node": "",
    "package.json": JSON.stringify({ scripts: { typecheck: "false", test: "vitest run --globals" } }),
    ...files,
  };
  for (const [name, content] of Object.entries(all)) chmodSync(write(`project/${name}`, content), 0o755);
  for (const name of [".ci/run", ".ci/summary-reporter.js", "scripts/bases.sh"]) {
    cpSync(join(ROOT, name), join(project, name));
  }
  symlinkSync(join(ROOT, "node_modules"), join(project, "node_modules"));
  const { status, stdout } = spawnSync(join(project, ".ci/run"), steps, { encoding: "utf8" });
  return { status, summary: stdout.split(/== summary.*\n/)[1].trim() };
}

test.for([
  { steps: "release", status: 0, summary: /^Passed: release$/ },
  { steps: "field release", status: 2, summary: /^Passed: release\nLeft out: field: there is no ..\/shared$/ },
  { steps: "true", status: 2, summary: /^Left out: true: there is no such step.*$/ },
  { steps: "types field release", status: 1, summary: /^Passed: release\nLeft out: field.*\nFailed: types$/ },
])("$steps ends with $status", ({ steps, status, summary }) => {
  expect(runCi(steps.split(" "))).toEqual({ status, summary: expect.stringMatching(summary) });
});

test("a suite with a skipped test has not passed", () => {
  const tests = 'test("runs", () => {}); describe.skip("needs", () => test("a program", () => {}));';
  expect(runCi([SUITE], { "a.test.js": tests })).toEqual({
    status: 2,
    summary: `Left out: ${SUITE}: skipped the test "needs > a program"`,
  });
});

test("the summary names what failed in a suite", () => {
  const files = {
    "a.test.js": 'describe("sums", () => test("add up", () => expect(1).toBe(2)));',
    "b.test.js": 'throw new Error("cannot load\\nat all");',
  };
  const { status, summary } = runCi([SUITE], files);
  expect(status).toBe(1);
  expect(summary.split("\n").sort()).toEqual([
    `Failed: ${SUITE}`,
    expect.stringContaining(`Failure: ${SUITE}: a.test.js > sums > add up: expected 1 to be 2`),
    `Failure: ${SUITE}: b.test.js: cannot load`,
  ]);
});

test("the suite runs once for each release of Node, the image's among them", () => {
  const suites = (files) => runCi(["help"], files).summary.match(/node_\d+/g);
  const Dockerfile = readFileSync(join(ROOT, "Dockerfile"), "utf8");
  expect(suites({ Dockerfile })).toEqual(["node_20", "node_26"]);
  expect(suites({ Dockerfile: Dockerfile.replace(/node:\d+/, "node:24") })).toEqual(["node_20", "node_24", "node_26"]);
});
