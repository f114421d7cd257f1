import { expect, test } from "vitest";
import { ROOT, run } from "../package/checkout.ts";

test("a seed decides the fuzzer's inputs", { timeout: 120_000 }, async () => {
  const fuzz = async (seed) => {
    const output = await run(ROOT, [process.execPath, "fuzz/run.js", "--seed", seed, "--executions", "300", "codec"]);
    return /inputs kept \((\w+)\)/.exec(output)[1];
  };
  const first = await fuzz("1");
  expect(await fuzz("1")).toBe(first);
  expect(await fuzz("2")).not.toBe(first);
});
