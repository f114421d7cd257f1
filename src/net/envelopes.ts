import { uint32 } from "../dns/bytes.ts";
import { ANY_IPV4, type Ip } from "../dns/ip.ts";
import type { Peer } from "./peer.ts";

export const BATCH = 64;

/** The 32-bit words of native/batch.h's Envelope. */
enum Word {
  Socket = 0,
  Offset = 1,
  Length = 2,
  Mark = 3,
  Peer = 4,
  Local = 11,
  Count = 18,
}

/** Those of an Address, from its start. */
enum AddressWord {
  IpBytes = 0,
  Port = 1,
  Scope = 2,
  Ip = 3,
}

export const ENVELOPE_WORDS: number = Word.Count;
const KNOWN_ADDRESSES = 256;

/** IPv4 addresses seen lately, so that most datagrams need no new string. */
const knownWords = new Int32Array(KNOWN_ADDRESSES);
const knownIps: Ip[] = Array.from({ length: KNOWN_ADDRESSES }, () => ANY_IPV4);

/** Where some datagrams lie and whom they are from or for, in memory shared with the addon. */
export class Envelopes {
  readonly bytes: Buffer;
  protected readonly words: Int32Array;

  /** The memory starts with the count of the datagrams, and then that of their bytes. */
  constructor(
    private readonly firstWord = 2,
    private readonly wordsEach = ENVELOPE_WORDS,
    totalBytes = 4 * (firstWord + BATCH * wordsEach),
  ) {
    this.words = new Int32Array(totalBytes / 4);
    this.bytes = Buffer.from(this.words.buffer);
  }

  get count(): number {
    return this.words[0] as number;
  }

  get usedBytes(): number {
    return this.words[1] as number;
  }

  /** -1 if it has been closed since. */
  socket(index: number): number {
    return this.words[this.wordOf(index) + Word.Socket] as number;
  }

  offset(index: number): number {
    return this.words[this.wordOf(index) + Word.Offset] as number;
  }

  /** A negated errno if receiving failed. */
  length(index: number): number {
    return this.words[this.wordOf(index) + Word.Length] as number;
  }

  mark(index: number): number {
    return this.words[this.wordOf(index) + Word.Mark] as number;
  }

  sender(index: number): Peer {
    const { words } = this;
    const peer = this.wordOf(index) + Word.Peer;
    const local = peer + Word.Local - Word.Peer;
    return {
      transport: "udp",
      address: this.readIp(peer),
      port: words[peer + AddressWord.Port] as number,
      localAddress: this.readIp(local),
      localPort: words[local + AddressWord.Port] as number,
      scope: words[peer + AddressWord.Scope] as number,
    };
  }

  senderAddress(index: number): Ip {
    return this.readIp(this.wordOf(index) + Word.Peer);
  }

  /** Adds the datagram that lies at `usedBytes`. A connected socket needs no `client`, and only a wildcard `from`. */
  add(socket: number, length: number, client?: Peer, from?: Ip): void {
    const { words, count, usedBytes } = this;
    const at = this.wordOf(count);
    words[at + Word.Socket] = socket;
    words[at + Word.Offset] = usedBytes;
    words[at + Word.Length] = length;
    words[at + Word.Peer + AddressWord.Port] = client?.port ?? 0;
    words[at + Word.Peer + AddressWord.Scope] = client?.scope ?? 0;
    this.writeIp(at + Word.Peer, client?.address ?? "");
    this.writeIp(at + Word.Local, from ?? "");
    words[0] = count + 1;
    words[1] = usedBytes + length;
  }

  protected wordOf(index: number): number {
    return this.firstWord + index * this.wordsEach;
  }

  private readIp(address: number): Ip {
    const { words, bytes } = this;
    const start = 4 * (address + AddressWord.Ip);
    if (words[address + AddressWord.IpBytes] !== 4) return bytes.toString("latin1", start, start + 16) as Ip;
    const word = words[address + AddressWord.Ip] as number;
    const slot = Math.imul(word, 0x9e3779b1) >>> 24;
    if (knownWords[slot] !== word) {
      knownWords[slot] = word;
      knownIps[slot] = uint32(bytes.readUInt32BE(start)) as Ip;
    }
    return knownIps[slot] as Ip;
  }

  private writeIp(address: number, ip: string): void {
    const { bytes } = this;
    const start = 4 * (address + AddressWord.Ip);
    this.words[address + AddressWord.IpBytes] = ip.length;
    for (let at = 0; at < ip.length; at++) bytes[start + at] = ip.charCodeAt(at);
  }
}
