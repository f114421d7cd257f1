import { runAtOnce, type Steps } from "../scheduling/turns.ts";
import type { Environment } from "../text/environment.ts";
import { quoteUnlessSecret } from "../text/printable.ts";
import { ConfigError } from "./config-error.ts";
import { DISK, type ImportFiles } from "./files.ts";
import { lex, type TokenLine } from "./lexer.ts";
import { LineStream } from "./line-stream.ts";
import type { Corefile, Directive, Line, ServerBlock, Token } from "./syntax.ts";

const SPARE_BRACE = ['this "}" closes nothing', 'remove it, or add the missing "{"'] as const;

/** Has a class of its own because `portolan check` can put the space in and go on. */
export class JoinedBraceError extends ConfigError {
  /** It does not quote the word, which may be a password. */
  constructor(token: Token) {
    super(token, '"{" is joined to the word before it', 'put a space before "{"');
  }
}

export interface ParseSettings {
  readonly env?: Environment;
  readonly files?: ImportFiles;
}

/** `file` names the text in messages, and anchors its imports. Throws a ConfigError at the first fault. */
export function parseCorefile(text: string, file: string, settings: ParseSettings = {}): Corefile {
  return runAtOnce(parseInSteps(text, file, settings));
}

/** The same, for a server that has queries to answer meanwhile. */
export function* parseInSteps(text: string, file: string, { env = {}, files = DISK }: ParseSettings): Steps<Corefile> {
  const stream = new LineStream(yield* lex(text, file, env), file, files, env);
  const blocks: ServerBlock[] = [];
  for (let line = yield* stream.next(); line; line = yield* stream.next()) {
    if (line[0].text === "}" && blocks.length > 0) {
      yield* passOverLastBrace(line[0], stream);
      break;
    }
    const { keys, brace, firstDirective } = yield* readHead(line, stream);
    const snippet = keys.length === 1 ? /^\((.+)\)$/s.exec(line[0].text)?.[1] : undefined;
    if (snippet === undefined) {
      const directives = yield* readDirectives(firstDirective, brace, stream);
      if (keys.length > 0) blocks.push({ keys, directives });
      else stream.warn(line[0], "this block has no zone, and is passed over", 'put one before "{", such as ".:53"');
    } else if (brace) stream.define(snippet, line[0], yield* readSnippet(brace, stream));
    else throw new ConfigError(line[0], "this snippet has no body", 'add "{" after its name');
  }
  return { blocks, warnings: stream.warnings };
}

/** CoreDNS loads a file that ends in one brace too many. Anywhere else, one means that blocks are not as they look. */
function* passOverLastBrace(brace: Token, stream: LineStream): Steps {
  if (yield* stream.next()) throw new ConfigError(brace, ...SPARE_BRACE);
  stream.warn(brace, ...SPARE_BRACE);
}

interface Head {
  readonly keys: readonly Token[];
  readonly brace?: Token;
  /** In a block without braces, the line that was read to learn so. */
  readonly firstDirective?: TokenLine | undefined;
}

function* readHead(first: TokenLine, stream: LineStream): Steps<Head> {
  const keys: Token[] = [];
  let comma: Token | undefined;
  for (let line: TokenLine | undefined = first; line; line = yield* stream.next()) {
    if (line !== first && !comma && line[0].text !== "{") return { keys, firstDirective: line };
    for (const token of line) {
      yield;
      if (token.text === "}") throw new ConfigError(token, ...SPARE_BRACE);
      if (token.text === "{") {
        if (comma)
          throw new ConfigError(comma, 'a comma stands before "{"', "remove it, or add the zone that should follow");
        return { keys, brace: token };
      }
      // A variable that is not set leaves an empty word.
      if (token.text === "") continue;
      refuseJoinedBrace(token);
      comma = token.text.endsWith(",") ? token : undefined;
      if (token.text !== ",") keys.push({ ...token, text: token.text.replace(/,$/, "") });
    }
  }
  if (comma) throw new ConfigError(comma, "the file ends after a comma", "add the zone that should follow");
  return { keys };
}

function* readDirectives(
  first: TokenLine | undefined,
  brace: Token | undefined,
  stream: LineStream,
): Steps<Directive[]> {
  const directives: Directive[] = [];
  for (let line = first ?? (yield* stream.next()); line; line = yield* stream.next()) {
    if (line[0].text === "}") {
      if (!brace) stream.warn(line[0], 'this "}" has no "{"', 'remove it, or add "{" after the zones of its block');
      return directives;
    }
    const opening = openingBrace(line);
    directives.push({ ...readLine(line), options: opening ? yield* readOptions(opening, stream) : [] });
  }
  if (brace) throw neverClosed(brace);
  return directives;
}

function* readOptions(brace: Token, stream: LineStream): Steps<Line[]> {
  const options: Line[] = [];
  for (let line = yield* stream.next(); line; line = yield* stream.next()) {
    if (line[0].text === "}") return options;
    if (openingBrace(line)) {
      const suggestion = `close the "{" of line ${brace.line} first`;
      throw new ConfigError(
        line[0],
        `${quoteUnlessSecret(line[0].text)} opens a block inside a block of options`,
        suggestion,
      );
    }
    const last = line.at(-1) as Token;
    options.push(readLine(last.text === "}" ? [line[0], ...line.slice(1, -1)] : line));
    if (last.text !== "}") continue;
    stream.warn(last, '"}" follows other words, which CoreDNS allows after only some options', "give it a line");
    return options;
  }
  throw neverClosed(brace);
}

/** Imports inside a snippet are left for the place where it is used. */
function* readSnippet(brace: Token, stream: LineStream): Steps<TokenLine[]> {
  const lines: TokenLine[] = [];
  let depth = 1;
  for (let line = yield* stream.nextAsWritten(); line; line = yield* stream.nextAsWritten()) {
    if (openingBrace(line)) depth++;
    else if (line[0].text === "}" && --depth === 0) return lines;
    else if (line.length > 1 && line.at(-1)?.text === "}" && depth > 1) depth--;
    lines.push(line);
  }
  throw neverClosed(brace);
}

function readLine(line: TokenLine): Line {
  const [name, ...rest] = line;
  if (name.text === "{")
    throw new ConfigError(name, 'this "{" stands alone', "move it to the end of its directive's line");
  const closing = rest.find(({ text }) => text === "}");
  if (closing) throw new ConfigError(closing, '"}" follows other words', "put it on a line of its own");
  refuseJoinedBrace(rest.at(-1) ?? name);
  return { name, args: openingBrace(line) ? rest.slice(0, -1) : rest };
}

function openingBrace(line: TokenLine): Token | undefined {
  const last = line.at(-1);
  return last?.text === "{" ? last : undefined;
}

function refuseJoinedBrace(token: Token): void {
  if (/^[^\s{]+\{$/.test(token.text)) throw new JoinedBraceError(token);
}

function neverClosed(brace: Token): ConfigError {
  return new ConfigError(brace, 'this "{" is never closed', 'add "}" on a line of its own');
}
