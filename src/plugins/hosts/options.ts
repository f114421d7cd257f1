import { createHash, type Hash } from "node:crypto";
import { noArguments, oneArgument, onlyOne, readDuration, readInteger, readOptions } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import { firstArgument, splitOptions } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readFallthrough, readZones } from "../../corefile/zones.ts";
import { type Ip, parseScopedIp } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";
import type { Steps } from "../../scheduling/turns.ts";
import { quote } from "../../text/printable.ts";
import { closest } from "../../text/suggest.ts";
import { EntriesBuilder, type HostEntries, readHostAddress, readHostName } from "./entries.ts";

/** One name of an entry in the braces. */
export interface InlineName {
  readonly token: Token;
  readonly name: LowerName;
  readonly address: Ip;
  /** The entry's first word. */
  readonly entry: Token;
}

export interface HostsOptions {
  readonly file: string;
  readonly zones: readonly LowerName[];
  readonly inline: HostEntries;
  /** The same with their places, for `portolan check`. */
  inlineNames(): Iterable<InlineName>;
  /** Equal only if the inline entries are written the same. */
  readonly inlineDigest: string;
  ttl: number;
  reloadMs: number;
  noReverse: boolean;
  /** Undefined without the option. */
  fallthrough: readonly LowerName[] | undefined;
  passesOtherTypes: boolean;
}

export function* parseHostsOptions(directives: readonly Directive[], block: BlockInfo): Steps<HostsOptions> {
  const directive = onlyOne(directives);
  const [file, ...zones] = directive.args;
  const options: Omit<HostsOptions, "inline" | "inlineNames" | "inlineDigest"> = {
    file: file?.text ?? "/etc/hosts",
    zones: readZones(zones, block),
    ttl: 3600,
    reloadMs: 5000,
    noReverse: false,
    fallthrough: undefined,
    passesOtherTypes: false,
  };
  const readers: Record<string, (option: Line) => unknown> = {
    ttl: (option) => (options.ttl = readInteger(firstArgument(option, block), { min: 1, max: 65_535 })),
    reload: (option) => (options.reloadMs = readDuration(oneArgument(option))),
    no_reverse: (option) => (options.noReverse = noArguments(option)),
    fallthrough: (option) => (options.fallthrough = readFallthrough(option, block)),
    fallthrough_unsupported: (option) => (options.passesOtherTypes = noArguments(option)),
  };
  const known = Object.keys(readers);
  const inline = new EntriesBuilder();
  const digest = createHash("sha256");
  let otherTypesAt: Token | undefined;
  for (const line of linesOf(directive, block)) {
    if (options.fallthrough && parseScopedIp(line.name.text)) {
      const problem = `unknown property ${quote(line.name.text)}: an entry cannot follow fallthrough`;
      throw new ConfigError(line.name, problem, 'move "fallthrough" below the last entry');
    }
    if (options.fallthrough || known.includes(line.name.text)) readOptions({ ...directive, options: [line] }, readers);
    else yield* readInline(line, inline, digest, known, block);
    if (options.passesOtherTypes) otherTypesAt ??= line.name;
    yield;
  }
  if (otherTypesAt && !options.fallthrough) {
    throw new ConfigError(otherTypesAt, "fallthrough_unsupported needs fallthrough", 'add a line "fallthrough"');
  }
  const inlineNames = namesIn.bind(undefined, directive);
  return { ...options, inline: inline.finish(), inlineNames, inlineDigest: digest.digest("base64") };
}

function* namesIn({ options }: Directive): Iterable<InlineName> {
  for (const { name: entry, args } of options) {
    const address = readHostAddress(entry.text);
    if (!address) continue;
    for (const token of args) {
      const name = readHostName(token.text);
      if (name) yield { token, name, address, entry };
    }
  }
}

function* linesOf(directive: Directive, block: BlockInfo): Generator<Line> {
  for (const line of directive.options) {
    if (line.name.text !== "no_reverse") yield line;
    else yield* splitOptions({ ...directive, options: [line] }, { no_reverse: 0 }, block).options;
  }
}

/** CoreDNS skips a bad entry without a word, so a Corefile in use may hold one, and it must still load. */
function* readInline(
  { name, args }: Line,
  inline: EntriesBuilder,
  digest: Hash,
  optionNames: readonly string[],
  block: BlockInfo,
): Steps {
  inline.word(name.text);
  digest.update(`\n${name.text}`);
  for (const { text } of args) {
    inline.word(text);
    digest.update(` ${text}`);
    yield;
  }
  const problem = inline.endLine();
  if (!problem) return;
  const guess = closest(name.text, optionNames);
  const suggestion = guess ? `did you mean "${guess}"?` : 'write an entry like "192.0.2.1 host.example"';
  block.warn({ at: name, problem: `${problem}, and hosts skips it`, suggestion, rule: "syntax" });
}
