// What a plugin's `parse` is made of. Each reader returns a value or throws a ConfigError that says what to write.

import { CLASSES, RCODES, TYPES } from "../dns/codes.ts";
import {
  type Ip,
  parseIp,
  parseScopedIp,
  parseSocketAddress,
  parseSubnet,
  type ScopedIp,
  type SocketAddress,
  type Subnet,
  unmapIp,
  unmapSubnet,
} from "../dns/ip.ts";
import { type Name, tryParseName } from "../dns/name.ts";
import { formatDuration, parseDuration } from "../text/duration.ts";
import { counted } from "../text/numbers.ts";
import { quote } from "../text/printable.ts";
import { suggest } from "../text/suggest.ts";
import { ConfigError, readEach, readEachInTurns } from "./config-error.ts";
import { parsePort } from "./keys.ts";
import { type Directive, formatPosition, type Line, type Token } from "./syntax.ts";
import type { BlockInfo } from "./zones.ts";

/** Node's timers overflow beyond this, and would fire at once. */
export const MAX_DURATION_MS = 2 ** 31 - 1;

export function onlyOne(directives: readonly Directive[]): Directive {
  const [first, ...repeats] = directives as readonly [Directive, ...Directive[]];
  readEach(repeats, ({ name }) => {
    const suggestion = `merge it with the one at ${formatPosition(first.name)}, or give its zone a block of its own`;
    throw new ConfigError(name, `${name.text} can only be used once per server block`, suggestion, "duplicate-plugin");
  });
  return first;
}

/** For a plugin whose repeats CoreDNS passes over without a word, so that a Corefile in use may hold some. */
export function firstOnly(directives: readonly Directive[], block: BlockInfo): Directive {
  const [first, ...repeats] = directives as readonly [Directive, ...Directive[]];
  for (const { name } of repeats) {
    const suggestion = `merge it with the one at ${formatPosition(first.name)}`;
    block.warn({ at: name, problem: `only the first ${name.text} of a server block counts`, suggestion });
  }
  return first;
}

export function readArguments(line: Line, count: { min: 1; max?: number }): [Token, ...Token[]];
export function readArguments(line: Line, count: { min: 2; max?: number }): [Token, Token, ...Token[]];
export function readArguments(line: Line, count: { min: 3; max?: number }): [Token, Token, Token, ...Token[]];
export function readArguments(line: Line, count: { min?: number; max?: number }): Token[];
export function readArguments(
  { name, args }: Line,
  { min = 0, max = Infinity }: { min?: number; max?: number },
): Token[] {
  if (args.length >= min && args.length <= max) return [...args];
  const extra = args[max];
  const bound = extra ? max : min;
  const qualifier = min === max ? "" : extra ? "at most " : "at least ";
  const wanted = bound === 0 ? "no arguments" : qualifier + counted(bound, "argument");
  const suggestion = extra
    ? `remove ${quote(extra.text)}, or move it to a line of its own`
    : "add what is missing on the same line";
  throw new ConfigError(extra ?? name, `${name.text} takes ${wanted}, and has ${args.length}`, suggestion);
}

export function oneArgument(line: Line): Token {
  return readArguments(line, { min: 1, max: 1 })[0];
}

/** Checks an option that is a bare word, and returns true, so that it can set a flag. */
export function noArguments(line: Line): true {
  readArguments(line, { max: 0 });
  return true;
}

/** Hands each line in the directive's braces to the reader of that name, in order. Any other name is refused. */
export function readOptions(directive: Directive, readers: OptionReaders): void {
  readEach(directive.options, (option) => readOption(option, directive, readers));
}

/** `readOptions` for braces that hold secrets. One may be wrapped onto a line of its own, so no name is quoted. */
export function readSecretOptions(directive: Directive, readers: OptionReaders): void {
  readEach(directive.options, (option) => readOption(option, directive, readers, true));
}

/** `readOptions` for braces that may hold many lines. It awaits what a reader returns. */
export async function readOptionsInTurns(
  directive: Directive,
  readers: OptionReaders,
  signal?: AbortSignal,
): Promise<void> {
  await readEachInTurns(directive.options, (option) => readOption(option, directive, readers), signal);
}

export type OptionReaders = Readonly<Record<string, (option: Line) => unknown>>;

function readOption(option: Line, directive: Directive, readers: OptionReaders, mayBeSecret = false): unknown {
  const { text } = option.name;
  if (Object.hasOwn(readers, text)) return readers[text]?.(option);
  const known = Object.keys(readers);
  const suggestion = known.length > 0 ? suggest(text, known) : "it takes none, so remove the braces";
  const missing = mayBeSecret ? "such option" : `option ${quote(text)}`;
  throw new ConfigError(option.name, `${directive.name.text} has no ${missing}`, suggestion);
}

/** Refuses any option, and returns the directive. */
export function noOptions(directive: Directive): Directive {
  readOptions(directive, {});
  return directive;
}

function expected<Value>(value: Value | undefined, token: Token, kind: string, suggestion: string): Value {
  if (value === undefined) throw new ConfigError(token, `${quote(token.text)} is not ${kind}`, suggestion);
  return value;
}

