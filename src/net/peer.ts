import type { Ip } from "../dns/ip.ts";

/** The two ends of an exchange with a client. */
export interface Peer {
  /** TLS and HTTPS count as `tcp`. */
  readonly transport: "udp" | "tcp";
  readonly address: Ip;
  readonly port: number;
  /** The address that was asked, even on a wildcard socket where the system tells it. */
  readonly localAddress: Ip;
  readonly localPort: number;
  /** The index of the interface of a link-local client, where the addon tells it. Otherwise 0. */
  readonly scope: number;
}
