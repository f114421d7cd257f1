import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { describeSystemError } from "../files/read.ts";
import { InputError } from "../text/input-error.ts";
import type { MountedFiles } from "./config-maps.ts";

/** The files of a server's Pod, for plugins that read them from this machine. */
export interface PodFiles {
  /** Where a path of the Pod's is here. */
  locate(path: string): string;
  /** Turns such places in a message back into the Pod's. */
  restorePaths(text: string): string;
  close(): void;
}

/** For a Corefile on disk, whose paths mean this machine's files. */
export const LOCAL_FILES: PodFiles = { locate: (path) => path, restorePaths: (text) => text, close() {} };

const INCLUDED_PATH = /(?<=^[ \t]*\$INCLUDE[\s("]{1,100})[^\s;()"]+/gim;

/** Copies the ConfigMaps' keys into a temporary folder, which stands for the Pod's root. */
export function copyPodFiles(mounted: MountedFiles): PodFiles {
  let root: string | undefined;
  const close = (): void => {
    if (root) rmSync(root, { recursive: true, force: true });
    process.off("exit", close);
  };
  process.on("exit", close);
  try {
    const folder = mkdtempSync(join(tmpdir(), "portolan-"));
    root = folder;
    const locate = (path: string): string => join(folder, resolve("/", path));
    for (const path of mounted.entries.keys()) {
      mkdirSync(dirname(locate(path)), { recursive: true });
      // A zone file's includes are opened as they are written, so they would lead to this machine's files.
      const included = (written: string): string => locate(resolve(dirname(path), written));
      writeFileSync(locate(path), (mounted.read(path) ?? "").replace(INCLUDED_PATH, included));
    }
    return { locate, restorePaths: (text) => text.replaceAll(folder, ""), close };
  } catch (cause) {
    close();
    if (cause instanceof InputError) throw cause;
    throw new InputError(`cannot copy the ConfigMaps' files to ${tmpdir()}: ${describeSystemError(cause)}`, { cause });
  }
}
