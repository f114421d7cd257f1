import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "../log/logger.ts";
import { ApiError, isFault, retryAfterMsOf } from "./api-error.ts";
import { backoffMs } from "./backoff.ts";
import type { KubeClient, ListOptions, WatchEvent } from "./client.ts";
import { FailureLog } from "./failure-log.ts";
import { Freshness, SETTLE_MS } from "./freshness.ts";
import { RelistSchedule } from "./relist-schedule.ts";
import { ANY_VERSION, isOlder, requireNotOlder } from "./resource-version.ts";
import { type KubeObject, qualifiedName, type Resource, type Scope } from "./resources.ts";

/** No method is called after the signal has aborted. None may throw, except that `listed` may give up on an abort. */
export interface WatchSink<T> {
  /** A list begins. If it breaks off, `listStarted` comes again without a `listed` between. */
  listStarted(): void;
  upsert(object: T): void;
  remove(object: T): void;
  /** The list is complete: whatever was not upserted since the last `listStarted` is gone. */
  listed(signal: AbortSignal): void | Promise<void>;
}

export interface ReflectorOptions extends Scope {
  readonly log: Logger;
  readonly signal: AbortSignal;
  /** A version of this server that the first list must not fall behind. By default any will do. */
  readonly notOlderThan?: string | undefined;
  /** Never lists from a cache, which may lack objects that exist. Such a list fails while etcd is away. */
  readonly isConsistent?: boolean | undefined;
  /** How soon after a lost connection to list again. By default five minutes. */
  readonly relistWithinMs?: number;
  /** Called once `failure` says why a list or a watch has failed. */
  readonly onFailure?: () => void;
}

/** The cache gives a list in one response, which the server cuts off after a minute. Pages have a minute each. */
const BROKEN_LISTS_BEFORE_PAGING = 2;

/** Keeps a sink in step with one resource through any failure, using only the verbs `list` and `watch`. */
export class Reflector<T extends KubeObject> {
  /** Why the last list or watch failed, until one succeeds. */
  failure: unknown;
  private readonly name: string;
  private readonly failureLog: FailureLog;
  private readonly relist: RelistSchedule;
  private readonly freshness = new Freshness();
  /** The latest version that the sink has reached. No list from a cache may be older. */
  private reached: string;
  /** Whether a watch can go on from there. It cannot once that has expired, after half a list, or on another server. */
  private canResume = false;
  /** A consistent list never goes back in time, but needs etcd. So if one fails, the cache is tried again. */
  private needsConsistentList = false;
  /** Steps in a row that failed or ended early. */
  private setbacks = 0;
  private failedAtMs = -Infinity;
  /** Ends the list or watch under way, so that the next step is chosen afresh. */
  private step: { readonly kind: "list" | "watch"; readonly abort: () => void } | undefined;

  constructor(
    private readonly client: KubeClient,
    readonly resource: Resource,
    private readonly sink: WatchSink<T>,
    private readonly options: ReflectorOptions,
  ) {
    this.name = qualifiedName(resource);
    this.reached = options.notOlderThan ?? ANY_VERSION;
    this.failureLog = new FailureLog(options.log);
    this.relist = new RelistSchedule(() => this.interruptWatch(), options.relistWithinMs);
  }

  /** Undefined until there is one. */
  get version(): string | undefined {
    return this.reached === ANY_VERSION ? undefined : this.reached;
  }

  /** The last time, by `performance.now()`, at which the sink was known to be current. At first -Infinity. */
  get confirmedAtMs(): number {
    return this.freshness.confirmedAtMs;
  }

  /** From a failure until the sink is known to be current again. A list that no watch follows does not end it. */
  get isFailing(): boolean {
    return this.failedAtMs > this.confirmedAtMs;
  }

  /** Resolves once the signal has aborted, and never rejects. */
  async run(): Promise<void> {
    const { signal } = this.options;
    const stop = (): void => this.step?.abort();
    signal.addEventListener("abort", stop);
    const unsubscribe = this.client.credentials.onChange(({ server }, before) => {
      if (server.href === before.server.href) this.interruptWatch();
      else this.startOver();
    });
    while (!signal.aborted) {
      const pauseMs = await this.takeStep();
      if (pauseMs > 0) await sleep(pauseMs, undefined, { signal }).catch(() => {});
    }
    unsubscribe();
    signal.removeEventListener("abort", stop);
    this.relist.cancel();
  }

