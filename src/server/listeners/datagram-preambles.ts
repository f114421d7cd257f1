import type { Outlet, Packet } from "../../net/packet.ts";
import type { Peer } from "../../net/peer.ts";
import { type Responder, serve } from "../serve.ts";
import type { PreambleReader } from "./preamble.ts";

/** As `serve`, for a datagram that may come from a proxy. */
export function serveAfterPreamble(
  reader: PreambleReader,
  responder: Responder,
  packet: Packet,
  outlet: Outlet,
): Promise<void> | undefined {
  const preamble = reader.inDatagram(packet);
  if (preamble === "refused") return undefined;
  const { length, client } = preamble;
  const { buffer, start, end, client: peer, receivedAtMs } = packet;
  if (length === 0 && client === peer) return serve(responder, packet, outlet);
  // The addon has looked for the whole datagram in the memo, which says nothing of the query within.
  const query = { buffer, start: start + length, end, client, receivedAtMs, sighting: undefined };
  return serve(responder, query, new ProxyOutlet(outlet, peer));
}

/** Sends to the proxy what is meant for its client. */
class ProxyOutlet implements Outlet {
  readonly buffer: Buffer;

  constructor(
    private readonly outlet: Outlet,
    private readonly proxy: Peer,
  ) {
    this.buffer = outlet.buffer;
  }

  reserve(maxBytes: number): number {
    return this.outlet.reserve(maxBytes);
  }

  send(length: number): void {
    this.outlet.send(length, this.proxy);
  }
}
