// Files that list names, with an entry on each line.
import type { Complaint } from "../../../corefile/syntax.ts";
import { readWords } from "../../../files/words.ts";
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import { EntriesBuilder } from "../../../plugins/hosts/entries.ts";
import { parseWeights } from "../../../plugins/loadbalance/weights.ts";
import { runAtOnce } from "../../../scheduling/turns.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { type DataFileReader, NO_START, type PathResolver } from "./reader.ts";

const MAX_HOSTS_FAULTS = 10;

export function checkHostsFile(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  const hosts = pluginOf(block, "hosts");
  if (!hosts) return;
  const [path, at] = [inRoot(hosts.options.file), hosts.directives[0].name];
  const [inline] = hosts.options.inlineNames();
  // Beside inline entries, a path that leads nowhere is a common way to say "no file".
  const bytes = inline ? reader.volumes.files.readBytes(path) : reader.open(path, at, "hosts has no entries");
  if (!bytes) return;
  reader.parseOnce(["hosts", path], at, () => {
    const entries = new EntriesBuilder();
    const faults: Complaint[] = [];
    const endLine = (line: number): void => {
      const problem = entries.endLine();
      if (!problem || faults.length === MAX_HOSTS_FAULTS) return;
      const suggestion = 'write an entry like "192.0.2.1 host.example"';
      faults.push({ at: { file: path, line }, problem: `${problem}, and hosts skips it`, suggestion });
    };
    runAtOnce(readWords(bytes, { word: (word) => void entries.word(word), endLine }));
    for (const fault of faults) reader.report(entries.isEmpty ? "error" : "warning", fault);
  });
}

export function checkWeights(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  const balancer = pluginOf(block, "loadbalance");
  if (balancer?.options.kind !== "weighted") return;
  const [path, at] = [inRoot(balancer.options.file), balancer.directives[0].name];
  const bytes = reader.open(path, at, balancer.options.reloadMs > 0 ? "all addresses weigh the same" : NO_START);
  if (bytes) reader.parseOnce(["weights", path], at, () => runAtOnce(parseWeights(bytes, path)));
}

export function checkSearchList(block: PlannedBlock, reader: DataFileReader): void {
  const source = pluginOf(block, "autopath")?.options.source;
  if (source && !source.text.startsWith("@")) reader.open(reader.volumes.resolve(source.text), source);
}