  /** One list or one watch. Returns how long to wait before the next. */
  private async takeStep(): Promise<number> {
    const step = new AbortController();
    const kind = this.canResume && !this.relist.isDue ? "watch" : "list";
    const { fruitlessLists } = this.relist;
    this.step = { kind, abort: () => step.abort() };
    try {
      if (kind === "list") await this.list(step.signal);
      else if (!(await this.watch(step.signal))) return backoffMs(++this.setbacks);
      return 0;
    } catch (error) {
      if (step.signal.aborted) return 0;
      if (isFault(error, "expired")) this.options.log.debug(`the version of ${this.name} has expired; listing again`);
      else this.failureLog.failed(error);
      this.failure = error;
      this.failedAtMs = performance.now();
      this.options.onFailure?.();
      const isListRepeated = kind === "list" ? this.relist.fruitlessLists > fruitlessLists : endsResuming(error);
      const askedMs = retryAfterMsOf(error);
      return backoffMs(++this.setbacks, Math.max(askedMs, isListRepeated ? this.relist.pauseMs : 0));
    } finally {
      this.step = undefined;
      // Ends a check for a restore that is still waiting for etcd.
      if (this.setbacks > 0) step.abort();
    }
  }

  private async list(signal: AbortSignal): Promise<void> {
    const startedAtMs = performance.now();
    const isConsistent = this.options.isConsistent || this.needsConsistentList;
    let hasItems = false;
    const read = async (options: ListOptions): Promise<string> => {
      let isStarted = false;
      const version = await this.client.list<T>(this.resource, { ...this.scope(signal), ...options }, (object) => {
        // Not sooner, so that a list which is refused leaves the sink fit to go on watching.
        if (!isStarted) this.sink.listStarted();
        isStarted = hasItems = true;
        this.sink.upsert(object);
      });
      signal.throwIfAborted();
      if (!isStarted) this.sink.listStarted();
      return version;
    };
    // If this list fails and the version still holds, watching goes on, and the list is made up for later.
    this.relist.isDue = false;
    try {
      const version = await read(isConsistent ? {} : { notOlderThan: this.reached || ANY_VERSION }).catch((error) => {
        // etcd was compacted between two pages, and a list that is so slow would meet that again.
        if (isConsistent && isFault(error, "expired")) return read({ isWhole: true });
        throw error;
      });
      await this.sink.listed(signal);
      signal.throwIfAborted();
      this.reached = version;
    } catch (error) {
      if (!signal.aborted) this.noteFailedList(error, hasItems);
      throw error;
    }
    // A watch cache may lag by any time. Only the watch that follows shows that it does not.
    if (isConsistent) this.freshness.prove(startedAtMs);
    else this.freshness.caughtUp();
    this.canResume = true;
    this.needsConsistentList = false;
    this.relist.fruitlessLists++;
    this.relist.cancel();
    this.failure = undefined;
  }

  private noteFailedList(error: unknown, hadItems: boolean): void {
    const isBroken = hadItems || isFault(error, "malformed");
    const isCacheUnfit = isFault(error, "expired", "version-too-large");
    if (isBroken) this.relist.fruitlessLists++;
    if (hadItems || isCacheUnfit) this.canResume = false;
    // Half a list may be newer than `reached`, and another cache could take that back.
    const wantsPages = this.version !== undefined || this.relist.fruitlessLists >= BROKEN_LISTS_BEFORE_PAGING;
    this.needsConsistentList = isCacheUnfit || (isBroken && wantsPages);
  }

