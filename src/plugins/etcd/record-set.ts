import type { Bytes } from "../../dns/bytes.ts";
import type { Name } from "../../dns/name.ts";
import { addressRecord, record } from "../../dns/record.ts";
import { isTurnOver, nextTurn } from "../../scheduling/turns.ts";
import type { Records } from "../../server/outcome.ts";
import { type Draft, drafterOf } from "./drafts.ts";
import type { Leases } from "./leases.ts";
import type { EtcdOptions } from "./options.ts";
import type { Selection } from "./selection.ts";
import type { Entry } from "./store.ts";

const DRAFTS_PER_TURN = 256;

/** What one name has in answer to one question. */
export interface RecordSet {
  readonly records: Records;
  /** The addresses of the servers that are named after their keys. */
  readonly glue: Records;
  /** The other servers, whose addresses must be looked up. */
  readonly servers: readonly Name[];
  /** False if there are more records than were asked for. */
  readonly isWhole: boolean;
}

export class RecordSetBuilder {
  constructor(
    private readonly leases: Leases,
    private readonly options: EtcdOptions,
  ) {}

  async build(owner: Name, { type, entries }: Selection, maxRecords: number): Promise<RecordSet> {
    const draftOf = drafterOf(type, entries, this.options.prefix);
    const byData = new Map<Bytes, Draft>();
    // Keys that give the same record may each add an address to its server.
    const withServers: Draft[] = [];
    for (const [at, entry] of entries.entries()) {
      const draft = draftOf(entry);
      if (draft && !byData.has(draft.data)) byData.set(draft.data, draft);
      if (draft?.server && withServers.length < maxRecords) withServers.push(draft);
      if (byData.size === maxRecords) break;
      if ((at + 1) % DRAFTS_PER_TURN === 0 && isTurnOver()) await nextTurn();
    }
    const drafts = [...byData.values()];
    await this.learnLeases(drafts.concat(withServers));
    return {
      records: drafts.map(({ entry, data }) => record(owner, type, this.ttlOf(entry), data)),
      glue: withServers.flatMap(({ entry, server }) =>
        entry.address ? addressRecord(server as Name, this.ttlOf(entry), entry.address) : [],
      ),
      servers: [...new Set(withServers.flatMap(({ entry }) => entry.target ?? []))],
      isWhole: drafts.length < maxRecords,
    };
  }

  /** Only those that could lower a TTL. */
  private learnLeases(drafts: readonly Draft[]): Promise<void> {
    const leased = drafts.filter(({ entry }) => entry.lease && entry.ttl > this.options.minLeaseTtl);
    return this.leases.learn(leased.map(({ entry }) => entry.lease));
  }

  private ttlOf({ lease, ttl }: Entry): number {
    if (!lease) return ttl;
    const { minLeaseTtl, maxLeaseTtl } = this.options;
    return Math.min(ttl, Math.max(this.leases.secondsLeft(lease), minLeaseTtl), maxLeaseTtl);
  }
}
