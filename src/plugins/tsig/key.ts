// No message about a key repeats a word of its definition: in a mistyped line, any word may be the secret.
import { ConfigError } from "../../corefile/config-error.ts";
import { type Complaint, formatPosition, type Position, type Token } from "../../corefile/syntax.ts";
import { toBuffer, toBytes } from "../../dns/bytes.ts";
import { type LowerName, lowerName, tryParseName, withoutFinalDot } from "../../dns/name.ts";
import { type AcceptedKey, TSIG_ALGORITHMS, type TsigKey } from "../../dns/tsig.ts";

export interface Key extends AcceptedKey {
  readonly name: LowerName;
  readonly at: Position;
}

export type Keys = ReadonlyMap<LowerName, Key>;

export interface KeyWords {
  readonly name: Token;
  readonly secret: Token;
  /** Without one, the client chooses. */
  readonly algorithm?: Token | undefined;
}

export type Warn = (complaint: Complaint) => void;

/** CoreDNS starts with a key that cannot work, so that is only a warning. Such a key has no algorithm. */
export function readKey(words: KeyWords, warn: Warn): Key {
  const at = positionOf(words.name);
  const name = words.name.text === "" ? undefined : tryParseName(words.name.text);
  if (!name) throw new ConfigError(at, "the key's name is not a domain name", "write the name first, then the secret");

  const named = words.algorithm && withoutFinalDot(words.algorithm.text.toLowerCase());
  let algorithms = TSIG_ALGORITHMS.filter((algorithm) => named === undefined || algorithm === named);
  if (words.algorithm && algorithms.length === 0) {
    const problem = "the key's algorithm is not supported, so it verifies no request";
    warn({ at: positionOf(words.algorithm), problem, suggestion: `use one of: ${TSIG_ALGORITHMS.join(", ")}` });
  }
  // Older tools write a long secret in several pieces.
  const base64 = words.secret.text.replace(/\s/g, "");
  if (!isBase64(base64)) {
    const problem = `the key's secret is ${base64 === "" ? "empty" : "not base64"}, so it verifies no request`;
    warn({ at: positionOf(words.secret), problem, suggestion: "copy it again, or make one with tsig-keygen" });
    algorithms = [];
  }
  return { name: lowerName(name), algorithms, secret: toBytes(Buffer.from(base64, "base64")), at };
}

/** One for each of its algorithms, and first for the one that tsig-keygen chooses. */
export function forSigning({ name, algorithms, secret }: Key): TsigKey[] {
  return algorithms
    .toSorted((one, other) => Number(other === "hmac-sha256") - Number(one === "hmac-sha256"))
    .map((algorithm) => ({ name, algorithm, secret: toBuffer(secret) }));
}

export function addKey(keys: Map<LowerName, Key>, key: Key): void {
  const earlier = keys.get(key.name);
  if (earlier) {
    const problem = `a key of this name is already defined at ${formatPosition(earlier.at)}`;
    throw new ConfigError(key.at, problem, "remove or rename one of them");
  }
  keys.set(key.name, key);
}

export function isBase64(text: string): boolean {
  return text.length % 4 === 0 && /^[A-Za-z0-9+/]+={0,2}$/.test(text);
}

/** A complaint may be printed as JSON, and a token's text with it. */
export function positionOf({ file, line }: Position): Position {
  return { file, line };
}
