// Reading one zone's file, for `file` and `auto`.
import { formatComplaint } from "../../corefile/config-error.ts";
import type { Complaint } from "../../corefile/syntax.ts";
import { RecordType } from "../../dns/codes.ts";
import { formatName, type LowerName, lowerName } from "../../dns/name.ts";
import { serialOf } from "../../dns/record.ts";
import { MAX_ZONE_BYTES, parseZoneFile, ZoneFileError } from "../../dns/zone-file.ts";
import { type Inputs, loadIfChanged, newProblem } from "../../files/inputs.ts";
import { readBytes } from "../../files/read.ts";
import type { Logger } from "../../log/logger.ts";
import type { Steps } from "../../scheduling/turns.ts";
import type { Occasion } from "../../server/followed.ts";
import { isSameTable, type TableBytes } from "../../tables/table.ts";
import { ZoneBuilder } from "./builder.ts";
import { inLowerCase } from "./letter-case.ts";
import { Zone } from "./zone.ts";

export interface ZoneFile {
  readonly path: string;
  readonly origin: LowerName;
}

export interface ZoneReading {
  /** The last good zone. */
  readonly bytes: TableBytes | undefined;
  /** Undefined if the files are yet to be read. */
  readonly inputs: Inputs | undefined;
  /** Whether the files hold a change that waits for a new serial, or for a load. */
  readonly isBehind?: boolean;
}

/** For a load: takes the file as it is now, whatever its serial. The caller reports `inputs.failure`. */
export async function loadZone(
  file: ZoneFile,
  last: ZoneReading,
  occasion: Occasion,
  log: Logger,
): Promise<ZoneReading> {
  const known = last.isBehind ? undefined : last.inputs;
  const { inputs, isNew, result } = await loadIfChanged(known, occasion, (files) =>
    parseZone(file, files, warnTo(log)),
  );
  return isNew ? { bytes: isChange(result, last) ? result : last.bytes, inputs } : last;
}

/** Between loads: takes a change, if there is one and it is good, and logs what became of it. */
export async function refreshZone(
  file: ZoneFile,
  last: ZoneReading,
  occasion: Occasion,
  log: Logger,
  needsNewSerial: () => boolean,
): Promise<ZoneReading> {
  const { inputs, isNew, result } = await loadIfChanged(last.inputs, occasion, (files) =>
    parseZone(file, files, warnTo(log)),
  );
  if (!isNew) return last;
  const { bytes } = last;
  const label = `zone "${formatName(file.origin)}" in "${file.path}"`;
  const problem = newProblem(inputs, last.inputs);
  if (problem) log.error(`Failed to reload ${label}${bytes ? ", so the last good data stays" : ""}: ${problem}`);
  if (!isChange(result, last)) return { bytes, inputs };
  const serial = serialOf(new Zone(file.origin, result).soa);
  if (bytes && serial === serialOf(new Zone(file.origin, bytes).soa) && needsNewSerial()) {
    log.warning(`The ${label} has changed, but is not reloaded until its serial, ${serial}, does`);
    return { bytes, inputs, isBehind: true };
  }
  occasion.whenServing(() => log.info(`Successfully reloaded ${label} with ${serial} SOA serial`));
  return { bytes: result, inputs };
}

/** A ConfigMap volume writes all its files anew when any one changes. */
function isChange(result: TableBytes | undefined, { bytes }: ZoneReading): result is TableBytes {
  return result !== undefined && !(bytes && isSameTable(result, bytes));
}

function warnTo(log: Logger): (complaint: Complaint) => void {
  return (complaint) => log.warning(formatComplaint(complaint));
}

export function* parseZone(
  { path, origin }: ZoneFile,
  inputs: Pick<Inputs, "read">,
  warn: (complaint: Complaint) => void,
): Steps<TableBytes> {
  const zone = new ZoneBuilder(origin);
  yield* parseZoneFile(path, origin, {
    read: (file) => inputs.read(file, MAX_ZONE_BYTES, readBytes),
    take(record, file, line) {
      if (record.type === RecordType.NSEC3 || record.type === RecordType.NSEC3PARAM) {
        throw new ZoneFileError(file, line, "NSEC3 is not supported; sign the zone with NSEC");
      }
      if (record.type === RecordType.SOA && !zone.hasSoa && lowerName(record.name) !== origin) {
        const problem = `the SOA is that of ${formatName(record.name)}, but the file is served as ${formatName(origin)}`;
        warn({ at: { file, line }, problem, suggestion: "is a final dot missing?" });
      }
      zone.add(inLowerCase(record));
    },
  });
  if (zone.hasSoa) return yield* zone.finish();
  throw new ZoneFileError(path, 1, 'the zone has no SOA record; begin with one like "@ SOA ns admin 1 2h 30m 2w 1h"');
}
