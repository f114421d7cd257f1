import { opendirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { describeSystemError, isMissingFile } from "../../files/read.ts";
import { sortInSteps } from "../../scheduling/sort.ts";
import type { Steps } from "../../scheduling/turns.ts";

const MAX_ENTRIES = 100_000;

/** The files in a folder and below it. Links are followed, since a ConfigMap volume is made of them. */
export class Listing {
  /** In sorted order. */
  readonly files: string[] = [];
  readonly problems = new Set<string>();
  /** The sum of the times of change, which is another once anything is written, added or removed. */
  version = 0n;
  private readonly unreadable = new Set<string>();
  private readonly visited = new Set<string>();
  private entries = 0;

  static *of(root: string): Steps<Listing> {
    const listing = new Listing();
    yield* listing.visit(root, true);
    return listing;
  }

  /** Whether the path lies in something that is there but cannot be read, so that the file may still exist. */
  hides(path: string): boolean {
    if (this.unreadable.size === 0) return false;
    return this.unreadable.has(path) || (dirname(path) !== path && this.hides(dirname(path)));
  }

  private *visit(path: string, isRoot = false): Steps {
    try {
      const stats = statSync(path, { bigint: true, throwIfNoEntry: isRoot });
      this.version += stats?.ctimeNs ?? 0n;
      if (stats?.isFile()) this.files.push(path);
      yield;
      if (!stats?.isDirectory() || this.visited.has(`${stats.dev} ${stats.ino}`)) return;
      this.visited.add(`${stats.dev} ${stats.ino}`);
      const names = yield* this.namesIn(path);
      const order = new Uint32Array(names.length).map((_, at) => at);
      const nameAt = (at: number): string => names[at] as string;
      yield* sortInSteps(order, nameAt, (one, other) => one < other);
      for (const at of order) yield* this.visit(join(path, nameAt(at)));
    } catch (error) {
      this.problems.add(`cannot list ${path}: ${describeSystemError(error)}`);
      if (!isMissingFile(error)) this.unreadable.add(path);
    }
  }

  private *namesIn(path: string): Steps<string[]> {
    const names: string[] = [];
    const folder = opendirSync(path);
    try {
      for (let entry = folder.readSync(); entry; entry = folder.readSync()) {
        // The kubelet keeps a volume's versions in folders whose names start with two dots.
        if (!entry.name.startsWith("..")) names.push(entry.name);
        if (this.entries + names.length > MAX_ENTRIES) throw new Error(`it goes past ${MAX_ENTRIES} entries`);
        yield;
      }
    } finally {
      folder.closeSync();
    }
    this.entries += names.length;
    return names;
  }
}
