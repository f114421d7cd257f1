import { Rcode, RecordType } from "../../dns/codes.ts";
import { type LowerName, lowerName, MAX_NAME_BYTES, type Name } from "../../dns/name.ts";
import { record } from "../../dns/record.ts";
import type { Counter } from "../../metrics/series.ts";
import type { Handler } from "../../server/handler.ts";
import { andThen, type Outcome, type Reply, type Result } from "../../server/outcome.ts";
import type { Query } from "../../server/query.ts";

/** `query` is the client's first try, below `path[0]`. Makes its other tries for it, until one ends the search. */
export function walkSearchPath(query: Query, path: readonly LowerName[], next: Handler, successes: Counter): Result {
  const stem = query.askedName.slice(0, -(path[0] as LowerName).length);
  const later = path.slice(1).filter((suffix) => stem.length + suffix.length <= MAX_NAME_BYTES);

  function judge(outcome: Outcome, first: Outcome): Result {
    // A client that signs its queries would believe no other reply, and makes its further tries itself.
    if (outcome.kind === "reply" && outcome.wire) return outcome;
    if (outcome.kind === "reply" && outcome.rcode !== Rcode.NXDOMAIN) {
      successes.add();
      return withAlias(query, outcome);
    }
    const isMiss = outcome.kind === "reply" || (outcome.kind === "failure" && outcome.error === undefined);
    if (!isMiss) return outcome;
    const suffix = later.shift();
    if (!suffix) return first;
    return andThen(next(query.withName((stem + suffix) as Name)), (following) => judge(following, first));
  }

  return andThen(next(query), (first) => judge(first, first));
}

/** The client accepts only records that it can reach from the name that it asked for. */
function withAlias({ name, askedName }: Query, reply: Reply): Reply {
  const [first] = reply.answer;
  // A chain that begins at the asked name needs no help, and a second CNAME there would break it.
  if (!first || reply.answer.some((one) => lowerName(one.name) === name)) return reply;
  return reply.with({ answer: [record(askedName, RecordType.CNAME, first.ttl, first.name), ...reply.answer] });
}
