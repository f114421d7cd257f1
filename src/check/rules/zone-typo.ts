import type { Complaint, Token } from "../../corefile/syntax.ts";
import type { LowerName } from "../../dns/name.ts";
import { IN_ADDR_ARPA, IP6_ARPA } from "../../dns/reverse.ts";
import { quote } from "../../text/printable.ts";
import { type Slip, slipBetween } from "../slips.ts";
import { zoneOfReplacement } from "./rewrite-scope.ts";
import { rewritesOf } from "./rewriting.ts";
import { builtInDirectives, holds, type Survey, USUAL_CLUSTER_ZONE } from "./survey.ts";
import { describeZone, lineage } from "./zones.ts";

const WELL_KNOWN = [IN_ADDR_ARPA, IP6_ARPA, USUAL_CLUSTER_ZONE];
/** More clusters than this are named by a scheme, and then differ by little on purpose. */
const MAX_CLUSTER_ZONES = 8;
/** A shorter word is one slip away from too many others. */
const MIN_WORD_LETTERS = 4;

export function* zoneTypo(survey: Survey): Iterable<Complaint> {
  const { blocks, clusterZones } = survey;
  const ownZones = clusterZones.length <= MAX_CLUSTER_ZONES ? clusterZones : [];
  const judge = (token: Token, zone: LowerName | undefined): Complaint[] => {
    if (!zone || holds(WELL_KNOWN, zone)) return [];
    const candidates = holds(clusterZones, zone) ? WELL_KNOWN : [...WELL_KNOWN, ...ownZones];
    for (const written of lineage(zone).map(describeZone)) {
      const meant = candidates.find((candidate) => isTypo(written, candidate));
      if (!meant) continue;
      const problem = `${quote(written)} is one slip away from ${describeZone(meant)}, and holds none of its names`;
      return [{ at: token, rule: "zone-typo", problem, suggestion: `write "${describeZone(meant)}"` }];
    }
    return [];
  };

  for (const block of blocks) {
    for (const { token, zone } of block.keys) yield* judge(token, zone);
    for (const line of builtInDirectives(block).flatMap((directive) => [directive, ...directive.options])) {
      for (const { token, zones } of survey.zoneWordsIn(line)) yield* judge(token, zones[0]);
    }
    // Only the new name: a rule may well be there to mend what clients misspell.
    for (const { match } of rewritesOf(block)) {
      if (match?.replacement) yield* judge(match.replacement, zoneOfReplacement(match.replacement));
    }
  }
}

function isTypo(written: string, zone: LowerName): boolean {
  const meant = describeZone(zone);
  const slip = slipBetween(written, meant);
  if (!slip) return false;
  return zone === IN_ADDR_ARPA || zone === IP6_ARPA || !namesSibling(slip, meant, zone === USUAL_CLUSTER_ZONE);
}

/** Clusters that forward to each other have names like cluster2.local, clusterb.local and prod-b.local. */
function namesSibling({ at, added, removed }: Slip, meant: string, isUsual: boolean): boolean {
  const [before = "", after = ""] = [/[^.-]*$/.exec(meant.slice(0, at))?.[0], /^[^.-]*/.exec(meant.slice(at))?.[0]];
  const endsFirstLabel = at + removed.length === meant.indexOf(".");
  if (/\d/.test(added + removed)) return endsFirstLabel || !isUsual;
  if (removed === "") return endsFirstLabel && added !== meant[at - 1];
  return !isUsual && (endsFirstLabel || before.length + after.length < MIN_WORD_LETTERS);
}
