// The format is described in docs/plugins/kubernetes.md: gzip around lines of JSON, a header and then the entries.
// The gzip trailer holds a checksum and the length, so a torn or damaged file cannot pass for a whole one.
import { randomUUID } from "node:crypto";
import { createReadStream } from "node:fs";
import { mkdir, open, readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import { InputError } from "../text/input-error.ts";
import { MIB } from "../text/numbers.ts";
import type { IndexEntry, Kind } from "./entries.ts";
import { intern } from "./packed.ts";
import type { Selection } from "./source.ts";

const FORMAT = "portolan-snapshot";
const VERSION = 1;
const MAX_BYTES = 512 * MIB;
const MAX_LINE_BYTES = 16 * MIB;
/** Small enough to be made between two queries. */
const CHUNK_BYTES = 32 * 1024;

type FieldOf<K extends Kind, Entry = IndexEntry> = Entry extends IndexEntry
  ? K extends Entry["kind"]
    ? keyof Entry
    : never
  : never;

const SERVICE_FIELDS = [
  "kind",
  "key",
  "type",
  "clusterIps",
  "ports",
  "externalName",
  "externalIps",
  "externalHosts",
] as const;
const SLICE_FIELDS = [
  "kind",
  "key",
  "service",
  "ports",
  "unnumberedPorts",
  "endpoints",
  "fqdnEndpoints",
  "withOwnHostname",
] as const;
const FIELDS: { readonly [K in Kind]: readonly FieldOf<K>[] } = {
  namespace: ["kind", "key", "tenant"],
  service: SERVICE_FIELDS,
  slice: SLICE_FIELDS,
  pod: ["kind", "key", "address", "otherAddresses", "labels", "addressUse"],
  import: SERVICE_FIELDS,
  "import-slice": [...SLICE_FIELDS, "cluster"],
};
/** Not every file of this version has these. A release that lacks them passes over them. */
const OPTIONAL_FIELDS: ReadonlySet<string> = new Set([
  "unnumberedPorts",
  "fqdnEndpoints",
  "withOwnHostname",
  "otherAddresses",
]);

/** Entries have these only under `isolate`, in the file and out of it. */
const TENANCY_FIELDS: ReadonlySet<string> = new Set(["tenant", "addressUse"]);

export interface SnapshotHeader {
  /** When the API server last confirmed the data, in milliseconds since 1970. */
  readonly confirmedAtMs: number;
  readonly serial: number;
  readonly server: string;
  /** The SHA-256 of the API server's certificate authority, or empty. */
  readonly authority: string;
  readonly selection: Selection;
}

export interface Snapshot {
  readonly header: SnapshotHeader;
  readonly entries: readonly IndexEntry[];
}

/** Replaces the file in one step, or leaves it as it was. Returns its size. */
export async function writeSnapshot(
  path: string,
  header: SnapshotHeader,
  entries: Iterable<IndexEntry>,
): Promise<number> {
  function* chunks(): Generator<string> {
    let chunk = `${JSON.stringify({ format: FORMAT, version: VERSION, ...header })}\n`;
    for (const entry of entries) {
      chunk += `${JSON.stringify(entry)}\n`;
      if (chunk.length < CHUNK_BYTES) continue;
      yield chunk;
      chunk = "";
    }
    yield chunk;
  }
  // Renaming would replace a device such as /dev/null as readily as a file.
  if ((await stat(path).catch(() => undefined))?.isFile() === false) throw new Error("it is not a file");
  await mkdir(dirname(path), { recursive: true });
  const draft = `${path}.${randomUUID()}.tmp`;
  const file = await open(draft, "wx", 0o600);
  try {
    await pipeline(chunks, createGzip({ level: 1 }), (compressed) => writeFile(file, compressed));
    await file.sync();
    const { size } = await file.stat();
    await rename(draft, path);
    return size;
  } finally {
    await Promise.all([file.close(), rm(draft, { force: true })]);
  }
}

/** Removes what a process that was killed in the middle of a write has left. */
export async function removeDrafts(path: string): Promise<void> {
  for (const name of await readdir(dirname(path))) {
    if (name.replace(/\.[\da-f-]{36}\.tmp$/, "/") === `${basename(path)}/`) await rm(join(dirname(path), name));
  }
}

/** Throws an InputError that completes "the file …" if the content is at fault, and otherwise the system's error. */
export async function readSnapshot(path: string): Promise<Snapshot> {
  let header: SnapshotHeader | undefined;
  const entries: IndexEntry[] = [];
  const text = createGunzip().setEncoding("utf8");
  const file = createReadStream(path).on("error", (error) => text.destroy(error));
  try {
    for await (const line of linesOf(file.pipe(text))) {
      if (header) entries.push(checkEntry(JSON.parse(line)));
      else header = checkHeader(JSON.parse(line));
    }
  } catch (error) {
    if (error instanceof InputError || (error as NodeJS.ErrnoException).syscall) throw error;
    throw new InputError(header ? "is torn or damaged" : "is damaged, or is not a snapshot");
  } finally {
    file.destroy();
  }
  if (!header) throw new InputError("is empty");
  return { header, entries };
}

async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let rest = "";
  let bytes = 0;
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    bytes += chunk.length;
    if (bytes > MAX_BYTES || rest.length > MAX_LINE_BYTES) throw new InputError("is too large");
    yield* lines;
  }
  if (rest !== "") yield rest;
}

function checkHeader(header: SnapshotHeader & { format: unknown; version: unknown }): SnapshotHeader {
  if (header.format !== FORMAT) throw new InputError("is not a snapshot");
  if (header.version !== VERSION) {
    throw new InputError(`has format version ${Number(header.version)}, and this release reads only ${VERSION}`);
  }
  if (![header.confirmedAtMs, header.serial].every(Number.isSafeInteger)) throw new InputError("is damaged");
  return header;
}

function checkEntry(stored: Readonly<Record<string, unknown>>): IndexEntry {
  const entry: Record<string, string> = {};
  for (const field of FIELDS[stored.kind as Kind]) {
    if (stored[field] === undefined && TENANCY_FIELDS.has(field)) continue;
    const value = stored[field] ?? (OPTIONAL_FIELDS.has(field) ? "" : undefined);
    if (typeof value !== "string") throw new InputError("is damaged");
    entry[field] = field === "endpoints" ? value : intern(value);
  }
  return entry as unknown as IndexEntry;
}
