import type { Socket } from "node:net";
import type { Peer } from "../../net/peer.ts";
import type { ListenerConfig } from "./listener.ts";

/** What becomes of the sockets that a listener accepts. */
export interface Streams {
  config: ListenerConfig;
  /** How many are open. */
  readonly size: number;
  /** `waitedMs` of the read timeout have passed already. It must listen for the socket's data before it returns. */
  accept(socket: Socket, client: Peer, waitedMs: number): void;
  close(drainMs: number): Promise<void>;
}
