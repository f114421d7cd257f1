import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { serve } from "../support/serve.ts";
import { startUpstream } from "../support/upstream.ts";

test.for([
  { config: "cancel", rcode: "NOERROR", secondAsked: 1 },
  { config: "cancel 300ms", rcode: "REFUSED", secondAsked: 0 },
])("$config lets a slow attempt finish, and starts $secondAsked more", async ({ config, rcode, secondAsked }) => {
  const slow = await startUpstream(() => sleep(350, { rcode: "REFUSED" }));
  const second = await startUpstream();
  const forward = `forward . ${slow.address} ${second.address} {\npolicy sequential\nfailover REFUSED\n}`;
  const { ask } = await serve(`${config}\n${forward}`);
  expect((await ask("a.test")).rcode).toBe(rcode);
  expect(second.queries).toHaveLength(secondAsked);
});

test.for([
  ["0s", "no time for any query"],
  ["-1s", "is not in range"],
  ["5", "add a unit"],
])("cancel %s is refused", async ([timeout, problem]) => {
  await expect(serve(`cancel ${timeout}`)).rejects.toThrow(problem);
});
