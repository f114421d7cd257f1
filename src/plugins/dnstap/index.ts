// reporter ─► encoder ─► batch ─► relay ─┬─ dialer ─► queue ─┬─► frame stream
//          in every thread               └─ listener ────────┘   in the main thread
import manifest from "../../../package.json" with { type: "json" };
import { readEach } from "../../corefile/config-error.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Handler } from "../../server/handler.ts";
import type { Plugin } from "../../server/plugin.ts";
import { tap } from "../../server/tap.ts";
import { UPSTREAM_OBSERVER } from "../../server/upstream-observer.ts";
import { compileFormat } from "../log/format.ts";
import { Encoder } from "./encoder.ts";
import { openEndpoint } from "./open-endpoint.ts";
import { type DnstapRule, readRule } from "./options.ts";
import { Reporter, writeRepeats } from "./reporter.ts";

export const dnstap: Plugin<readonly DnstapRule[]> = {
  name: "dnstap",
  isRepeatable: true,
  parse: (directives, block) => readEach(directives, (directive) => readRule(directive, block) ?? []).flat(),
  async create(rules, context) {
    // A tool's queries are made up, and its machine is not the one that the endpoints were written for.
    if (context.role === "embedded" || rules.length === 0) return undefined;
    const reporters: Reporter[] = [];
    for (const rule of rules) reporters.push(await openReporter(rule, context));
    for (const reporter of reporters) context.provide(UPSTREAM_OBSERVER, (each) => reporter.writeForwarded(each));
    // After the endpoints, so that it stops before them and the last repeats reach them.
    context.onStop(tap.subscribe(writeRepeats));
    return (last) => reporters.reduceRight<Handler>((next, reporter) => (query) => reporter.handle(query, next), last);
  },
};

async function openReporter(rule: DnstapRule, context: BuiltInContext): Promise<Reporter> {
  const { identity = context.host.hostname, version = `Portolan-${manifest.version}`, extra, isFull } = rule;
  const format = extra?.includes("{") ? compileFormat(extra) : undefined;
  const batch = await openEndpoint(rule, context);
  return new Reporter(new Encoder(batch, { identity, version, extra: format ? undefined : extra }), isFull, format);
}
