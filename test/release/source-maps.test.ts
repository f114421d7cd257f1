import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../package/checkout.ts";
import { PORTOLAN } from "../support/process.ts";
import { scratchFolder } from "../support/scratch.ts";

/** A stack that runs through the bundle: that of a plugin's `parse`. */
function printedStack(env) {
  const plugin = 'export default { name: "a", after: "log", create() {}, parse: () => console.trace() };';
  const { directory } = scratchFolder({ "a.mjs": plugin, Corefile: ". {\na\n}" });
  const options = { cwd: directory, encoding: "utf8", env: { ...process.env, ...env } };
  return spawnSync(process.execPath, [PORTOLAN, "check", "-load", "./a.mjs"], options).stderr;
}

const trace = (input, ...args) =>
  spawnSync(process.execPath, [join(ROOT, "scripts/trace.js"), ...args], { input, encoding: "utf8" });

function firstSourceLine(stack) {
  const [, file, line] = /(src\/[\w/-]+\.ts):(\d+)/.exec(stack);
  return readFileSync(join(ROOT, file), "utf8").split("\n")[line - 1];
}

test("a stack from a log leads to the line of the source", () => {
  const stack = printedStack();
  expect(stack).not.toContain(".ts:");
  expect(firstSourceLine(trace(stack).stdout)).toContain(".parse(");
});

test("Node gives that line itself under --enable-source-maps", () => {
  expect(firstSourceLine(printedStack({ NODE_OPTIONS: "--enable-source-maps" }))).toContain(".parse(");
});

test("a stack of another release is left as it is, with a complaint", () => {
  const stack = "    at f (file:///opt/portolan/dist/chunk-OTHER.js:1:2)\n";
  expect(trace(stack)).toMatchObject({ status: 1, stdout: stack, stderr: expect.stringContaining("chunk-OTHER.js") });
});
