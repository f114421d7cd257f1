import { performance } from "node:perf_hooks";
import { readText } from "../files/read.ts";
import { fileVersion } from "../files/version.ts";
import { withinMemory } from "../memory/within-memory.ts";
import { runInTurns, type Steps } from "../scheduling/turns.ts";
import type { Environment } from "../text/environment.ts";
import { ConfigError } from "./config-error.ts";
import { DISK, type ImportFiles, MAX_COREFILE_BYTES } from "./files.ts";
import { parseInSteps } from "./parse.ts";
import type { Corefile } from "./syntax.ts";

/** A `load` always reads the files. A `poll` gets the last result again, the same object, if none has changed. */
export type ReadPurpose = "load" | "poll";

/** Two writes within one tick of a file system's clock leave the same times, and the coarsest tick is this long. */
const TICK_MS = 2000;

/** Reads a running server's Corefile, between its queries. */
export class CorefileReader {
  private last: { readonly files: RecordedFiles; readonly result: Promise<Corefile> } | undefined;

  /** With `fixedText`, `file` only names it and anchors its imports. */
  constructor(
    private readonly file: string,
    private readonly env: Environment,
    private readonly fixedText?: string,
  ) {}

  /** Rejects with a ConfigError for bad syntax, or another InputError. */
  async read(purpose: ReadPurpose): Promise<Corefile> {
    const { last } = this;
    if (purpose === "poll" && last && (await runInTurns(last.files.areUnchanged()))) return last.result;
    const files = new RecordedFiles();
    const result = withinMemory((signal) => runInTurns(this.parse(files), signal));
    try {
      return await result;
    } finally {
      this.last = { files, result };
    }
  }

  private *parse(files: RecordedFiles): Steps<Corefile> {
    const { file, env } = this;
    // Reading a file that is missing gives the error that says so.
    const text = this.fixedText ?? files.read(file) ?? readText(file, MAX_COREFILE_BYTES);
    const corefile = yield* parseInSteps(text, file, { env, files });
    // A file caught while it is being written is empty, and loading it would close every port.
    if (corefile.blocks.length > 0) return { ...corefile, text };
    throw new ConfigError({ file, line: 1 }, "there is no server block", 'add one, such as ". { … }"');
  }
}

interface RecordedFile {
  readonly version: string | undefined;
  /** Undefined if it could not be read. It is then tried again at each poll. */
  text: string | undefined;
}

/** The disk, with a record of what one parse has seen of it. */
class RecordedFiles implements ImportFiles {
  private readonly files = new Map<string, RecordedFile>();
  private readonly folders = new Map<string, readonly string[]>();
  private lastReadAtMs = 0;
  /** Whether the texts were found unchanged a tick after they were read. From then on the versions are proof. */
  private hasSettled = false;

  read(file: string): string | undefined {
    const seen: RecordedFile = { version: fileVersion(file), text: undefined };
    this.lastReadAtMs = performance.now();
    this.files.set(file, seen);
    seen.text = DISK.read(file);
    return seen.text;
  }

  list(folder: string): readonly string[] {
    const names = this.folders.get(folder) ?? DISK.list(folder);
    this.folders.set(folder, names);
    return names;
  }

  *areUnchanged(): Steps<boolean> {
    const isTickOver = performance.now() - this.lastReadAtMs >= TICK_MS;
    for (const [file, { version, text }] of this.files) {
      if (text === undefined || fileVersion(file) !== version) return false;
      if (!this.hasSettled && !stillHolds(file, text)) return false;
      yield;
    }
    for (const [folder, names] of this.folders) {
      if (DISK.list(folder).join("/") !== names.join("/")) return false;
      yield;
    }
    this.hasSettled = isTickOver;
    return true;
  }
}

function stillHolds(file: string, text: string): boolean {
  try {
    return DISK.read(file) === text;
  } catch {
    // The parse that follows reports it.
    return false;
  }
}
