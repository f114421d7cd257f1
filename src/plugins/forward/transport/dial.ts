import { connect, isIP } from "node:net";
import type { SecureContext, TLSSocket } from "node:tls";
import { formatIp, formatSocketAddress, type Ip } from "../../../dns/ip.ts";
import type { ForwardRule } from "../options.ts";
import type { Destination } from "../target.ts";
import type { Connection } from "./connection.ts";
import { DatagramConnection } from "./datagram-connection.ts";
import type { Pool } from "./pool.ts";
import { FramedConnection } from "./stream-connection.ts";

export interface Dialer {
  /** As metrics name it. */
  readonly proto: "udp" | "tcp" | "tcp-tls" | "https";
  readonly open: (pool: Pool) => Connection;
}

/** The ways to reach one upstream. An encrypted one has no `datagrams`. */
export interface Dialers {
  readonly datagrams?: Dialer;
  readonly stream: Dialer;
}

export function plainDialers(to: Destination, { sourceAddress }: ForwardRule): Dialers {
  const ends = socketEnds(to, sourceAddress);
  return {
    datagrams: { proto: "udp", open: (pool) => new DatagramConnection(pool, to, sourceAddress) },
    stream: { proto: "tcp", open: (pool) => new FramedConnection(pool, connect(ends)) },
  };
}

export async function encryptedDialers(to: Destination, rule: ForwardRule, trust: SecureContext): Promise<Dialers> {
  const tls = await import("node:tls");
  const ends = socketEnds(to, rule.sourceAddress);
  const name = to.serverName?.replace(/\.$/, "") ?? ends.host;
  let session: Buffer | undefined;
  const connectTls = (protocols?: string[]): TLSSocket => {
    const socket = tls.connect({
      ...ends,
      secureContext: trust,
      rejectUnauthorized: true,
      checkServerIdentity: (_, certificate) => tls.checkServerIdentity(name, certificate),
      // SNI cannot carry an address (RFC 6066 §3).
      ...(!isIP(name) && { servername: name }),
      ...(protocols && { ALPNProtocols: protocols }),
      ...(session && { session }),
    });
    // A resumed session is not verified again, so only one with the right server may be kept.
    socket.on("session", (ticket) => {
      if (socket.authorized) session = ticket;
    });
    return socket.on("error", () => {
      session = undefined;
    });
  };
  if (to.scheme === "tls")
    return { stream: { proto: "tcp-tls", open: (pool) => new FramedConnection(pool, connectTls()) } };

  const { HttpsConnection } = await import("./https-connection.ts");
  const authority = isIP(name) ? formatSocketAddress(to) : `${name}:${to.port}`;
  const target = { authority: authority.replace(/:443$/, ""), method: rule.dohMethod };
  return {
    stream: { proto: "https", open: (pool) => new HttpsConnection(pool, connectTls(["h2", "http/1.1"]), target) },
  };
}

function socketEnds({ address, port }: Destination, source: Ip | undefined) {
  return { host: formatIp(address), port, ...(source && { localAddress: formatIp(source) }) };
}
