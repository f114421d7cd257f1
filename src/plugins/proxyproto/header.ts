// The PROXY protocol's two headers, by sections 2.1 and 2.2 of HAProxy's proxy-protocol.txt.
import { type Ip, parseIp, type SocketAddress, unmapIp } from "../../dns/ip.ts";

/**
 * No DNS query, TLS record or HTTP request starts with either. Read as DNS they have the opcodes 9 and 1, which never
 * reach the memo, so the addon has no reply for a datagram with a header.
 */
const V1_SIGNATURE = Buffer.from("PROXY");
const V2_SIGNATURE = Buffer.from("\r\n\r\n\0\r\nQUIT\n");

const V1_MAX_BYTES = 107;
const V1_LINE = /^PROXY TCP([46]) (\S+) (\S+) (0|[1-9]\d*) (0|[1-9]\d*)$/;
const V1_UNKNOWN = /^PROXY UNKNOWN( |$)/;

const V2_FIXED_BYTES = 16;
const [LOCAL, PROXY] = [0, 1];
const [INET, INET6, UNIX] = [1, 2, 3];
const TRANSPORTS = [undefined, "tcp", "udp"] as const;
const PORT_BYTES = 2;

export interface Header {
  readonly kind: "header";
  readonly version: 1 | 2;
  /** With the TLVs. They are not read, so they need not have arrived. */
  readonly length: number;
  /** The proxy speaks for itself, as in a health check. */
  readonly isLocal: boolean;
  /** Undefined if it names no client that has an IP address. */
  readonly source: Source | undefined;
}

export interface Source extends SocketAddress {
  readonly transport: "tcp" | "udp";
}

export type Reading =
  | Header
  | { readonly kind: "absent" }
  /** There are too few bytes to tell whether a header begins. */
  | { readonly kind: "undecided" }
  /** One has begun. */
  | { readonly kind: "partial" }
  | { readonly kind: "invalid"; readonly problem: string };

const ABSENT: Reading = { kind: "absent" };
const UNDECIDED: Reading = { kind: "undecided" };
const PARTIAL: Reading = { kind: "partial" };

/** Reads what starts at `start`. It never needs more than 107 bytes. */
export function readHeader(buffer: Buffer, start = 0, end = buffer.length): Reading {
  const signature = buffer[start] === V1_SIGNATURE[0] ? V1_SIGNATURE : V2_SIGNATURE;
  for (let at = 0; at < signature.length; at++) {
    if (start + at === end) return UNDECIDED;
    if (buffer[start + at] !== signature[at]) return ABSENT;
  }
  const bytes = buffer.subarray(start, end);
  return signature === V1_SIGNATURE ? readVersion1(bytes) : readVersion2(bytes);
}

function readVersion1(bytes: Buffer): Reading {
  const text = bytes.toString("latin1", 0, V1_MAX_BYTES);
  const length = text.indexOf("\n") + 1;
  if (length === 0) return text.length < V1_MAX_BYTES ? PARTIAL : invalid(`its line is over ${V1_MAX_BYTES} bytes`);
  if (text[length - 2] !== "\r") return invalid("its line does not end in CRLF");
  const line = text.slice(0, length - 2);
  if (V1_UNKNOWN.test(line)) return header(1, length, undefined);

  const [, family, from = "", to = "", fromPort, toPort] = V1_LINE.exec(line) ?? [];
  if (!family) return invalid("its line is not TCP4 or TCP6 with two addresses and two ports, nor UNKNOWN");
  const ipBytes = family === "4" ? 4 : 16;
  const address = parseIp(from);
  if (address?.length !== ipBytes || parseIp(to)?.length !== ipBytes) return invalid(`an address is not IPv${family}`);
  if (Math.max(Number(fromPort), Number(toPort)) > 0xffff) return invalid("a port is above 65535");
  return header(1, length, { transport: "tcp", address: unmapIp(address), port: Number(fromPort) });
}

function readVersion2(bytes: Buffer): Reading {
  if (bytes.length < V2_FIXED_BYTES) return PARTIAL;
  const [version, command] = nibblesOf(bytes.readUInt8(12));
  const [family, protocol] = nibblesOf(bytes.readUInt8(13));
  const length = V2_FIXED_BYTES + bytes.readUInt16BE(14);
  if (version !== 2) return invalid(`it has the unknown version ${version}`);
  if (command === LOCAL) return { kind: "header", version, length, isLocal: true, source: undefined };
  if (command !== PROXY) return invalid(`it has the unknown command ${command}`);
  if (family > UNIX || protocol >= TRANSPORTS.length) return invalid("it has an unknown address family");

  const transport = TRANSPORTS[protocol];
  if (!transport || (family !== INET && family !== INET6)) return header(2, length, undefined);
  const ipBytes = family === INET ? 4 : 16;
  const portsAt = V2_FIXED_BYTES + 2 * ipBytes;
  if (length < portsAt + 2 * PORT_BYTES) return invalid("it is too short for its addresses");
  if (bytes.length < portsAt + PORT_BYTES) return PARTIAL;
  const address = bytes.toString("latin1", V2_FIXED_BYTES, V2_FIXED_BYTES + ipBytes) as Ip;
  return header(2, length, { transport, address: unmapIp(address), port: bytes.readUInt16BE(portsAt) });
}

function nibblesOf(byte: number): [number, number] {
  return [byte >> 4, byte & 15];
}

function header(version: 1 | 2, length: number, source: Source | undefined): Header {
  return { kind: "header", version, length, isLocal: false, source };
}

function invalid(problem: string): Reading {
  return { kind: "invalid", problem };
}
