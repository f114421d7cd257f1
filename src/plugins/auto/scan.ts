import { basename } from "node:path";
import { formatName, type LowerName, lowerName, tryParseName } from "../../dns/name.ts";
import { newProblem, RETRY_AFTER_SHORTAGE_MS } from "../../files/inputs.ts";
import type { Logger } from "../../log/logger.ts";
import { MemoryShortage } from "../../memory/guard.ts";
import { eachInTurns, isTurnOver, nextTurn, runInTurns } from "../../scheduling/turns.ts";
import type { Occasion, Reading } from "../../server/followed.ts";
import { loadZone, refreshZone, type ZoneReading } from "../file/zone-reader.ts";
import { type PackedFolder, packFolder } from "./folder.ts";
import { Listing } from "./listing.ts";

export interface Directory {
  readonly path: string;
  /** The pattern and the template, as written. */
  readonly key: string;
  /** The zone of a file, by its base name. */
  zoneOf(fileName: string): string | undefined;
}

interface KnownZone extends ZoneReading {
  readonly path: string;
  readonly id: number;
}

export type KnownZones = ReadonlyMap<LowerName, KnownZone>;

export interface FolderNotes {
  readonly zones: KnownZones;
  readonly problems: ReadonlySet<string>;
  /** After a scan that ran out of memory, the next waits for this time, or for another version of the listing. */
  readonly pause?: { readonly untilMs: number; readonly version: bigint | undefined };
}

type FolderReading = Reading<PackedFolder, FolderNotes>;

/** Changed zones of this size in all cannot be why memory is short. */
const BLAMELESS_BYTES = 2 ** 20;

let lastId = 0;

/** One pass over the folder. A zone whose file is bad or cannot be read keeps what is `known` of it. */
export class FolderScan {
  private readonly zones = new Map<LowerName, KnownZone>();
  /** For the log, if the result comes to serve. */
  private readonly news: string[] = [];
  private hasChanged = false;
  private newBytes = 0;

  constructor(
    private readonly directory: Directory,
    private readonly known: KnownZones,
    private readonly occasion: Occasion,
    private readonly log: Logger,
  ) {}

  async run(last: FolderReading | undefined): Promise<FolderReading> {
    const { isLoad, signal } = this.occasion;
    const pause = !isLoad && last?.notes.pause;
    const isPaused = pause && performance.now() < pause.untilMs;
    // Without a version, it was the listing that did not fit.
    if (last && isPaused && pause.version === undefined) return last;
    let listing: Listing | undefined;
    try {
      listing = await runInTurns(Listing.of(this.directory.path), signal);
      if (last && isPaused && pause.version === listing.version) return last;
      return await this.scan(listing, last);
    } catch (error) {
      if (!last || isLoad || !(error instanceof MemoryShortage)) throw error;
      this.log.error(`Failed to reload ${this.directory.path}, so the last good data stays: ${error.message}`);
      const untilMs = performance.now() + RETRY_AFTER_SHORTAGE_MS;
      return { data: last.data, notes: { ...last.notes, pause: { untilMs, version: listing?.version } } };
    }
  }

  private async scan(listing: Listing, last: FolderReading | undefined): Promise<FolderReading> {
    const { directory, known, zones, news, log, occasion } = this;
    const { signal } = occasion;
    const { problems } = listing;
    await eachInTurns(problems, (problem) => last?.notes.problems.has(problem) || log.warning(problem), signal);
    await eachInTurns(known, ([origin, zone]) => listing.hides(zone.path) && zones.set(origin, zone), signal);
    for (const path of listing.files) {
      const name = tryParseName(directory.zoneOf(basename(path)) ?? "");
      const origin = name && lowerName(name);
      if (origin && !zones.has(origin)) {
        const zone = await this.read(path, origin);
        if (last && signal.aborted) return this.passOver(origin, zone, last);
        zones.set(origin, zone);
      }
      if (isTurnOver()) await nextTurn(signal);
    }
    await eachInTurns(known, ([origin, { bytes }]) => bytes && !zones.has(origin) && this.drop(origin), signal);
    const data = last && !this.hasChanged ? last.data : await runInTurns(packFolder(zones), signal);
    occasion.whenServing(() => void eachInTurns(news, (line) => log.info(line)));
    return { data, notes: { zones, problems } };
  }

  private async read(path: string, origin: LowerName): Promise<KnownZone> {
    const { occasion, log } = this;
    const known = this.known.get(origin);
    const isSameFile = known?.path === path;
    const last = isSameFile ? known : { bytes: known?.bytes, inputs: undefined };
    const isRefresh = isSameFile && !occasion.isLoad;
    const reading = isRefresh
      ? await refreshZone({ path, origin }, last, occasion, log, () => true)
      : await loadZone({ path, origin }, last, occasion, log);
    if (reading === known) return known;
    if (!isRefresh && reading.inputs) {
      const problem = newProblem(reading.inputs, undefined);
      if (problem) log.warning(`Cannot load zone \`${formatName(origin)}': ${problem}`);
      else this.news.push(`Inserting zone \`${formatName(origin)}' from: ${path}`);
    }
    if (reading.bytes !== known?.bytes) {
      this.hasChanged = true;
      this.newBytes += reading.bytes?.length ?? 0;
    }
    return { ...reading, path, id: known && reading.bytes === known.bytes ? known.id : ++lastId };
  }

  /** Memory ran short within this zone. If it alone is to blame, the next scan takes the others without it. */
  private async passOver(origin: LowerName, zone: KnownZone, last: FolderReading): Promise<FolderReading> {
    if (this.newBytes > BLAMELESS_BYTES) throw this.occasion.signal.reason;
    const zones = new Map<LowerName, KnownZone>();
    await eachInTurns(this.known, (entry) => zones.set(...entry));
    return { data: last.data, notes: { zones: zones.set(origin, zone), problems: last.notes.problems } };
  }

  private drop(origin: LowerName): void {
    this.news.push(`Deleting zone \`${formatName(origin)}'`);
    this.hasChanged = true;
  }
}
