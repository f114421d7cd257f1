import type { Socket } from "node:net";
import type { Metric, Registry } from "../../metrics/registry.ts";
import type { Counter } from "../../metrics/series.ts";
import type { Peer } from "../../net/peer.ts";
import { Handshakes } from "./handshakes.ts";
import { HttpConnection, type HttpConnectionOwner } from "./http-connection.ts";
import { idlestOf } from "./idlest.ts";
import { InFlight } from "./in-flight.ts";
import type { Listener, ListenerConfig, ListenerServices } from "./listener.ts";
import { serveStreams } from "./tcp.ts";

const DEFAULT_MAX_CONNECTIONS = 200;
/** Of all connections together. */
const MAX_REQUESTS = 2000;

/** DNS over HTTPS (RFC 8484). */
export function openHttps(config: ListenerConfig, services: ListenerServices): Promise<Listener> {
  const { metrics } = services;
  return serveStreams(
    new Handshakes(new HttpConnections(config, metrics), metrics, () => ["h2", "http/1.1"]),
    services,
  );
}

/** At a limit the longest idler or the greatest hoarder goes, so that no group can lock others out. */
class HttpConnections implements HttpConnectionOwner {
  private readonly open = new Set<HttpConnection>();
  /** Those that may have requests, so that thousands of idle ones cost a request nothing. */
  private readonly busy = new Set<HttpConnection>();
  private readonly unclosed = new InFlight();
  private readonly responses: Metric<Counter>;

  constructor(
    public config: ListenerConfig,
    readonly metrics: Registry,
  ) {
    const help = "Responses to DNS over HTTPS requests.";
    this.responses = metrics.counter({ name: "coredns_dns_https_responses_total", help, labels: ["server", "status"] });
  }

  get size(): number {
    return this.open.size;
  }

  accept(socket: Socket, client: Peer, waitedMs: number): void {
    const { maxHttpsConnections = DEFAULT_MAX_CONNECTIONS } = this.config;
    // More than one goes if a reload has lowered the limit.
    while (this.open.size >= maxHttpsConnections) idlestOf(this.open)?.drop("https_connections");
    this.open.add(new HttpConnection(socket, client, this, waitedMs));
    this.unclosed.enter();
  }

  noteRequest(connection: HttpConnection): void {
    let total = 0;
    let busiest = connection;
    for (const each of this.busy.add(connection)) {
      if (each.requests === 0) this.busy.delete(each);
      total += each.requests;
      if (each.requests > busiest.requests) busiest = each;
    }
    if (total > MAX_REQUESTS) busiest.drop("https_requests");
  }

  noteResponse(status: number): void {
    this.responses.with(this.config.address.label, String(status)).add();
  }

  noteClosed(connection: HttpConnection): void {
    this.busy.delete(connection);
    if (this.open.delete(connection)) this.unclosed.leave();
  }

  async close(drainMs: number): Promise<void> {
    for (const connection of this.open) connection.finish();
    await this.unclosed.drain(drainMs);
    for (const connection of this.open) connection.destroy();
  }
}
