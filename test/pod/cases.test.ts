import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { portolan } from "./support.ts";

const CASES = parse(readFileSync(new URL("cases.yaml", import.meta.url), "utf8"));

async function expectOutput(args, files, expected) {
  const { status, stdout, stderr, json } = await portolan(args, files);
  expect(status, stderr).toBe(0);
  const isJson = args.includes("json");
  if (args[0] === "env") {
    const lines = Object.keys(expected)
      .sort()
      .map((name) => `${name}=${expected[name]}\n`);
    return isJson ? expect(json()).toEqual(expected) : expect(stdout).toBe(lines.join(""));
  }
  const valuesOf = (keyword) =>
    stdout.split("\n").flatMap((line) => (line.startsWith(`${keyword} `) ? line.split(" ").slice(1) : []));
  const { nameservers, searches, options, warnings } = isJson
    ? json()
    : { nameservers: valuesOf("nameserver"), searches: valuesOf("search"), options: valuesOf("options") };
  expect({ nameservers, searches }).toEqual({ nameservers: expected.nameservers, searches: expected.searches });
  expect(options.sort()).toEqual(expected.options.toSorted());
  if (expected.warnings.length > 0) expect(warnings ?? stderr).not.toHaveLength(0);
}

test.for(CASES)("$name", async ({ args, files, expected, refusal }) => {
  if (!refusal) return expectOutput(args, files, expected);
  const { status, stdout, stderr } = await portolan(args, files);
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
  expect(stderr.trimEnd().split("\n")).toEqual([expect.stringContaining(refusal.mentions)]);
  await expectOutput(args, { ...files, ...refusal.control.files }, refusal.control.expected);
});
