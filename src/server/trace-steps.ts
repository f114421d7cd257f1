// What the server did with one query, for `portolan explain --trace`. A place in a Corefile is written `FILE:LINE`.
import { formatPosition, type Position } from "../corefile/syntax.ts";
import type { Result } from "./outcome.ts";

/** In place of a code, for a query that was dropped. */
export const NO_REPLY = "NO_REPLY";

export type TraceEvent =
  /** The zone is absent if no block serves the name. */
  | {
      readonly kind: "block";
      readonly server: string;
      readonly zone?: string;
      readonly view: string;
      readonly at: string;
    }
  /** A plugin asks the server a question of its own. The steps for it follow, one deeper. */
  | { readonly kind: "lookup"; readonly plugin: string; readonly name: string; readonly type: string }
  | { readonly kind: "rule"; readonly plugin: string; readonly at: string; readonly effect: string }
  | { readonly kind: "cache"; readonly result: "miss" }
  | {
      readonly kind: "cache";
      readonly result: "hit" | "stale";
      readonly rcode: string;
      readonly ageSeconds: number;
      /** The upstream that gave the entry, as `IP:PORT`, or else the plugin. */
      readonly source: string;
    }
  | {
      readonly kind: "upstream";
      readonly upstream: string;
      /** One of these two is there. */
      readonly rcode?: string;
      readonly problem?: string;
      readonly ms: number;
      /** Set if it was not asked: the same question had just `failed`, was `pending`, it is `down`, or we are `offline`. */
      readonly notAsked?: "failed" | "pending" | "down" | "offline";
    }
  /** The plugin is empty if the query reached none. */
  | { readonly kind: "answer"; readonly plugin: string; readonly rcode: string; readonly problem?: string };

/** The depth is 0 for the client's own query. */
export type TraceStep = TraceEvent & { readonly depth: number };

/** Takes down the steps of one query. Call it as `trace.recorder?.note(…)`, so that other queries build nothing. */
export interface Recorder {
  note(event: TraceEvent): void;
  /** Notes the outcome when it is ready, with the plugin that has the query then, and passes it on. */
  noteAnswer(result: Result, trace: { readonly plugin: string }): Result;
  /** For an internal lookup. */
  deeper(): Recorder;
}

export function ruleStep(plugin: string, at: Position, effect: string): TraceEvent {
  return { kind: "rule", plugin, at: formatPosition(at), effect };
}
