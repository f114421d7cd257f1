import { isDeepStrictEqual } from "node:util";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import type { Token } from "../../corefile/syntax.ts";
import { formatName, isWithin, lowerName } from "../../dns/name.ts";
import { readText } from "../../files/read.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { DataReader, Followed } from "../../server/followed.ts";
import { InputError } from "../../text/input-error.ts";
import { MIB } from "../../text/numbers.ts";
import { quote } from "../../text/printable.ts";
import { type KeyPair, parseKeyPair } from "./key-pair.ts";
import type { DnssecOptions } from "./options.ts";

const MAX_FILE_BYTES = MIB;

/**
 * One pair for each of `keyFiles`. They are read only by a load: resolvers keep a zone's keys for a while, so when a
 * key changes is for the operator to say.
 */
export async function followKeys(
  { keyFiles, zones }: DnssecOptions,
  context: BuiltInContext,
): Promise<Followed<readonly KeyPair[]>> {
  const pathOf = (file: Token): string => context.resolvePath(file.text);
  const followed = await context.follow(readerOf(keyFiles, pathOf));
  readEach([...keyFiles.entries()], ([at, file]) => {
    const { dnskey, isZoneKey } = followed.value[at] as KeyPair;
    const owner = lowerName(dnskey.name);
    if (!zones.some((zone) => isWithin(zone, owner))) {
      const problem = `the key ${quote(file.text)} is for ${formatName(owner)}, and can sign none of the zones`;
      throw new ConfigError(file, problem, `name that zone after "dnssec", or make a key for one of them`);
    }
    if (!isZoneKey && context.role !== "worker") {
      context.log.warning(`the key ${quote(file.text)} lacks the ZONE flag, so no resolver accepts its signatures`);
    }
  });
  return followed;
}

function readerOf(files: readonly Token[], pathOf: (file: Token) => string): DataReader<readonly KeyPair[]> {
  return {
    key: JSON.stringify(files.map(pathOf)),
    intervalMs: 0,
    read(last) {
      const pairs = readEach(files, (file) => readKeyPair(file, pathOf(file)));
      // The halves match, so the public ones tell whether anything has changed.
      const isSame = last && isDeepStrictEqual(last.data.map(dnskeyOf), pairs.map(dnskeyOf));
      return isSame ? last : { data: pairs, notes: undefined };
    },
    open: (pairs) => pairs,
  };
}

function dnskeyOf({ dnskey }: KeyPair): KeyPair["dnskey"] {
  return dnskey;
}

function readKeyPair(file: Token, path: string): KeyPair {
  try {
    return parseKeyPair(path, readText(`${path}.key`, MAX_FILE_BYTES), readText(`${path}.private`, MAX_FILE_BYTES));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new ConfigError(
      file,
      error.message,
      'name a pair of files such as "dnssec-keygen -a ECDSAP256SHA256 ZONE" writes',
    );
  }
}
