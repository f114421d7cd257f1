// The ways to a server that runs elsewhere: by its address, or through the API server.
import { createSocket } from "node:dgram";
import { once, setMaxListeners } from "node:events";
import { performance } from "node:perf_hooks";
import { Duplex } from "node:stream";
import { DnsClient, type PoolLimits } from "../client/client.ts";
import type { Transport } from "../client/connection.ts";
import { FramedConnection, overTcp } from "../client/tcp.ts";
import { overUdp } from "../client/udp.ts";
import { formatSocketAddress, type Ip, isIpv4, parseIp, parseScopedIp, type SocketAddress } from "../dns/ip.ts";
import type { KubeClient } from "../kube/client.ts";
import { forwardPort } from "../kube/port-forward/index.ts";
import { keyOf } from "../kube/resources.ts";
import { formatForNode } from "../net/local-address.ts";
import type { Link, Protocol, RemoteLink } from "./server.ts";
import { findServicePod, type ServicePort } from "./service-pod.ts";

const MAX_IN_FLIGHT = 64;
/** Each takes a connection through the API server and the kubelet. */
const MAX_FORWARDED = 16;
const POOL: PoolLimits = { expireMs: 10_000, maxAgeMs: Infinity, maxIdleConnections: MAX_IN_FLIGHT };
const LOOPBACK = parseIp("127.0.0.1") as Ip;

export async function addressLink(server: SocketAddress): Promise<RemoteLink> {
  return {
    ...through({ udp: overUdp(server), tcp: overTcp(server) }),
    label: formatSocketAddress(server),
    hasUdp: true,
    maxInFlight: MAX_IN_FLIGHT,
    client: await sourceAddressFor(server),
    addresses: [server.address],
  };
}

/** Port forwarding leads to one Pod, and carries only TCP. If that Pod goes, another is taken. */
export async function serviceLink(client: KubeClient, service: ServicePort): Promise<RemoteLink> {
  let pod = await findServicePod(client, service);
  const closing = new AbortController();
  setMaxListeners(0, closing.signal);
  const connect = async (): Promise<Duplex> => {
    try {
      return await forwardPort(client, pod, pod.port, closing.signal);
    } catch (error) {
      const other = await findServicePod(client, service).catch(() => pod);
      if (other.name === pod.name) throw error;
      pod = other;
      return forwardPort(client, pod, pod.port, closing.signal);
    }
  };
  const tcp: Transport = { protocol: "tcp", dial: (owner) => new FramedConnection(owner, asSocket(connect())) };
  const { exchange, close } = through({ udp: tcp, tcp });
  return {
    label: `${keyOf(pod)}, through the API server`,
    hasUdp: false,
    maxInFlight: MAX_FORWARDED,
    client: LOOPBACK,
    addresses: pod.addresses,
    exchange,
    close() {
      close();
      closing.abort();
    },
  };
}

function through(transports: Readonly<Record<Protocol, Transport>>): Pick<Link, "exchange" | "close"> {
  const clients = { udp: new DnsClient(transports.udp, POOL), tcp: new DnsClient(transports.tcp, POOL) };
  return {
    async exchange(query, protocol, timeoutMs) {
      const result = await clients[protocol].exchange(query, performance.now(), timeoutMs);
      return result.kind === "reply" ? { reply: result.message } : { reply: undefined, problem: result.problem };
    },
    close() {
      for (const client of Object.values(clients)) client.close();
    },
  };
}

/** A stream that is there at once, and says "connect" when the one that it stands for has come. */
function asSocket(coming: Promise<Duplex>): Duplex {
  let stream: Duplex | undefined;
  const socket = new Duplex({
    read() {},
    write: (bytes, _, done) => void stream?.write(bytes, done),
    destroy(error, done) {
      stream?.destroy();
      done(error);
    },
  });
  const adopt = (opened: Duplex): void => {
    stream = opened;
    opened.on("data", (bytes) => socket.push(bytes));
    opened.on("end", () => socket.push(null));
    opened.on("error", (error) => socket.destroy(error));
    if (socket.destroyed) opened.destroy();
    else socket.emit("connect");
  };
  coming.then(adopt, (error) => socket.destroy(error));
  return socket;
}

/** Connecting a UDP socket sends nothing. Without a route, the first query will say what is wrong. */
async function sourceAddressFor(server: SocketAddress): Promise<Ip> {
  const socket = createSocket(isIpv4(server.address) ? "udp4" : "udp6");
  try {
    socket.connect(server.port, formatForNode(server));
    await once(socket, "connect");
    return parseScopedIp(socket.address().address)?.address ?? LOOPBACK;
  } catch {
    return LOOPBACK;
  } finally {
    socket.close();
  }
}
