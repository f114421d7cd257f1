import { createHash } from "node:crypto";
import { rename, stat } from "node:fs/promises";
import { isDeepStrictEqual } from "node:util";
import { describeSystemError, isMissingFile } from "../files/read.ts";
import type { Access, Credentials } from "../kube/credentials.ts";
import type { Logger } from "../log/logger.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import { formatDuration } from "../text/duration.ts";
import { InputError } from "../text/input-error.ts";
import type { ClusterIndex } from "./cluster-index.ts";
import type { IndexEntry } from "./entries.ts";
import { readSnapshot, removeDrafts, type SnapshotHeader, writeSnapshot } from "./snapshot-file.ts";
import type { ClusterSource, Selection } from "./source.ts";

/** What a snapshot is taken of. */
export interface SnapshotSubject {
  readonly source: ClusterSource & { confirmedAccess(): Access | undefined };
  readonly selection: Selection;
  readonly maxAgeMs: number;
}

const MIN_PAUSE_MS = 1000;
/** The pause after a write grows with its size, so that a large cluster that never rests does not wear the disk. */
const BYTES_PER_MS = 32;
/** A quiet cluster is saved again this often, or its snapshot would grow too old though it is right. */
const MAX_RENEWAL_MS = 600_000;

type ClusterIdentity = Pick<SnapshotHeader, "server" | "authority">;

/** The snapshots at one path. Nothing there changes until `keep` is called. No fault costs more than a warning. */
export class Snapshots {
  private subject: SnapshotSubject | undefined;
  private unsubscribe = (): void => {};
  /** Why the file that was found is of no use to anyone. */
  private rejection: string | undefined;
  /** Blocks for different clusters may name the same path, and one's rejection must not cost the other its file. */
  private wasRestored = false;
  private writing: Promise<void> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private hasChanged = false;
  private savedConfirmedAtMs = -Infinity;
  private savedIdentity: ClusterIdentity | undefined;
  private nextSaveAtMs = 0;
  private lastFault = "";

  constructor(
    private readonly path: string,
    private readonly log: Logger,
  ) {}

  /** Fills an empty index. Returns when the data was last confirmed, by `performance.now()`, if any was restored. */
  async restore(
    index: ClusterIndex,
    credentials: Credentials,
    { selection, maxAgeMs }: Omit<SnapshotSubject, "source">,
  ): Promise<number | undefined> {
    const { path, log } = this;
    try {
      const stats = await stat(path);
      if (!stats.isFile()) throw new Error("it is not a file");
      const { header, entries } = await readSnapshot(path);
      if (!isSameCluster(header, identityOf(credentials.access()))) throw new InputError("is of another cluster");
      // Data is no younger than its file, whatever the writer's clock said.
      const ageMs = Math.max(0, Date.now() - Math.min(header.confirmedAtMs, stats.mtimeMs));
      const confirmedAtMs = performance.now() - ageMs;
      if (ageMs > maxAgeMs) throw new InputError(`is older than ${formatDuration(maxAgeMs)}`);
      if (!isDeepStrictEqual(header.selection, selection)) {
        // It stays, as the Corefile that it was saved with may come back before the API server does.
        log.warning(`the snapshot ${path} was saved with other options, and is not used`);
        return undefined;
      }
      await eachInTurns(entries, (entry) => index.apply({ type: "put", entry }));
      // It is ahead only if the clock has been set back. The writer may then have served one more step than it saved.
      if (header.serial > index.serial) index.advanceSerials(header.serial + 1);
      this.wasRestored = true;
      return confirmedAtMs;
    } catch (error) {
      if (error instanceof InputError) this.rejection = error.message;
      else if (!isMissingFile(error)) log.warning(`cannot read the snapshot ${path}: ${describeSystemError(error)}`);
      return undefined;
    }
  }

  /** From now on the file follows `subject`, whenever that is synced. */
  keep(subject: SnapshotSubject): void {
    const { index } = subject.source;
    if (!this.subject) this.write(this.tidy());
    this.hasChanged ||= this.subject?.source !== subject.source;
    this.subject = subject;
    this.unsubscribe();
    this.unsubscribe = index.onChange(({ type }) => {
      if (type === "serial" || (this.hasChanged && type !== "state")) return;
      this.hasChanged = true;
      this.saveIfDue();
    });
    this.saveIfDue();
  }

