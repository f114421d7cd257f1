import { formatName, type LowerName } from "../../dns/name.ts";
import type { TsigKey } from "../../dns/tsig.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import { type Logger, withPrefix } from "../../log/logger.ts";
import { Coalescer } from "../../scheduling/coalescer.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import type { Commit } from "../../server/commit.ts";
import type { Member } from "./catalog.ts";
import type { CheckQueue } from "./check-queue.ts";
import type { Copy, Source } from "./copy.ts";
import type { SourceOptions } from "./options.ts";
import { Primaries } from "./primaries.ts";
import { type Membership, Refresher, type RefresherOwner } from "./refresher.ts";
import { ServedZones } from "./served-zones.ts";
import type { Copies } from "./threads.ts";

/** A block that serves the zones. */
export interface ZoneUser {
  keys(): readonly TsigKey[];
  onTransferred(origin: LowerName): void;
}

/** The zones of a block in the load that is being replaced. */
export interface Predecessor {
  readonly secondaryZones: SecondaryZones;
  /** Whether its clients are ours now, and so lose nothing by its copies even if we have other primaries. */
  readonly hadOurClients: boolean;
}

export type SourceSettings = SourceOptions & Pick<Source, "identity"> & { readonly queue: CheckQueue };

let lastId = 0;

/** The zones of one block's directives, and of their catalogs. It lives in the main thread, until they are edited. */
export class SecondaryZones implements Copies, RefresherOwner {
  readonly id = ++lastId;
  readonly served = new ServedZones();
  isStarted = false;
  private readonly zones = new Map<LowerName, Refresher>();
  private readonly catalogs: readonly Refresher[];
  private readonly users = new Set<ZoneUser>();
  private readonly ending = new AbortController();
  private readonly reconciling = new Coalescer(() => this.reconcile().catch(() => {}));
  /** CoreDNS logs a transfer under the name of `file`, and people search for that. */
  private readonly fileLog: Logger;

  constructor(
    sources: readonly SourceSettings[],
    readonly log: Logger,
    serverLog: Logger,
  ) {
    this.fileLog = withPrefix(serverLog, "plugin/file: ");
    const keys = (): readonly TsigKey[] => [...this.users].at(-1)?.keys() ?? [];
    for (const [position, { zones, primaries, key, memberZones, identity, queue }] of sources.entries()) {
      const source: Source = {
        position,
        identity,
        queue,
        primaries: new Primaries(primaries, key?.name, keys),
        memberZones: memberZones && new ZoneSet(memberZones),
      };
      // Of two directives for one zone the later wins.
      for (const origin of zones) this.add(origin, source, undefined, undefined);
    }
    this.catalogs = [...this.zones.values()].filter(({ isCatalog }) => isCatalog);
  }

  /** Takes over the copies and the members that are of use here. It changes nothing in the predecessors. */
  async inherit(predecessors: readonly Predecessor[], signal: AbortSignal): Promise<void> {
    for (const { secondaryZones, hadOurClients } of predecessors) {
      await eachInTurns(secondaryZones.zones.values(), (theirs) => this.inheritZone(theirs, hadOurClients), signal);
    }
  }

  /** The first user starts the transfers. Returns what ends its use. */
  serve(user: ZoneUser, predecessors: readonly Predecessor[], _: Commit): () => void {
    this.users.add(user);
    if (!this.isStarted) this.start(predecessors).catch(() => {});
    return () => this.users.delete(user);
  }

  checkSoon(origin: LowerName): void {
    this.zones.get(origin)?.checkSoon();
  }

  onCopy(zone: Refresher, sender?: string): void {
    this.publish(zone);
    if (sender === undefined) return;
    this.fileLog.info(`Transferred: ${formatName(zone.origin)} from ${sender}`);
    for (const user of this.users) user.onTransferred(zone.origin);
    if (zone.isCatalog) void this.reconciling.run(undefined);
  }

  async close(): Promise<void> {
    this.ending.abort();
    await this.reconciling.settled();
    await eachInTurns(this.zones.values(), (zone) => zone.stop());
    this.served.close();
  }

