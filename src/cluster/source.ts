import { unlessAborted } from "../scheduling/waiting.ts";
import type { ClusterIndex } from "./cluster-index.ts";

/** Which part of a cluster an index holds. */
export interface Selection {
  /** A label selector on Services, ServiceImports, EndpointSlices and Pods. */
  readonly labels: string;
  readonly namespaceLabels: string;
  readonly endpoints: boolean;
  readonly pods: boolean;
  /** Names an endpoint without a hostname after its Pod. */
  readonly podNames: boolean;
  /** ServiceImports and their slices. Never false, so that a snapshot from before it existed has the same selection. */
  readonly imports?: true;
  /** Under `isolate`: the label of Namespaces that says whose they are, or empty. */
  readonly tenantLabel?: string;
}

export interface Watch {
  /** As in a role: `endpointslices`. */
  readonly resource: string;
  readonly isFailing: boolean;
}

/** Fills an index and keeps it current. The index is `starting` until the source has synced it. */
export interface ClusterSource {
  readonly index: ClusterIndex;
  /** The last time, on the clock of `performance.now()`, at which all of the index was known to be current. */
  confirmedAtMs(): number;
  /** The resources that it follows on an API server, if it has one. */
  watches?(): readonly Watch[];
  /** What the index still lacks and why, to follow "waiting for". */
  awaited(): string;
  close(): void | Promise<void>;
}

/** Resolves once `isReady` holds, which is asked at each change of state. Rejects if `signal` is aborted first. */
export function untilState(index: ClusterIndex, isReady: () => boolean, signal: AbortSignal): Promise<void> {
  let unsubscribe = (): void => {};
  const reached = new Promise<void>((resolve) => {
    if (isReady()) resolve();
    else unsubscribe = index.onChange(({ type }) => type === "state" && isReady() && resolve());
  });
  return unlessAborted(signal, reached).finally(() => unsubscribe());
}
