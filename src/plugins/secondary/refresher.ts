import { performance } from "node:perf_hooks";
import { MAX_DURATION_MS } from "../../corefile/arguments.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import type { Logger } from "../../log/logger.ts";
import { guardMemory } from "../../memory/guard.ts";
import { formatDuration } from "../../text/duration.ts";
import { messageOf } from "../../text/printable.ts";
import type { Checked } from "./check-queue.ts";
import { type Copy, isComparable, renew, type Source, type Wanted } from "./copy.ts";

const FIRST_RETRY_MS = 250;
const MAX_FIRST_RETRY_MS = 10_000;
const REFRESH_JITTER_MS = 5000;
const RETRY_JITTER_MS = 2000;
/** From the start of one check to that of the next, however many NOTIFYs come. */
const MIN_SPACING_MS = 100;

/** The catalog that a zone belongs to, and its id there. */
export interface Membership {
  readonly catalog: LowerName;
  readonly id: string;
}

export interface RefresherOwner {
  readonly log: Logger;
  /** The zone's `copy` is another. `sender` is the primary's address, if it comes from a transfer. */
  onCopy(zone: Refresher, sender?: string): void;
}

/** Keeps one zone current by the timers of its SOA (RFC 1034 §4.3.5) and by NOTIFY (RFC 1996), one check at a time. */
export class Refresher implements Checked, Wanted {
  copy: Copy | undefined;
  private isActive = false;
  private running: AbortController | undefined;
  /** The check that is running may have read the serial before the change that a NOTIFY tells of. */
  private isNotified = false;
  private begunAtMs = Number.NEGATIVE_INFINITY;
  private failures = 0;
  private nextCheck: NodeJS.Timeout | undefined;
  private expiry: NodeJS.Timeout | undefined;

  constructor(
    readonly origin: LowerName,
    readonly source: Source,
    /** Undefined for a zone that the Corefile names. */
    readonly membership: Membership | undefined,
    private readonly owner: RefresherOwner,
  ) {}

  get isCatalog(): boolean {
    return this.source.memberZones !== undefined && !this.membership;
  }

  start(): void {
    if (this.isActive) return;
    this.isActive = true;
    this.enqueue();
  }

  stop(): void {
    this.isActive = false;
    this.running?.abort();
    this.source.queue.remove(this);
    clearTimeout(this.nextCheck);
    clearTimeout(this.expiry);
  }

  checkSoon(): void {
    if (!this.isActive || this.isNotified) return;
    this.isNotified = true;
    if (!this.running) this.checkIn(0);
  }

  async check(): Promise<unknown> {
    const running = new AbortController();
    let stopGuarding: (() => void) | undefined;
    // In a small container each guard begins with a collection, which thousands of members must not repeat one by one.
    const onLarge = () => (stopGuarding ??= guardMemory((shortage) => running.abort(shortage)));
    clearTimeout(this.nextCheck);
    this.running = running;
    this.isNotified = false;
    this.begunAtMs = performance.now();
    try {
      const { copy, sender } = await renew(this, this.copy, this.owner.log, { signal: running.signal, onLarge });
      if (this.isActive) this.succeed(copy, sender);
      return undefined;
    } catch (problem) {
      if (this.isActive) this.fail(messageOf(problem));
      return problem;
    } finally {
      this.running = undefined;
      stopGuarding?.();
    }
  }

  private succeed(copy: Copy, sender: string | undefined): void {
    clearTimeout(this.expiry);
    this.failures = 0;
    this.copy = copy;
    this.checkIn(copy.refreshMs + Math.random() * REFRESH_JITTER_MS);
    this.owner.onCopy(this, sender);
  }

  private fail(problem: string): void {
    const { copy, owner } = this;
    const zone = formatName(this.origin);
    if (copy && !copy.isExpired) this.expireInTime(copy);
    if (isComparable(copy, this)) {
      owner.log.warning(`Failed to refresh ${zone}, retrying in ${formatDuration(copy.retryMs)}: ${problem}`);
      this.checkIn(copy.retryMs + Math.random() * RETRY_JITTER_MS);
    } else {
      const waitMs = Math.min(FIRST_RETRY_MS * 2 ** this.failures++, MAX_FIRST_RETRY_MS);
      owner.log.warning(`All '${zone}' masters failed to transfer, retrying in ${formatDuration(waitMs)}: ${problem}`);
      this.checkIn(waitMs);
    }
  }

  /** Only after a failure, so that a zone whose EXPIRE is shorter than its REFRESH lives between its checks. */
  private expireInTime(copy: Copy): void {
    clearTimeout(this.expiry);
    const leftMs = copy.confirmedAtMs + copy.expireMs - performance.now();
    if (leftMs > 0) {
      this.expiry = after(leftMs, () => this.expireInTime(copy));
      return;
    }
    this.copy = { ...copy, isExpired: true };
    this.owner.log.error(`Zone ${formatName(this.origin)} is expired`);
    this.owner.onCopy(this);
  }

  private checkIn(waitMs: number): void {
    clearTimeout(this.nextCheck);
    const spacingMs = this.begunAtMs + MIN_SPACING_MS - performance.now();
    this.nextCheck = after(this.isNotified ? Math.max(0, spacingMs) : waitMs, () => this.enqueue());
  }

  /** A catalog's many members hold up neither the catalog nor a zone that is known to have changed. */
  private enqueue(): void {
    this.source.queue.add(this, this.isNotified || !this.membership);
  }
}

function after(waitMs: number, work: () => void): NodeJS.Timeout {
  return setTimeout(work, Math.min(waitMs, MAX_DURATION_MS)).unref();
}
