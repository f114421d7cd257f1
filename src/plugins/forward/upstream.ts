import { formatSocketAddress } from "../../dns/ip.ts";
import type { Registry } from "../../metrics/registry.ts";
import { Health } from "./health.ts";
import { type ReuseCounters, UpstreamMetrics } from "./metrics.ts";
import type { ForwardRule } from "./options.ts";
import type { Destination } from "./target.ts";
import type { Dialer, Dialers } from "./transport/dial.ts";
import type { Exchange } from "./transport/exchange.ts";
import { Pool } from "./transport/pool.ts";

interface Transport extends ReuseCounters {
  readonly pool: Pool;
}

/** One server that a `forward` directive may ask. */
export class Upstream {
  /** `IP:PORT`. */
  readonly label: string;
  readonly metrics: UpstreamMetrics;
  readonly health: Health;
  readonly takesDatagrams: boolean;
  private readonly stream: Transport;
  /** The stream again, if it takes no datagrams. */
  private readonly datagrams: Transport;

  constructor(to: Destination, dialers: Dialers, rule: ForwardRule, registry: Registry, onRecovery: () => void) {
    this.label = formatSocketAddress(to);
    this.metrics = new UpstreamMetrics(registry, this.label);
    const transport = ({ proto, open }: Dialer) => ({ pool: new Pool(rule, open), ...this.metrics.reuse(proto) });
    this.stream = transport(dialers.stream);
    this.datagrams = dialers.datagrams && !rule.forceTcp ? transport(dialers.datagrams) : this.stream;
    this.takesDatagrams = this.datagrams !== this.stream;
    this.health = new Health(rule, this.datagrams.pool, this.metrics.failedChecks, onRecovery);
  }

  send(exchange: Exchange, asDatagram: boolean): void {
    const { pool, hits, misses } = asDatagram ? this.datagrams : this.stream;
    (pool.send(exchange) ? hits : misses).add();
  }

  close(): void {
    this.health.stop();
    this.stream.pool.close();
    this.datagrams.pool.close();
  }
}
