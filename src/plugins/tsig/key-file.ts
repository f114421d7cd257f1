// BIND's `key` statements, as `tsig-keygen` writes them: key "NAME" { algorithm ALGORITHM; secret "BASE64"; };
import { ConfigError } from "../../corefile/config-error.ts";
import type { Token } from "../../corefile/syntax.ts";
import { type Key, readKey, type Warn } from "./key.ts";

/** A comment begins only where a word could, since base64 has slashes. A last `"` or `/*` is one that is not closed. */
const PIECE =
  /\s+|(?:#|\/\/)[^\r\n]*|\/\*[\s\S]*?\*\/|"(?<quoted>[^"]*)"|(?<open>"|\/\*)|(?<mark>[{};])|(?<word>[^\s{};"#]+)/g;
const FORM = 'write each as: key "NAME" { algorithm hmac-sha256; secret "BASE64"; };';

interface Piece extends Token {
  readonly isMark: boolean;
}

/** Throws a ConfigError for the first fault. As in CoreDNS, the semicolons may be missing. */
export function* parseKeyFile(text: string, file: string, warn: Warn): Generator<Key> {
  const pieces = piecesOf(text, file);
  for (let start = pieces.next().value; start; start = pieces.next().value) {
    if (isMark(start, ";")) continue;
    if (start.text.toLowerCase() !== "key") throw new ConfigError(start, "this is not the start of a key", FORM);
    yield readStatement(start, pieces, warn);
  }
}

function readStatement(start: Piece, pieces: Generator<Piece, undefined>, warn: Warn): Key {
  const next = (): Piece => {
    const { value } = pieces.next();
    if (!value) throw new ConfigError(start, 'the file ends before the "}" of this key', FORM);
    return value;
  };
  const word = (what: string): Piece => {
    const piece = next();
    if (piece.isMark) throw new ConfigError(piece, `the key's ${what} is missing`, FORM);
    return piece;
  };

  const name = word("name");
  const clauses: { algorithm?: Token; secret?: Token } = {};
  const opening = next();
  for (let piece = isMark(opening, "{") ? next() : opening; !isMark(piece, "}"); piece = next()) {
    if (isMark(piece, ";")) continue;
    const clause = piece.text.toLowerCase();
    if (clause !== "algorithm" && clause !== "secret") {
      throw new ConfigError(piece, 'a key holds only "algorithm" and "secret"', FORM);
    }
    if (clauses[clause]) throw new ConfigError(piece, `the key has a second ${clause}`, "remove one of them");
    clauses[clause] = word(clause);
  }
  const { algorithm, secret } = clauses;
  if (!secret) throw new ConfigError(start, "the key has no secret", FORM);
  return readKey({ name, algorithm, secret }, warn);
}

function* piecesOf(text: string, file: string): Generator<Piece, undefined> {
  let line = 1;
  for (const match of text.matchAll(PIECE)) {
    const { quoted, open, mark, word } = match.groups as Record<string, string | undefined>;
    if (open)
      throw new ConfigError({ file, line }, `a ${open === '"' ? "quote" : "comment"} is not closed`, "close it");
    const piece = quoted ?? mark ?? word;
    if (piece !== undefined) yield { text: piece, isMark: mark !== undefined, file, line };
    line += match[0].split("\n").length - 1;
  }
}

function isMark(piece: Piece, mark: string): boolean {
  return piece.isMark && piece.text === mark;
}
