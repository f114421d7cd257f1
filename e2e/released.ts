// What users have installed already, for the tests that upgrade it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const RELEASED_COMMIT = "b78fdd5";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

/** Unpacks the released `deploy/` into a temporary folder. Needs the repository's history. */
export function unpackReleased() {
  const archive = execFileSync("git", ["archive", RELEASED_COMMIT, "deploy"], { cwd: ROOT });
  const folder = mkdtempSync(join(tmpdir(), "portolan-released-"));
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  return { deploy: join(folder, "deploy"), remove: () => rmSync(folder, { recursive: true }) };
}
