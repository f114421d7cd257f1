import type { ExchangeResult } from "../client/connection.ts";
import type { SocketAddress } from "../dns/ip.ts";
import type { Message } from "../dns/message.ts";
import type { Peer } from "../net/peer.ts";
import { capability } from "./capabilities.ts";
import type { Query } from "./query.ts";

/** One attempt to get a query answered by an upstream. */
export interface UpstreamExchange {
  readonly query: Query;
  /** What is sent, but for its id, which the connection chooses. */
  readonly request: Message;
  /** The client's own bytes, if they are sent in place of `request`. */
  readonly wire: Buffer | undefined;
  readonly upstream: SocketAddress;
  readonly transport: Peer["transport"];
  /** On the clock of `performance.now()`. */
  readonly sentAtMs: number;
  /** Never rejects. */
  readonly result: Promise<ExchangeResult>;
}

export type UpstreamObserver = (exchange: UpstreamExchange) => void;

/** Is told of each exchange that a later plugin of the block begins for a query. A health check is none. */
export const UPSTREAM_OBSERVER = capability<UpstreamObserver>("observation of upstreams");
