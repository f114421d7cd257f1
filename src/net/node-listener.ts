import { createSocket, type RemoteInfo, type Socket, type SocketOptions } from "node:dgram";
import { networkInterfaces } from "node:os";
import { ANY_IPV4, type Ip, parseIp } from "../dns/ip.ts";
import { addressAskedBy } from "./asked-address.ts";
import type { QueryReceiver, UdpListener } from "./datagrams.ts";
import { takeKernelDrops } from "./kernel-drops.ts";
import { isEveryAddress, lacksIpv6 } from "./local-address.ts";
import { CopyingOutlet, packetOf } from "./packet.ts";
import type { Peer } from "./peer.ts";

const RECEIVE_BYTES = 2 ** 20;
const MAX_SOCKETS = 256;
const MAX_KNOWN_CLIENTS = 10_000;
/** Node keeps the replies that the kernel has no room for, and sets no limit itself. */
const MAX_UNSENT = 1024;
const RESCAN_MS = 1000;

/** Every address is numeric. Node's own lookup would put off each bind and each datagram until the next tick. */
export const lookup: SocketOptions["lookup"] = (address, _family, done) => done(null, address, 0);

/** Of two sockets on one address the newer gets the datagrams, so a wildcard listener must leave these alone. */
const boundListeners = new Set<NodeListener>();

interface Bound {
  readonly socket: Socket;
  readonly ip: Ip;
}

/** A client, with what is needed to write back to it. */
interface Sender extends Peer {
  readonly socket: Socket;
  readonly addressText: string;
}

/**
 * A reply must leave from the address that was asked, and `node:dgram` cannot choose it on a wildcard socket.
 * So each of the machine's addresses gets a socket of its own, and the wildcard catches only those not yet known.
 */
export class NodeListener extends CopyingOutlet implements UdpListener {
  private readonly sockets = new Map<string, Bound>();
  private readonly clients = new Map<string, Ip>();
  private scannedAtMs = -Infinity;

  constructor(
    address: string,
    private readonly port: number,
    private readonly receiver: QueryReceiver,
  ) {
    super();
    const error = isEveryAddress(address) ? this.bindEverywhere() : this.bind(address);
    if (!isEveryAddress(address)) boundListeners.add(this);
    if (!error) return;
    this.close();
    throw error;
  }

  pause(): void {
    for (const { socket } of this.sockets.values()) socket.removeAllListeners("message");
  }

  reportLosses(): void {
    const addresses = Array.from(this.sockets.values(), ({ ip }) => ip);
    this.receiver.onLost("queries", takeKernelDrops(addresses, this.port));
  }

  close(): void {
    this.reportLosses();
    for (const { socket } of this.sockets.values()) socket.close();
    this.sockets.clear();
    boundListeners.delete(this);
  }

  protected transmit(datagram: Buffer, client: Peer): void {
    const { socket, port, addressText } = client as Sender;
    const canSend = this.sockets.size > 0 && port !== 0 && socket.getSendQueueCount() < MAX_UNSENT;
    if (canSend) socket.send(datagram, port, addressText, this.onSent);
    else this.receiver.onLost("replies", 1);
  }

  /** Node tells only a callback that a datagram could not be sent. */
  private readonly onSent = (error: Error | null): void => {
    if (error) this.receiver.onLost("replies", 1);
  };

  private bindEverywhere(): Error | undefined {
    const error = this.bind("0.0.0.0") ?? this.bind("::");
    if (error && !lacksIpv6(error)) return error;
    this.bindInterfaces();
    return undefined;
  }

  /** An address that cannot be bound is still served by the wildcard. */
  private bindInterfaces(): void {
    if (performance.now() - this.scannedAtMs < RESCAN_MS) return;
    this.scannedAtMs = performance.now();
    for (const [name, addresses = []] of Object.entries(interfacesIfKnown())) {
      for (const { address, scopeid } of addresses) this.bindIfFree(scopeid ? `${address}%${name}` : address);
    }
  }

  private bindIfFree(address: string): void {
    if (![...boundListeners].some(({ port, sockets }) => port === this.port && sockets.has(address)))
      this.bind(address);
  }

  private bind(address: string): Error | undefined {
    if (this.sockets.has(address) || this.sockets.size >= MAX_SOCKETS) return undefined;
    const type = address.includes(":") ? "udp6" : "udp4";
    const socket = createSocket({
      type,
      lookup,
      reuseAddr: true,
      ipv6Only: type === "udp6",
      recvBufferSize: RECEIVE_BYTES,
    });
    let failure: Error | undefined;
    // After binding, an error is a datagram lost like any other.
    socket.on("error", (error) => (failure = error));
    socket.bind({ address, port: this.port, exclusive: true });
    if (failure) {
      socket.close();
      return failure;
    }
    const bound = { socket, ip: readIp(address) };
    const isWildcard = isEveryAddress(address);
    socket.on("message", (datagram, from) =>
      this.receive(datagram, from, (isWildcard && this.findAsked(from)) || bound),
    );
    this.sockets.set(address, bound);
    return undefined;
  }

  private findAsked({ address, port }: RemoteInfo): Bound | undefined {
    this.bindInterfaces();
    const asked = address.startsWith("127.") ? addressAskedBy(port, this.port) : undefined;
    if (asked === undefined) return undefined;
    this.bindIfFree(asked);
    return this.sockets.get(asked);
  }

  private receive(datagram: Buffer, { address: addressText, port }: RemoteInfo, { socket, ip }: Bound): void {
    let address = this.clients.get(addressText);
    if (!address) {
      if (this.clients.size === MAX_KNOWN_CLIENTS) this.clients.clear();
      address = readIp(addressText);
      this.clients.set(addressText, address);
    }
    const client: Sender = {
      transport: "udp",
      address,
      port,
      localAddress: ip,
      localPort: this.port,
      scope: 0,
      socket,
      addressText,
    };
    this.receiver.onQuery(packetOf(datagram, client));
  }
}

/** Listing them takes a file descriptor, and there may be none left. */
function interfacesIfKnown(): ReturnType<typeof networkInterfaces> {
  try {
    return networkInterfaces();
  } catch {
    return {};
  }
}

function readIp(text: string): Ip {
  return parseIp(text.replace(/%.*/, "")) ?? ANY_IPV4;
}
