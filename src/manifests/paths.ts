// Which files a path stands for.
import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describeSystemError, type InputFile, STANDARD_INPUT } from "../files/read.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import { shellWord } from "../text/shell-word.ts";

const KUSTOMIZATIONS = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

export type Warn = (text: string) => void;

/** For the values of `-f`, in which kubectl takes lists with commas too. */
export function filesNamedBy(paths: readonly string[], warn: Warn): InputFile[] {
  return paths.flatMap((path) => (existsSync(path) ? path : path.split(","))).flatMap((path) => filesOf(path, warn));
}

function filesOf(path: string, warn: Warn): InputFile[] {
  if (path === "-") return [STANDARD_INPUT];
  const folder = KUSTOMIZATIONS.includes(basename(path)) ? dirname(path) : path;
  const kustomization = kustomizationIn(folder);
  if (kustomization) {
    const advice = `render it: kubectl kustomize ${shellWord(folder)} | portolan COMMAND -f -`;
    const problem = `${folder} has a ${kustomization}, so its files are not what is applied`;
    throw new InputError(printable(`${problem}; ${advice}`));
  }
  if (existsSync(join(path, "Chart.yaml"))) {
    warn(`${path} is a Helm chart; render it: helm template ${shellWord(path)} | portolan COMMAND -f -`);
  }
  const files = manifestFiles(path);
  if (files.length === 0) warn(`${path} has no .yaml, .yml or .json file, and the folders in it are not read`);
  return files;
}

/** The name of the file by which kustomize would build this folder. */
export function kustomizationIn(path: string): string | undefined {
  return KUSTOMIZATIONS.find((name) => existsSync(join(path, name)));
}

/** The files that `path` stands for. Like kubectl, this does not descend into a folder's folders. */
export function manifestFiles(path: string): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    return readdirSync(path, { withFileTypes: true })
      .filter((entry) => isManifestName(entry.name) && !entry.isDirectory())
      .map((entry) => join(path, entry.name))
      .sort();
  } catch (cause) {
    throw new InputError(`cannot read ${printable(path)}: ${describeSystemError(cause)}`, { cause });
  }
}

/** Hidden entries are editors' scratch files, and the `..data` links of a ConfigMap volume. */
export function isManifestName(fileName: string): boolean {
  return /^[^.].*\.(ya?ml|json)$/i.test(fileName);
}
