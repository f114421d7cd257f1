import { formatSocketAddress } from "../../dns/ip.ts";
import type { Logger } from "../../log/logger.ts";
import type { Peer } from "../../net/peer.ts";
import { TokenBucket } from "../../scheduling/token-bucket.ts";

const LINES_AT_ONCE = 20;
const LINES_A_SECOND = 1;

/** Says what was dropped and why. Anyone can send a bad header, and must not be able to fill the log. */
export class RefusalLog {
  private readonly lines = new TokenBucket(LINES_AT_ONCE, LINES_A_SECOND);
  private unreported = 0;

  constructor(private readonly log: Logger) {}

  note(peer: Peer, problem: string): void {
    const nowMs = performance.now();
    if (this.lines.available(nowMs) < 1) {
      this.unreported++;
      return;
    }
    const what = peer.transport === "udp" ? "packet" : "connection";
    const others = this.unreported > 0 ? ` (and ${this.unreported} more since the last such line)` : "";
    this.log.warning(`dropping invalid Proxy Protocol ${what} from ${formatSocketAddress(peer)}: ${problem}${others}`);
    this.lines.take(nowMs);
    this.unreported = 0;
  }
}
