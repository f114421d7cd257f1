import { type LowerName, nextLabel } from "../../dns/name.ts";
import { noteChangeOfAll } from "../../memo/versions.ts";
import { collectDropped } from "../../memory/collector.ts";
import type { TableBytes } from "../../tables/table.ts";
import { Zone } from "../file/zone.ts";

/** What queries need to know of one zone. It is cloned for each further thread. */
export interface ServedZone {
  readonly origin: LowerName;
  /** Another whenever any of the rest is. */
  readonly id: number;
  /** The place of its directive among the block's. */
  readonly source: number;
  /** Undefined until the zone has arrived, and while it is expired. */
  readonly bytes: TableBytes | undefined;
}

/** The zones from which one thread answers. */
export class ServedZones {
  /** Is told of each zone that is set or removed. */
  onChange: ((origin: LowerName) => void) | undefined;
  private readonly byOrigin = new Map<string, ServedZone>();
  private readonly opened = new WeakMap<ServedZone, Zone>();
  private isClosed = false;

  get(origin: LowerName): ServedZone | undefined {
    return this.byOrigin.get(origin);
  }

  all(): Iterable<ServedZone> {
    return this.byOrigin.values();
  }

  /** The longest zone that holds the name. */
  match(name: LowerName): ServedZone | undefined {
    for (let at = 0; at < name.length; at = nextLabel(name, at)) {
      const servedZone = this.byOrigin.get(name.slice(at));
      if (servedZone) return servedZone;
    }
    return undefined;
  }

  /** Opened on first use, as most members of a large catalog are never asked for. */
  zoneOf(servedZone: ServedZone | undefined): Zone | undefined {
    if (!servedZone?.bytes) return undefined;
    let zone = this.opened.get(servedZone);
    if (!zone) {
      zone = new Zone(servedZone.origin, servedZone.bytes);
      this.opened.set(servedZone, zone);
    }
    return zone;
  }

  /** What a cache may assume of an answer: that the same version of a zone, or still none, has the name. */
  stillMatches(name: LowerName, id: number | undefined): () => boolean {
    return () => !this.isClosed && this.match(name)?.id === id;
  }

  /** Undefined removes the zone. */
  set(origin: LowerName, servedZone: ServedZone | undefined): void {
    if (this.get(origin)?.id === servedZone?.id) return;
    if (servedZone) this.byOrigin.set(origin, servedZone);
    else this.byOrigin.delete(origin);
    noteChangeOfAll();
    collectDropped();
    this.onChange?.(origin);
  }

  /** A cache's assumptions may outlive this, and must keep no zone in memory. */
  close(): void {
    this.isClosed = true;
    this.byOrigin.clear();
    noteChangeOfAll();
    collectDropped();
  }
}
