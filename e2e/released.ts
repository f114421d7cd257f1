// What users have installed already, for the tests that upgrade it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { setting } from "./cluster.ts";

const RELEASED_COMMIT = readFileSync(new URL("released-commit", import.meta.url), "utf8").trim();
export const RELEASED_IMAGE = setting("PORTOLAN_E2E_RELEASED_IMAGE", `the image of commit ${RELEASED_COMMIT}`);

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Unpacks the released `deploy/` into a temporary folder. Needs the repository's history. */
export function unpackReleased() {
  const archive = execFileSync("git", ["archive", RELEASED_COMMIT, "deploy"], { cwd: ROOT });
  const folder = mkdtempSync(join(tmpdir(), "portolan-released-"));
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  return { deploy: join(folder, "deploy"), remove: () => rmSync(folder, { recursive: true }) };
}
