// The differences that come from running Portolan here and not in the cluster. They prove nothing, either way.
import { isFailure } from "../client/reply.ts";
import { Flag, Rcode } from "../dns/codes.ts";
import type { Message } from "../dns/message.ts";
import { isWithin, type LowerName } from "../dns/name.ts";
import type { MissingFile } from "../installation/embedded.ts";
import type { TraceStep } from "../server/trace-steps.ts";
import { type Answers, clusterPart } from "./answer.ts";
import type { Question } from "./questions.ts";

export const PLACEMENT_MEANINGS: Readonly<Record<string, string>> = {
  "upstream-not-asked": "These go to an upstream that only the Pod can name, such as the node's resolver.",
  "upstream-from-here": "These went to an upstream from this machine, which it may not reach or may answer otherwise.",
  "mounted-file": "These come from a file that only the Pod has.",
  "remote-zone": "These come from etcd, or from a zone that secondary copies, and only the Pod may fetch them.",
};

/** How Portolan in this process differs from one in the Pod. */
export interface Placement {
  readonly missingFiles: readonly MissingFile[];
  /** Those whose records lie on servers that it does not ask. */
  readonly remotePlugins?: readonly string[] | undefined;
  /** Whether it runs on the Corefile of `-conf`, which may lack what the old server's has. */
  readonly hasOtherCorefile: boolean;
  /** Whether the old server runs on this machine too. */
  readonly isBesideOld: boolean;
}

/** The label of what explains the difference, if anything does. Nothing explains one in the cluster's own records. */
export function placementCause(
  question: Question,
  [old, candidate]: Answers,
  clusterZones: readonly LowerName[],
  { missingFiles, remotePlugins = [], hasOtherCorefile, isBesideOld }: Placement,
): string | undefined {
  const { steps } = candidate;
  if (!steps) return undefined;
  if (missingFiles.some(({ type, zones }) => type === question.type && zones.includes(question.name))) {
    return "mounted-file";
  }
  if (clusterPart(old, clusterZones) !== clusterPart(candidate, clusterZones)) return undefined;
  if (sourcesIn(steps).some((source) => remotePlugins.includes(source))) return "remote-zone";
  const lacking = missingFiles.filter(
    ({ type, zones }) => !type && zones.some((zone) => isWithin(question.name, zone)),
  );
  const upstreamStep = steps.findLast(isFromUpstream);
  if (!upstreamStep) return lacking.some(({ plugin }) => mayHaveDecided(plugin, steps)) ? "mounted-file" : undefined;

  const wasNotAsked = upstreamStep.kind === "upstream" && upstreamStep.notAsked === "offline";
  const wasAnswered = candidate.reply !== undefined && !isFailure(candidate.reply);
  // An upstream tells both the same, so it is the Corefiles that differ.
  if (wasAnswered && hasOtherCorefile && isBesideOld) return undefined;
  // It may be a zone's own server, whose answers look like the old server's own.
  const isOutOfReach = !wasNotAsked && !wasAnswered && !hasOtherCorefile;
  if (upstreamStep.depth === 0 && old.reply && isOwnAnswer(old.reply) && !isOutOfReach) {
    return lacking.length > 0 ? "mounted-file" : undefined;
  }
  return wasNotAsked ? "upstream-not-asked" : "upstream-from-here";
}

function isFromUpstream(step: TraceStep): boolean {
  // A cache entry's source is a plugin's name, or an upstream's IP:PORT.
  return step.kind === "upstream" || (step.kind === "cache" && step.result !== "miss" && step.source.includes(":"));
}

/** What a resolver has given keeps its RA flag, through a cache too. */
function isOwnAnswer({ flags, rcode }: Message): boolean {
  return !(flags & Flag.RA) && (Boolean(flags & Flag.AA) || rcode === Rcode.REFUSED);
}

/** Whether the plugin answered. If none did, any plugin of the block may have let the query pass. */
function mayHaveDecided(plugin: string, steps: readonly TraceStep[]): boolean {
  const sources = sourcesIn(steps);
  return sources.includes(plugin) || sources.every((each) => each === "");
}

/** The plugins that answered, now or for an entry of the cache. */
function sourcesIn(steps: readonly TraceStep[]): string[] {
  return steps.flatMap((step) => (step.kind === "answer" ? step.plugin : "source" in step ? step.source : []));
}