export function isInteger({ text }: Token): boolean {
  return /^[+-]?\d+$/.test(text);
}

export function readInteger(token: Token, { min = 0, max = 2 ** 31 - 1 }: { min?: number; max?: number } = {}): number {
  const suggestion = `write a whole number from ${min} to ${max}`;
  const value = expected(isInteger(token) ? Number(token.text) : undefined, token, "a whole number", suggestion);
  return expected(value >= min && value <= max ? value : undefined, token, "in range", suggestion);
}

/** Returns milliseconds. Anything above 24 days means the same as 24 days. */
export function readDuration(
  token: Token,
  { minMs = 0, maxMs = Infinity }: { minMs?: number; maxMs?: number } = {},
): number {
  const example = isInteger(token) ? `add a unit, as in "${token.text}s"` : 'write one like "500ms", "30s" or "1m30s"';
  const ms = expected(parseDuration(token.text), token, "a duration", example);
  const range = `at least ${formatDuration(minMs)}${maxMs === Infinity ? "" : ` and at most ${formatDuration(maxMs)}`}`;
  return expected(
    ms >= minMs && ms <= maxMs ? Math.min(ms, MAX_DURATION_MS) : undefined,
    token,
    "in range",
    `use ${range}`,
  );
}

export function readChoice<const Choice extends string>(
  token: Token,
  choices: readonly Choice[],
  { ignoreCase = false }: { ignoreCase?: boolean } = {},
): Choice {
  const word = ignoreCase ? token.text.toLowerCase() : token.text;
  const choice = choices.find((candidate) => candidate === word);
  return expected(choice, token, "allowed here", suggest(word, choices));
}

export function readName(token: Token): Name {
  return expected(tryParseName(token.text), token, "a domain name", "use labels of 1 to 63 characters, 253 in all");
}

export function readIp(token: Token): Ip {
  return expected(parseIp(token.text), token, "an IP address", 'write one like "192.0.2.1" or "2001:db8::1"');
}

/** Like `readIp`, but an IPv6 address may name its interface. */
export function readScopedIp(token: Token): ScopedIp {
  const suggestion = 'write one like "192.0.2.1", "2001:db8::1" or "fe80::1%eth0"';
  return expected(parseScopedIp(token.text), token, "an IP address", suggestion);
}

export function readSubnet(token: Token): Subnet {
  return expected(parseSubnet(token.text), token, "a CIDR", 'write one like "192.0.2.0/24"');
}

/** A CIDR or one address, to compare clients' addresses with. Those are never IPv4-mapped. */
export function readClients(token: Token): Subnet {
  if (token.text.includes("/")) return unmapSubnet(readSubnet(token));
  const base = unmapIp(readIp(token));
  return { base, prefixBits: base.length * 8 };
}

export function readSocketAddress(token: Token, defaultPort: number): SocketAddress {
  const suggestion = 'write one like "192.0.2.1", "192.0.2.1:53" or "[2001:db8::1]:53"';
  return expected(
    parseSocketAddress(token.text, defaultPort),
    token,
    "an IP address with an optional port",
    suggestion,
  );
}

/** Where an HTTP endpoint listens. An empty host means every address. */
export interface HostPort {
  readonly host: string;
  readonly port: number;
}

export function parseHostPort(text: string): HostPort | undefined {
  const [, bracketed, plain, digits = ""] = /^(?:\[([^\]]+)\]|([^:]*)):(\d+)$/.exec(text) ?? [];
  const port = parsePort(digits);
  return port === undefined ? undefined : { host: bracketed ?? plain ?? "", port };
}

export function readHostPort(token: Token): HostPort {
  const suggestion = 'write one like ":8080" or "127.0.0.1:8080"';
  return expected(parseHostPort(token.text), token, "an address with a port", suggestion);
}

/** Types whose records have no text form here, though a rule may name them. */
// biome-ignore format: a table
const RARE_TYPES = new Map(Object.entries({
  X25: 19, ISDN: 20, "NSAP-PTR": 23, GPOS: 27, EID: 31, NIMLOC: 32, ATMA: 34, APL: 42, IPSECKEY: 45, HIP: 55,
  NINFO: 56, RKEY: 57, TALINK: 58, UINFO: 100, UID: 101, GID: 102, UNSPEC: 103, NID: 104, L32: 105, L64: 106, LP: 107,
  EUI48: 108, EUI64: 109, NXNAME: 128, MAILB: 253, MAILA: 254, AVC: 258, AMTRELAY: 260, RESINFO: 261, TA: 32768,
  DLV: 32769,
}));

export function readType(token: Token): number {
  const type = TYPES.parse(token.text) ?? RARE_TYPES.get(token.text.toUpperCase());
  return expected(type, token, "a record type", suggest(token.text, TYPES.known));
}

export function readClass(token: Token): number {
  return expected(CLASSES.parse(token.text), token, "a class", suggest(token.text, CLASSES.known));
}

export function readRcode(token: Token): number {
  const code = RCODES.parse(token.text);
  return expected(
    code !== undefined && code <= 23 ? code : undefined,
    token,
    "a response code",
    suggest(token.text, RCODES.known),
  );
}
