import { CLASSES, TYPES } from "../../dns/codes.ts";
import type { LowerName } from "../../dns/name.ts";
import {
  andThen,
  type Failure,
  failure,
  mapReply,
  type Outcome,
  type Reply,
  type Result,
} from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { echoedOptions } from "../../server/response.ts";
import { RENAMER } from "../../server/stored-answers.ts";
import { ruleStep } from "../../server/trace-steps.ts";
import { editRelayed } from "../../server/transfer.ts";
import { parseRewrites, type RewriteOptions } from "./parse.ts";
import type { Edit, Rewrite } from "./rule.ts";

export const rewrite: Plugin<RewriteOptions> = {
  name: "rewrite",
  isRepeatable: true,
  parse: parseRewrites,
  create({ steps, localCodes }, context) {
    context.provide(RENAMER, (query) => rewrittenName(query, steps));
    return (next) => (asked) => {
      let query = asked;
      let edits: Edit[] | undefined;
      for (const step of steps) {
        const change = step.rule(query);
        if (!change) continue;
        query.trace.recorder?.note(ruleStep("rewrite", step.at, effectOf(step.field, change)));
        if ("kind" in change) return change;
        query = change.query;
        edits ??= [];
        if (change.edit) edits.push(change.edit);
        if (step.stops) break;
      }
      if (!edits) return next(query);
      query.trace.rewritten = query;
      if (query.edns !== asked.edns) edits.push(echoOptions(query, localCodes));
      return editOutcome(next(query), query, edits);
    };
  },
};

function rewrittenName(asked: Query, steps: RewriteOptions["steps"]): LowerName {
  let query = asked;
  for (const { rule, stops } of steps) {
    const change = rule(query);
    if (change && "query" in change) query = change.query;
    if (change && stops) break;
  }
  return query.name;
}

function effectOf(field: RewriteOptions["steps"][number]["field"], change: Rewrite | Failure): string {
  if ("kind" in change) return `fails: ${change.error}`;
  const { nameText, type, queryClass } = change.query;
  if (field === "name") return `changes the name to ${nameText}`;
  if (field === "type") return `changes the type to ${TYPES.format(type)}`;
  if (field === "class") return `changes the class to ${CLASSES.format(queryClass)}`;
  return field === "edns0" ? "changes the EDNS options" : `may change the reply's ${field.toUpperCase()}`;
}

/** The server would echo the options that the client sent; as in CoreDNS, it is the rewritten ones that come back. */
function echoOptions(query: Query, localCodes: ReadonlySet<number>): Edit {
  return (reply) => {
    if (reply.options) return reply;
    const echoed = new Set(echoedOptions(query.options));
    return reply.with({ options: query.options.filter((option) => echoed.has(option) || localCodes.has(option.code)) });
  };
}

function editOutcome(result: Result, query: Query, edits: readonly Edit[]): Result {
  const edited = (reply: Reply): Result => edits.reduceRight<Result>((sofar, edit) => mapReply(sofar, edit), reply);
  return andThen(result, (outcome) => {
    if (outcome.kind === "reply") return edited(outcome);
    if (outcome.kind === "transfer") editRelayed(outcome, edited);
    if (outcome.kind !== "failure") return outcome;
    // An `rcode` rule applies to a bare code too, but must not hide its cause from `errors`.
    const { rcode, error } = outcome;
    return mapReply(edited(query.reply({ rcode })), (reply): Outcome => (error ? failure(reply.rcode, error) : reply));
  });
}
