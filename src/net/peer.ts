import { ANY_IPV4, type Ip } from "../dns/ip.ts";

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

/** Who asks a question that no client has sent, such as a cache's refresh. */
export const NOBODY: Peer = {
  transport: "udp",
  address: ANY_IPV4,
  port: 0,
  localAddress: ANY_IPV4,
  localPort: 0,
  scope: 0,
};
