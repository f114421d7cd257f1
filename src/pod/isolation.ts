// What the server's traces tell of `isolate`.
import { queriesOf, type Walk } from "./lookup/walk.ts";

export interface Isolation {
  /** The line of `isolate`. */
  readonly at: string;
  /** Completes "The client sees …". */
  readonly sees: string;
  readonly isKnownClient: boolean;
  /** Those that the queries led into. They need not exist. */
  readonly hiddenNamespaces: readonly string[];
}

/** Undefined if no query met it. */
export function isolationIn(walk: Walk): Isolation | undefined {
  const steps = queriesOf(walk).flatMap(({ trace = [] }) => trace);
  const rules = steps.flatMap((step) => (step.kind === "rule" && step.plugin === "isolate" ? step : []));
  const after = (start: string): string[] =>
    rules.flatMap(({ effect }) => (effect.startsWith(start) ? effect.slice(start.length) : []));
  const [sees] = after("the client sees ");
  if (!rules[0] || !sees) return undefined;
  const hiddenNamespaces = after("hides the Namespace ");
  return { at: rules[0].at, sees, isKnownClient: !sees.endsWith("no known Pod"), hiddenNamespaces };
}
