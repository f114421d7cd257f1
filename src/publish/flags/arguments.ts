// The grammar of ExternalDNS's command line, which is that of Go's kingpin.

import { parseArgs } from "node:util";
import { append } from "../../collections/groups.ts";
import { closest } from "../../text/suggest.ts";
import { FlagError } from "./flag.ts";
import { FLAGS, type FlagName, isFlagName, namesOf, PROVIDERS, UNREAD_PREFIXES } from "./table.ts";

export interface Arguments {
  /** What each flag was given, in order. A switch has "true" or "false" if it has nothing else. */
  readonly texts: ReadonlyMap<FlagName, readonly string[]>;
  /** The flags that are not in the table, without their dashes. */
  readonly others: readonly string[];
}

const VALUED_NAMES = namesOf(FLAGS).filter((name) => FLAGS[name].form !== "switch");

export function splitArguments(args: readonly string[]): Arguments {
  const options = Object.fromEntries(VALUED_NAMES.map((name) => [name, { type: "string" } as const]));
  const { tokens } = parseArgs({ args: [...args], options, strict: false, tokens: true });
  const texts = new Map<FlagName, string[]>();
  const others: string[] = [];
  // No argument stands alone, so a word after a flag that is not in the table can only be its value.
  let valueIndex: number | undefined;
  for (const token of tokens) {
    if (token.kind === "option-terminator" || (token.kind === "positional" && token.index === valueIndex)) continue;
    if (token.kind === "positional" || !token.rawName.startsWith("--")) throw strayArgument(token.index);
    const written = token.rawName.slice(2);
    const name = written.replace(/^no-/, "");
    if (isFlagName(name)) {
      const text = name === written ? textOf(name, token) : negation(name, token.value);
      append(texts, name, text);
    } else {
      others.push(written);
      if (token.value === undefined) valueIndex = token.index + 1;
    }
  }
  return { texts, others };
}

function textOf(name: FlagName, { value, inlineValue }: { value?: string; inlineValue?: boolean }): string {
  if (FLAGS[name].form === "switch") {
    // `--dry-run=$UNSET` must not come to mean that it may write.
    if (value?.trim() === "") throw new FlagError(`--${name}= needs true or false`);
    return value ?? "true";
  }
  if (value === undefined || (!inlineValue && value.startsWith("--"))) throw new FlagError(`--${name} needs a value`);
  return value;
}

function negation(name: FlagName, value: string | undefined): string {
  if (FLAGS[name].form !== "switch") throw new FlagError(`--no-${name}: --${name} is no switch; leave it out instead`);
  if (value !== undefined) throw new FlagError(`--no-${name} takes no value`);
  return "false";
}

/** It is not shown, as it may be a secret that has come apart from its flag. */
function strayArgument(index: number): FlagError {
  return new FlagError(
    `argument ${index + 1} is not a flag; write --flag=VALUE, or for a switch --flag, --no-flag or --flag=false`,
  );
}

/** Of the flags that are not in the table, lets only those pass that belong to something which is not in use. */
export function refuseUnknown(others: readonly string[], provider: string | undefined): void {
  const prefixes = [...UNREAD_PREFIXES, ...PROVIDERS.filter((name) => name !== provider).map((name) => `${name}-`)];
  const unknown = others.find(
    (name) => /[^a-z\d-]/.test(name) || !prefixes.some((prefix) => name.replace(/^no-/, "").startsWith(prefix)),
  );
  if (unknown !== undefined) throw new FlagError(describeUnknown(unknown));
}

/** A value may have run into the name, and is not shown. */
function describeUnknown(written: string): string {
  const [word = ""] = /^[\w.-]*/.exec(written) ?? [];
  const runsOn = (name: FlagName): boolean =>
    word === name || (FLAGS[name].type.isSecret === true && word.startsWith(name) && word[name.length] !== "-");
  const valued = VALUED_NAMES.find(runsOn);
  if (valued) return `--${valued} needs "=" before its value, or the value as an argument of its own`;
  const [, no = "", name = ""] = /^(no-)?(.*)/.exec(word) ?? [];
  const guess = closest(name, namesOf(FLAGS));
  return `unknown flag --${word}; ${guess ? `did you mean --${no}${guess}?` : "--help lists the flags"}`;
}
