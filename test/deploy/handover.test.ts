import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { kubeconfigOf, startScriptedApi } from "../kube/scripted-api.ts";
import { PORTOLAN } from "../support/process.ts";
import { scratchFolder } from "../support/scratch.ts";

const NO_PODS = JSON.stringify({ metadata: { resourceVersion: "1" }, items: [] });

test("the guard waits longer for a busy API server than a command at a terminal does", async () => {
  const api = await startScriptedApi({
    intercept: ({ plural }, response) => plural === "pods" && setTimeout(() => response.end(NO_PODS), 11_000),
  });
  const kubeconfig = scratchFolder().write("kubeconfig", kubeconfigOf({ server: api.url }));
  const args = [PORTOLAN, "handover", "-n", "default", "-l", "a=b", "--kubeconfig", kubeconfig];
  await expect(promisify(execFile)(process.execPath, args)).resolves.toMatchObject({ stderr: "" });
});
