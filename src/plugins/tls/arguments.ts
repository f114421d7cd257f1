import { readArguments } from "../../corefile/arguments.ts";
import type { Line } from "../../corefile/syntax.ts";
import type { TlsFiles } from "./files.ts";

/** A client's option `tls [CERT KEY] [CA]`. */
export function readTlsFiles(line: Line): TlsFiles {
  const [first, key, authorities] = readArguments(line, { max: 3 });
  return key ? { certificate: first, key, authorities } : { authorities: first };
}
