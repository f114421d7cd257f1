// Cuts JSON into its objects. Whatever does not look as expected is left to YAML, whose errors have lines.
import type { Steps } from "../scheduling/turns.ts";
import { JsonScanner } from "../text/json-scanner.ts";
import { type ListSpans, type SourceFile, type Span, STEP_BYTES } from "./source-file.ts";

/** One JSON object, or several in a row as jq writes them. */
export function* jsonObjects(file: SourceFile, { start, end }: Span): Steps<Span[] | undefined> {
  const objects: Span[] = [];
  for (let at = file.skipSpace(start, end); at < end; ) {
    const object = yield* objectAt(file, at, end);
    if (!object) return undefined;
    objects.push(object);
    at = file.skipSpace(object.end, end);
  }
  return objects;
}

/** The objects under the key `items`, as kubectl writes them. `yamlList` finds any others, but is much slower. */
export function* jsonList(file: SourceFile, { start, end }: Span): Steps<ListSpans | undefined> {
  if (!file.has("{", start)) return undefined;
  const head = file.bytes.toString("latin1", start, Math.min(end, start + STEP_BYTES));
  const opening = /"items"\s*:\s*\[/.exec(head);
  if (!opening) return undefined;
  const scanner = new JsonScanner();
  scanner.scan(file.bytes, start, start + opening.index);
  if (scanner.depth !== 1 || scanner.inString) return undefined;

  const bodyAt = start + opening.index + opening[0].length;
  const items: Span[] = [];
  for (let at = bodyAt; ; at++) {
    const item = yield* objectAt(file, file.skipSpace(at, end), end);
    if (!item) return undefined;
    items.push(item);
    at = file.skipSpace(item.end, end);
    if (file.has("]", at)) return { body: { start: bodyAt, end: at }, items };
    if (!file.has(",", at)) return undefined;
  }
}

/** Whether the span begins a JSON object, and ends before that does. */
export function* isUnclosedJson(file: SourceFile, { start, end }: Span): Steps<boolean> {
  const at = file.skipSpace(start, end);
  return file.has("{", at) && !(yield* objectAt(file, at, end));
}

function* objectAt(file: SourceFile, start: number, end: number): Steps<Span | undefined> {
  if (!file.has("{", start)) return undefined;
  const scanner = new JsonScanner();
  for (let at = start; at < end; ) {
    at = scanner.scan(file.bytes, at, Math.min(end, at + STEP_BYTES));
    yield;
    if (scanner.depth === 0) return { start, end: at };
  }
  return undefined;
}
