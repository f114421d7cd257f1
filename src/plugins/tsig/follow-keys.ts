import { createHash } from "node:crypto";
import { resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { ConfigError, formatComplaint } from "../../corefile/config-error.ts";
import type { Complaint, Token } from "../../corefile/syntax.ts";
import type { LowerName } from "../../dns/name.ts";
import { isMissingFile, readText } from "../../files/read.ts";
import { fileVersion } from "../../files/version.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { InputError } from "../../text/input-error.ts";
import { MIB } from "../../text/numbers.ts";
import { messageOf } from "../../text/printable.ts";
import { addKey, isBase64, type Key, type Keys } from "./key.ts";
import { parseKeyFile } from "./key-file.ts";
import type { TsigOptions } from "./options.ts";

const MAX_FILE_BYTES = MIB;
const POLL_MS = 2000;

export type FindKey = (name: LowerName) => Key | undefined;

/** The keys of one block. Those in files are followed as the files change. */
export async function followKeys({ keys, files }: TsigOptions, context: BuiltInContext): Promise<() => Keys> {
  if (files.length === 0) return () => keys;
  // As in CoreDNS, `root` does not apply.
  const paths = files.map(({ text }) => context.resolvePath(resolve(context.host.directory, text)));
  const identity = JSON.stringify([paths, [...keys.values()]]);
  const followed = await context.follow<Keys, Keys, string>({
    key: `keys ${createHash("sha256").update(identity).digest("base64")}`,
    intervalMs: POLL_MS,
    async read(last, { isLoad, signal, whenServing }) {
      const versions = JSON.stringify(paths.map(fileVersion));
      if (!isLoad && last?.notes === versions) return last;
      const all = new Map(keys);
      const warnings: Complaint[] = [];
      try {
        for (const [index, path] of paths.entries()) {
          const text = readKeyFile(path, files[index] as Token, context);
          const found = parseKeyFile(text, path, (warning) => warnings.push(warning));
          await eachInTurns(found, (key) => addKey(all, key), signal);
        }
      } catch (cause) {
        throw isLoad ? cause : new InputError(`keeping the last good keys: ${messageOf(cause)}`, { cause });
      }
      if (last && isDeepStrictEqual(last.data, all)) return { data: last.data, notes: versions };
      whenServing(() => {
        for (const warning of warnings) context.log.warning(formatComplaint(warning));
      });
      return { data: all, notes: versions };
    },
    open: (all) => all,
  });
  return () => followed.value;
}

function readKeyFile(path: string, written: Token, { role }: BuiltInContext): string {
  try {
    return readText(path, MAX_FILE_BYTES);
  } catch (error) {
    // A tool that runs a Pod's Corefile lacks the Pod's Secrets, and signs none of its questions.
    if (role === "embedded" && isMissingFile(error)) return "";
    const problem = isBase64(written.text) ? messageOf(error).replace(path, "this file") : messageOf(error);
    throw new ConfigError(written, problem, 'name a file of keys, or write "secret NAME BASE64"');
  }
}