  /** Returns whether the watch ran its course. */
  private async watch(signal: AbortSignal): Promise<boolean> {
    const { reached: resourceVersion } = this;
    const dueMs = this.client.watchSeconds * 900;
    let openedAtMs = Infinity;
    let heardAtMs = Infinity;
    const hasLasted = (): boolean => performance.now() - openedAtMs >= SETTLE_MS;
    const onOpen = (): void => {
      openedAtMs = heardAtMs = performance.now();
      this.freshness.watchOpened();
      this.relist.watchOpened();
      if (this.relist.mayHaveMissed && this.setbacks > 0) void this.checkVersion(resourceVersion, signal);
      this.failureLog.recovered(`watching ${this.name} again`);
    };
    try {
      await this.client.watch<T>(this.resource, { ...this.scope(signal), resourceVersion, onOpen }, (event) => {
        this.apply(event);
        heardAtMs = performance.now();
      });
      if (hasLasted()) this.relist.watchLasted();
      const hasRunItsCourse = performance.now() - openedAtMs >= dueMs;
      if (hasRunItsCourse) this.confirm();
      else if (!this.freshness.isWatchUnproven) this.relist.watchLost();
      else throw new ApiError("failed", `watch ${this.name}`, "the API server closed the watch early");
      if (hasRunItsCourse || this.reached !== resourceVersion) this.noteWorkingWatch();
      return hasRunItsCourse;
    } catch (error) {
      if (hasLasted()) this.relist.watchLasted();
      // An event just before an error is not enough, or a server that always sends both would be asked without a pause.
      if (hasLasted() && heardAtMs > openedAtMs) this.noteWorkingWatch();
      if (!signal.aborted) this.noteFailedWatch(error);
      const isOverdue = performance.now() - heardAtMs > this.client.watchSeconds * 1000;
      if (isOverdue && isFault(error, "unreachable")) this.freshness.watchHung();
      throw error;
    } finally {
      this.freshness.watchEnded();
    }
  }

  private apply({ type, object }: WatchEvent<T>): void {
    const { resourceVersion = this.reached } = object.metadata;
    if (type === "ADDED" || type === "MODIFIED") this.sink.upsert(object);
    else if (type === "DELETED") this.sink.remove(object);
    else if (type === "BOOKMARK") requireNotOlder(`watch ${this.name}`, resourceVersion, this.reached);
    else return;
    this.reached = resourceVersion;
    this.confirm();
  }

  private confirm(): void {
    this.freshness.prove();
    this.failure = undefined;
  }

  private noteWorkingWatch(): void {
    this.setbacks = 0;
    this.relist.watchWorked();
  }

  private noteFailedWatch(error: unknown): void {
    if (isFault(error, "unreachable") && !this.freshness.isWatchUnproven) {
      this.relist.watchLost();
      return;
    }
    this.freshness.watchDiscredited();
    // A list would fare no better.
    if (isFault(error, "throttled", "unauthorized", "credentials")) return;
    const failures = this.relist.watchFailed();
    if (!endsResuming(error)) return;
    this.canResume = false;
    // A cache that is stuck would give the same useless version again.
    this.needsConsistentList = this.relist.fruitlessLists >= 2;
    // The server is back and the data is behind, so an outage's long pauses are over.
    if (failures === 1) this.setbacks = 0;
  }

  /**
   * After etcd is restored from a backup, a watch from a later version is accepted and then stays empty.
   * The check needs etcd, so the watch does not wait for it.
   */
  private async checkVersion(reached: string, signal: AbortSignal): Promise<void> {
    const current = await this.client.currentVersion(this.resource, this.scope(signal)).catch(() => undefined);
    if (signal.aborted) return;
    if (current === reached) this.freshness.caughtUp();
    if (!isOlder(current, reached)) return;
    const { log } = this.options;
    log.warning(`${this.name} went back from version ${reached} to ${current} (was etcd restored?); listing again`);
    this.freshness.watchDiscredited();
    this.startOver();
  }

  /** For a server whose versions may have nothing to do with ours. */
  private startOver(): void {
    this.canResume = false;
    this.needsConsistentList = this.version !== undefined;
    this.step?.abort();
  }

  private interruptWatch(): void {
    if (this.step?.kind === "watch") this.step.abort();
  }

  private scope(signal: AbortSignal): Scope & { readonly signal: AbortSignal } {
    const { namespace, labelSelector, fieldSelector } = this.options;
    return { namespace, labelSelector, fieldSelector, signal };
  }
}

/** Whether a watch from the same version would fail at the same place. */
function endsResuming(error: unknown): boolean {
  return isFault(error, "expired", "version-too-large", "malformed");
}
