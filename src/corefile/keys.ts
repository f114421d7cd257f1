import { parseSubnet } from "../dns/ip.ts";
import { type LowerName, NameError, parseLowerName } from "../dns/name.ts";
import { reverseZones } from "../dns/reverse.ts";
import { quote } from "../text/printable.ts";
import { suggest } from "../text/suggest.ts";
import { ConfigError } from "./config-error.ts";
import type { Token } from "./syntax.ts";

export type Scheme = "dns" | "tls" | "https";

/** One zone that a block serves, and where. */
export interface ServerKey {
  readonly token: Token;
  readonly scheme: Scheme;
  readonly zone: LowerName;
  readonly port: number;
}

/** How the command line has a say in the ports of `dns://` keys. */
export interface KeyPorts {
  /** The port of keys that name none. */
  readonly dnsPort: number;
  readonly remap?: PortRemap | undefined;
}

/** Blocks of some ports are served on another, so that a Corefile need not know the port of its Pod. */
export interface PortRemap {
  readonly from: readonly number[];
  readonly to: number;
}

const SCHEMES: readonly Scheme[] = ["dns", "tls", "https"];
const LACKING_SCHEMES = ["quic", "https3", "grpc"];

function split({ text }: Token): { scheme: string; zone: string; port: string | undefined } {
  // The last colon starts a port, unless it is inside an IPv6 CIDR.
  const [, scheme = "dns", zone = "", port] = /^(?:([^:/]*):\/\/)?(.*?)(?::([^:/]*))?$/s.exec(text) ?? [];
  return { scheme: scheme.toLowerCase(), zone, port };
}

/** Reads `[SCHEME://]ZONE[:PORT]`. A CIDR may stand for several zones. */
export function readKey(token: Token, dnsPort: number): ServerKey[] {
  const written = split(token);
  const scheme = SCHEMES.find((known) => known === written.scheme);
  if (!scheme) {
    const verdict = LACKING_SCHEMES.includes(written.scheme) ? "is not supported" : "is unknown";
    throw new ConfigError(token, `the scheme ${quote(written.scheme)} ${verdict}`, suggest(written.scheme, SCHEMES));
  }
  const port = written.port === undefined ? { dns: dnsPort, tls: 853, https: 443 }[scheme] : parsePort(written.port);
  if (port === undefined) {
    throw new ConfigError(
      token,
      `${quote(token.text)} has no valid port after its last colon`,
      "use a number from 1 to 65535",
    );
  }
  return readZone(token).map((zone) => ({ token, scheme, zone, port }));
}

/** Reads `FROM[,FROM...]:TO`. */
export function parseRemap(text: string): PortRemap | undefined {
  const ports = /^[\d,]+:\d+$/.test(text) ? text.split(/[,:]/).map(parsePort) : [];
  const to = ports.pop();
  return to && ports.every((port) => port !== undefined) ? { from: ports, to } : undefined;
}

/** A block that names a zone on several of the ports serves it once. */
export function remapKeys(keys: readonly ServerKey[], { from, to }: PortRemap): ServerKey[] {
  const served = new Set<LowerName>();
  return keys.flatMap((key) => {
    if (key.scheme !== "dns" || (key.port !== to && !from.includes(key.port))) return key;
    if (served.has(key.zone)) return [];
    served.add(key.zone);
    return { ...key, port: to };
  });
}

export function parsePort(text: string): number | undefined {
  return /^\d{1,5}$/.test(text) && Number(text) >= 1 && Number(text) <= 0xffff ? Number(text) : undefined;
}

/** The zones that a key or a plugin's argument stands for. A scheme and a port are passed over. */
export function readZone(token: Token): LowerName[] {
  const { zone } = split(token);
  const subnet = parseSubnet(zone);
  if (subnet) return reverseZones(subnet);
  try {
    return [parseLowerName(zone)];
  } catch (error) {
    if (!(error instanceof NameError)) throw error;
    const problem = `the zone ${quote(token.text)} is not a valid domain name: ${error.message}`;
    throw new ConfigError(token, problem, 'write a name, a CIDR, or "." for all names');
  }
}
