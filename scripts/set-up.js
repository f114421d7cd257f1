// Makes a clone ready to run: installs the dependencies, unless they are there already, and builds.
import { spawnSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const readJson = (file) => (existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined);

function isInstalled() {
  // Behind a link is a folder that other checkouts use, and `npm ci` would empty it.
  if (lstatSync("node_modules", { throwIfNoEntry: false })?.isSymbolicLink()) return true;
  return Object.entries(readJson("package-lock.json").packages).every(
    ([folder, { version, optional }]) => !folder || optional || readJson(`${folder}/package.json`)?.version === version,
  );
}

function npm(...args) {
  // Standard output belongs to the caller: `npm pack` prints the name of its tarball there.
  const { status } = spawnSync("npm", args, { stdio: ["ignore", process.stderr, process.stderr] });
  if (status !== 0) process.exit(status ?? 1);
}

/**
 * For `npm install --global GIT_URL`, npm runs an install in a temporary clone, and that one is global too. It leaves a
 * link to the clone where the package belongs; npm then unpacks through the link, and deletes the clone.
 */
function undoGlobalLink() {
  const place = join(process.env.npm_config_global_prefix ?? "/", "lib/node_modules/portolan");
  const isTemporaryClone = /\/_cacache\/tmp\/git-clone[^/]+$/.test(process.cwd());
  if (!isTemporaryClone || !existsSync(place) || realpathSync(place) !== process.cwd()) return;
  unlinkSync(place);
  mkdirSync(place);
}

// npm hands its own settings down to scripts, and these three would keep the tools from being installed here.
const HERE = ["--include=dev", "--global=false", "--dry-run=false"];

if (!isInstalled()) npm("ci", ...HERE, "--ignore-scripts", "--no-audit", "--no-fund");
npm("run", "--silent", "build");
undoGlobalLink();
