// The differences that come from running Portolan here and not in the cluster. They prove nothing, either way.
import { Flag, Rcode } from "../dns/codes.ts";
import type { Message } from "../dns/message.ts";
import { isWithin, type LowerName } from "../dns/name.ts";
import type { MissingFile } from "../installation/embedded.ts";
import type { TraceStep } from "../server/trace-steps.ts";
import { type Answer, recordSet } from "./answer.ts";
import { isOfZones } from "./known.ts";
import type { Question } from "./questions.ts";

export const PLACEMENT_MEANINGS: Readonly<Record<string, string>> = {
  "upstream-not-asked": "These go to an upstream that only the Pod can name, such as the node's resolver.",
  "upstream-from-here": "These went to an upstream from this machine, which it may not reach or may answer otherwise.",
  "mounted-file": "These come from a file that only the Pod has.",
};

export interface Placement {
  readonly zones: readonly LowerName[];
  readonly missingFiles: readonly MissingFile[];
}

/** The label of what explains the difference, if anything does. Nothing explains one in the cluster's own records. */
export function placementCause(question: Question, old: Answer, now: Answer, placement: Placement): string | undefined {
  const { steps } = now;
  if (!steps || clusterPart(old, placement.zones) !== clusterPart(now, placement.zones)) return undefined;
  const upstreamStep = steps.findLast(isFromUpstream);
  if (!upstreamStep) return lacksFile(question, steps, placement.missingFiles) ? "mounted-file" : undefined;

  const wasNotAsked = upstreamStep.kind === "upstream" && upstreamStep.notAsked === "offline";
  const wasAnswered = now.reply?.rcode === Rcode.NOERROR || now.reply?.rcode === Rcode.NXDOMAIN;
  // We forward what the old server answers itself. Only an upstream that is out of reach could be such a source too.
  if (upstreamStep.depth === 0 && old.reply && isOwnAnswer(old.reply) && (wasNotAsked || wasAnswered)) {
    return lacksFile(question, [], placement.missingFiles) ? "mounted-file" : undefined;
  }
  return wasNotAsked ? "upstream-not-asked" : "upstream-from-here";
}

/** The cluster's records in a reply. A denial has one too: its SOA record. */
export function clusterPart({ reply }: Answer, zones: readonly LowerName[]): string {
  const records = reply ? [...reply.answer, ...reply.authority, ...reply.additional] : [];
  return JSON.stringify(recordSet(records.filter((record) => isOfZones(record, zones))));
}

function isFromUpstream(step: TraceStep): boolean {
  return step.kind === "upstream" || (step.kind === "cache" && step.result !== "miss" && step.source.includes(":"));
}

/** What a resolver has given keeps its RA flag, through a cache too. */
function isOwnAnswer({ flags }: Message): boolean {
  return (flags & (Flag.AA | Flag.RA)) === Flag.AA;
}

/** Whether the plugin that answered lacks a file. If none answered, any plugin of the block may have let it pass. */
function lacksFile({ name }: Question, steps: readonly TraceStep[], missing: readonly MissingFile[]): boolean {
  const sources = steps.flatMap((step) => (step.kind === "answer" ? step.plugin : "source" in step ? step.source : []));
  return missing.some(
    ({ plugin, zones }) =>
      zones.some((zone) => isWithin(name, zone)) && (sources.includes(plugin) || sources.every((each) => each === "")),
  );
}
