import type { DnsClient } from "../../client/client.ts";
import type { SocketAddress } from "../../dns/ip.ts";
import type { Message } from "../../dns/message.ts";
import type { Health } from "./health.ts";
import type { UpstreamMetrics } from "./metrics.ts";

/** One server that a `forward` directive may ask, and whether it is worth asking. */
export class Upstream {
  /** For `metadata`. */
  readonly readLabel = (): string => this.label;

  constructor(
    readonly address: SocketAddress,
    /** `IP:PORT`. */
    readonly label: string,
    /** Absent if it is encrypted, and under `force_tcp`. */
    readonly udp: DnsClient | undefined,
    readonly stream: DnsClient,
    /** The same as `stream`, except over TLS. */
    readonly transfers: DnsClient,
    readonly health: Health,
    readonly metrics: UpstreamMetrics,
  ) {}

  isDown(maxFails: number): boolean {
    return this.health.failedChecks > maxFails && maxFails > 0;
  }

  /** For a query that got no reply, or one that cannot be sent until a check has passed. */
  checkHealth(maxFails: number): void {
    if (maxFails > 0 || this.stream.needsHealthCheckToDial) this.health.check(this.udp ?? this.stream, maxFails);
  }

  cancel(request: Message): void {
    this.udp?.cancel(request);
    this.stream.cancel(request);
    if (this.transfers !== this.stream) this.transfers.cancel(request);
  }
}
