import { connect, type SecureContext, type TLSSocket } from "node:tls";
import { formatIp, type ScopedIp, type SocketAddress } from "../dns/ip.ts";
import { withoutFinalDot } from "../dns/name.ts";
import { expectingServer } from "../net/server-identity.ts";
import type { Transport } from "./connection.ts";
import { FramedConnection, socketEnds } from "./tcp.ts";

export interface TlsSettings {
  /** Read at each dial, so it may be replaced. */
  secureContext: SecureContext;
  /** What the certificate must be for. Without it, the server's address. */
  readonly serverName: string | undefined;
  readonly source: ScopedIp | undefined;
}

/** DNS over TLS (RFC 7858). `protocols` are offered by ALPN. */
export function overTls(server: SocketAddress, settings: TlsSettings, protocols?: string[]): Transport {
  const dial = tlsDialer(server, settings, protocols);
  return { protocol: "tcp-tls", dial: (owner) => new FramedConnection(owner, dial()) };
}

export function verifiedName({ address }: SocketAddress, { serverName }: TlsSettings): string {
  return withoutFinalDot(serverName ?? formatIp(address));
}

/** Returns a function that opens verified connections, and resumes the last session where it can. */
export function tlsDialer(server: SocketAddress, settings: TlsSettings, protocols?: string[]): () => TLSSocket {
  const ends = socketEnds(server, settings.source);
  const identity = expectingServer(verifiedName(server, settings));
  let resumable: { readonly ticket: Buffer; readonly secureContext: SecureContext } | undefined;
  return () => {
    const { secureContext } = settings;
    const session = resumable?.secureContext === secureContext ? resumable.ticket : undefined;
    const socket = connect({
      ...ends,
      secureContext,
      rejectUnauthorized: true,
      ...identity,
      ...(protocols && { ALPNProtocols: protocols }),
      ...(session && { session }),
    });
    // A resumed session is not verified again, so it must be with the right server, and under the same rules.
    socket.on("session", (ticket) => {
      if (socket.authorized) resumable = { ticket, secureContext };
    });
    return socket.on("error", () => {
      resumable = undefined;
    });
  };
}
