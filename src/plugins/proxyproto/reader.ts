import { formatSocketAddress, inSubnet } from "../../dns/ip.ts";
import type { LimitedWarnings } from "../../log/limited-warnings.ts";
import type { Packet } from "../../net/packet.ts";
import type { Peer } from "../../net/peer.ts";
import type { Preamble, PreambleReader } from "../../server/listeners/preamble.ts";
import { type Header, readHeader, type Source } from "./header.ts";
import type { Policy, ProxyprotoOptions } from "./options.ts";
import type { Sessions } from "./sessions.ts";

const NOT_ALLOWED = "the peer is not allowed to send a header";
const CUT_SHORT = "its header is cut short";

/** Decides, for one listener, whose headers count and what they say. */
export class HeaderReader implements PreambleReader {
  readonly needsEveryDatagram: boolean;

  constructor(
    private readonly options: ProxyprotoOptions,
    private readonly sessions: Sessions,
    private readonly refusals: LimitedWarnings,
  ) {
    this.needsEveryDatagram = options.tracking !== undefined;
  }

  inStream(bytes: Buffer, peer: Peer): Preamble | "incomplete" | "refused" {
    const policy = this.policyFor(peer);
    const found = readHeader(bytes);
    if (policy === "skip" || found.kind === "absent") return preamble(0, peer, undefined);
    if (found.kind === "undecided") return "incomplete";
    if (policy === "reject") return this.refuse(peer, NOT_ALLOWED);
    if (found.kind === "partial") return "incomplete";
    if (found.kind === "invalid") return this.refuse(peer, found.problem);
    return preamble(found.length, peer, policy === "use" ? found.source : undefined);
  }

  inDatagram({ buffer, start, end, client: peer, receivedAtMs }: Packet): Preamble | "refused" {
    const policy = this.policyFor(peer);
    const tracking = policy === "use" ? this.options.tracking : undefined;
    const found = readHeader(buffer, start, end);
    if (policy === "skip" || found.kind === "absent" || found.kind === "undecided") {
      return preamble(0, peer, tracking && this.sessions.recall(peer, receivedAtMs, tracking));
    }
    if (policy === "reject") return this.refuse(peer, NOT_ALLOWED);
    if (found.kind === "partial") return this.refuse(peer, CUT_SHORT);
    if (found.kind === "invalid") return this.refuse(peer, found.problem);
    const problem = problemInDatagram(found, end - start);
    if (problem) return this.refuse(peer, problem);
    if (tracking && found.source) this.sessions.remember(peer, found.source, receivedAtMs, tracking);
    return preamble(found.length, peer, policy === "use" ? found.source : undefined);
  }

  private policyFor({ address }: Peer): Policy {
    const { allowed, otherwise } = this.options;
    return allowed.some((subnet) => inSubnet(address, subnet)) ? "use" : otherwise;
  }

  private refuse(peer: Peer, problem: string): "refused" {
    const what = peer.transport === "udp" ? "packet" : "connection";
    this.refusals.warn(() => `dropping invalid Proxy Protocol ${what} from ${formatSocketAddress(peer)}: ${problem}`);
    return "refused";
  }
}

function problemInDatagram({ version, length, isLocal, source }: Header, datagramBytes: number): string | undefined {
  if (version !== 2) return "a datagram takes only version 2";
  if (length > datagramBytes) return CUT_SHORT;
  // LOCAL has no family, and dnsdist's health checks use it.
  return isLocal || source?.transport === "udp" ? undefined : "its address family is not UDP";
}

/** The transport stays the peer's, since that decides how large a reply may be. */
function preamble(length: number, peer: Peer, source: Source | undefined): Preamble {
  if (!source) return { length, client: peer };
  const { transport, localAddress, localPort } = peer;
  const { address, port } = source;
  return { length, client: { transport, address, port, localAddress, localPort, scope: 0 } };
}
