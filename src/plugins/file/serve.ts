// What `file`, `auto` and `secondary` share: they differ only in how they come by their zones.

import { Opcode, RecordClass, RecordType } from "../../dns/codes.ts";
import { formatIp } from "../../dns/ip.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import { isTransferType } from "../../dns/record.ts";
import { ZONE_NOTIFIER, ZONE_SOURCE } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Handler } from "../../server/handler.ts";
import { type Outcome, REFUSAL, SILENCE } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { Zone } from "./zone.ts";

/** `zoneOf` gives the longest zone that holds a name. */
export function offerTransfers(zoneOf: (name: LowerName) => Zone | undefined, context: BuiltInContext): void {
  context.provide(ZONE_SOURCE, (name) => {
    const zone = zoneOf(name);
    return zone?.origin === name ? zone.all() : undefined;
  });
}

/** What takes a name that is in none of the zones. */
export function otherwise(directive: string, next: Handler, { block }: BuiltInContext): Handler {
  return block.chain.at(-1) === directive ? () => REFUSAL : next;
}

/** The outcome of a query that a zone is not searched for. */
export function turnAway(query: Query, origin: LowerName, { log }: BuiltInContext): Outcome | undefined {
  const { type, queryClass } = query;
  if (queryClass !== RecordClass.IN && queryClass !== RecordClass.ANY) return REFUSAL;
  if (isTransferType(type)) return REFUSAL;
  if (query.opcode !== Opcode.NOTIFY) return undefined;
  log.info(`Dropping notify from ${formatIp(query.client.address)} for ${formatName(origin)}`);
  return SILENCE;
}

export function notifySecondaries(origin: LowerName, context: BuiltInContext): void {
  for (const notify of context.find(ZONE_NOTIFIER)) notify(origin);
}

/** Whether `fallthrough` applies. A zone that overrides a few names says nothing of its apex but SOA and NS. */
export function lacks(
  zone: Zone | undefined,
  name: LowerName,
  type: number,
  match = zone?.locate(name, type),
): boolean {
  if (!zone || match?.kind !== "exact") return match?.kind === "absent";
  if (name === zone.origin && (type === RecordType.SOA || type === RecordType.NS)) return !zone.has(name, type);
  return !zone.hasOwnRecords(name);
}
