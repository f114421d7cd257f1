// What `forward` tells `portolan explain --trace`.
import type { ExchangeResult } from "../../client/connection.ts";
import { RCODES } from "../../dns/codes.ts";
import { formatName } from "../../dns/name.ts";
import type { Failure, Reply } from "../../server/outcome.ts";
import { ruleStep, type TraceEvent } from "../../server/trace-steps.ts";
import type { ForwardRule } from "./options.ts";
import type { Upstream } from "./upstream.ts";

export function upstreamsStep({ at, from }: ForwardRule, upstreams: readonly Upstream[]): TraceEvent {
  return ruleStep("forward", at, `sends ${formatName(from)} to ${upstreams.map(({ label }) => label).join(" ")}`);
}

export function exchangeStep(upstream: string, result: ExchangeResult, tookMs: number): TraceEvent {
  const ending = result.kind === "reply" ? { rcode: RCODES.format(result.message.rcode) } : { problem: result.problem };
  return { kind: "upstream", upstream, ...ending, ms: Math.round(tookMs * 10) / 10 };
}

export function notAskedStep(
  notAsked: "failed" | "pending" | "down",
  upstream: string,
  outcome?: Reply | Failure,
): TraceEvent {
  const ending =
    outcome?.kind === "reply" ? { rcode: RCODES.format(outcome.rcode) } : { problem: problemOf(outcome, upstream) };
  return { kind: "upstream", upstream, ...ending, ms: 0, notAsked };
}

function problemOf(failure: Failure | undefined, upstream: string): string {
  // The error may name the upstream, as the step does.
  return failure?.error?.split(`${upstream}: `).at(-1) ?? "it fails its health checks";
}
