import { dirname, isAbsolute, join } from "node:path";
import { MemoryShortage } from "../memory/guard.ts";
import type { Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { printable } from "../text/printable.ts";
import { suggest } from "../text/suggest.ts";
import type { Name } from "./name.ts";
import { type ResourceRecord, uncompressedBytes } from "./record.ts";
import { readRecord, readTtl } from "./record-text.ts";
import { generate } from "./text/generate.ts";
import { lexStatements, RecordTextError, type Statement, type Word } from "./text/lexer.ts";
import { readDomain, reject, Words } from "./text/words.ts";

export const MAX_ZONE_BYTES = 64 * 1024 * 1024;
const MAX_RECORDS = 1_000_000;
const MAX_INCLUDE_DEPTH = 8;
const MAX_INCLUDES = 10_000;
const DIRECTIVES = ["$ORIGIN", "$TTL", "$INCLUDE", "$GENERATE"];

export class ZoneFileError extends InputError {
  override readonly name = "ZoneFileError";

  constructor(
    readonly file: string,
    readonly line: number,
    readonly problem: string,
  ) {
    super(printable(`${file}:${line}: ${problem}`));
  }
}

export interface ZoneFileHandler {
  /** Gives the text of the zone's file and of those that it includes, or throws an InputError. */
  read(file: string): Steps<Buffer>;
  take(record: ResourceRecord, file: string, line: number): void;
}

/** Hands over the records of a master file (RFC 1035 §5). The first fault in the text throws a ZoneFileError. */
export function* parseZoneFile(file: string, origin: Name, handler: ZoneFileHandler): Steps {
  const scope = { file, depth: 0, origin, owner: origin, ttl: 0, isTtlFixed: false };
  yield* new ZoneParser(handler).records(yield* handler.read(file), scope);
}

/** What the lines so far say about the next. An included file has a copy, so it changes nothing for its includer. */
interface IncludeScope {
  readonly file: string;
  readonly depth: number;
  origin: Name;
  owner: Name;
  /** That of `$TTL` (RFC 2308 §4), and until there is one that of the last record. */
  ttl: number;
  isTtlFixed: boolean;
}

class ZoneParser {
  private recordCount = 0;
  private includeCount = 0;
  /** Both are counted because `$INCLUDE` and `$GENERATE` let a short file ask for any amount of work. */
  private textBytes = 0;
  private recordBytes = 0;

  constructor(private readonly handler: ZoneFileHandler) {}

  *records(text: Buffer, scope: IncludeScope): Steps {
    this.textBytes += text.length;
    try {
      for (const statement of lexStatements(text)) {
        if (statement?.words[0].text.startsWith("$"))
          yield* this.directive(new Words(statement.words, scope.origin), scope);
        else if (statement) this.record(statement, scope);
        yield;
      }
    } catch (error) {
      throw error instanceof RecordTextError ? new ZoneFileError(scope.file, error.line, error.message) : error;
    }
  }

  private record(statement: Statement, scope: IncludeScope): void {
    const [first] = statement.words;
    const words = new Words(statement.words, scope.origin);
    if (!statement.indented) scope.owner = readDomain(words.next("a name"), scope.origin);
    const record = readRecordOrHint(statement, words, scope);
    if (!scope.isTtlFixed) scope.ttl = record.ttl;
    this.recordBytes += uncompressedBytes([record]);
    if (++this.recordCount > MAX_RECORDS) reject(first, `is past the limit of ${MAX_RECORDS} records in a zone`);
    this.checkSize(first);
    this.handler.take(record, scope.file, first.line);
  }

  private checkSize(at: Word): void {
    if (Math.max(this.textBytes, this.recordBytes) <= MAX_ZONE_BYTES) return;
    reject(at, `is past the limit of ${MAX_ZONE_BYTES >> 20} MiB in a zone`);
  }

  private *directive(words: Words, scope: IncludeScope): Steps {
    const keyword = words.next("a directive");
    switch (keyword.text.toUpperCase()) {
      case "$ORIGIN":
        scope.origin = readDomain(words.next("a name"), scope.origin);
        break;
      case "$TTL":
        scope.ttl = readTtl(words.next("a time"));
        scope.isTtlFixed = true;
        break;
      case "$INCLUDE":
        yield* this.include(words, scope);
        break;
      case "$GENERATE": {
        const inner = { ...scope };
        for (const statement of generate(words.next("a range"), [words.next("a record"), ...words.rest()])) {
          for (const { text } of statement.words) this.textBytes += text.length + 1;
          this.record(statement, inner);
          yield;
        }
        break;
      }
      default:
        reject(keyword, `is not a directive; ${suggest(keyword.text, DIRECTIVES)}`);
    }
    words.end();
  }

  private *include(words: Words, scope: IncludeScope): Steps {
    const path = words.next("a file");
    const origin = words.peek() ? readDomain(words.next("a name"), scope.origin) : scope.origin;
    if (scope.depth >= MAX_INCLUDE_DEPTH)
      reject(path, `is included more than ${MAX_INCLUDE_DEPTH} deep; is there a cycle?`);
    if (++this.includeCount > MAX_INCLUDES) reject(path, `is past the limit of ${MAX_INCLUDES} included files`);
    this.checkSize(path);
    const file = isAbsolute(path.text) ? path.text : join(dirname(scope.file), path.text);
    let text: Buffer;
    try {
      text = yield* this.handler.read(file);
    } catch (error) {
      const isOfFile = error instanceof InputError && !(error instanceof MemoryShortage);
      throw isOfFile ? new RecordTextError(error.message, path.line) : error;
    }
    yield* this.records(text, { ...scope, file, origin, depth: scope.depth + 1 });
  }
}

/** A zone pasted into a ConfigMap easily gets YAML's comments, or an indent that makes its owners read as types. */
function readRecordOrHint(
  { indented, words: [first] }: Statement,
  words: Words,
  { owner, ttl }: IncludeScope,
): ResourceRecord {
  try {
    return readRecord(words, owner, ttl);
  } catch (error) {
    if (!(error instanceof RecordTextError)) throw error;
    if (/^(#|\/\/)/.test(first.text)) reject(first, 'starts no comment in a zone file; write ";"');
    if (!indented || words.taken > 1) throw error;
    return reject(first, "is not a record type; if it is the record's name, remove the space before it");
  }
}
