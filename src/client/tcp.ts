import { connect, Socket } from "node:net";
import type { Duplex } from "node:stream";
import { isIpv4, type ScopedIp, type SocketAddress } from "../dns/ip.ts";
import { describeSystemError } from "../files/read.ts";
import { FrameReader, frame } from "../net/frames.ts";
import { formatForNode } from "../net/local-address.ts";
import { Connection, type ConnectionPool, type Exchange, encodeQuery, type Transport } from "./connection.ts";
import { MessageStream } from "./message-stream.ts";

export function overTcp(server: SocketAddress, source?: ScopedIp): Transport {
  const ends = socketEnds(server, source);
  return { protocol: "tcp", dial: (owner) => new FramedConnection(owner, connect(ends)) };
}

/** Options for Node's `connect`. Both ends are on one link, so either may name the interface. */
export function socketEnds({ address, port, zone }: SocketAddress, source: ScopedIp | undefined) {
  const scoped = (end: ScopedIp, other: string | undefined): string =>
    formatForNode({ address: end.address, zone: end.zone ?? (isIpv4(end.address) ? undefined : other) });
  const host = scoped({ address, zone }, source?.zone);
  return source ? { host, port, localAddress: scoped(source, zone) } : { host, port };
}

/** What DNS over TCP, TLS and HTTPS have in common. */
export abstract class StreamConnection extends Connection {
  protected hasAnswered = false;

  constructor(
    owner: ConnectionPool,
    protected readonly socket: Duplex,
  ) {
    super(owner, false);
    if (socket instanceof Socket) socket.setNoDelay();
    socket.once("encrypted" in socket ? "secureConnect" : "connect", () => this.onEstablished());
    socket.on("error", (error) => this.onLost(describeSystemError(error)));
    socket.on("end", () => this.onLost("EOF"));
    socket.on("close", () => this.onLost("EOF"));
  }

  /** Many servers answer a connection's queries in turn, so a second query would wait for a slow first. */
  get hasRoom(): boolean {
    return this.exchanges.length === 0;
  }

  closeSocket(): void {
    this.socket.destroy();
  }

  protected onEstablished(): void {
    this.isEstablished = true;
    for (const exchange of this.exchanges) this.write(exchange);
    this.owner.onEstablished(this);
  }

  /** A server may close a connection whenever it has answered (RFC 7766 §6.2.3), which is no fault of its own. */
  protected override giveUp(exchange: Exchange, problem: string): void {
    if (this.hasAnswered) this.owner.resend(this, exchange);
    else super.giveUp(exchange, problem);
  }
}

/** Each message follows its length (RFC 1035 §4.2.2), on TCP or TLS. */
export class FramedConnection extends StreamConnection {
  private readonly frames = new FrameReader();
  private isHandedOver = false;

  constructor(owner: ConnectionPool, socket: Duplex) {
    super(owner, socket);
    socket.on("data", this.onData);
  }

  override closeSocket(): void {
    if (!this.isHandedOver) super.closeSocket();
  }

  private readonly onData = (piece: Buffer): void => {
    const { frames } = this;
    frames.push(piece);
    for (let reply = frames.next(); reply; reply = frames.next()) {
      if (this.receive(reply, 0, reply.length, false)) this.hasAnswered = true;
      // More may follow it, behind which no other query should wait.
      else this.owner.retire(this);
      if (this.isHandedOver) return;
    }
  };

  protected override handOver(): MessageStream {
    this.isHandedOver = true;
    this.owner.retire(this);
    return new MessageStream(this.socket.off("data", this.onData), this.frames);
  }

  protected write(exchange: Exchange): void {
    const { wire, isTransfer } = exchange.options;
    // A transfer's signatures also cover the ids of its unsigned messages, which so cannot be changed on the way back.
    if (wire && isTransfer) exchange.id = wire.readUInt16BE();
    this.socket.write(frame(encodeQuery(exchange)));
  }
}
