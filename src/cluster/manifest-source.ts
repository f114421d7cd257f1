import { fileVersion } from "../files/version.ts";
import type { Logger } from "../log/logger.ts";
import type { Manifest } from "../manifests/manifest.ts";
import { kustomizationIn, manifestFiles } from "../manifests/paths.ts";
import { readManifestBytes } from "../manifests/read.ts";
import { guardMemory } from "../memory/guard.ts";
import { runAtOnce, runInTurns, type Steps } from "../scheduling/turns.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf, printable } from "../text/printable.ts";
import { ClusterIndex } from "./cluster-index.ts";
import { type Candidate, candidatesOf, selectEntries } from "./manifest-entries.ts";
import { candidatesInFile } from "./manifest-file.ts";
import { applyReplacement, type Batch, planReplacement } from "./replacement.ts";
import type { ClusterSource, Selection } from "./source.ts";

const POLL_MS = 250;
/** After files have changed at this many polls in a row, the shorter interval is enough to call them steady. */
const MAX_RESTLESS_POLLS = 4;
const SHORT_POLL_MS = 20;

/** The version of each file, in the order in which they count. */
type ManifestListing = ReadonlyMap<string, string | undefined>;

/** Objects that have been read already, and never change. Throws an InputError for one that is wrong. */
export function fixedSource(manifests: readonly Manifest[], selection: Selection, log: Logger): ClusterSource {
  const index = new ClusterIndex();
  const candidates = runAtOnce(candidatesOf(manifests, selection, (text) => log.warning(text)));
  const tables = runAtOnce(selectEntries([candidates], selection));
  runAtOnce(applyReplacement(index, runAtOnce(planReplacement(index, tables))));
  return { index, confirmedAtMs: () => performance.now(), awaited: () => "the manifests", close() {} };
}

/** Follows a file or a folder, and reads it between queries. */
export class ManifestSource implements ClusterSource {
  readonly index = new ClusterIndex();
  private readonly closing = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private restlessPolls = 0;
  private readonly files = new Map<string, { version: string | undefined; candidates: Candidate[] }>();
  private readVersion = "";
  private polledVersion = "";
  private brokenSinceMs: number | undefined;
  private faultyVersion = "";

  /** Rejects with an InputError for a fault. A later one is only logged. `replaced` are the sources that serve now. */
  static async open(
    path: string,
    selection: Selection,
    log: Logger,
    replaced: readonly ClusterSource[],
  ): Promise<ManifestSource> {
    const source = new ManifestSource(path, selection, log);
    const listing = await runInTurns(listFiles(path));
    const kustomization = kustomizationIn(path);
    if (kustomization)
      log.warning(`${path} has a ${kustomization}, which is ignored; serve what kubectl kustomize prints`);
    source.readVersion = source.polledVersion = versionOf(listing);
    await source.read(
      listing,
      replaced.filter((other) => other instanceof ManifestSource),
    );
    source.schedulePoll();
    return source;
  }

  private constructor(
    private readonly path: string,
    private readonly selection: Selection,
    private readonly log: Logger,
  ) {}

  confirmedAtMs(): number {
    return this.brokenSinceMs ?? performance.now();
  }

  awaited(): string {
    return `the manifests in ${this.path}`;
  }

  close(): void {
    clearTimeout(this.timer);
    this.closing.abort();
  }

  private schedulePoll(): void {
    if (this.closing.signal.aborted) return;
    const delayMs = this.restlessPolls < MAX_RESTLESS_POLLS ? POLL_MS : SHORT_POLL_MS;
    this.timer = setTimeout(() => this.poll().then(() => this.schedulePoll()), delayMs).unref();
  }

