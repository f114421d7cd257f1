import { expect, test } from "vitest";
import { startPortolan } from "../support/process.ts";

test("the server logs the warnings at each load, and serves all the same", async () => {
  const { ask, log, logged, reload } = await startPortolan("rewrite name suffix a b\nwhoami");
  await logged(/^\[WARNING\] Corefile:2: .*"answer auto".* \[rewrite-no-answer\]$/);
  expect((await ask("example.org")).rcode).toBe("NOERROR");
  expect(await reload("whoami\nrewrite name regex a$ b answer auto")).toBe(true);
  expect(log).toContainEqual(expect.stringMatching(/^\[WARNING\] Corefile:3: .* \[rewrite-never-matches\]$/));
});
