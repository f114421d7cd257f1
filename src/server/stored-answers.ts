import { formatName, type LowerName } from "../dns/name.ts";
import type { Awaitable } from "../scheduling/waiting.ts";
import { capability } from "./capabilities.ts";
import type { Query } from "./query.ts";

export interface StoredAnswer {
  /** A `failure` is a cached SERVFAIL, or a question that `forward` remembers no upstream to have answered. */
  readonly kind: "answer" | "denial" | "failure";
  readonly type: string;
  readonly rcode: string;
  readonly answers: readonly string[];
  readonly ageSeconds: number;
  /** Below 0 once it has expired, when only `serve_stale` would use it. */
  readonly remainingSeconds: number;
  /** The upstream that gave it, or else the plugin. */
  readonly source: string;
  readonly dnssecOk: boolean;
  /** The server block, as in `.:53`, with its view in brackets if it has one. */
  readonly block: string;
}

export type Flushed = Record<StoredAnswer["kind"], number>;

/** What a plugin keeps of earlier queries, for `portolan cache`. */
export interface StoredAnswers {
  /** Those that a query could get now. */
  list(name: LowerName): Awaitable<StoredAnswer[]>;
  /** Removes all that tells of a matching name, and adds it to `flushed`. */
  flush(matches: (name: LowerName) => boolean, flushed: Flushed): Awaitable<void>;
}

export const STORED_ANSWERS = capability<StoredAnswers>("stored answers");

/** Gives the name under which a block would ask the question further on, and so store its answer. */
export const RENAMER = capability<(query: Query) => LowerName>("renaming");

/** `listener` is a label such as `dns://:53`. */
export function blockLabel(zones: readonly LowerName[], listener: string, view: string): string {
  const port = listener.slice(listener.lastIndexOf(":"));
  const more = zones.length > 1 ? ` and ${zones.length - 1} more` : "";
  return `${zones[0] ? formatName(zones[0]) : ""}${port}${more}${view && ` (${view})`}`;
}

export function agesOf(
  storedAtMs: number,
  lifetimeMs: number,
  nowMs: number,
): Pick<StoredAnswer, "ageSeconds" | "remainingSeconds"> {
  const remainingMs = storedAtMs + lifetimeMs - nowMs;
  return {
    ageSeconds: Math.floor((nowMs - storedAtMs) / 1000),
    remainingSeconds: remainingMs > 0 ? Math.ceil(remainingMs / 1000) : Math.floor(remainingMs / 1000),
  };
}
