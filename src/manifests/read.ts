import { type InputFile, labelOf, readUtf8 } from "../files/read.ts";
import { runAtOnce, type Steps } from "../scheduling/turns.ts";
import { MIB } from "../text/numbers.ts";
import { printable } from "../text/printable.ts";
import { type Paced, type ParsedDocument, parseDocuments, SMALL_DOCUMENT_BYTES } from "./documents.ts";
import { faultAt, type OnRefusal } from "./excerpt.ts";
import { identityFault, mistakenKind } from "./identity.ts";
import { apiVersionOf } from "./kinds.ts";
import { fieldError, isBuiltIn, type Manifest, manifestOf } from "./manifest.ts";
import { filesNamedBy } from "./paths.ts";
import { SourceFile } from "./source-file.ts";
import { FileWarnings } from "./warnings.ts";
import { dropSyntaxTree, positionsIn } from "./yaml.ts";

const MAX_FILE_BYTES = 128 * MIB;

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
 * For a command: reads the objects of files, folders and `-` (standard input), in order, with lists flattened.
 * Throws an InputError for the first thing that kubectl would refuse. What is less certain goes to `warn` at once, as
 * it may be why the command fails later.
 */
export function readManifests(paths: readonly string[], warn = warnOnStandardError): Manifest[] {
  return filesNamedBy(paths, warn).flatMap((file) => {
    const manifests = readFile(file);
    const warnings = new FileWarnings(labelOf(file));
    for (const manifest of manifests) warnings.examine(manifest);
    dropSyntaxTree();
    for (const text of warnings.list()) warn(text);
    return manifests;
  });
}

/** The same for `check`, which makes findings of the warnings about objects. */
export function readUnexamined(paths: readonly string[]): Manifest[] {
  return filesNamedBy(paths, warnOnStandardError).flatMap(readFile);
}

function warnOnStandardError(text: string): void {
  console.error(`warning: ${printable(text)}`);
}

function readFile(file: InputFile): Manifest[] {
  const manifests = allIn(runAtOnce(readManifestBytes(file)), labelOf(file));
  for (const manifest of manifests) {
    const fault = identityFault(manifest);
    if (fault) throw fault;
  }
  return manifests;
}

export function readManifestBytes(file: InputFile): Steps<Buffer> {
  return readUtf8(file, MAX_FILE_BYTES);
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
  checkList(manifest, reading);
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

function checkList(list: Manifest, { onRefusal }: Reading): void {
  const { kind, object } = list;
  if (!kind.endsWith("List") && !apiVersionOf(kind)) onRefusal(mistakenKind(list, "List"));
  const misspelt = "items" in object ? undefined : Object.keys(object).find((key) => Array.isArray(object[key]));
  if (misspelt) onRefusal(fieldError(list, [misspelt], 'is not a field of a list; did you mean "items"?'));
}

/** An item takes its type from the list only if it states no part of it. */
function checkItemType(item: Manifest, { onRefusal }: Reading): void {
  const { kind, apiVersion } = item.object;
  if (Boolean(kind) === Boolean(apiVersion)) return;
  onRefusal(fieldError(item, [kind ? "apiVersion" : "kind"], "is missing; add it"));
}
