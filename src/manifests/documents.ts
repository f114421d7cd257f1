// A dump of a whole cluster is cut up, and parsed one object at a time: the YAML library is slow and needs much memory.
import { isMap, isScalar } from "yaml";
import type { Steps } from "../scheduling/turns.ts";
import { MIB } from "../text/numbers.ts";
import { type Excerpt, faultAt, MAX_NESTING, type OnRefusal, tooDeep } from "./excerpt.ts";
import { isUnclosedJson, jsonList, jsonObjects } from "./json-spans.ts";
import type { ListSpans, SourceFile, Span } from "./source-file.ts";
import { type FieldPath, MAX_DOCUMENT_BYTES, syntaxTree } from "./yaml.ts";
import { yamlDocuments } from "./yaml-documents.ts";
import { yamlList } from "./yaml-list.ts";
import { Anchors, ValueBuilder } from "./yaml-values.ts";

/** Gives items, and undefined wherever the work may be paused. */
// biome-ignore lint/suspicious/noConfusingVoidType: it is what `Steps` yield
export type Paced<Item> = Generator<Item | void, void, void>;

/** A value, and where to look for its lines: at `path` within `excerpt`. */
export interface ParsedDocument {
  readonly value: unknown;
  readonly excerpt: Excerpt;
  readonly path: FieldPath;
  /** The members of `items`, if they were cut out. Read them before the next document. */
  readonly items?: Paced<ParsedDocument>;
}

/** A larger list is cut into its items. */
export const SMALL_DOCUMENT_BYTES = 32 * 1024;
/** It is parsed in one step. The API server itself stops at 3 MiB an object. */
const MAX_JSON_OBJECT_BYTES = 16 * MIB;
const VALUES_PER_STEP = 2000;
// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the characters that YAML forbids
const FORBIDDEN_CHARACTER = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]/;

/** Fields that are `null` are left out, as the API server treats them as absent. */
export function* parseDocuments(file: SourceFile, onRefusal: OnRefusal): Paced<ParsedDocument> {
  yield* file.mendLineEnds();
  for (const document of yield* yamlDocuments(file, onRefusal)) {
    for (const span of (yield* jsonObjects(file, document)) ?? [document]) {
      yield yield* new DocumentParser(file, onRefusal).parse(span);
    }
  }
}

class DocumentParser {
  private readonly anchors = new Anchors();

  constructor(
    private readonly file: SourceFile,
    private readonly onRefusal: OnRefusal,
  ) {}

  *parse(span: Span): Steps<ParsedDocument> {
    const { file } = this;
    const size = span.end - span.start;
    const list = size > SMALL_DOCUMENT_BYTES && ((yield* jsonList(file, span)) ?? (yield* yamlList(file, span)));
    // What follows the items is read before them, which would muddle its anchors and aliases with theirs.
    if (list && !this.mayHaveAnchors({ start: list.body.end, end: span.end })) {
      this.checkSize(span, size - (list.body.end - list.body.start));
      const frame = yield* this.parseExcerpt(yield* file.excerptAround(span, list.body));
      const { items = [] } = frame.value as { items?: unknown };
      // Anything else under the key is a line with the wrong indentation, or a second `items`.
      if (Array.isArray(items) && items.length === 0) {
        return { ...frame, value: { ...(frame.value as object), items }, items: this.parseItems(list) };
      }
    }
    if (size > MAX_DOCUMENT_BYTES && (yield* isUnclosedJson(file, span))) {
      throw faultAt(file.excerpt(span, ""), 0, 'this "{" is never closed; was the file cut short? Export it again');
    }
    this.checkSize(span, size);
    return yield* this.parseExcerpt(file.excerpt(span));
  }

  private *parseItems({ items, dashColumn }: ListSpans): Paced<ParsedDocument> {
    for (const item of items) {
      // Without its dash, an item is a document like any other.
      if (dashColumn !== undefined) this.file.bytes.write(" ", item.start + dashColumn);
      yield yield* this.parse(item);
    }
  }

  private mayHaveAnchors({ start, end }: Span): boolean {
    return /[\s[{,][*&][\w-]/.test(this.file.text({ start, end: Math.min(end, start + MAX_DOCUMENT_BYTES) }));
  }

  /** Before the bytes are made text, which may not fit in memory. */
  private checkSize(span: Span, size: number): void {
    if (size > MAX_JSON_OBJECT_BYTES) {
      const isJson = this.file.has("{", span.start);
      throw tooLarge(this.file.excerpt(span, ""), isJson ? MAX_JSON_OBJECT_BYTES : MAX_DOCUMENT_BYTES);
    }
  }

  private *parseExcerpt(excerpt: Excerpt): Steps<ParsedDocument> {
    const value = parseJson(excerpt) ?? (yield* this.parseYaml(excerpt));
    yield* dropNullFields(value, excerpt);
    return { value, excerpt, path: [] };
  }

  private *parseYaml(excerpt: Excerpt): Steps<unknown> {
    if (excerpt.text.length > MAX_DOCUMENT_BYTES) throw tooLarge(excerpt, MAX_DOCUMENT_BYTES);
    const forbiddenAt = excerpt.text.search(FORBIDDEN_CHARACTER);
    if (forbiddenAt >= 0) {
      this.onRefusal(faultAt(excerpt, forbiddenAt, "kubectl cannot read a control character; remove or escape it"));
    }
    const { contents } = yield* syntaxTree(excerpt);
    // kubectl lets a repeated key win, and charts rely on that; but a second object would hide the first.
    const pairs = isMap(contents) ? contents.items : [];
    const second = (name: string) => pairs.filter(({ key }) => isScalar(key) && key.value === name)[1]?.key;
    const kind = second("metadata") && second("kind");
    if (kind) throw faultAt(excerpt, kind.range[0], 'a second "kind"; put a line with --- between objects');
    return yield* new ValueBuilder(excerpt, this.anchors, this.onRefusal).build(contents);
  }
}

function tooLarge(excerpt: Excerpt, maxBytes: number) {
  const advice = 'split it up or, if it is a list, check its "items"';
  return faultAt(excerpt, 0, `one object is larger than the limit of ${maxBytes / MIB} MiB; ${advice}`);
}

/** Undefined if it is not a JSON object. It may still be YAML in flow style. */
function parseJson({ text }: Excerpt): object | undefined {
  try {
    return text.startsWith("{") ? JSON.parse(text) : undefined;
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function* dropNullFields(value: unknown, excerpt: Excerpt): Steps {
  const pending = [{ parent: value, depth: 0 }];
  for (let next = pending.pop(), count = 1; next; next = pending.pop(), count++) {
    const { parent, depth } = next;
    if (typeof parent !== "object" || parent === null) continue;
    if (depth > MAX_NESTING) throw tooDeep(excerpt);
    for (const key in parent) {
      const child = parent[key as keyof object] as unknown;
      if (child === null && !Array.isArray(parent)) Reflect.deleteProperty(parent, key);
      else if (typeof child === "object") pending.push({ parent: child, depth: depth + 1 });
    }
    if (count % VALUES_PER_STEP === 0) yield;
  }
}
