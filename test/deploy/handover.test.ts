import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { PORTOLAN } from "../support/process.ts";
import { scratchFolder } from "../support/scratch.ts";

test("the guard waits longer for a busy API server than a command at a terminal does", async () => {
  const api = createServer(async ({ url }, response) => {
    if (url.includes("/pods")) await sleep(11_000);
    response.end(JSON.stringify({ metadata: { resourceVersion: "1" }, items: [] }));
  });
  await once(api.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void api.close());
  const config = {
    "current-context": "busy",
    contexts: [{ name: "busy", context: { cluster: "busy" } }],
    clusters: [{ name: "busy", cluster: { server: `http://127.0.0.1:${api.address().port}` } }],
  };
  const kubeconfig = scratchFolder().write("kubeconfig", JSON.stringify(config));
  const args = [PORTOLAN, "handover", "-n", "default", "-l", "a=b", "--kubeconfig", kubeconfig];
  await expect(promisify(execFile)(process.execPath, args)).resolves.toMatchObject({ stderr: "" });
});
