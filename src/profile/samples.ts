import type { Runtime } from "node:inspector";

export type Frame = Pick<Runtime.CallFrame, "functionName" | "url" | "lineNumber" | "columnNumber">;

export interface Sample {
  /** The innermost call comes first. */
  readonly stack: readonly Frame[];
  readonly value: number;
  /** Absent for what belongs to no thread that serves. */
  readonly thread?: number | null;
}

/** One quantity of a profile. */
export interface Measure {
  /** In Go's words, which tools know. */
  readonly type: "cpu" | "inuse_space" | "alloc_space";
  readonly unit: "nanoseconds" | "bytes";
  readonly samples: readonly Sample[];
}

/** The names of what no function accounts for. As in V8, they are in brackets. */
export const REMAINDERS = {
  native: "(native)",
  otherThreads: "(other threads)",
  olderObjects: "(older objects)",
  buffers: "(buffers)",
} as const;

export function remainder(kind: keyof typeof REMAINDERS, value: number): Sample {
  return { stack: [{ functionName: REMAINDERS[kind], url: "", lineNumber: -1, columnNumber: -1 }], value };
}

export function inThread(thread: number | null, samples: readonly Sample[]): Sample[] {
  return samples.map((sample) => ({ ...sample, thread }));
}

export function totalOf(samples: readonly Sample[]): number {
  return samples.reduce((total, { value }) => total + value, 0);
}

/** A sample for each call below the root of one of V8's trees that has a value of its own. */
export function flatten<Node extends { readonly callFrame: Frame }>(
  root: Node,
  childrenOf: (node: Node) => readonly Node[],
  ownValueOf: (node: Node) => number,
): Sample[] {
  const samples: Sample[] = [];
  const visit = (node: Node, callers: readonly Frame[]): void => {
    const stack = [node.callFrame, ...callers];
    const value = ownValueOf(node);
    if (value > 0) samples.push({ stack, value });
    for (const child of childrenOf(node)) visit(child, stack);
  };
  for (const child of childrenOf(root)) visit(child, []);
  return samples;
}

/** One after the other, so that a pause in one thread leaves the others serving. */
export async function mapInOrder<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  for (const item of items) results.push(await work(item));
  return results;
}
