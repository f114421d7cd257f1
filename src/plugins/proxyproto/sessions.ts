import { uint16, uint32 } from "../../dns/bytes.ts";
import type { Peer } from "../../net/peer.ts";
import type { Source } from "./header.ts";
import type { SessionLimits } from "./options.ts";

interface Session {
  readonly source: Source;
  readonly usedAtMs: number;
}

/** For whom each of a listener's UDP peers last spoke. It outlives loads, so each call brings the limits. */
export class Sessions {
  /** The least recently used comes first. */
  private readonly byPeer = new Map<string, Session>();

  remember(peer: Peer, source: Source, nowMs: number, { maxPeers }: SessionLimits): void {
    const { byPeer } = this;
    const key = keyOf(peer);
    byPeer.delete(key);
    byPeer.set(key, { source, usedAtMs: nowMs });
    if (byPeer.size <= maxPeers) return;
    for (const oldest of byPeer.keys()) if (byPeer.delete(oldest) && byPeer.size <= maxPeers) return;
  }

  /** Finding a session prolongs it. */
  recall(peer: Peer, nowMs: number, limits: SessionLimits): Source | undefined {
    const session = this.byPeer.get(keyOf(peer));
    if (!session || nowMs - session.usedAtMs >= limits.idleMs) return undefined;
    this.remember(peer, session.source, nowMs, limits);
    return session.source;
  }
}

function keyOf({ address, port, scope }: Peer): string {
  return address + uint16(port) + uint32(scope);
}
