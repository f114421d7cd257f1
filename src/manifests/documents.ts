// A dump of a whole cluster is cut up, and parsed one object at a time: the YAML library is slow and needs much memory.
import { MIB } from "../files/read.ts";
import type { Steps } from "../scheduling/turns.ts";
import { jsonList, jsonObjects, type ListSpans } from "./json-spans.ts";
import type { SourceFile, Span } from "./source-file.ts";
import { checkDocumentSize, type Excerpt, type FieldPath, faultAt, MAX_NESTING, tooDeep, yamlSteps } from "./yaml.ts";
import { yamlDocuments, yamlList } from "./yaml-spans.ts";

/** Gives items, and undefined wherever the work may be paused. */
// biome-ignore lint/suspicious/noConfusingVoidType: it is what `Steps` yield
export type Paced<Item> = Generator<Item | void, void, void>;

/** A value, and where to look for its lines: at `path` within `excerpt`. */
export interface Located {
  readonly value: unknown;
  readonly excerpt: Excerpt;
  readonly path: FieldPath;
}

export interface ParsedDocument extends Located {
  /** The members of `items`, if they were cut out. Read them before the next document. */
  readonly items?: Paced<Located>;
}

/** Smaller YAML lists are parsed whole, so that their items can share anchors. */
const LARGE_LIST_BYTES = MIB;
/** It is parsed in one step. The API server itself stops at 3 MiB an object. */
const MAX_JSON_OBJECT_BYTES = 16 * MIB;
const VALUES_PER_STEP = 2000;

/** Fields that are `null` are left out, as the API server treats them as absent. */
export function* parseDocuments(file: SourceFile): Paced<ParsedDocument> {
  yield* file.mendLineEnds();
  for (const document of yield* yamlDocuments(file)) {
    const objects = yield* jsonObjects(file, document);
    if (!objects) yield yield* parseYamlDocument(file, document);
    else for (const object of objects) yield yield* parseJsonDocument(file, object);
  }
}

function* parseJsonDocument(file: SourceFile, span: Span): Steps<ParsedDocument> {
  const list = yield* jsonList(file, span);
  const frame = list && frameOf(file, span, list);
  const value = frame && parseJson(frame);
  if (!frame || !value || !(isList(value) || isLarge(span))) return yield* parseJsonObject(file, span);
  return { ...(yield* located(value, frame)), items: eachParsed(file, list, parseJsonObject) };
}

function* parseJsonObject(file: SourceFile, span: Span): Steps<Located> {
  if (span.end - span.start > MAX_JSON_OBJECT_BYTES) {
    const limit = `the limit of ${MAX_JSON_OBJECT_BYTES / MIB} MiB`;
    throw faultAt(file.excerpt(span, ""), 0, `one object is larger than ${limit}; if it is a list, check its "items"`);
  }
  const excerpt = file.excerpt(span);
  return yield* located(parseJson(excerpt) ?? (yield* yamlSteps(excerpt)), excerpt);
}

/** Undefined if it is not JSON. It may still be YAML in flow style. */
function parseJson({ text }: Excerpt): object | undefined {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function* parseYamlDocument(file: SourceFile, span: Span): Steps<ParsedDocument> {
  const list = isLarge(span) ? yield* yamlList(file, span) : undefined;
  if (!list) return yield* parseYamlValue(file, span);
  const frame = frameOf(file, span, list);
  return { ...(yield* located(yield* yamlSteps(frame), frame)), items: eachParsed(file, list, parseYamlItem) };
}

function* parseYamlValue(file: SourceFile, span: Span): Steps<Located> {
  // Before it is made text, which may not fit in memory. A character takes up to three bytes.
  checkDocumentSize(file.excerpt(span, ""), (span.end - span.start) / 3);
  const excerpt = file.excerpt(span);
  return yield* located(yield* yamlSteps(excerpt), excerpt);
}

function* parseYamlItem(file: SourceFile, span: Span): Steps<Located> {
  const { value, excerpt } = yield* parseYamlValue(file, span);
  return { value: (value as unknown[])[0], excerpt, path: [0] };
}

function* eachParsed(file: SourceFile, { items }: ListSpans, parse: typeof parseYamlItem): Paced<Located> {
  for (const item of items) yield yield* parse(file, item);
}

/** A list without its items. */
function frameOf(file: SourceFile, { start, end }: Span, { body }: ListSpans): Excerpt {
  return file.excerpt({ start, end }, file.text({ start, end: body.start }) + file.text({ start: body.end, end }));
}

function isLarge({ start, end }: Span): boolean {
  return end - start > LARGE_LIST_BYTES;
}

function isList({ kind }: { kind?: unknown }): boolean {
  return typeof kind === "string" && kind.endsWith("List");
}

/** Drops the null fields. */
function* located(value: unknown, excerpt: Excerpt): Steps<Located> {
  const pending = [{ parent: value, depth: 0 }];
  for (let next = pending.pop(), count = 1; next; next = pending.pop(), count++) {
    const { parent, depth } = next;
    if (typeof parent !== "object" || parent === null) continue;
    // An alias inside its own anchor nests without end.
    if (depth > MAX_NESTING) throw tooDeep(excerpt);
    for (const key in parent) {
      const child = parent[key as keyof object] as unknown;
      if (child === null && !Array.isArray(parent)) Reflect.deleteProperty(parent, key);
      else if (typeof child === "object") pending.push({ parent: child, depth: depth + 1 });
    }
    if (count % VALUES_PER_STEP === 0) yield;
  }
  return { value, excerpt, path: [] };
}
