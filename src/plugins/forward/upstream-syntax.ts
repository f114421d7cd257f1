import { ConfigError } from "../../corefile/config-error.ts";
import { parsePort, type Scheme } from "../../corefile/keys.ts";
import type { Token } from "../../corefile/syntax.ts";
import { isLinkLocal, parseSocketAddress, type SocketAddress } from "../../dns/ip.ts";
import { quote } from "../../text/printable.ts";
import { suggest } from "../../text/suggest.ts";

export const DEFAULT_PORTS = { dns: 53, tls: 853, https: 443 } as const;
const SCHEMES = Object.keys(DEFAULT_PORTS) as Scheme[];
/** The last label must not be a number, or a mistyped address would be looked up as a name. */
const HOST_AND_PORT = /^((?:[\w-]{1,63}\.)*(?!\d+\b(?!-))[\w-]{1,63}\.?)(?::(.*))?$/;
const LAST_PERCENT_PART = /%([^%:\]]+)(?=[^%]*$)/;

interface WrittenServer {
  readonly scheme: Scheme;
  readonly port: number;
  /** What its certificate must be for, if the argument itself says so. */
  readonly serverName: string | undefined;
}

/** A TO argument, as far as it can be understood without files or lookups. */
export type UpstreamArgument = { readonly token: Token } & (
  | ({ readonly kind: "address" } & WrittenServer & SocketAddress)
  | { readonly kind: "file" }
  // A bare word is read as a file instead, if there is one of that name.
  | ({ readonly kind: "host"; readonly host: string } & WrittenServer)
);

export function readUpstream(token: Token): UpstreamArgument {
  const [, writtenScheme, rest = ""] = /^(?:([^:/]*):\/\/)?(.*)$/s.exec(token.text) ?? [];
  if (writtenScheme === undefined && rest.includes("/")) return { kind: "file", token };
  const scheme = readScheme(token, writtenScheme ?? "dns");
  const refuse = (problem: string, suggestion: string) =>
    new ConfigError(token, `the upstream ${quote(token.text)} ${problem}`, suggestion);
  if (rest.includes("/")) throw refuse("has a path", "remove it: https:// always asks at /dns-query");

  // A lone "%" begins an interface where the address needs one or no name could be meant. Else the last begins a name.
  const whole = parseSocketAddress(rest, DEFAULT_PORTS[scheme]);
  const hasNoName = whole && (scheme === "dns" || isLinkLocal(whole.address));
  const serverName = hasNoName ? undefined : LAST_PERCENT_PART.exec(rest)?.[1];
  if (serverName && scheme === "dns") throw refuse('has a "%"', "remove that part, or put tls:// in front");
  const place = serverName ? rest.replace(LAST_PERCENT_PART, "") : rest;
  const address = parseSocketAddress(place, DEFAULT_PORTS[scheme]);
  if (address) return { kind: "address", token, scheme, serverName, ...address };

  const [, host, digits] = HOST_AND_PORT.exec(place) ?? [];
  const port = digits === undefined ? DEFAULT_PORTS[scheme] : parsePort(digits);
  if (host && port) return { kind: "host", token, scheme, serverName, host, port };
  throw new ConfigError(
    token,
    `the upstream ${quote(token.text)} is not an address, a file or a host name`,
    'write one like "192.0.2.1", "[2001:db8::1]:53" or "/etc/resolv.conf"',
    // A variable that is not set leaves an empty word.
    token.text === "" ? "syntax" : "forward-target",
  );
}

function readScheme(token: Token, written: string): Scheme {
  const scheme = SCHEMES.find((known) => known === written.toLowerCase());
  if (scheme) return scheme;
  throw new ConfigError(token, `forward does not support the scheme ${quote(written)}`, suggest(written, SCHEMES));
}
