import type { Packet } from "../../net/packet.ts";
import type { Peer } from "../../net/peer.ts";
import { capability } from "../capabilities.ts";

/** What a proxy sends ahead of a client's bytes, to say whose they are. */
export interface Preamble {
  /** 0 if there is none. On a stream it may be more than has arrived: the rest is passed over as it comes. */
  readonly length: number;
  /** Whom the plugins and the tap see. Replies still go to the peer. */
  readonly client: Peer;
}

/** Reads the preambles at one listener. What it refuses is dropped without a reply. */
export interface PreambleReader {
  /** Gets all that a new connection has sent, before any TLS. It must decide within a few hundred bytes. */
  inStream(bytes: Buffer, peer: Peer): Preamble | "incomplete" | "refused";
  /** No query may start as a preamble does, since the addon can answer a repeat before this is called. */
  inDatagram(packet: Packet): Preamble | "refused";
  /** Whether even a datagram without a preamble may be a proxy's. If so the addon answers no repeats. */
  readonly needsEveryDatagram: boolean;
}

/** For the block's listener with the label `server`. Of a listener's blocks, the last one's is used. */
export const PREAMBLE_READER = capability<{ readonly server: string; readonly reader: PreambleReader }>("preambles");
