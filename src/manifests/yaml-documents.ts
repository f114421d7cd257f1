// kubectl cuts a file into documents by the beginnings of lines alone, before it parses any YAML.
import type { Steps } from "../scheduling/turns.ts";
import { faultAt, type OnRefusal } from "./excerpt.ts";
import type { SourceFile, Span } from "./source-file.ts";

const MAX_MARKER_LINE_BYTES = 1024;

/** A document begins at a `---`. What else begins one in YAML is read too, though kubectl would not. */
export function* yamlDocuments(file: SourceFile, onRefusal: OnRefusal): Steps<Span[]> {
  const { length } = file.bytes;
  const documents: Span[] = [];
  let start = 0;
  let hasEnded = false;
  const cut = (end: number, nextStart: number): void => {
    documents.push({ start, end });
    [start, hasEnded] = [nextStart, false];
  };
  const refuse = (at: number, message: string): void =>
    onRefusal(faultAt(file.excerpt({ start: at, end: at }), 0, message));
  // To kubectl a no-break space, C2 A0, is blank too.
  const isBlank = (at: number): boolean =>
    /^([ \t\r]|\xc2\xa0)*(#|\n|$)/.test(file.bytes.toString("latin1", at, at + MAX_MARKER_LINE_BYTES));

  yield* file.eachLine({ start, end: length }, (lineAt, textAt) => {
    if (textAt > lineAt && lineAt === start) start = textAt;
    else if (textAt > lineAt) refuse(lineAt, "kubectl cannot read a byte order mark within a document; remove it");
    if (file.has("---", textAt)) {
      if (isBlank(textAt + 3)) return cut(lineAt, file.nextLine(textAt));
      refuse(lineAt, 'kubectl takes a line that begins with "---" for a separator; move or indent the rest of it');
      if (file.isSpace(textAt + 3)) cut(lineAt, lineAt);
    } else if (file.has("%YAML", textAt)) {
      refuse(lineAt, "kubectl cannot read a %YAML directive; remove the line");
      cut(lineAt, file.nextLine(textAt));
    } else if (file.has("...", textAt) && file.isSpace(textAt + 3)) {
      hasEnded = true;
    } else if (hasEnded && !isBlank(textAt)) {
      refuse(lineAt, 'kubectl passes over what follows "..."; put a line with --- before it');
      cut(lineAt, lineAt);
    }
  });
  cut(length, length);
  return documents;
}
