// The scratch folder and the ports of one run.
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const PROJECT = fileURLToPath(new URL("../..", import.meta.url));

let folder;
let lastPort = 5300;

/** The namespace is ours, so counting is enough. */
export const nextPort = () => ++lastPort;

export const scratch = (...names) => join(folder, ...names);

export function writeScratch(name, text) {
  writeFileSync(scratch(name), text);
  return scratch(name);
}

/** Takes a copy of the built server, so that a rebuild cannot disturb the run. */
export function openWorkspace() {
  folder = mkdtempSync(join(tmpdir(), "portolan-bench-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  for (const part of ["bin", "dist", "native", "package.json"]) {
    cpSync(join(PROJECT, part), scratch("portolan", part), { recursive: true });
  }
}
