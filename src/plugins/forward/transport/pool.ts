import type { Connection } from "./connection.ts";
import type { Exchange } from "./exchange.ts";

/**
 * Many servers answer a connection's queries in turn, so a query gets a connection to itself while there are fewer
 * than this. Beyond it they share, which bounds memory and file descriptors.
 */
const MAX_CONNECTIONS = 128;

export interface PoolLimits {
  readonly expireMs: number;
  readonly maxAgeMs: number;
  readonly maxIdleConnections: number;
}

/** The connections of one transport to one upstream. */
export class Pool {
  private readonly connections: Connection[] = [];
  private isClosed = false;

  constructor(
    readonly limits: PoolLimits,
    private readonly open: (pool: Pool) => Connection,
  ) {}

  /** Returns whether it used a connection that was already open. */
  send(exchange: Exchange): boolean {
    const existing = this.choose();
    const connection = existing ?? this.open(this);
    if (!existing) this.connections.push(connection);
    connection.send(exchange);
    return existing !== undefined;
  }

  /** Asked by a connection that has just become idle. */
  mayKeepIdle(): boolean {
    const { maxIdleConnections } = this.limits;
    if (this.isClosed) return false;
    if (this.connections.length <= maxIdleConnections) return true;
    return this.connections.filter(({ load }) => load === 0).length <= maxIdleConnections;
  }

  remove(connection: Connection): void {
    const last = this.connections.pop() as Connection;
    if (last !== connection) this.connections[this.connections.indexOf(connection)] = last;
  }

  /** Exchanges under way finish, and later ones still work, but no connection stays open without one. */
  close(): void {
    this.isClosed = true;
    for (const connection of this.connections.slice()) connection.retire();
  }

  private choose(): Connection | undefined {
    const { connections } = this;
    let leastLoaded: Connection | undefined;
    for (let at = connections.length - 1; at >= 0; at--) {
      const connection = connections[at] as Connection;
      if (connection.isOlderThan(this.limits.maxAgeMs)) connection.retire();
      else if (connection.hasRoom) return connection;
      else if (!leastLoaded || connection.load < leastLoaded.load) leastLoaded = connection;
    }
    return connections.length < MAX_CONNECTIONS ? undefined : leastLoaded;
  }
}
