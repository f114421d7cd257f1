import { readdirSync } from "node:fs";
import { join, normalize } from "node:path";
import { isMissingFile, readText } from "../files/read.ts";
import type { Steps } from "../scheduling/turns.ts";
import { MIB } from "../text/numbers.ts";

export const MAX_COREFILE_BYTES = 16 * MIB;

/** Where `import` looks: the disk, or the keys of a ConfigMap. */
export interface ImportFiles {
  /** Undefined if there is no such file. Throws an InputError if there is one and it cannot be read. */
  read(file: string): string | undefined;
  /** The names in a folder; none if it cannot be listed. */
  list(folder: string): readonly string[];
}

export const DISK: ImportFiles = {
  read(file) {
    try {
      return readText(file, MAX_COREFILE_BYTES);
    } catch (error) {
      if (isMissingFile(error)) return undefined;
      throw error;
    }
  },
  list(folder) {
    try {
      return readdirSync(folder);
    } catch {
      return [];
    }
  },
};

export function isGlob(pattern: string): boolean {
  return /[*?]/.test(pattern);
}

/** The paths below `base` that match, sorted. The name of `base` itself is no part of the pattern. */
export function* expandGlob(base: string, pattern: string, files: ImportFiles): Steps<string[]> {
  const segments = normalize(pattern).split("/");
  const firstWild = segments.findIndex(isGlob);
  let paths = [join(base, segments.slice(0, firstWild).join("/"))];
  for (const segment of segments.slice(firstWild)) {
    const source = segment
      .replace(/[^\w*?]/g, "\\$&")
      .replace("?", ".")
      .replace("*", ".*");
    const matcher = new RegExp(`^${source}$`, "s");
    // The kubelet keeps a ConfigMap volume's versions in folders whose names start with two dots.
    const matches = (name: string): boolean => matcher.test(name) && !name.startsWith("..");
    const found: string[] = [];
    for (const folder of paths) {
      for (const name of files.list(folder)) {
        if (matches(name)) found.push(join(folder, name));
        yield;
      }
      yield;
    }
    paths = found;
  }
  return paths.sort();
}
