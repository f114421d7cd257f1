import { type TransferLimits, transferZone } from "../../../client/transfer.ts";
import { HEADER_BYTES, MAX_MESSAGE_BYTES, questionBytes } from "../../../dns/message.ts";
import { signatureBytes } from "../../../dns/tsig.ts";
import { MIB } from "../../../text/numbers.ts";
import { closestZone } from "../../names.ts";
import type { Rfc2136Settings } from "../../settings.ts";
import { type ListedZone, type NameChanges, type QueriedZone, Refusal } from "../provider.ts";
import { type Cut, lookUpNames } from "./look-up.ts";
import { SetCollector, wireName } from "./records.ts";
import type { Servers } from "./servers.ts";
import { changeBytes } from "./update.ts";
import { writeBatch } from "./write.ts";

const TRANSFER_LIMITS: TransferLimits = { maxRecords: 1_000_000, maxBytes: 256 * MIB, maxMs: 5 * 60_000 };

export function listedZone(name: string, servers: Servers, settings: Rfc2136Settings): ListedZone {
  const zone = writableZone(name, servers, settings);
  return {
    ...zone,
    list: () =>
      servers.ask(`transfer ${name}`, async (connect) => {
        const collector = new SetCollector(zone.canHold);
        await transferZone(connect(), wireName(name), TRANSFER_LIMITS, (record) => collector.add(record));
        return collector.sets();
      }),
  };
}

export function queriedZone(name: string, servers: Servers, settings: Rfc2136Settings): QueriedZone {
  const zone = writableZone(name, servers, settings);
  const cuts = new Map<string, Cut>();
  return {
    ...zone,
    lookUp: (names) =>
      servers.ask(`query ${name}`, async (connect) => {
        const collector = new SetCollector(zone.canHold);
        const found = await lookUpNames(connect, wireName(name), names.filter(zone.canHold), (record) =>
          collector.add(record),
        );
        for (const asked of names) cuts.delete(asked);
        for (const [asked, cut] of found) cuts.set(asked, cut);
        return collector.sets();
      }),
    async write(batch) {
      refuseHidden(batch, cuts);
      await zone.write(batch);
    },
  };
}

function writableZone(name: string, servers: Servers, { zones, batchSets, minTtl }: Rfc2136Settings) {
  const configured = zones.map((zone) => ({ name: zone }));
  const overheadBytes = HEADER_BYTES + questionBytes(wireName(name)) + (servers.key ? signatureBytes(servers.key) : 0);
  return {
    id: name || ".",
    name,
    limits: [
      { max: batchSets, sizeOf: () => 1 },
      { max: MAX_MESSAGE_BYTES - overheadBytes, sizeOf: changeBytes },
    ],
    canHold: (held: string) => closestZone(held, configured)?.name === name,
    write: (batch: readonly NameChanges[]) => writeBatch(servers, name, batch, minTtl),
  };
}

/** The server would take such a set, but never serve it, so every run would find it missing. */
function refuseHidden(batch: readonly NameChanges[], cuts: ReadonlyMap<string, Cut>): void {
  for (const { before, after } of batch.flatMap(({ changes }) => changes)) {
    const { name, type } = before ?? after;
    const cut = cuts.get(name);
    if (cut && !(cut.showsNs && type === "NS")) {
      throw new Refusal(`the zone does not answer for ${name}, since ${cut.at} is delegated or redirected`);
    }
  }
}
