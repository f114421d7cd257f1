import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describeSystemError, MIB, readText, readTextBytes, STANDARD_INPUT } from "../files/read.ts";
import type { Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import { type Located, type Paced, type ParsedDocument, parseDocuments } from "./documents.ts";
import { fieldError, type Manifest, manifestOf } from "./manifest.ts";
import { SourceFile } from "./source-file.ts";
import { dropSyntaxTree, faultAt, positionsIn } from "./yaml.ts";

const MAX_FILE_BYTES = 128 * MIB;
/** To find the line of a field in a larger JSON object would hold up queries, so a message gives its first line. */
const MAX_LOCATED_BYTES = 32 * 1024;

/** Reads the objects of files, folders and `-` (standard input), in order, with lists flattened. */
export function readManifests(paths: readonly string[]): Manifest[] {
  return paths.flatMap((path) =>
    path === "-"
      ? parseManifests(readText(STANDARD_INPUT, MAX_FILE_BYTES), "standard input")
      : manifestFiles(path).flatMap((file) => parseManifests(readText(file, MAX_FILE_BYTES), file)),
  );
}

export function readManifestBytes(file: string): Steps<Buffer> {
  return readTextBytes(file, MAX_FILE_BYTES);
}

/** The files that `path` stands for. Like kubectl, this does not descend into a folder's folders. */
export function manifestFiles(path: string): string[] {
  try {
    if (!statSync(path).isDirectory()) return [path];
    // Hidden entries are editors' scratch files, and the `..data` links of a ConfigMap volume.
    return readdirSync(path, { withFileTypes: true })
      .filter((entry) => /^[^.].*\.(ya?ml|json)$/i.test(entry.name) && !entry.isDirectory())
      .map((entry) => join(path, entry.name))
      .sort();
  } catch (cause) {
    throw new InputError(`cannot read ${printable(path)}: ${describeSystemError(cause)}`, { cause });
  }
}

/** Mappings without a `kind`, such as a kustomization or a chart's values, are returned too: pick by kind. */
export function parseManifests(text: string, file: string): Manifest[] {
  return [...manifestsIn(Buffer.from(text), file, Infinity)].filter((manifest) => manifest !== undefined);
}

/** The same, one at a time. It may change `bytes`. */
export function* manifestsIn(bytes: Buffer, file: string, maxLocatedBytes = MAX_LOCATED_BYTES): Paced<Manifest> {
  try {
    for (const document of parseDocuments(new SourceFile(file, bytes))) {
      if (document) yield* flatten(document, maxLocatedBytes);
      else yield;
    }
  } finally {
    dropSyntaxTree();
  }
}

function* flatten(document: ParsedDocument, maxLocatedBytes: number, list?: Manifest): Paced<Manifest> {
  const { value, excerpt, path } = document;
  if (value === null || value === undefined) return;
  if (typeof value !== "object" || Array.isArray(value)) {
    const start = Math.max(0, excerpt.text.search(/^(?!---)[^#\s]/m));
    throw faultAt(excerpt, start, 'not a Kubernetes object; expected a mapping with "apiVersion" and "kind"');
  }
  const itemType = list && { kind: list.kind.slice(0, -"List".length), apiVersion: list.apiVersion };
  const manifest: Manifest = {
    ...manifestOf(value, excerpt.file, itemType),
    locate: (field) => positionsIn(excerpt, maxLocatedBytes)([...path, ...field]),
  };
  const { items = [] } = manifest.object;
  if (!manifest.kind.endsWith("List")) return yield manifest;
  if (!Array.isArray(items)) throw fieldError(manifest, ["items"], "must be a list; start each object with a dash");
  const members =
    document.items ?? items.map((item, index): Located => ({ value: item, excerpt, path: [...path, "items", index] }));
  for (const member of members) {
    if (member) yield* flatten(member, maxLocatedBytes, manifest);
    else yield;
  }
}
