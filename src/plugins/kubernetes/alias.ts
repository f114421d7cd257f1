import { Flag, Rcode } from "../../dns/codes.ts";
import type { Name } from "../../dns/name.ts";
import { lookUp } from "../../server/handler.ts";
import { andThen, type Records, type Reply, type Result } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";

/** Answers with `chain` and whatever its target has. As in CoreDNS it is NOERROR however that lookup ends. */
export function followOutside(query: Query, chain: Records, target: Name): Result {
  return andThen(lookUp(query, target, query.type), (outcome) =>
    outcome.kind === "reply"
      ? query.reply({ flags: Flag.AA | (outcome.flags & Flag.TC), answer: [...chain, ...outcome.answer] })
      : query.answer(chain),
  );
}

/**
 * For a target in the cluster's zone that the cluster lacks. The code speaks of the target (RFC 6604 §3), so it is
 * denied only if nothing else has it either: `rewrite`, `hosts` or another block may.
 */
export function followUnknown(query: Query, chain: Records, target: Name, denial: Reply): Result {
  return andThen(lookUp(query, target, query.type), (outcome) => {
    if (outcome.kind !== "reply") return query.reply({ rcode: Rcode.SERVFAIL, flags: Flag.AA, answer: chain });
    if (outcome.rcode === Rcode.NXDOMAIN) return denial.with({ answer: chain });
    const flags = query.replyFlags(Flag.AA | (outcome.flags & Flag.TC));
    return outcome.with({ flags, answer: [...chain, ...outcome.answer] });
  });
}
