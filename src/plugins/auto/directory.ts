import { readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { formatName, type LowerName, lowerName, tryParseName } from "../../dns/name.ts";
import { ZoneMap } from "../../dns/zone-map.ts";
import type { Logger } from "../../text/logger.ts";
import { messageOf } from "../../text/printable.ts";
import { describeSystemError, isMissingFile } from "../../text/read-text.ts";
import { ZoneSource } from "../file/zone-source.ts";

const MAX_DIRECTORY_ENTRIES = 100_000;

/** The zones of the files in one directory and below it. */
export class ZoneDirectory {
  /** Those that have loaded. */
  zones = new ZoneMap<ZoneSource>([]);
  sources = new Map<LowerName, ZoneSource>();
  private lastProblem: string | undefined = undefined;

  constructor(
    private readonly path: string,
    /** The zone of a file, by its base name. */
    private readonly zoneOf: (fileName: string) => string | undefined,
  ) {}

  /** If `afresh`, every file is taken as it is now, whatever its serial. */
  async scan(log: Logger, afresh: boolean): Promise<void> {
    const files = this.list(log);
    if (!files) return;
    const sources = new Map<LowerName, ZoneSource>();
    for (const path of files) {
      const name = tryParseName(this.zoneOf(basename(path)) ?? "");
      const origin = name && lowerName(name);
      if (!origin || sources.has(origin)) continue;
      const known = this.sources.get(origin);
      const isKept = !afresh && known?.path === path;
      if (isKept) await known.refresh(log, true);
      sources.set(origin, isKept ? known : await insert(new ZoneSource(path, origin), known, log));
    }
    for (const [origin, { zone }] of this.sources) {
      if (zone && !sources.has(origin)) log.info(`Deleting zone \`${formatName(origin)}'`);
    }
    this.sources = sources;
    this.zones = new ZoneMap([...sources].filter(([, { zone }]) => zone));
  }

  /** Undefined if the directory is there but cannot be read: that is no reason to drop its zones. */
  private list(log: Logger): string[] | undefined {
    try {
      const files = listFiles(this.path);
      this.lastProblem = undefined;
      return files;
    } catch (error) {
      const problem = `cannot list ${(error as NodeJS.ErrnoException).path ?? this.path}: ${describeSystemError(error)}`;
      if (problem !== this.lastProblem) log.warning(problem);
      this.lastProblem = problem;
      return isMissingFile(error) && (error as NodeJS.ErrnoException).path === this.path ? [] : undefined;
    }
  }
}

async function insert(source: ZoneSource, replaced: ZoneSource | undefined, log: Logger): Promise<ZoneSource> {
  source.zone = replaced?.zone;
  try {
    await source.load();
    log.info(`Inserting zone \`${formatName(source.origin)}' from: ${source.path}`);
  } catch (error) {
    log.warning(`Cannot load zone \`${formatName(source.origin)}': ${messageOf(error)}`);
  }
  return source;
}

/** In sorted order. Links are followed, since a ConfigMap volume is made of them, but into no folder twice. */
function listFiles(root: string): string[] {
  const files: string[] = [];
  const visited = new Set<string>();
  let entries = 0;
  const visit = (folder: string): void => {
    const { dev, ino } = statSync(folder, { bigint: true });
    if (visited.has(`${dev} ${ino}`)) return;
    visited.add(`${dev} ${ino}`);
    for (const name of readdirSync(folder).sort()) {
      if (++entries > MAX_DIRECTORY_ENTRIES) throw new Error(`it has more than ${MAX_DIRECTORY_ENTRIES} entries`);
      // The kubelet keeps a volume's versions in folders whose names start with two dots.
      if (name.startsWith("..")) continue;
      const path = join(folder, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isDirectory()) visit(path);
      else if (stats?.isFile()) files.push(path);
    }
  };
  visit(root);
  return files;
}