  async close(): Promise<void> {
    const { subject } = this;
    this.subject = undefined;
    clearTimeout(this.timer);
    this.unsubscribe();
    await this.writing;
    if (subject && this.isDue(subject)) await this.save(subject);
  }

  private write(work: Promise<void>): void {
    this.writing = work.then(() => {
      this.writing = undefined;
      this.saveIfDue();
    });
  }

  private async tidy(): Promise<void> {
    const { path, rejection } = this;
    await removeDrafts(path).catch(() => {});
    if (rejection === undefined || this.wasRestored) return;
    const outcome = await rename(path, `${path}.rejected`).then(
      () => `set aside as ${path}.rejected`,
      (cause) => `not used, and cannot be set aside: ${describeSystemError(cause)}`,
    );
    this.log.warning(`the snapshot ${path} ${rejection}; ${outcome}`);
  }

  private saveIfDue(): void {
    const { subject } = this;
    clearTimeout(this.timer);
    if (!subject || this.writing) return;
    const pauseMs = this.nextSaveAtMs - performance.now();
    if (pauseMs <= 0 && this.isDue(subject)) this.write(this.save(subject));
    else {
      // No event tells when changed data has been confirmed by another server.
      const isHeldBack = this.hasChanged && subject.source.index.state === "synced";
      const delayMs = pauseMs > 0 ? pauseMs : Math.max(MIN_PAUSE_MS, isHeldBack ? 0 : renewalMsOf(subject) / 4);
      this.timer = setTimeout(() => this.saveIfDue(), delayMs).unref();
    }
  }

  private isDue(subject: SnapshotSubject): boolean {
    const { source } = subject;
    const access = source.confirmedAccess();
    if (!access || source.index.state !== "synced") return false;
    const isAging = source.confirmedAtMs() - this.savedConfirmedAtMs >= renewalMsOf(subject);
    return this.hasChanged || isAging || !isDeepStrictEqual(identityOf(access), this.savedIdentity);
  }

  private async save({ source, selection }: SnapshotSubject): Promise<void> {
    const { path } = this;
    const { index } = source;
    const access = source.confirmedAccess();
    if (!access) return;
    const identity = identityOf(access);
    const confirmedAtMs = source.confirmedAtMs();
    const header = {
      confirmedAtMs: Math.round(Date.now() - (performance.now() - confirmedAtMs)),
      serial: index.highestSerial,
    };
    function* entries(): Generator<IndexEntry> {
      yield* index.entries();
      if (source.confirmedAccess()?.server.href !== identity.server)
        throw new Error("the API server changed meanwhile");
    }
    this.hasChanged = false;
    try {
      const bytes = await writeSnapshot(path, { ...header, ...identity, selection }, entries());
      this.nextSaveAtMs = performance.now() + Math.max(MIN_PAUSE_MS, bytes / BYTES_PER_MS);
      this.savedConfirmedAtMs = confirmedAtMs;
      this.savedIdentity = identity;
      if (this.lastFault) this.log.info(`saved the snapshot ${path} again`);
      this.lastFault = "";
    } catch (error) {
      this.hasChanged = true;
      this.nextSaveAtMs = performance.now() + 4 * MIN_PAUSE_MS;
      const fault = describeSystemError(error);
      if (fault !== this.lastFault) this.log.warning(`cannot save the snapshot ${path}: ${fault}; retrying`);
      this.lastFault = fault;
    }
  }
}

function renewalMsOf({ maxAgeMs }: SnapshotSubject): number {
  return Math.min(MAX_RENEWAL_MS, maxAgeMs / 4);
}

function identityOf({ server, ca }: Access): ClusterIdentity {
  const authority = ca ? createHash("sha256").update(ca.trim()).digest("hex") : "";
  return { server: server.href, authority };
}

/** Many clusters share the address 10.96.0.1 and one cluster may have several, so the authority says more. */
function isSameCluster(one: ClusterIdentity, other: ClusterIdentity): boolean {
  return one.authority && other.authority ? one.authority === other.authority : one.server === other.server;
}
