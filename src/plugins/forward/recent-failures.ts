import type { Failure } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";
import { repeatKey } from "./question-key.ts";

/** RFC 9520 §3.2 asks for at least a second. This outlasts a stub resolver's immediate retries. */
const REMEMBER_MS = 5000;
const MAX_ENTRIES = 2000;
const MAX_KEY_BYTES = 512;

/** Questions that no upstream answered, so that a retry storm costs nothing (RFC 9520). */
export class RecentFailures {
  /** Oldest first. */
  private readonly entries = new Map<string, { readonly failure: Failure; readonly untilMs: number }>();

  find(query: Query): Failure | undefined {
    if (this.entries.size === 0) return undefined;
    this.trim();
    return this.entries.get(repeatKey(query))?.failure;
  }

  add(query: Query, failure: Failure): void {
    const key = repeatKey(query);
    if (key.length > MAX_KEY_BYTES) return;
    this.entries.delete(key);
    this.entries.set(key, { failure, untilMs: performance.now() + REMEMBER_MS });
    this.trim();
  }

  clear(): void {
    this.entries.clear();
  }

  private trim(): void {
    const nowMs = performance.now();
    for (const [key, { untilMs }] of this.entries) {
      if (untilMs > nowMs && this.entries.size <= MAX_ENTRIES) return;
      this.entries.delete(key);
    }
  }
}
