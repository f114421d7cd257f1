import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describeSystemError, labelOf, MIB, readUtf8, STANDARD_INPUT } from "../files/read.ts";
import { runAtOnce, type Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import { type Paced, type ParsedDocument, parseDocuments, SMALL_DOCUMENT_BYTES } from "./documents.ts";
import { faultAt, type OnRefusal } from "./excerpt.ts";
import { identityFault } from "./identity.ts";
import { fieldError, isBuiltIn, type Manifest, manifestOf } from "./manifest.ts";
import { SourceFile } from "./source-file.ts";
import { dropSyntaxTree, positionsIn } from "./yaml.ts";

const MAX_FILE_BYTES = 128 * MIB;
const KUSTOMIZATIONS = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

interface Reading {
  readonly onRefusal: OnRefusal;
  /** To find the line of a field in a larger JSON object would hold up queries, so a message gives its first line. */
  readonly maxLocatedBytes: number;
}

const COMMAND: Reading = {
  onRefusal(refusal) {
    throw refusal;
  },
  maxLocatedBytes: Infinity,
};

/**
 * Reads the objects of files, folders and `-` (standard input), in order, with lists flattened.
 * Throws an InputError for the first thing that kubectl would refuse.
 */
export function readManifests(paths: readonly string[]): Manifest[] {
  const files = paths.flatMap((path): (string | typeof STANDARD_INPUT)[] => {
    if (path === "-") return [STANDARD_INPUT];
    const kustomization = kustomizationIn(path);
    if (!kustomization) return manifestFiles(path);
    const advice = `render it: kubectl kustomize ${path} | portolan COMMAND -f -`;
    throw new InputError(printable(`${path} has a ${kustomization}, so its files are not what is applied; ${advice}`));
  });
  const manifests = files.flatMap((file) => allIn(runAtOnce(readUtf8(file, MAX_FILE_BYTES)), labelOf(file)));
  for (const manifest of manifests) {
    const fault = identityFault(manifest);
    if (fault) throw fault;
  }
  return manifests;
}

export function readManifestBytes(file: string): Steps<Buffer> {
  return readUtf8(file, MAX_FILE_BYTES);
}

/** The name of the file by which kustomize would build this folder. */
export function kustomizationIn(path: string): string | undefined {
  return KUSTOMIZATIONS.find((name) => existsSync(join(path, name)));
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

/** Types and names are not checked, and mappings without a `kind`, such as a chart's values, are returned too. */
export function parseManifests(text: string, file: string): Manifest[] {
  return allIn(Buffer.from(text), file);
}

/** The same for a server, one at a time. It may change `bytes`. */
export function manifestsIn(bytes: Buffer, file: string, onRefusal: OnRefusal): Paced<Manifest> {
  return eachIn(bytes, file, { onRefusal, maxLocatedBytes: SMALL_DOCUMENT_BYTES });
}

function allIn(bytes: Buffer, file: string): Manifest[] {
  const manifests: Manifest[] = [];
  for (const manifest of eachIn(bytes, file, COMMAND)) if (manifest) manifests.push(manifest);
  return manifests;
}

function* eachIn(bytes: Buffer, file: string, reading: Reading): Paced<Manifest> {
  try {
    for (const document of parseDocuments(new SourceFile(file, bytes), reading.onRefusal)) {
      if (document) yield* flatten(document, reading);
      else yield;
    }
  } finally {
    dropSyntaxTree();
  }
}

function* flatten(document: ParsedDocument, reading: Reading, list?: Manifest): Paced<Manifest> {
  const { value, excerpt, path } = document;
  const locate: Manifest["locate"] = (field) => positionsIn(excerpt, reading.maxLocatedBytes)([...path, ...field]);
  if (value === null) {
    if (list) reading.onRefusal(fieldError({ ...list, locate }, [], "an item is empty; remove it"));
    return;
  }
  if (typeof value !== "object" || Array.isArray(value)) {
    const start = Math.max(0, excerpt.text.search(/^[ \t]*[^#\s]/m));
    throw faultAt(excerpt, start, 'not a Kubernetes object; expected a mapping with "apiVersion" and "kind"');
  }
  const itemType = list && { kind: list.kind.replace(/List$/, ""), apiVersion: list.apiVersion };
  const manifest: Manifest = { ...manifestOf(value, excerpt.file, itemType), locate };
  if (!isList(manifest)) {
    if (list) checkItemType(manifest, reading);
    // An item that leaves a bracket open swallows the list's `kind`, and is the fault to report.
    for (const _ of document.items ?? []) yield;
    return yield manifest;
  }
  const { items = [] } = manifest.object;
  if (!Array.isArray(items)) throw fieldError(manifest, ["items"], "must be a list; start each object with a dash");
  if (list) reading.onRefusal(fieldError(manifest, ["kind"], "kubectl cannot read a list in a list; join the two"));
  const members =
    document.items ?? items.map((item, index) => ({ value: item, excerpt, path: [...path, "items", index] }));
  for (const member of members) {
    if (member) yield* flatten(member, reading, manifest);
    else yield;
  }
}

/** kubectl goes by `items`, whatever the kind. An empty list may lack them, but it has no name either. */
function isList(manifest: Manifest): boolean {
  const { kind, apiVersion, name, object } = manifest;
  if (kind.endsWith("List")) return "items" in object || !name;
  return kind !== "" && apiVersion !== "" && isBuiltIn(manifest) && Array.isArray(object.items);
}

/** An item takes its type from the list only if it states no part of it. */
function checkItemType(item: Manifest, { onRefusal }: Reading): void {
  const { kind, apiVersion } = item.object;
  if (Boolean(kind) === Boolean(apiVersion)) return;
  onRefusal(fieldError(item, [kind ? "apiVersion" : "kind"], "is missing; add it"));
}
