import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdtempSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { onTestFinished } from "vitest";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Installing and building take long on a busy machine. */
export const SLOW_MS = 300_000;

/** As in a user's shell: `npm test` has put its own settings, and this project's tools, into the environment. */
const USER_ENV = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local)|^PORTOLAN_/.test(name)),
  ),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.endsWith("node_modules/.bin"))
    .join(":"),
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
  npm_config_prefer_offline: "true",
};

export function temporaryFolder() {
  return mkdtempSync(join(tmpdir(), "portolan-package-"));
}

/** What a fresh clone would hold. Building in the real one would take dist/ from under the other tests. */
export function copyProject(folder) {
  for (const name of readdirSync(ROOT).filter((entry) => !/^(\.git|node_modules|dist|.*\.tgz)$/.test(entry))) {
    cpSync(join(ROOT, name), join(folder, name), { recursive: true, filter: (path) => !path.endsWith(".node") });
  }
  return folder;
}

export async function run(cwd, [program, ...args], env = {}) {
  try {
    return (await promisify(execFile)(program, args, { cwd, env: { ...USER_ENV, ...env } })).stdout;
  } catch (cause) {
    throw new Error(`${cause.message}\n${cause.stdout}`, { cause });
  }
}

/** Starts a command, and resolves once it serves. It ends with the test, and so does whatever it started. */
export async function startServing(cwd, [program, ...args]) {
  const child = spawn(program, args, { cwd, env: USER_ENV, detached: true });
  const log = [];
  const closed = once(child, "close");
  onTestFinished(async () => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    await closed;
  });
  await new Promise((resolve, reject) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on("line", (line) => log.push(line) && line.startsWith("Portolan-") && resolve());
    }
    closed.then(() => reject(new Error(`${program} ended:\n${log.join("\n")}`)), reject);
  });
  return { child, closed, log };
}
