import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ask } from "../support/client.ts";
import { freePort, scratchFolder } from "../support/scratch.ts";
import { copyProject, run, SLOW_MS, startServing } from "./checkout.ts";

test("npm start takes a fresh clone to a server that answers what it suggests", { timeout: SLOW_MS }, async () => {
  const clone = copyProject(scratchFolder().directory);
  const port = await freePort();
  const { child, closed, log } = await startServing(clone, ["npm", "start", "--", `${port}`]);

  const suggested = log.flatMap(
    (line) => new RegExp(`dig @127.0.0.1 -p ${port} \\+short (.*?) +#`).exec(line)?.[1] ?? [],
  );
  expect(suggested).toContain("kubernetes.default.svc.cluster.local");
  for (const question of suggested) {
    const asked = question.replace(/^-x (\d+)\.(\d+)\.(\d+)\.(\d+)$/, "$4.$3.$2.$1.in-addr.arpa PTR");
    expect((await ask(port, asked)).answer, question).not.toEqual([]);
  }
  expect((await ask(port, "example.org")).rcode).toBe("REFUSED");
  expect(log.filter((line) => line.startsWith("[ERROR]"))).toEqual([]);

  child.kill("SIGTERM");
  await closed;
  expect(log).toContainEqual(expect.stringContaining("SIGTERM: Shutting down"));

  const installedAt = () => statSync(join(clone, "node_modules/.package-lock.json")).mtimeMs;
  const first = installedAt();
  await run(clone, ["npm", "run", "pretest"]);
  expect(installedAt()).toBe(first);
});
