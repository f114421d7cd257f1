import { performance } from "node:perf_hooks";
import { RCODES, TYPES } from "../../dns/codes.ts";
import type { LowerName } from "../../dns/name.ts";
import type { Failure } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import type { Route } from "../../server/route.ts";
import { agesOf, blockLabel, type Flushed, type StoredAnswer } from "../../server/stored-answers.ts";
import { questionKey } from "./identical.ts";

/** RFC 9520 §3.2 asks for at least a second. This outlasts a stub resolver's immediate retries. */
export const REMEMBER_MS = 5000;
const MAX_KEY_BYTES = 512;

/** It holds parts of the query, since the whole would keep its load alive. */
export interface RecentFailure extends Pick<Query, "name" | "type" | "dnssecOk"> {
  readonly route: Route;
  readonly failure: Failure;
  /** The one that was asked last. */
  readonly upstream: string;
  readonly atMs: number;
}

/** Questions that no upstream answered, so that a retry storm costs nothing (RFC 9520). */
export class RecentFailures {
  /** Oldest first. */
  private readonly failures = new Map<string, RecentFailure>();

  constructor(public capacity: number) {}

  find(directiveId: number, query: Query): RecentFailure | undefined {
    const found = this.failures.get(`${directiveId} ${questionKey(query)}`);
    return found && performance.now() < found.atMs + REMEMBER_MS ? found : undefined;
  }

  add(directiveId: number, query: Query, failure: Failure, upstream: string): void {
    const key = `${directiveId} ${questionKey(query)}`;
    if (key.length > MAX_KEY_BYTES) return;
    const nowMs = performance.now();
    const { name, type, dnssecOk, trace } = query;
    this.failures.delete(key);
    this.failures.set(key, { name, type, dnssecOk, route: trace.route, failure, upstream, atMs: nowMs });
    this.prune(nowMs);
  }

  list(name: LowerName): StoredAnswer[] {
    const nowMs = performance.now();
    this.prune(nowMs);
    return [...this.failures.values()]
      .filter((recent) => recent.name === name)
      .map(({ type, dnssecOk, route, failure, upstream, atMs }) => ({
        kind: "failure",
        type: TYPES.format(type),
        rcode: RCODES.format(failure.rcode),
        answers: [],
        ...agesOf(atMs, REMEMBER_MS, nowMs),
        source: upstream,
        dnssecOk,
        block: blockLabel(route.zone ? [route.zone] : [], route.server, route.view),
      }));
  }

  flush(matches: (name: LowerName) => boolean, flushed: Flushed): void {
    this.prune(performance.now());
    for (const [key, { name }] of this.failures) if (matches(name) && this.failures.delete(key)) flushed.failure++;
  }

  private prune(nowMs: number): void {
    for (const [oldest, { atMs }] of this.failures) {
      if (nowMs < atMs + REMEMBER_MS && this.failures.size <= this.capacity) return;
      this.failures.delete(oldest);
    }
  }
}
