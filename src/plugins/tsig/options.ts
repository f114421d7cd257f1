// The usual readers quote the word at fault, which here may be a secret. These say only where it is.

import { onlyOne, readSecretOptions, readType } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readZones } from "../../corefile/zones.ts";
import type { LowerName } from "../../dns/name.ts";
import { counted } from "../../text/numbers.ts";
import { addKey, isBase64, type Key, type Keys, positionOf, readKey } from "./key.ts";

const OPCODES = new Map(Object.entries({ QUERY: 0, IQUERY: 1, STATUS: 2, NOTIFY: 4, UPDATE: 5 }));

/** The types, or the opcodes, that must be signed. */
export type Requirement = readonly number[] | "all";

export interface TsigOptions {
  readonly zones: readonly LowerName[];
  /** Those of `secret`. */
  readonly keys: Keys;
  readonly files: readonly Token[];
  readonly types: Requirement;
  readonly opcodes: Requirement;
}

export function readTsigOptions(directives: readonly Directive[], block: BlockInfo): TsigOptions {
  const directive = onlyOne(directives);
  const keys = new Map<LowerName, Key>();
  const files: Token[] = [];
  let types: Requirement = [];
  let opcodes: Requirement = [];
  readSecretOptions(directive, {
    secret(option) {
      if (option.args.length !== 2) throw misuse(option, "secret NAME BASE64");
      const [name, secret] = option.args as [Token, Token];
      const key = readKey({ name, secret }, (complaint) => block.warn(complaint));
      addKey(keys, key);
    },
    secrets(option) {
      if (option.args.length !== 1) throw misuse(option, "secrets FILE");
      files.push(...option.args);
    },
    require: (option) => (types = readRequired(option, "TYPE", typeOf, types, block)),
    require_opcode: (option) => (opcodes = readRequired(option, "OPCODE", opcodeOf, opcodes, block)),
  });
  return { zones: readZones(withoutStrayKey(directive.args, block), block), keys, files, types, opcodes };
}

function misuse({ name, args }: Line, form: string): ConfigError {
  return new ConfigError(name, `${name.text} has ${counted(args.length, "argument")}`, `write "${form}"`);
}

function readRequired(
  option: Line,
  kind: string,
  codeOf: (token: Token) => number | undefined,
  earlier: Requirement,
  block: BlockInfo,
): Requirement {
  const { name, args } = option;
  const form = `${name.text} ${kind}...|all|none`;
  const warn = (problem: string, suggestion: string) => block.warn({ at: positionOf(name), problem, suggestion });
  const word = args[0]?.text;
  if (word === undefined) throw misuse(option, form);
  if (earlier.length > 0) warn(`only one ${name.text} counts: one with "all", or else the last`, "merge them");
  if (word === "all" || word === "none") {
    if (args.length > 1) warn(`${name.text} passes over the words after "${word}"`, "remove them");
    return word === "all" || earlier === "all" ? "all" : [];
  }
  const codes = args.map((token, index) => {
    const code = codeOf(token);
    if (code !== undefined) return code;
    throw new ConfigError(
      token,
      `argument ${index + 1} of ${name.text} is no ${kind.toLowerCase()}`,
      `write "${form}"`,
    );
  });
  return earlier === "all" ? earlier : codes;
}

function typeOf(token: Token): number | undefined {
  try {
    return readType(token);
  } catch {
    return undefined;
  }
}

function opcodeOf({ text }: Token): number | undefined {
  return OPCODES.get(text.toUpperCase());
}

/** Without its braces, `secret NAME BASE64` would be three zones, and zones are printed. */
function withoutStrayKey(args: readonly Token[], block: BlockInfo): readonly Token[] {
  const isSecret = ({ text }: Token, index: number): boolean =>
    isBase64(text) && (text.endsWith("=") || args[index - 2]?.text === "secret");
  return args.map((token, index) => {
    if (!isSecret(token, index)) return token;
    const suggestion = 'write "secret NAME BASE64" on a line of its own, between braces';
    block.warn({ at: positionOf(token), problem: "a secret stands among the zones of tsig", suggestion });
    return { ...token, text: "secret.invalid" };
  });
}
