// A denial that may be wrong in a moment must not be cached by the client. Its TTL is taken away last of all, since
// `cache` and `rewrite` would raise it again, and after `fallthrough` the denial is another plugin's.
import { Rcode, RecordType } from "../../dns/codes.ts";
import { hasType, withTtl } from "../../dns/record.ts";
import type { Middleware } from "../../server/handler.ts";
import { mapReply, type Reply } from "../../server/outcome.ts";
import type { Query, Trace } from "../../server/query.ts";

const provisional = new WeakSet<Trace>();

export function markProvisional({ trace }: Query): void {
  while (trace.parent) trace = trace.parent;
  provisional.add(trace);
}

export const withoutProvisionalTtls: Middleware = (next) => (query) =>
  mapReply(next(query), (reply) =>
    provisional.has(query.trace) && denies(reply, query) ? reply.mapRecords((record) => withTtl(record, 0)) : reply,
  );

/** A chain of aliases that ends in nothing counts too. */
function denies({ rcode, answer }: Reply, { type }: Query): boolean {
  return rcode !== Rcode.NOERROR || (type === RecordType.ANY ? answer.length === 0 : !hasType(answer, type));
}
