import { setImmediate as nextTurn } from "node:timers/promises";
import type { ClusterIndex } from "./cluster-index.ts";

/** Which part of a cluster an index holds. */
export interface Selection {
  /** A label selector on Services, EndpointSlices and Pods. */
  readonly labels: string;
  readonly namespaceLabels: string;
  readonly endpoints: boolean;
  readonly pods: boolean;
  /** Names an endpoint without a hostname after its Pod. */
  readonly podNames: boolean;
}

/** Fills an index and keeps it current. */
export interface Source {
  readonly index: ClusterIndex;
  /** The last time, on the clock of `Date.now()`, at which all of the index was known to be current. */
  confirmedAtMs(): number;
  /** Resolves once the index is no longer `starting`, which the timeout brings about if nothing else does. */
  start(timeoutMs: number): Promise<void>;
  /** Called when a configuration that uses this source begins to serve. */
  refresh?(): Promise<void>;
  close(): void | Promise<void>;
}

/** Resolves to false if the index is still `starting` after the timeout. */
export function untilStarted(index: ClusterIndex, timeoutMs: number): Promise<boolean> {
  return new Promise((resolve) => {
    if (index.state !== "starting") return resolve(true);
    const timer = setTimeout(finish, timeoutMs, false);
    const unsubscribe = index.onChange(({ type }) => type === "state" && finish(true));
    function finish(hasStarted: boolean): void {
      clearTimeout(timer);
      unsubscribe();
      resolve(hasStarted);
    }
  });
}

/** How long bulk work may keep the thread from queries. */
const TURN_MS = 0.5;

/** Does `work` on each item, and lets queries in between. */
export async function inTurns<Item>(items: Iterable<Item>, work: (item: Item) => unknown): Promise<void> {
  let turnEndsAt = performance.now() + TURN_MS;
  for (const item of items) {
    work(item);
    if (performance.now() < turnEndsAt) continue;
    await nextTurn();
    turnEndsAt = performance.now() + TURN_MS;
  }
}