  /** Rejects only if this is closed meanwhile. */
  private async start(predecessors: readonly Predecessor[]): Promise<void> {
    const { signal } = this.ending;
    this.isStarted = true;
    // Again, for what has arrived while the load was prepared.
    await this.inherit(predecessors, signal);
    await eachInTurns(this.zones.values(), (zone) => signal.aborted || zone.start(), signal);
    await this.reconciling.run(undefined);
  }

  private inheritZone({ origin, source, membership, copy }: Refresher, hadOurClients: boolean): void {
    const catalog = membership && this.zones.get(membership.catalog);
    const known = this.zones.get(origin);
    const ours = known?.source ?? (catalog && mayTake(catalog, origin) ? catalog.source : undefined);
    if (!ours || !(hadOurClients || source.identity === ours.identity)) return;
    const zone = known ?? this.add(origin, ours, membership, undefined);
    if (!copy || !isBetter(copy, zone)) return;
    zone.copy = copy;
    this.publish(zone);
  }

  /** Makes the members those that the catalogs list now. Rejects only if this is closed meanwhile. */
  private async reconcile(): Promise<void> {
    const { signal } = this.ending;
    signal.throwIfAborted();
    if (this.catalogs.length === 0) return;
    await eachInTurns(this.zones.values(), (zone) => this.removeIfUnlisted(zone), signal);
    for (const catalog of this.catalogs) {
      await eachInTurns(catalog.copy?.members ?? [], ([origin, member]) => this.claim(origin, member, catalog), signal);
    }
  }

  private removeIfUnlisted(zone: Refresher): void {
    const { origin, membership } = zone;
    if (!membership || this.listingOf(zone)) return;
    zone.stop();
    this.zones.delete(origin);
    this.served.set(origin, undefined);
    this.log.info(`Removed member ${formatName(origin)} of catalog ${formatName(membership.catalog)}`);
  }

  private claim(origin: LowerName, { id, nextCatalog }: Member, catalog: Refresher): void {
    if (!mayTake(catalog, origin)) return;
    const known = this.zones.get(origin);
    const held = known?.membership;
    if (held?.catalog === catalog.origin && held.id === id) return;
    // The zone has been handed over, and this catalog has yet to drop it.
    if (held && held.catalog !== catalog.origin && held.catalog === nextCatalog) return;
    const title = `member ${formatName(origin)} of catalog ${formatName(catalog.origin)}`;
    if (known && held?.catalog !== catalog.origin && this.listingOf(known)?.nextCatalog !== catalog.origin) {
      const reason = held ? `it belongs to catalog ${formatName(held.catalog)}` : "it is already configured";
      this.log.warning(`Skipping ${title}: ${reason}`);
      return;
    }
    // A new id starts the zone afresh, also as it changes hands (RFC 9432 §4.3.1 and §5.4).
    this.add(
      origin,
      catalog.source,
      { catalog: catalog.origin, id },
      held?.id === id ? known?.copy : undefined,
    ).start();
    this.log.info(`Added ${title}`);
  }

  /** What its own catalog says of a member. */
  private listingOf({ origin, membership }: Refresher): Member | undefined {
    return membership && this.zones.get(membership.catalog)?.copy?.members?.get(origin);
  }

  private add(
    origin: LowerName,
    source: Source,
    membership: Membership | undefined,
    copy: Copy | undefined,
  ): Refresher {
    const zone = new Refresher(origin, source, membership, this);
    zone.copy = copy;
    this.zones.get(origin)?.stop();
    this.zones.set(origin, zone);
    this.publish(zone);
    return zone;
  }

  private publish({ origin, source, copy }: Refresher): void {
    const bytes = copy?.isExpired ? undefined : copy?.bytes;
    const held = this.served.get(origin);
    if (held && held.bytes === bytes && held.source === source.position) return;
    this.served.set(origin, { origin, id: ++lastId, source: source.position, bytes });
  }
}

function mayTake({ isCatalog, source }: Refresher, member: LowerName): boolean {
  return isCatalog && source.memberZones?.covers(member) === true;
}

/** One from the zone's own primaries is best, and then the one that was confirmed last. */
function isBetter(offered: Copy, { copy, source }: Refresher): boolean {
  if (!copy) return true;
  const isOwn = offered.from === source.identity;
  return isOwn === (copy.from === source.identity) ? offered.confirmedAtMs >= copy.confirmedAtMs : isOwn;
}
