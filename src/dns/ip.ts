import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { type Bytes, uint8, uint32 } from "./bytes.ts";

declare const ipBrand: unique symbol;

/** The 4 or 16 bytes of an address. They are also the data of its A or AAAA record. */
export type Ip = Bytes & { readonly [ipBrand]: true };

export interface Subnet {
  /** The first address: its host bits are zero. */
  readonly base: Ip;
  readonly prefixBits: number;
}

export interface ScopedIp {
  readonly address: Ip;
  /** The interface of a link-local address, by name or number (RFC 4007 §11). */
  readonly zone?: string | undefined;
}

export interface SocketAddress extends ScopedIp {
  readonly port: number;
}

export const ANY_IPV4 = "\0".repeat(4) as Ip;
export const ANY_IPV6 = "\0".repeat(16) as Ip;
const MAPPED_IPV4_PREFIX = `${"\0".repeat(10)}\xff\xff`;

export function isIpv4(ip: Ip): boolean {
  return ip.length === 4;
}

/** Accepts the standard forms only: no `%zone`, brackets, octal or short IPv4. */
export function parseIp(text: string): Ip | undefined {
  const family = isIP(text);
  if (family === 4) return packIpv4(text);
  if (family === 0 || text.includes("%")) return undefined;
  // ipaddr.js would read "::1.2.3.4" as a mapped address, so the dotted part is given to it in hexadecimal.
  const hexadecimal = text.replace(/[^:]+\..*/, (dotted) => {
    const digits = Buffer.from(dotted.split(".").map(Number)).toString("hex");
    return `${digits.slice(0, 4)}:${digits.slice(4)}`;
  });
  return String.fromCharCode(...ipaddr.IPv6.parse(hexadecimal).toByteArray()) as Ip;
}

/** For text known to be valid. A large cluster has 150,000 addresses, and splitting them took half its indexing. */
function packIpv4(text: string): Ip {
  let address = 0;
  let octet = 0;
  for (let at = 0; at < text.length; at++) {
    if (text[at] === ".") {
      address = (address + octet) * 256;
      octet = 0;
    } else octet = octet * 10 + text.charCodeAt(at) - 48;
  }
  return uint32(address + octet) as Ip;
}

/** The canonical text of RFC 5952. */
export function formatIp(ip: Ip): string {
  if (isIpv4(ip)) return `${ip.charCodeAt(0)}.${ip.charCodeAt(1)}.${ip.charCodeAt(2)}.${ip.charCodeAt(3)}`;
  return new ipaddr.IPv6(Array.from(ip, (byte) => byte.charCodeAt(0))).toRFC5952String();
}

/** Dual-stack sockets report IPv4 peers as `::ffff:a.b.c.d`. */
export function unmapIp(ip: Ip): Ip {
  return ip.startsWith(MAPPED_IPV4_PREFIX) ? (ip.slice(12) as Ip) : ip;
}

/** Clients' addresses are never in the mapped form, so a subnet written in it would hold none of them. */
export function unmapSubnet(written: Subnet): Subnet {
  const base = unmapIp(written.base);
  return { base, prefixBits: written.prefixBits - 8 * (written.base.length - base.length) };
}

export function isLoopback(ip: Ip): boolean {
  return isIpv4(ip) ? ip.charCodeAt(0) === 127 : ip === `${"\0".repeat(15)}\x01`;
}

/** Whether it is in fe80::/10, and so means nothing without an interface. */
export function isLinkLocal(ip: Ip): boolean {
  return !isIpv4(ip) && ip.charCodeAt(0) === 0xfe && (ip.charCodeAt(1) & 0xc0) === 0x80;
}

/** Reads `IP` or `IPv6%INTERFACE`. */
export function parseScopedIp(text: string): ScopedIp | undefined {
  const [, plain = text, zone] = /^(.*:.*)%([^\s\p{C}%/:[\]]+)$/u.exec(text) ?? [];
  const address = parseIp(plain);
  return address && (zone ? { address, zone } : { address });
}

export function formatScopedIp({ address, zone }: ScopedIp): string {
  return zone ? `${formatIp(address)}%${zone}` : formatIp(address);
}

/** `192.0.2.1:53`, `[2001:db8::1]:53` or `[fe80::1%eth0]:53`. */
export function formatSocketAddress(socket: SocketAddress): string {
  const host = formatScopedIp(socket);
  return isIpv4(socket.address) ? `${host}:${socket.port}` : `[${host}]:${socket.port}`;
}

/** Reads `IP`, `IPv4:PORT`, `[IPv6]` or `[IPv6]:PORT`. An IPv6 address may end in `%INTERFACE`. */
export function parseSocketAddress(text: string, defaultPort: number): SocketAddress | undefined {
  const [, bracketed, plain, digits] = /^(?:\[(.*:.*)\]|([^:]*))(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = parseScopedIp(bracketed ?? plain ?? text);
  const port = digits === undefined ? defaultPort : Number(digits);
  return host && port >= 1 && port <= 0xffff ? { ...host, port } : undefined;
}

export function maskIp(ip: Ip, prefixBits: number): Ip {
  return Array.from(ip, (byte, at) => uint8(byte.charCodeAt(0) & byteMask(prefixBits, at))).join("") as Ip;
}

function byteMask(prefixBits: number, at: number): number {
  return 0xff00 >> Math.max(0, Math.min(8, prefixBits - 8 * at));
}

/** Reads `ADDRESS/BITS`, and drops host bits. */
export function parseSubnet(text: string): Subnet | undefined {
  const [, address = "", bits] = /^(.*)\/(\d{1,3})$/.exec(text) ?? [];
  const ip = parseIp(address);
  const prefixBits = Number(bits);
  return ip && prefixBits <= ip.length * 8 ? { base: maskIp(ip, prefixBits), prefixBits } : undefined;
}

export function inSubnet(ip: Ip, { base, prefixBits }: Subnet): boolean {
  if (ip.length !== base.length) return false;
  for (let at = 0; at * 8 < prefixBits; at++) {
    if ((ip.charCodeAt(at) & byteMask(prefixBits, at)) !== base.charCodeAt(at)) return false;
  }
  return true;
}
