import { basename } from "node:path";
import type { Complaint, Position } from "../../../corefile/syntax.ts";
import { type LowerName, lowerName, tryParseName } from "../../../dns/name.ts";
import type { ConfigMapKey } from "../../../installation/config-maps.ts";
import { pluginOf } from "../../../installation/parsed-plugins.ts";
import { parseZone } from "../../../plugins/file/zone-reader.ts";
import { runAtOnce, type Steps } from "../../../scheduling/turns.ts";
import type { PlannedBlock } from "../../../server/plan.ts";
import { lineOf } from "../block.ts";
import { type DataFileReader, NO_START, type PathResolver } from "./reader.ts";

/** The origins under which a key loads by itself. Many workloads may mount one large zone. */
const SOUND_ZONES = new WeakMap<ConfigMapKey, Set<LowerName>>();

export function checkZoneFiles(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  const named = pluginOf(block, "file")?.options.zones ?? [];
  // Of two files for one zone the later wins.
  for (const { file, origin, reloadMs } of new Map(named.map((zone) => [zone.origin, zone])).values()) {
    const path = inRoot(file.text);
    const effect = reloadMs > 0 ? "its zone gets SERVFAIL" : NO_START;
    if (reader.open(path, file, effect)) checkZone(path, origin, file, reader);
  }
}

export function checkZoneFolder(block: PlannedBlock, reader: DataFileReader, inRoot: PathResolver): void {
  const auto = pluginOf(block, "auto");
  const directory = auto?.options.directory;
  if (!auto || !directory) return;
  const [folder, at] = [inRoot(directory.path), lineOf(auto.directives, "directory").name];
  reader.parseOnce(["auto", folder, directory.key], at, () => {
    const paths = new Map<LowerName, string>();
    for (const path of reader.volumes.below(folder)) {
      const name = tryParseName(directory.zoneOf(basename(path)) ?? "");
      if (name && !paths.has(lowerName(name))) paths.set(lowerName(name), path);
    }
    for (const [origin, path] of paths) checkZone(path, origin, at, reader);
    if (paths.size > 0) return;
    if (reader.volumes.files.mayExist(folder)) reader.unseen.add(folder);
    else {
      const problem = `no file in ${folder} has a name that fits, so auto serves no zone`;
      const suggestion = 'name the files "db.ZONE", or give a pattern and a template';
      reader.report("warning", { at, problem, suggestion });
    }
  });
}

function checkZone(path: string, origin: LowerName, at: Position, reader: DataFileReader): void {
  const entry = reader.volumes.files.entries.get(path) as ConfigMapKey;
  if (SOUND_ZONES.get(entry)?.has(origin)) return;
  let filesRead = 0;
  // biome-ignore lint/correctness/useYield: the text is at hand
  function* read(file: string): Steps<Buffer> {
    filesRead++;
    return reader.include(file);
  }
  const warn = (complaint: Complaint): void => reader.report("warning", complaint);
  const before = reader.findings.length;
  reader.parseOnce(["zone", path, origin], at, () => runAtOnce(parseZone({ path, origin }, { read }, warn)));
  const isSound = filesRead === 1 && reader.findings.length === before;
  if (isSound) SOUND_ZONES.set(entry, (SOUND_ZONES.get(entry) ?? new Set()).add(origin));
}
