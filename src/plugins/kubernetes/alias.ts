import { Flag } from "../../dns/codes.ts";
import type { Name } from "../../dns/name.ts";
import { lookUp } from "../../server/handler.ts";
import { andThen, type Records, type Result } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";

/** Answers with `chain` and whatever its target has. As in CoreDNS it is NOERROR however that lookup ends. */
export function followOutside(query: Query, chain: Records, target: Name): Result {
  return andThen(lookUp(query, target, query.type), (outcome) =>
    outcome.kind === "reply"
      ? query.reply({ flags: Flag.AA | (outcome.flags & Flag.TC), answer: [...chain, ...outcome.answer] })
      : query.answer(chain),
  );
}
