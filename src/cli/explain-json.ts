import { formatRecord } from "../dns/record-text.ts";
import { countQueries, type Walk, type WalkStep } from "../pod/lookup/walk.ts";
import type { Investigation } from "../pod/pod-lookup.ts";
import type { Verdicts } from "../pod/verdicts/index.ts";
import { madeUpIn } from "../pod/verdicts/made-up.ts";
import type { ExplainView } from "./explain-text.ts";

/** Field by field, because scripts rely on these. */
export function asJson(investigation: Investigation, verdicts: Verdicts, { withTraces, suggest }: ExplainView): object {
  const {
    walk,
    probe,
    resolver,
    config,
    types,
    nameservers,
    route,
    replicas,
    warnings,
    omissions = [],
  } = investigation;
  const [{ id: result }] = verdicts;
  const stepsOf = (one: Walk | undefined): object[] => one?.steps.map((step) => stepAsJson(step, withTraces)) ?? [];
  return {
    name: walk.name,
    types,
    resolver: resolver.name,
    nameservers,
    searches: config.searches.map((domain) => domain || "."),
    ndots: config.ndots,
    route,
    result,
    ...foundIn(result === "found" ? walk : { addresses: [], records: [] }),
    madeUp: madeUpIn(investigation),
    queries: countQueries(walk.steps),
    steps: stepsOf(walk),
    probes: stepsOf(probe),
    replicas: replicas?.map(({ replica, walk }) => ({
      replica,
      result: walk.result,
      ...foundIn(walk),
      steps: stepsOf(walk),
    })),
    verdicts: verdicts.map(({ id, text, fix, command, yaml }) => ({
      id,
      text,
      fix: command ? `${fix} ${suggest(command)}` : fix,
      yaml,
    })),
    warnings: [...warnings, ...omissions],
  };
}

function foundIn({ addresses, records }: Pick<Walk, "addresses" | "records">): object {
  return { addresses, answers: records.map(formatRecord) };
}

function stepAsJson(step: WalkStep, withTraces: boolean): object {
  const { name, outcome, aliases, action, ms, queries } = step;
  const rounded = (value: number): number => Number(value.toFixed(1));
  return {
    name,
    outcome,
    ...foundIn(step),
    aliases,
    action,
    ms: rounded(ms),
    queries: queries.map(({ server, type, transport, outcome, ms, trace }) => ({
      server,
      type,
      transport,
      outcome,
      ms: rounded(ms),
      trace: withTraces ? trace : undefined,
    })),
  };
}
