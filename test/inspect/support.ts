import { spawn } from "node:child_process";
import { once } from "node:events";
import { vi } from "vitest";
import { PORTOLAN, startPortolan } from "../support/process.ts";
import { atTestEnd, freePort } from "../support/scratch.ts";

/** A real server with an admin port. `flag` is the option that names it. */
export async function startReplica(corefile) {
  const admin = `127.0.0.1:${await freePort()}`;
  return { ...(await startPortolan(corefile, { args: ["-admin", admin] })), admin, flag: `--admin ${admin}` };
}

/** Resolves once `portolan tail` listens. */
export async function startTail(args) {
  const env = { ...process.env, KUBECONFIG: "/nonexistent" };
  const child = spawn(process.execPath, [PORTOLAN, "tail", ...args.split(" ")], { env });
  atTestEnd(() => child.kill("SIGKILL"));
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) child[stream].on("data", (text) => (output[stream] += text));
  const ended = once(child, "close").then(([status, signal]) => status ?? signal);
  const shows = (stream, pattern) =>
    vi.waitFor(() => output[stream].match(pattern) ?? Promise.reject(new Error(JSON.stringify(output))), {
      timeout: 20_000,
      interval: 20,
    });
  await shows("stderr", /Listening on/);
  const lines = () => output.stdout.match(/.+/g)?.map((line) => JSON.parse(line)) ?? [];
  return { child, output, ended, shows, lines };
}

export const widest = (text) => Math.max(...text.split("\n").map((line) => line.length));
