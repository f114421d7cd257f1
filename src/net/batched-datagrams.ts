import { performance } from "node:perf_hooks";
import { ANY_IPV4, ANY_IPV6, type Ip, isIpv4, type SocketAddress } from "../dns/ip.ts";
import { type Addon, systemError } from "../native/addon.ts";
import type { Datagrams, QueryReceiver, ReplyReceiver, UdpConnection, UdpListener } from "./datagrams.ts";
import { BATCH, Envelopes } from "./envelopes.ts";
import { isEveryAddress, lacksIpv6, parseLocalAddress, recentScopeOf } from "./local-address.ts";
import type { Peer } from "./peer.ts";

/**
 * Room for any datagram; only the pages that one reaches take memory. The odd size spreads the slots over the
 * processor's cache, where a power of two would make them all compete for the same lines.
 */
const INBOX_SLOT_BYTES = 2 ** 16 + 192;
const OUTBOX_BYTES = 2 * 2 ** 16;
/** How long a socket may stay spare. */
const SPARE_MS = 2000;

/** The datagrams that wait to be sent, of all sockets. */
class Outbox {
  readonly buffer = Buffer.allocUnsafeSlow(OUTBOX_BYTES);
  readonly envelopes = new Envelopes();
  private willFlush = false;

  constructor(
    private readonly addon: Addon,
    private readonly received: Envelopes,
  ) {}

  reserve(maxBytes: number): number {
    const { envelopes } = this;
    if (envelopes.count === BATCH || envelopes.usedBytes + maxBytes > OUTBOX_BYTES) this.addon.flush();
    return envelopes.usedBytes;
  }

  add(socket: number, length: number, client?: Peer, from?: Ip): void {
    this.envelopes.add(socket, length, client, from);
    // The addon sends what a batch has caused.
    if (this.received.count > 0 || this.willFlush) return;
    this.willFlush = true;
    setImmediate(this.flush);
  }

  private readonly flush = (): void => {
    this.willFlush = false;
    this.addon.flush();
  };
}

/** UDP through the addon: one system call in for each batch of datagrams, and one out for all that it caused. */
export class BatchedDatagrams implements Datagrams {
  private readonly inbox = Buffer.allocUnsafeSlow(BATCH * INBOX_SLOT_BYTES);
  private readonly received = new Envelopes();
  private readonly outbox: Outbox;
  /** These two are by descriptor. */
  private readonly queryReceivers: (QueryReceiver | undefined)[] = [];
  /** For each listener: whether the addon asks the memo before it hands a query over. */
  private readonly asksMemo: boolean[] = [];
  private readonly replyReceivers: (ReplyReceiver | undefined)[] = [];
  /** Sockets without a port, for IPv4 and IPv6. Giving one a new port saves a tenth of a forwarded query's CPU. */
  private readonly spares: readonly [number[], number[]] = [[], []];
  private inUse = 0;
  private spareTimer: NodeJS.Timeout | undefined = undefined;

  constructor(private readonly addon: Addon) {
    const { inbox, received } = this;
    this.outbox = new Outbox(addon, received);
    const { buffer, envelopes } = this.outbox;
    addon.attach(inbox, received.bytes, buffer, envelopes.bytes, this.receive, this.reportFailure);
  }

