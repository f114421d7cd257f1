import {
  noArguments,
  type OptionReaders,
  oneArgument,
  readArguments,
  readChoice,
  readDuration,
  readName,
  readOptionsInTurns,
  readRcode,
  readScopedIp,
  readSocketAddress,
} from "../../corefile/arguments.ts";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import { readZone } from "../../corefile/keys.ts";
import { readClampedInteger, splitOptions } from "../../corefile/leniency.ts";
import type { Directive, Line, Token } from "../../corefile/syntax.ts";
import { type BlockInfo, readZonesInTurns } from "../../corefile/zones.ts";
import { Rcode } from "../../dns/codes.ts";
import type { ScopedIp, SocketAddress } from "../../dns/ip.ts";
import { formatName, type LowerName, type Name, ROOT } from "../../dns/name.ts";
import { formatDuration } from "../../text/duration.ts";
import { quote } from "../../text/printable.ts";
import { readTlsFiles } from "../tls/arguments.ts";
import type { TlsFiles } from "../tls/files.ts";
import { DEFAULT_PORTS, readUpstream, type UpstreamArgument } from "./upstream-syntax.ts";

const MAX_UPSTREAMS = 15;
const POLICIES = ["random", "round_robin", "sequential"] as const;

/** One `forward` directive. */
export interface ForwardRule extends Readonly<Settings> {
  readonly at: Token;
  readonly from: LowerName;
  readonly to: readonly UpstreamArgument[];
}

/** A block's `forward` directives, in file order. */
export type ForwardOptions = readonly ForwardRule[];

interface Settings {
  except: readonly LowerName[];
  policy: (typeof POLICIES)[number];
  forceTcp: boolean;
  preferUdp: boolean;
  /** Infinite for `max_concurrent 0`, and undefined without the option. */
  maxConcurrent: number | undefined;
  maxFails: number;
  healthCheck: HealthCheck;
  failFast: boolean;
  /** Undefined for twice the number of upstreams. */
  maxFailedAttempts: number | undefined;
  readTimeoutMs: number;
  expireMs: number;
  maxAgeMs: number;
  maxIdleConnections: number;
  failover: readonly number[];
  next: readonly number[];
  nextOnNodata: boolean;
  tls: TlsFiles;
  tlsServerName: string | undefined;
  dohMethod: "GET" | "POST";
  sourceAddress: ScopedIp | undefined;
  resolvers: readonly SocketAddress[];
}

export interface HealthCheck {
  readonly pauseMs: number;
  readonly recursionDesired: boolean;
  readonly name: Name;
}

const DEFAULTS: Readonly<Settings> = {
  except: [],
  policy: "random",
  forceTcp: false,
  preferUdp: false,
  maxConcurrent: undefined,
  maxFails: 2,
  healthCheck: { pauseMs: 500, recursionDesired: true, name: ROOT },
  failFast: false,
  maxFailedAttempts: undefined,
  readTimeoutMs: 2000,
  expireMs: 10_000,
  maxAgeMs: Infinity,
  maxIdleConnections: Infinity,
  failover: [],
  next: [],
  nextOnNodata: false,
  tls: {},
  tlsServerName: undefined,
  dohMethod: "POST",
  sourceAddress: undefined,
  resolvers: [],
};

/** After one of these and its argument, CoreDNS reads the next word of the line as another option. */
const CHAINABLE = Object.fromEntries(
  [
    "policy",
    "max_concurrent",
    "max_fails",
    "max_connect_attempts",
    "read_timeout",
    "expire",
    "max_age",
    "max_idle_conns",
    "tls_servername",
    "doh_method",
    "source_address",
  ].map((option) => [option, 1]),
);

export async function readRule(directive: Directive, block: BlockInfo): Promise<ForwardRule> {
  const [from, ...to] = readArguments(directive, { min: 2, max: 1 + MAX_UPSTREAMS });
  const rule = {
    at: directive.name,
    from: readFrom(from, block),
    to: readEach(to, readUpstream),
    ...(await readSettings(directive, block)),
  };
  checkAgreement(rule);
  return rule;
}