  /** Never rejects. */
  private async poll(): Promise<void> {
    const listing = await runInTurns(listFiles(this.path)).catch((error: Error) => error);
    const version = listing instanceof Error ? listing.message : versionOf(listing);
    // A file that is being written may be valid and yet half empty, so it must first stay the same for a moment.
    const isSteady = version === this.polledVersion;
    this.polledVersion = version;
    this.restlessPolls = isSteady ? 0 : this.restlessPolls + 1;
    if (!isSteady || version === this.readVersion) return;
    try {
      if (listing instanceof Error) throw listing;
      if (!(await this.read(listing, [this]))) return;
      this.readVersion = version;
      this.brokenSinceMs = undefined;
      this.faultyVersion = "";
      this.log.info(`read the manifests in ${this.path} again`);
    } catch (error) {
      if (this.closing.signal.aborted) return;
      this.brokenSinceMs ??= performance.now();
      if (!mayPass(error)) this.readVersion = version;
      if (version !== this.faultyVersion)
        this.log.error(`${messageOf(error)} (the last good manifests are still served)`);
      this.faultyVersion = version;
    }
  }

  /** Returns false, and leaves the index alone, if the files are no longer those of the listing. */
  private async read(listing: ManifestListing, serving: readonly ManifestSource[]): Promise<boolean> {
    const reading = new AbortController();
    const stop = (): void => reading.abort();
    const stopGuarding = guardMemory(({ message }) =>
      reading.abort(new InputError(`cannot load ${printable(this.path)}: ${message}`)),
    );
    this.closing.signal.addEventListener("abort", stop);
    const steps = this.plan(listing, serving);
    const batches = await runInTurns(steps, reading.signal).finally(() => {
      steps.return(undefined);
      stopGuarding();
      this.closing.signal.removeEventListener("abort", stop);
    });
    if (batches) await runInTurns(applyReplacement(this.index, batches), this.closing.signal);
    return batches !== undefined;
  }

  private *plan(listing: ManifestListing, serving: readonly ManifestSource[]): Steps<Batch[] | undefined> {
    const { files, index, selection, log } = this;
    const fresh: typeof files = new Map();
    const reader = { selection, isServing: index.isComplete, warn: (text: string) => log.warning(text) };
    for (const [file, version] of listing) {
      const known = files.get(file);
      if (known && known.version === version) continue;
      const bytes = yield* readManifestBytes(file);
      // Old and new files together might lack an object that has moved from one to another.
      if (index.isComplete && fileVersion(file) !== version) return this.remember(fresh);
      // `kubectl get > FILE` leaves it so while it runs, and for good if it fails.
      if (bytes.length === 0 && serving.some((source) => source.files.get(file)?.candidates.length)) {
        throw new InputError(`${file} has become empty; to remove its objects, leave a comment in it`);
      }
      fresh.set(file, { version, candidates: yield* candidatesInFile(bytes, file, reader) });
    }
    const all = Array.from(listing.keys(), (file) => (fresh.get(file) ?? files.get(file))?.candidates ?? []);
    if (all.every(({ length }) => length === 0)) log.warning(`${this.path} has no Namespace, Service or EndpointSlice`);
    const batches = yield* planReplacement(index, yield* selectEntries(all, selection));
    for (const file of files.keys()) if (!listing.has(file)) files.delete(file);
    this.remember(fresh);
    return batches;
  }

  private remember(fresh: typeof this.files): undefined {
    for (const [file, read] of fresh) this.files.set(file, read);
  }
}

function* listFiles(path: string): Steps<ManifestListing> {
  const listing = new Map<string, string | undefined>();
  for (const file of manifestFiles(path)) {
    // Not before the first, so that a poll of one file needs no further pass of the event loop.
    if (listing.size > 0) yield;
    listing.set(file, fileVersion(file));
  }
  return listing;
}

function versionOf(listing: ManifestListing): string {
  return JSON.stringify([...listing]);
}

/** Whether reading may succeed later though the files stay as they are. */
function mayPass(error: unknown): boolean {
  const code = ((error as Error).cause as NodeJS.ErrnoException | undefined)?.code;
  return ["EMFILE", "ENFILE", "ENOMEM", "EIO", "ESTALE"].includes(code ?? "");
}
