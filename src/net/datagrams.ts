import type { Ip, SocketAddress } from "../dns/ip.ts";
import type { Outlet, Packet } from "./packet.ts";

export interface UdpListener extends Outlet {
  /** Has the addon answer repeats itself, under the memo's variants for IPv4 and IPv6. Without any, it stops. */
  answerRepeats?(variants: readonly [number, number] | undefined): void;
  /** Takes no more queries, except perhaps those that have arrived already, but still sends. */
  pause(): void;
  /** Tells `onLost` of what only the kernel or the addon has counted so far. Closing does so too. */
  reportLosses(): void;
  close(): void;
}

export interface QueryReceiver {
  onQuery(packet: Packet): void;
  /** For queries that the kernel dropped before they were read, and replies that could not be sent. */
  onLost(what: "queries" | "replies", count: number): void;
}

export interface ReplyReceiver {
  /** The bytes between `start` and `end` are valid only during the call. */
  onDatagram(buffer: Buffer, start: number, end: number): void;
  /** Never called from within `connect` or `send`. The error has a `code`, such as ECONNREFUSED. */
  onError(error: NodeJS.ErrnoException): void;
}

/** A socket with a fresh random port, on which the system delivers only what comes from one address and port. */
export interface UdpConnection {
  /** Copies the bytes at once, and sends them with the rest of the batch. */
  send(datagram: Uint8Array): void;
  close(): void;
}

/** UDP, by the addon or by `node:dgram`. */
export interface Datagrams {
  /** An empty address means all of them, in both families. */
  listen(address: string, port: number, receiver: QueryReceiver): Promise<UdpListener>;
  /** Does not throw: a socket that cannot be opened is reported to `onError`. */
  connect(remote: SocketAddress, source: Ip | undefined, receiver: ReplyReceiver): UdpConnection;
}
