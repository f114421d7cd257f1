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
  /** The interface of a link-local client: its index from the addon, its name from Node. Otherwise 0. */
  readonly scope: number | string;
}
