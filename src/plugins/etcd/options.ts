import { posix } from "node:path";
import { firstOnly, oneArgument, readArguments, readSecretOptions } from "../../corefile/arguments.ts";
import { ConfigError } from "../../corefile/config-error.ts";
import { splitOptions } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readFallthrough, readZones } from "../../corefile/zones.ts";
import { type Bytes, utf8 } from "../../dns/bytes.ts";
import type { LowerName } from "../../dns/name.ts";
import { MAX_TTL } from "../../dns/record-text.ts";
import { parseDuration } from "../../text/duration.ts";
import { quote } from "../../text/printable.ts";
import { readTlsFiles } from "../tls/arguments.ts";
import type { TlsFiles } from "../tls/files.ts";
import { type Endpoint, parseEndpoint } from "./endpoint.ts";

const DEFAULT_ENDPOINT = "http://localhost:2379";
const DEFAULT_MIN_LEASE_TTL = 30;
const DEFAULT_MAX_LEASE_TTL = 86_400;

/** After one of these and so many arguments, CoreDNS reads the next word of the line as another option. */
const CHAINABLE = { stubzones: 0, debug: 0, path: 1, "min-lease-ttl": 1, "max-lease-ttl": 1 };

export interface Credentials {
  readonly user: string;
  readonly password: string;
}

export interface EtcdOptions {
  readonly zones: readonly LowerName[];
  /** The key of the root: "/skydns", or empty. */
  prefix: Bytes;
  endpoints: readonly Endpoint[];
  credentials: Credentials | undefined;
  tls: TlsFiles | undefined;
  fallthrough: readonly LowerName[];
  minLeaseTtl: number;
  maxLeaseTtl: number;
}

export function parseEtcd(directives: readonly Directive[], block: BlockInfo): EtcdOptions {
  const directive = withoutStrayPassword(splitOptions(firstOnly(directives, block), CHAINABLE, block), block);
  const options: EtcdOptions = {
    zones: readZones(directive.args, block),
    prefix: "/skydns",
    endpoints: [],
    credentials: undefined,
    tls: undefined,
    fallthrough: [],
    minLeaseTtl: DEFAULT_MIN_LEASE_TTL,
    maxLeaseTtl: DEFAULT_MAX_LEASE_TTL,
  };
  let urls: readonly Token[] = [{ ...directive.name, text: DEFAULT_ENDPOINT }];
  const ignore = (): void => {};
  readSecretOptions(directive, {
    path: (line) => (options.prefix = utf8(posix.join("/", oneArgument(line).text, "/").slice(0, -1))),
    endpoint: (line) => (urls = readArguments(line, { min: 1 })),
    credentials: (line) => (options.credentials = readCredentials(line)),
    tls: (line) => (options.tls = readTlsFiles(line)),
    fallthrough: (line) => (options.fallthrough = readFallthrough(line, block)),
    "min-lease-ttl": (line) => (options.minLeaseTtl = readSeconds(oneArgument(line)) || DEFAULT_MIN_LEASE_TTL),
    "max-lease-ttl": (line) => (options.maxLeaseTtl = readSeconds(oneArgument(line)) || DEFAULT_MAX_LEASE_TTL),
    stubzones: ignore,
    upstream: ignore,
    debug: ignore,
  });
  options.endpoints = readEndpoints(urls, options.tls !== undefined, block);
  return options;
}

/** Behind other words, a password would be taken for a zone, an endpoint or a file, and those are printed. */
function withoutStrayPassword(directive: Directive, block: BlockInfo): Directive {
  const cut = <Cut extends Line>(line: Cut): Cut => {
    const stray = line.args.slice(0, -1).findIndex(({ text }) => text === "credentials");
    if (stray < 0 || line.name.text === "credentials") return line;
    const problem = "etcd passes over credentials that follow other words";
    block.warn({ at: line.name, problem, suggestion: "give them a line of their own in the braces", rule: "syntax" });
    return { ...line, args: line.args.slice(0, stray + 1) };
  };
  return { ...cut(directive), options: directive.options.map(cut) };
}

/** Not by `readArguments`, whose error would show a word of the password. */
function readCredentials({ name, args }: Line): Credentials | undefined {
  const [user, password, spare] = args.map(({ text }) => text);
  if (password === undefined || spare !== undefined) {
    const problem = `credentials takes 2 arguments, and has ${args.length}`;
    throw new ConfigError(name, problem, "write the user and the password, each in quotes if it has spaces");
  }
  // Variables that are not set leave empty words, which CoreDNS takes for no credentials.
  return user && password ? { user, password } : undefined;
}

function readSeconds(token: Token): number {
  const text = token.text.trim();
  const ms = parseDuration(/^\d*$/.test(text) ? `0${text}s` : text);
  if (ms !== undefined && ms >= 0 && ms / 1000 < 2 ** 32) return Math.min(Math.floor(ms / 1000), MAX_TTL);
  throw new ConfigError(token, `${quote(token.text)} is not a TTL`, 'write seconds, or a duration like "5m"');
}

/** CoreDNS starts whatever they are. A URL may hold a password, so a warning gives only its place. */
function readEndpoints(urls: readonly Token[], hasTls: boolean, block: BlockInfo): Endpoint[] {
  return urls.flatMap((at, index) => {
    const endpoint = parseEndpoint(at.text, hasTls);
    if (!endpoint) {
      const problem = `endpoint number ${index + 1} is not a URL of etcd, and is left out`;
      block.warn({ at, problem, suggestion: 'write one like "https://192.0.2.1:2379", with spaces between several' });
    } else if (hasTls && !endpoint.isEncrypted) {
      block.warn({
        at,
        problem: `tls does not apply to ${endpoint.label}`,
        suggestion: 'write an "https://" endpoint',
      });
    }
    return endpoint ?? [];
  });
}
