import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";

/** Updates a folder as the kubelet does a ConfigMap volume: new files beside the old, then one link is swapped. */
export function publishConfigMap(folder, files) {
  mkdirSync(folder, { recursive: true });
  const before = readdirSync(folder);
  const version = mkdtempSync(join(folder, "..version"));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(version, name), text);
  symlinkSync(basename(version), join(folder, "..data_tmp"));
  renameSync(join(folder, "..data_tmp"), join(folder, "..data"));
  for (const name of Object.keys(files)) if (!before.includes(name)) symlinkSync(`..data/${name}`, join(folder, name));
  for (const name of before) if (name !== "..data" && !(name in files)) rmSync(join(folder, name), { recursive: true });
}
