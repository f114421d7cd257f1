// Cuts YAML into documents and a list into items, by the beginnings of lines alone.
import type { Steps } from "../scheduling/turns.ts";
import type { ListSpans } from "./json-spans.ts";
import type { SourceFile, Span } from "./source-file.ts";

/** A document begins at a `---`, or after the `...` that ends the one before. */
export function* yamlDocuments(file: SourceFile): Steps<Span[]> {
  const whole = { start: 0, end: file.bytes.length };
  const isMarker = (marker: string, at: number): boolean => file.has(marker, at) && file.isSpace(at + marker.length);
  const starts = [0];
  let directiveAt: number | undefined;
  let hasEnded = false;
  yield* file.eachLine(whole, (lineAt, textAt) => {
    const start = isMarker("---", textAt) ? (directiveAt ?? lineAt) : hasEnded ? lineAt : undefined;
    if (start !== undefined && start !== starts.at(-1)) starts.push(start);
    directiveAt = file.has("%YAML", textAt) ? lineAt : undefined;
    hasEnded = isMarker("...", textAt);
  });
  return spansFrom(starts, whole.end);
}

/** The block sequence under the top-level key `items`. */
export function* yamlList(file: SourceFile, document: Span): Steps<ListSpans | undefined> {
  let bodyAt: number | undefined;
  yield* file.eachLine(document, (_, textAt) => {
    const opening =
      file.has("items:", textAt) && /^items: *\r?\n/.exec(file.text({ start: textAt, end: textAt + 256 }));
    if (opening) bodyAt = textAt + opening[0].length;
    return Boolean(opening);
  });
  if (bodyAt === undefined) return undefined;
  const dash = /^ *-(?=\s)/.exec(file.text({ start: bodyAt, end: Math.min(document.end, bodyAt + 256) }))?.[0];
  if (!dash) return undefined;

  const starts: number[] = [];
  let { end } = document;
  yield* file.eachLine({ start: bodyAt, end }, (lineAt, textAt) => {
    if (file.has(dash, textAt) && file.isSpace(textAt + dash.length)) starts.push(lineAt);
    else if (!file.isSpace(textAt) && !file.has("#", textAt) && !file.has("-", textAt)) end = lineAt;
    return end === lineAt;
  });
  return { body: { start: bodyAt, end }, items: spansFrom(starts, end) };
}

function spansFrom(starts: readonly number[], end: number): Span[] {
  return starts.map((start, at) => ({ start, end: starts[at + 1] ?? end }));
}
