import { createSocket, type RemoteInfo, type Socket, type SocketOptions } from "node:dgram";
import { once } from "node:events";
import { encodeMessage } from "../dns/encode.ts";
import { ANY_IPV4, formatIp, type Ip, isIpv4, parseIp } from "../dns/ip.ts";
import type { Datagrams, OnQuery, UdpConnection, UdpListener } from "./datagrams.ts";
import { isEveryAddress, lacksIpv6 } from "./local-address.ts";
import type { Peer } from "./peer.ts";

const RECEIVE_BYTES = 2 ** 20;
const MAX_KNOWN_CLIENTS = 10_000;

/** Every address is numeric. Node's own lookup would put off each datagram until the next tick. */
const lookup: SocketOptions["lookup"] = (address, _family, done) => done(null, address, 0);

/** A client, with what is needed to write back to it. */
interface Sender extends Peer {
  readonly socket: Socket;
  readonly addressText: string;
}

/** UDP without the addon: a system call, and a call into JavaScript, for each datagram. */
export const NODE_DATAGRAMS: Datagrams = {
  async listen(address, port, onQuery): Promise<UdpListener> {
    let sockets: Socket[] = [];
    const close = (): void => {
      for (const socket of sockets) socket.close();
      sockets = [];
    };
    try {
      for (const local of isEveryAddress(address) ? ["0.0.0.0", "::"] : [address]) {
        const type = local.includes(":") ? "udp6" : "udp4";
        const socket = createSocket({ type, lookup, reuseAddr: true, ipv6Only: type === "udp6" });
        sockets.push(socket);
        await serve(socket, local, port, onQuery).catch((error) => {
          if (local !== "::" || !lacksIpv6(error)) throw error;
        });
      }
    } catch (error) {
      close();
      throw error;
    }
    return {
      send(message, maxBytes, client) {
        const { socket, port, addressText } = client as Sender;
        if (sockets.length > 0 && port !== 0) socket.send(encodeMessage(message, maxBytes), port, addressText);
      },
      pause() {
        for (const socket of sockets) socket.removeAllListeners("message");
      },
      close,
    };
  },

  connect({ address, port }, source, receiver): UdpConnection {
    const socket = createSocket({ type: isIpv4(address) ? "udp4" : "udp6", lookup });
    let state: "connecting" | "open" | "closed" = "connecting";
    const waiting: Buffer[] = [];
    const fail = (error: Error | null | undefined): void => {
      if (error) setImmediate(() => state !== "closed" && receiver.onError(error));
    };
    socket.on("error", fail);
    socket.on("message", (datagram) => receiver.onDatagram(datagram, 0, datagram.length));
    socket.once("connect", () => {
      if (state === "closed") return;
      state = "open";
      for (const datagram of waiting.splice(0)) socket.send(datagram, fail);
    });
    socket.once("listening", () => socket.connect(port, formatIp(address)));
    socket.bind({ port: 0, address: source ? formatIp(source) : undefined, exclusive: true });
    return {
      send(message) {
        if (state === "open") socket.send(encodeMessage(message), fail);
        else if (state === "connecting") waiting.push(encodeMessage(message));
      },
      close() {
        if (state !== "closed") socket.close();
        state = "closed";
      },
    };
  },
};

async function serve(socket: Socket, local: string, localPort: number, onQuery: OnQuery): Promise<void> {
  const localAddress = readIp(local);
  const known = new Map<string, Ip>();
  socket.on("message", (datagram, { address: addressText, port }: RemoteInfo) => {
    let address = known.get(addressText);
    if (!address) {
      if (known.size === MAX_KNOWN_CLIENTS) known.clear();
      address = readIp(addressText);
      known.set(addressText, address);
    }
    const client: Sender = { transport: "udp", address, port, localAddress, localPort, scope: 0, socket, addressText };
    onQuery(datagram, 0, datagram.length, client, performance.now());
  });
  const listening = once(socket, "listening");
  socket.bind({ address: local, port: localPort, exclusive: true });
  await listening;
  socket.setRecvBufferSize(RECEIVE_BYTES);
  // A datagram that cannot be sent or read is lost, like any other.
  socket.on("error", () => {});
}

function readIp(text: string): Ip {
  return parseIp(text.replace(/%.*/, "")) ?? ANY_IPV4;
}
