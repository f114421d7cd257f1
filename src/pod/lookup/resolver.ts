import ipaddr from "ipaddr.js";
import { RecordType } from "../../dns/codes.ts";
import { parseScopedIp } from "../../dns/ip.ts";
import type { TraceStep } from "../../server/trace-steps.ts";
import type { LookupTransport, Nameserver, NameserverResponse, QueryOutcome } from "./nameserver.ts";

/** What getaddrinfo asks for. Types are mnemonics here. */
export const ADDRESS_TYPES: readonly string[] = ["A", "AAAA"];

export function areAddresses(types: readonly string[]): boolean {
  return types.every((type) => ADDRESS_TYPES.includes(type));
}

/** A resolv.conf as one resolver understands it. */
export interface ResolverConfig {
  nameservers: string[];
  /** Without final dots, so the root is empty. */
  searches: string[];
  ndots: number;
  timeoutSeconds: number;
  attempts: number;
  /** The options without a value that this resolver heeds. */
  readonly flags: Set<string>;
  /** What the resolver makes of the file that its writer will not expect. */
  readonly warnings: string[];
}

export interface LookupExchange extends NameserverResponse {
  readonly server: string;
  readonly type: string;
  readonly transport: LookupTransport;
  readonly ms: number;
  /** Only from a server that tells what it does. */
  readonly trace?: readonly TraceStep[] | undefined;
}

export interface Send {
  readonly transport: LookupTransport;
  readonly timeoutMs: number;
  /** Ends the wait early. Its reason is the response to record. */
  readonly signal?: AbortSignal;
}

/** Sends one query for the name that is being tried. Never rejects. */
export type Ask = (server: Nameserver, type: string, send: Send) => Promise<LookupExchange>;

export type SearchAction = "found" | "next" | "abandon-search" | "stop";

/** What a resolver makes of all the replies for one name. */
export interface Decision {
  /** The responses that it goes by. */
  readonly responses: readonly NameserverResponse[];
  readonly outcome: QueryOutcome | "TOO_LONG";
  readonly action: SearchAction;
  readonly reason: string;
}

export interface Resolver {
  readonly name: "glibc" | "musl" | "go";
  read(text: string): ResolverConfig;
  /** The suffixes to try, in order. Undefined stands for the name as it is. */
  order(name: string, config: ResolverConfig, types: readonly string[]): (string | undefined)[];
  /** Whether a name in /etc/hosts is the one that is looked up. */
  isInHosts(name: string, listed: string): boolean;
  /** What follows a suffix that makes the name too long. */
  readonly onTooLong: SearchAction;
  /** The UDP size that its queries offer, if they carry an OPT record. */
  ednsSize(config: ResolverConfig): number | undefined;
  /** Begins one lookup. What is returned tries one name. */
  begin(
    config: ResolverConfig,
    servers: readonly Nameserver[],
    types: readonly string[],
  ): (ask: Ask, isSuffixed: boolean) => Promise<Decision>;
}

export const MAX_NDOTS = 15;
const MAX_SERVERS = 3;

export function defaultConfig(): ResolverConfig {
  return { nameservers: [], searches: [], ndots: 1, timeoutSeconds: 5, attempts: 2, flags: new Set(), warnings: [] };
}

/** A transfer is no lookup, and the rest are not even questions. */
export const NOT_LOOKED_UP: readonly number[] = [
  RecordType.AXFR,
  RecordType.IXFR,
  RecordType.OPT,
  RecordType.TKEY,
  RecordType.TSIG,
];

export function countDots(name: string): number {
  return name.split(".").length - 1;
}

/** The order of resolv.conf(5), which glibc and Go follow. */
export function classicOrder(name: string, { searches, ndots }: ResolverConfig): (string | undefined)[] {
  if (name.endsWith(".")) return [undefined];
  return countDots(name) >= ndots ? [undefined, ...searches] : [...searches, undefined];
}

export function addNameserver(config: ResolverConfig, address: string | undefined, written: string): void {
  if (!address) config.warnings.push(`"nameserver ${written}" is skipped: that is not an IP address`);
  else if (config.nameservers.length < MAX_SERVERS) config.nameservers.push(address);
  else config.warnings.push(`nameserver ${written} is skipped: only the first ${MAX_SERVERS} are used`);
}

/** The C libraries read IPv4 with inet_aton, to which 010.0.0.1 is octal. */
export function parseLikeC(text: string): string | undefined {
  if (parseScopedIp(text)) return text;
  return ipaddr.IPv4.isValid(text) ? ipaddr.IPv4.parse(text).toString() : undefined;
}

export function rotated<Item>(items: readonly Item[], by: number): Item[] {
  return [...items.slice(by % items.length), ...items.slice(0, by % items.length)];
}

export function found(responses: readonly NameserverResponse[]): Decision {
  const outcome = responses.some(({ addresses }) => addresses.length > 0) ? "ADDRESS" : "ANSWER";
  return { responses, outcome, action: "found", reason: "found" };
}