  async listen(address: string, port: number, receiver: QueryReceiver): Promise<UdpListener> {
    const { addon, outbox } = this;
    let sockets: number[] = [];
    const open = (ip: Ip, scope: number): number => {
      const socket = addon.listenUdp(ip, port, scope);
      if (socket < 0) throw systemError(socket, "bind");
      this.queryReceivers[socket] = receiver;
      this.asksMemo[socket] = false;
      this.inUse++;
      sockets.push(socket);
      return socket;
    };
    const local = isEveryAddress(address) ? undefined : parseLocalAddress(address);
    // A socket for each family, because IPv4 is dearer through a dual-stack one.
    const first = local ? open(local.ip, local.scope) : open(ANY_IPV4, 0);
    let second = first;
    try {
      if (!local) second = open(ANY_IPV6, 0);
    } catch (error) {
      if (!lacksIpv6(error)) {
        this.release(first);
        throw error;
      }
    }
    const reportLosses = (): void => {
      for (const socket of sockets) {
        receiver.onLost("queries", addon.takeDropped(socket));
        receiver.onLost("replies", addon.takeUnsent(socket));
      }
    };
    return {
      reportLosses,
      answerRepeats: (variants) => {
        for (const socket of sockets) {
          const isForIpv4 = socket === first && (!local || isIpv4(local.ip));
          addon.setVariant(socket, variants?.[isForIpv4 ? 0 : 1] ?? 0);
          this.asksMemo[socket] = variants !== undefined;
        }
      },
      buffer: outbox.buffer,
      reserve: (maxBytes) => outbox.reserve(maxBytes),
      send(length, client) {
        if (sockets.length === 0) return receiver.onLost("replies", 1);
        outbox.add(isIpv4(client.address) ? first : second, length, client, local ? undefined : client.localAddress);
      },
      pause() {
        for (const socket of sockets) addon.pause(socket);
      },
      close: () => {
        addon.flush();
        reportLosses();
        for (const socket of sockets) this.release(socket);
        sockets = [];
      },
    };
  }

  connect({ address, port, zone }: SocketAddress, source: Ip | undefined, receiver: ReplyReceiver): UdpConnection {
    const { outbox } = this;
    const scope = recentScopeOf(zone);
    const spares = source || scope ? undefined : this.spares[isIpv4(address) ? 0 : 1];
    let socket = spares?.pop() ?? this.addon.openUdp(address, port, scope, source);
    const errno = socket < 0 ? socket : this.addon.connect(socket, address, port, scope);
    if (errno < 0) {
      if (socket >= 0) this.addon.close(socket);
      socket = -1;
      setImmediate((error) => receiver.onError(error), systemError(errno, "connect"));
    } else {
      this.replyReceivers[socket] = receiver;
      this.inUse++;
    }
    return {
      send(datagram) {
        if (socket < 0) return;
        outbox.buffer.set(datagram, outbox.reserve(datagram.length));
        outbox.add(socket, datagram.length);
      },
      close: () => {
        if (socket >= 0) this.release(socket, spares);
        socket = -1;
      },
    };
  }

  private release(socket: number, spares?: number[]): void {
    const { addon } = this;
    this.queryReceivers[socket] = undefined;
    this.replyReceivers[socket] = undefined;
    this.inUse--;
    if (spares && addon.disconnect(socket)) spares.push(socket);
    else addon.close(socket);
    // A spare would keep the process alive.
    if (this.inUse === 0) this.closeSpares();
    else if (spares) this.spareTimer ??= setTimeout(() => this.closeSpares(), SPARE_MS).unref();
  }

  private closeSpares(): void {
    clearTimeout(this.spareTimer);
    this.spareTimer = undefined;
    for (const spares of this.spares) for (const socket of spares.splice(0)) this.addon.close(socket);
  }

  private readonly receive = (): void => {
    const { inbox: buffer, received } = this;
    const receivedAtMs = performance.now();
    for (let index = 0; index < received.count; index++) {
      const socket = received.socket(index);
      if (socket < 0) continue;
      const start = received.offset(index);
      const end = start + received.length(index);
      const listener = this.queryReceivers[socket];
      if (end < start) this.replyReceivers[socket]?.onError(systemError(end - start, "read"));
      else if (!listener) this.replyReceivers[socket]?.onDatagram(buffer, start, end);
      else {
        const sighting = this.asksMemo[socket] ? received.mark(index) : undefined;
        listener.onQuery({ buffer, start, end, client: received.sender(index), receivedAtMs, sighting });
      }
    }
  };

  private readonly reportFailure = (socket: number, errno: number): void => {
    const receiver = this.replyReceivers[socket];
    setImmediate(() => this.replyReceivers[socket] === receiver && receiver?.onError(systemError(errno, "write")));
  };
}
