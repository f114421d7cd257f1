// Files of keys. Their parsers quote nothing of what they read.
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import { parseKeyPair } from "../../../plugins/dnssec/key-pair.ts";
import { addKey, isBase64 } from "../../../plugins/tsig/key.ts";
import { parseKeyFile } from "../../../plugins/tsig/key-file.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import type { DataFileReader, PathResolver } from "./reader.ts";

export function checkDnssecKeys(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  for (const file of pluginOf(block, "dnssec")?.options.keyFiles ?? []) {
    const path = inRoot(file.text);
    const [key, secret] = ["key", "private"].map((part) => reader.open(`${path}.${part}`, file)?.toString());
    if (key === undefined || secret === undefined) continue;
    reader.parseOnce(["dnssec", path], file, () => parseKeyPair(path, key, secret));
  }
}

export function checkTsigKeys(block: PlannedBlock, reader: DataFileReader): void {
  const tsig = pluginOf(block, "tsig")?.options;
  const keys = new Map(tsig?.keys);
  for (const file of tsig?.files ?? []) {
    // As in CoreDNS, `root` does not apply.
    const path = reader.volumes.resolve(file.text);
    // `secrets` may be a slip for `secret`, and a path is printed.
    if (isBase64(file.text) && !reader.volumes.files.isMounted(file.text)) continue;
    const text = reader.open(path, file)?.toString();
    if (text === undefined) continue;
    reader.parseOnce(["tsig", path], file, () => {
      for (const key of parseKeyFile(text, path, (warning) => reader.report("warning", warning))) addKey(keys, key);
    });
  }
}
