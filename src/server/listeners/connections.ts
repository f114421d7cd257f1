import type { Socket } from "node:net";
import type { DropReason } from "../../metrics/drop-reasons.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { Peer } from "../../net/peer.ts";
import { Connection, type ConnectionOwner } from "./connection.ts";
import { idlestOf } from "./idlest.ts";
import { InFlight } from "./in-flight.ts";
import type { ListenerConfig } from "./listener.ts";

/** Node-local caches keep a connection or two open from every node, so there can be thousands. */
const MAX_CONNECTIONS = 4096;
/** Parts of queries and unread replies, of all connections together. */
const MAX_HELD_BYTES = 8 * 2 ** 20;

/** A listener's connections. At a limit the oldest idler or hoarder goes, so that no group can lock others out. */
export class Connections implements ConnectionOwner {
  private readonly open = new Set<Connection>();
  /** The one that has held memory longest comes first. */
  private readonly holders = new Map<Connection, number>();
  private readonly awaitingTurn: Connection[] = [];
  private heldBytes = 0;
  private readonly unclosed = new InFlight();

  constructor(
    public config: ListenerConfig,
    private readonly metrics: Registry,
    private readonly maxConnections = MAX_CONNECTIONS,
  ) {}

  get size(): number {
    return this.open.size;
  }

  accept(socket: Socket, client: Peer, waitedMs: number): void {
    if (this.open.size >= this.maxConnections) this.evict(idlestOf(this.open), "tcp_connections");
    this.open.add(new Connection(socket, client, this, waitedMs));
    this.unclosed.enter();
  }

  askForTurn(connection: Connection): void {
    if (this.awaitingTurn.push(connection) === 1) setImmediate(this.giveTurn);
  }

  /** One for each pass of the event loop, so that clients with long pipelines together get no more than UDP does. */
  private readonly giveTurn = (): void => {
    const connection = this.awaitingTurn.shift();
    if (this.awaitingTurn.length > 0) setImmediate(this.giveTurn);
    connection?.takeTurn();
  };

  noteHeld(connection: Connection, bytes: number): void {
    this.heldBytes += bytes - (this.holders.get(connection) ?? 0);
    if (bytes > 0) this.holders.set(connection, bytes);
    else this.holders.delete(connection);
    while (bytes > 0 && this.heldBytes > MAX_HELD_BYTES) this.evict(this.holders.keys().next().value, "tcp_memory");
  }

  noteClosed(connection: Connection): void {
    this.noteHeld(connection, 0);
    this.open.delete(connection);
    this.unclosed.leave();
  }

  async close(drainMs: number): Promise<void> {
    for (const connection of this.open) connection.finish();
    await this.unclosed.drain(drainMs);
    for (const connection of this.open) connection.destroy();
  }

  private evict(connection: Connection | undefined, reason: DropReason): void {
    this.metrics.dropped(reason).add();
    connection?.destroy();
  }
}