function readFrom(token: Token, block: BlockInfo): LowerName {
  const [first, ...others] = readZone(token) as [LowerName, ...LowerName[]];
  if (others.length > 0) {
    const problem = `${quote(token.text)} spans ${others.length + 1} zones, and only ${formatName(first)} is forwarded`;
    block.warn({ at: token, problem, suggestion: 'make it the key of a block, with "forward ." inside' });
  }
  block.onZone?.(token, [first]);
  return first;
}

async function readSettings(directive: Directive, block: BlockInfo): Promise<Settings> {
  const except: LowerName[] = [];
  const settings: Settings = { ...DEFAULTS, except };
  const set =
    <Key extends keyof Settings>(key: Key, read: (line: Line, before: Settings[Key]) => Settings[Key]) =>
    (line: Line) => {
      settings[key] = read(line, settings[key]);
    };
  const some = (line: Line): Token[] => readArguments(line, { min: 1 });
  const count = (line: Line): number => readClampedInteger(oneArgument(line), block, { min: 0 });
  const limit = (line: Line): number => count(line) || Infinity;
  const readers: OptionReaders = {
    async except(line) {
      for (const zone of await readZonesInTurns(some(line), block)) except.push(zone);
    },
    policy: set("policy", (line) => readChoice(oneArgument(line), POLICIES)),
    force_tcp: set("forceTcp", noArguments),
    prefer_udp: set("preferUdp", noArguments),
    max_concurrent: set("maxConcurrent", limit),
    max_fails: set("maxFails", count),
    health_check: set("healthCheck", readHealthCheck),
    failfast_all_unhealthy_upstreams: set("failFast", noArguments),
    max_connect_attempts: set("maxFailedAttempts", limit),
    read_timeout: set("readTimeoutMs", (line) => readDuration(oneArgument(line), { minMs: 1 })),
    expire: set("expireMs", (line) => readDuration(oneArgument(line))),
    max_age: set("maxAgeMs", (line) => readDuration(oneArgument(line)) || Infinity),
    max_idle_conns: set("maxIdleConnections", limit),
    failover: set("failover", (line, before) => [...before, ...some(line).map(readFailoverCode)]),
    next: set("next", (line, before) => [...before, ...some(line).map(readRcode)]),
    next_on_nodata: set("nextOnNodata", noArguments),
    tls: set("tls", readTlsFiles),
    tls_servername: set("tlsServerName", (line) => oneArgument(line).text),
    doh_method: set("dohMethod", (line) => readChoice(oneArgument(line), ["GET", "POST"])),
    source_address: set("sourceAddress", (line) => readScopedIp(oneArgument(line))),
    resolver: set("resolvers", (line, before) => [
      ...before,
      ...some(line).map((token) => readSocketAddress(token, DEFAULT_PORTS.dns)),
    ]),
  };
  await readOptionsInTurns(splitOptions(directive, CHAINABLE, block), readers, block.signal);
  return settings;
}

function readHealthCheck(line: Line, before: HealthCheck): HealthCheck {
  const [pause, ...words] = readArguments(line, { min: 1 });
  const check = { ...before, pauseMs: readDuration(pause) };
  for (let word = words.shift(); word; word = words.shift()) {
    if (readChoice(word, ["no_rec", "domain"]) === "no_rec") check.recursionDesired = false;
    else check.name = readName(oneArgument({ name: word, args: words.splice(0, 1) }));
  }
  return check;
}

function readFailoverCode(token: Token): number {
  const rcode = readRcode(token);
  if (rcode !== Rcode.NOERROR) return rcode;
  throw new ConfigError(token, "NOERROR cannot be used in failover", "name codes such as SERVFAIL or REFUSED");
}

function checkAgreement({ at, to, tlsServerName, maxAgeMs, expireMs }: ForwardRule): void {
  if (maxAgeMs < expireMs) {
    const problem = `max_age (${formatDuration(maxAgeMs)}) is less than expire (${formatDuration(expireMs)})`;
    throw new ConfigError(at, problem, "raise max_age or lower expire");
  }
  const named = to.find((upstream) => upstream.kind !== "file" && upstream.serverName);
  if (named && tlsServerName) {
    throw new ConfigError(named.token, "this upstream has a %name, and tls_servername gives one too", "remove either");
  }
}
