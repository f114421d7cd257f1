import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { vi } from "vitest";
import { atTestEnd } from "./scratch.ts";
import { metricIn, prepareSetting } from "./setting.ts";

/** Runs what `npm run build` last made. */
export const PORTOLAN = fileURLToPath(new URL("../../bin/portolan.js", import.meta.url));

/**
 * Starts the real command on a Corefile (see `prepareSetting`), and kills it when the test ends.
 * Resolves once it serves, or at once with `wait: false`. `prefix` is a command that runs it, such as `prlimit`.
 */
export async function startPortolan(corefile, { args = [], prefix = [], wait = true, ...options } = {}) {
  const setting = await prepareSetting(corefile, options);
  const [command, ...rest] = [...prefix, process.execPath, PORTOLAN, "-dns.port", `${setting.port}`, ...args];
  const child = spawn(command, rest, { cwd: setting.directory, env: { ...process.env, ...setting.env } });
  const log = [];
  for (const input of [child.stdout, child.stderr]) createInterface({ input }).on("line", (line) => log.push(line));
  const exited = once(child, "close").then(([status, signal]) => status ?? signal);
  const close = async () => {
    child.kill("SIGKILL");
    child.stdout.destroy();
    await exited;
    setting.remove();
  };
  atTestEnd(close);

  /** Waits for the `count`th line that matches. */
  const logged = (pattern, count = 1) =>
    vi.waitFor(
      () =>
        log.filter((line) => line.match(pattern))[count - 1] ??
        Promise.reject(new Error(`${pattern} is not in:\n${log.join("\n")}`)),
      { timeout: 25_000, interval: 20 },
    );
  if (wait && typeof (await Promise.race([logged(/^Portolan-/), exited])) !== "string") {
    throw new Error(`portolan ended:\n${log.join("\n")}`);
  }
  return {
    ...setting,
    child,
    /** The lines so far, of standard output and standard error. */
    log,
    logged,
    /** Resolves to the exit status, or the signal. */
    exited,
    close,
    /** Needs `prometheus 127.0.0.1:{$METRICS_PORT}`. */
    metric: async (name, labels) => metricIn((await setting.get("METRICS_PORT", "/metrics")).body, name, labels),
    /** Resolves to whether the reload succeeded. */
    async reload(text) {
      const outcome = /Reloading complete|\[ERROR\] SIGUSR1/;
      const before = log.filter((line) => outcome.test(line)).length;
      if (text !== undefined) setting.write("Corefile", text);
      child.kill("SIGUSR1");
      return (await logged(outcome, before + 1)).includes("complete");
    },
  };
}
