import { Rcode } from "../../dns/codes.ts";
import type { Handler } from "../../server/handler.ts";
import { failure } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import { forward } from "./index.ts";
import type { ForwardOptions, ForwardRule } from "./options.ts";
import { RuleTable } from "./rule-table.ts";

const PROBLEM = "out of reach from here";

/** `forward` for a server that runs outside its Pod. A query for a directive that it may not use is sent nowhere. */
export function forwardOnly(
  mayUse: (rule: ForwardRule) => boolean,
  unsent: Handler = () => failure(Rcode.SERVFAIL),
): Plugin<ForwardOptions> {
  return {
    ...forward,
    async create(rules, context) {
      const rows = rules.map((rule, position) => ({ rule, position, isUsed: mayUse(rule) }));
      const table = await RuleTable.of(rows, context.signal);
      const used = await forward.create?.(rules.filter(mayUse), context);
      return (next) => {
        const send = used?.(next) ?? next;
        return (query) => {
          const row = table.find(query.name);
          if (!row || row.isUsed) return send(query);
          const upstream = row.rule.to.map(({ token }) => token.text).join(" ");
          query.trace.recorder?.note({ kind: "upstream", upstream, problem: PROBLEM, ms: 0, notAsked: "offline" });
          return unsent(query);
        };
      };
    },
  };
}
