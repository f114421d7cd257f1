import { parseSocketAddress } from "../../dns/ip.ts";
import { DNS_PORT } from "../../dns/message.ts";
import type { TraceStep } from "../../server/trace-steps.ts";
import type { LookupExchange } from "../lookup/resolver.ts";
import type { Judge, Verdict } from "./evidence.ts";

// Verdicts on what the server says that it did.

/** Any other code tells nothing of the name, and so is a fault. */
const ANSWERS = ["NOERROR", "NXDOMAIN"];

interface UpstreamFault {
  readonly upstream: string;
  /** Completes "Upstream X …". */
  readonly text: string;
  readonly isSilent: boolean;
  readonly isCached: boolean;
}

/** The first fault of each upstream. */
export const upstreamFailed: Judge = ({ walk }) => {
  const verdicts = new Map<string, Verdict>();
  for (const { name, queries } of walk.steps) {
    for (const { trace = [] } of queries) {
      const rescuer = trace.findLast((step) => step.kind === "upstream" && ANSWERS.includes(step.rcode ?? ""));
      const isStale = trace.some((step) => step.kind === "cache" && step.result === "stale");
      for (const { upstream, text, isSilent, isCached } of trace.flatMap((step) => faultIn(step, name) ?? [])) {
        if (verdicts.has(upstream)) continue;
        const rescue = rescuer?.kind === "upstream" ? ` Then ${rescuer.upstream} answered.` : "";
        const rule = trace.findLast((step) => step.kind === "rule" && step.plugin === "forward");
        const mend = isSilent ? `Check that ${upstream} runs and can be reached` : `See why in the log of ${upstream}`;
        const replace = `, or replace it in forward${rule?.kind === "rule" ? ` at ${rule.at}` : ""}.`;
        verdicts.set(upstream, {
          id: "upstream-failed",
          text: `Upstream ${upstream} ${text}${rescue}${isStale ? " The cache had an expired answer." : ""}`,
          fix: `${mend}${replace}${isCached ? " Then run:" : ""}`,
          command: isCached ? `portolan cache flush ${name}` : undefined,
        });
      }
    }
  }
  return [...verdicts.values()];
};

function faultIn(step: TraceStep, name: string): UpstreamFault | undefined {
  if (step.kind === "cache" && step.result !== "miss") {
    const { source: upstream, rcode, ageSeconds } = step;
    if (ANSWERS.includes(rcode) || !parseSocketAddress(upstream, DNS_PORT)) return undefined;
    const text = `answered ${rcode} for ${name} That was ${ageSeconds} s ago, and the cache repeats it.`;
    return { upstream, text, isSilent: false, isCached: true };
  }
  if (step.kind !== "upstream" || step.upstream === "" || ANSWERS.includes(step.rcode ?? "")) return undefined;
  const { upstream, rcode, problem, notAsked } = step;
  if (notAsked === "offline") return undefined;
  const silence = notAsked === "down" ? `was passed over: ${problem}.` : `gave no answer for ${name} (${problem}).`;
  return { upstream, text: rcode ? `answered ${rcode} for ${name}` : silence, isSilent: !rcode, isCached: false };
}

export const aclDenied: Judge = ({ walk }) => {
  for (const { name, queries } of walk.steps) {
    const rule = queries.flatMap(({ trace = [] }) => trace).find(isDenial);
    if (!rule) continue;
    return {
      id: "acl-denied",
      text: `The acl rule at ${rule.at} ${rule.effect} for ${name}`,
      fix: `If this client is to be served, put an allow rule for it before ${rule.at}.`,
    };
  }
  return undefined;
};

function isDenial(step: TraceStep): step is TraceStep & { kind: "rule" } {
  return step.kind === "rule" && step.plugin === "acl" && !step.effect.startsWith("allow");
}

/** Whether one of the verdicts above tells why the query failed. */
export function hasKnownCause({ trace = [] }: LookupExchange): boolean {
  return trace.some(isCause);
}

export function isCause(step: TraceStep): boolean {
  return isDenial(step) || faultIn(step, "") !== undefined;
}

/** Where in the server a failure arose that came from no upstream. */
export function ownFailureIn({ trace = [] }: LookupExchange): Pick<Verdict, "text" | "fix"> | undefined {
  const block = trace.find((step) => step.kind === "block");
  const answer = trace.at(-1);
  if (block?.kind !== "block" || answer?.kind !== "answer") return undefined;
  if (block.zone === undefined) {
    return { text: "No block of the Corefile serves that name.", fix: "Add a block for its zone, or for the root." };
  }
  const source = answer.plugin ? `It came from the plugin ${answer.plugin}` : "No plugin took the query";
  return {
    text: `${source}${answer.problem ? `: ${answer.problem}` : ""}.`,
    fix: `Look at the block${block.at && ` at ${block.at}`}; --trace shows each step.`,
  };
}
