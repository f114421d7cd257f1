import { ANY_IPV4, type Ip } from "../dns/ip.ts";
import type { Peer } from "./peer.ts";

export const BATCH = 64;

/** The 32-bit words of native/batch.h's Envelope. */
enum Word {
  Socket = 0,
  Offset = 1,
  Length = 2,
  HasLocalIp = 3,
  LocalIp = 4,
  IpBytes = 8,
  Port = 9,
  Scope = 10,
  Ip = 11,
  Count = 16,
}

const KNOWN_ADDRESSES = 256;

/** Where the datagrams of a batch lie and whom they are from or for, in memory shared with the addon. */
export class Envelopes {
  readonly bytes = Buffer.from(new ArrayBuffer(BATCH * Word.Count * 4));
  private readonly words = new Int32Array(this.bytes.buffer);
  /** IPv4 addresses seen lately, so that most need no new string. */
  private readonly knownWords = new Int32Array(KNOWN_ADDRESSES);
  private readonly knownIps: Ip[] = Array.from({ length: KNOWN_ADDRESSES }, () => ANY_IPV4);

  socket(index: number): number {
    return this.words[index * Word.Count + Word.Socket] as number;
  }

  offset(index: number): number {
    return this.words[index * Word.Count + Word.Offset] as number;
  }

  /** A negated errno if receiving or sending failed. */
  length(index: number): number {
    return this.words[index * Word.Count + Word.Length] as number;
  }

  sender(index: number, boundAddress: Ip, localPort: number): Peer {
    const { words } = this;
    const at = index * Word.Count;
    const ipBytes = words[at + Word.IpBytes] as number;
    return {
      transport: "udp",
      address: this.readIp(at + Word.Ip, ipBytes),
      port: words[at + Word.Port] as number,
      localAddress: words[at + Word.HasLocalIp] ? this.readIp(at + Word.LocalIp, ipBytes) : boundAddress,
      localPort,
      scope: words[at + Word.Scope] as number,
    };
  }

  /** For a connected socket, unless `addressTo` follows. */
  write(index: number, socket: number, offset: number, length: number): void {
    const { words } = this;
    const at = index * Word.Count;
    words[at + Word.Socket] = socket;
    words[at + Word.Offset] = offset;
    words[at + Word.Length] = length;
    words[at + Word.IpBytes] = 0;
  }

  addressTo(index: number, { address, port, scope, localAddress }: Peer, isWildcard: boolean): void {
    const { words } = this;
    const at = index * Word.Count;
    words[at + Word.IpBytes] = address.length;
    words[at + Word.Port] = port;
    words[at + Word.Scope] = scope;
    words[at + Word.HasLocalIp] = isWildcard ? 1 : 0;
    this.writeIp(at + Word.Ip, address);
    if (isWildcard) this.writeIp(at + Word.LocalIp, localAddress);
  }

  private readIp(at: number, ipBytes: number): Ip {
    if (ipBytes !== 4) return this.bytes.toString("latin1", at * 4, at * 4 + ipBytes) as Ip;
    const word = this.words[at] as number;
    const slot = Math.imul(word, 0x9e3779b1) >>> 24;
    if (this.knownWords[slot] !== word) {
      this.knownWords[slot] = word;
      this.knownIps[slot] = String.fromCharCode(
        this.byte(at, 0),
        this.byte(at, 1),
        this.byte(at, 2),
        this.byte(at, 3),
      ) as Ip;
    }
    return this.knownIps[slot] as Ip;
  }

  private byte(word: number, offset: number): number {
    return this.bytes[word * 4 + offset] as number;
  }

  private writeIp(at: number, ip: Ip): void {
    const { bytes } = this;
    for (let i = 0; i < ip.length; i++) bytes[at * 4 + i] = ip.charCodeAt(i);
  }
}
