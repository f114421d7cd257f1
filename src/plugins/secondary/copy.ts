// One check of a zone: from the copy that we have to the one that we should have.
import { performance } from "node:perf_hooks";
import type { SignedConnection } from "../../client/signed-connection.ts";
import { readUint32 } from "../../dns/bytes.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import { isLaterSerial, serialOf } from "../../dns/record.ts";
import type { ZoneSet } from "../../dns/zone-map.ts";
import type { Logger } from "../../log/logger.ts";
import { requireMemory } from "../../memory/guard.ts";
import { runInTurns } from "../../scheduling/turns.ts";
import { isSameTable, type TableBytes } from "../../tables/table.ts";
import { formatCount, MIB } from "../../text/numbers.ts";
import { Zone } from "../file/zone.ts";
import { type Members, readCatalog } from "./catalog.ts";
import type { CheckQueue } from "./check-queue.ts";
import { askForSerial, type Primaries } from "./primaries.ts";
import { type Attempt, receiveZone } from "./receive.ts";

/** About what a member takes before it has any records. */
const MEMBER_BYTES = 1024;
/** Small zones are too small to be guarded as they grow, but there may be very many. This leaves room for updates. */
const ROOM_FOR_NEW_ZONE_BYTES = 4 * MIB;

/** One directive, at work. */
export interface Source {
  /** Its place among the block's. */
  readonly position: number;
  /** The same for directives, in any block or load, that are sure to be given the same zone for a name. */
  readonly identity: string;
  readonly primaries: Primaries;
  readonly queue: CheckQueue;
  /** Set if its zones are catalogs. */
  readonly memberZones: ZoneSet | undefined;
}

/** A zone as it was transferred. It never changes, so one load can hand it to the next. */
export interface Copy {
  readonly bytes: TableBytes;
  readonly serial: number;
  readonly refreshMs: number;
  readonly retryMs: number;
  readonly expireMs: number;
  /** Set for a catalog. */
  readonly members: Members | undefined;
  /** The identity of its source. */
  readonly from: string;
  /** When a primary last vouched for it, on the clock of `performance.now()`. */
  readonly confirmedAtMs: number;
  readonly isExpired: boolean;
}

export interface Wanted {
  readonly origin: LowerName;
  readonly source: Source;
  readonly isCatalog: boolean;
}

/** Whether its serial can be compared with the primaries'. If not, it only serves until the first transfer. */
export function isComparable(copy: Copy | undefined, { source, isCatalog }: Wanted): copy is Copy {
  return copy?.from === source.identity && (copy.members !== undefined) === isCatalog;
}

/** `sender` is the address of the primary, if there was a transfer. */
export async function renew(
  wanted: Wanted,
  held: Copy | undefined,
  log: Logger,
  attempt: Attempt,
): Promise<{ copy: Copy; sender?: string }> {
  const { origin, source } = wanted;
  const { signal } = attempt;
  let leastSerial: number | undefined;
  if (!held) requireMemory(ROOM_FOR_NEW_ZONE_BYTES);
  if (isComparable(held, wanted)) {
    const serial = await source.primaries.first((connection) => askForSerial(connection, origin), signal);
    // An expired copy is no longer better than a zone that has begun again with a lower serial.
    const isCurrent = held.isExpired ? serial === held.serial : !isLaterSerial(serial, held.serial);
    if (isCurrent) return { copy: { ...held, confirmedAtMs: performance.now(), isExpired: false } };
    if (!held.isExpired) leastSerial = held.serial;
  }
  return source.primaries.first(async (connection, sender) => {
    const copy = await fetchCopy(connection, wanted, held, log, attempt);
    if (leastSerial !== undefined && isLaterSerial(leastSerial, copy.serial)) {
      throw new Error(`the server sent serial ${copy.serial}, which is older than our ${leastSerial}`);
    }
    return { copy, sender };
  }, signal);
}

async function fetchCopy(
  connection: SignedConnection,
  { origin, source, isCatalog }: Wanted,
  held: Copy | undefined,
  log: Logger,
  attempt: Attempt,
): Promise<Copy> {
  const { bytes, strays } = await receiveZone(connection, origin, attempt);
  if (strays > 0) log.warning(`Left out ${formatCount(strays)} records that do not belong to ${formatName(origin)}`);
  const zone = new Zone(origin, bytes);
  const members = isCatalog ? await runInTurns(readCatalog(zone), attempt.signal) : undefined;
  const moreMembers = (members?.size ?? 0) - (held?.members?.size ?? 0);
  if (moreMembers > 0) requireMemory(moreMembers * MEMBER_BYTES);
  const { data } = zone.soa;
  const timerMs = (fromEnd: number): number => 1000 * Math.max(1, readUint32(data, data.length - fromEnd));
  return {
    bytes: held && isSameTable(held.bytes, bytes) ? held.bytes : bytes,
    serial: serialOf(zone.soa),
    refreshMs: timerMs(16),
    retryMs: timerMs(12),
    expireMs: timerMs(8),
    members,
    from: source.identity,
    confirmedAtMs: performance.now(),
    isExpired: false,
  };
}
