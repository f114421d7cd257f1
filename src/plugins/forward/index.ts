import { createHash } from "node:crypto";
import { readEachInTurns } from "../../corefile/config-error.ts";
import type { LowerName } from "../../dns/name.ts";
import { isTurnOver, nextTurn } from "../../scheduling/turns.ts";
import { UPSTREAM_CHOICE } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Handler } from "../../server/handler.ts";
import { andThen, type Result } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { STORED_ANSWERS } from "../../server/stored-answers.ts";
import { UPSTREAM_OBSERVER } from "../../server/upstream-observer.ts";
import type { FollowedTls } from "../tls/files.ts";
import { Forwarder } from "./forwarder.ts";
import { UpstreamOpener } from "./open-upstream.ts";
import { type ForwardOptions, type ForwardRule, readRule } from "./options.ts";
import { Outages } from "./outages.ts";
import { passesOn, type Row, RuleTable } from "./rule-table.ts";
import { FairSemaphore } from "./semaphore.ts";
import { DirectiveTraffic, Traffic } from "./traffic.ts";
import type { Upstream } from "./upstream.ts";
import { findUpstreams, type UpstreamAddress } from "./upstream-addresses.ts";

export type { ForwardOptions, ForwardRule } from "./options.ts";

interface OpenRule extends Row {
  readonly forwarder: Forwarder;
  /** Whether some replies hand the query to the directives after it. */
  readonly mayPassOn: boolean;
  /** Stands for all of it that may bear on an answer. */
  readonly choice: string;
}

export const forward: Plugin<ForwardOptions> = {
  name: "forward",
  parse: (directives, block) => readEachInTurns(directives, (directive) => readRule(directive, block), block.signal),
  settings: () => ({ anyClass: true }),
  async create(rules, context) {
    const table = await RuleTable.of(await openDirectives(rules, context), context.signal);
    context.provide(UPSTREAM_CHOICE, (name) => choiceFor(table, name));
    return (next) => handlerOf(table, next);
  },
};

function handlerOf(table: RuleTable<OpenRule>, next: Handler): Handler {
  const ask = (query: Query, directive: OpenRule | undefined): Result => {
    if (!directive) return next(query);
    return directive.mayPassOn ? askOrPassOn(query, directive) : directive.forwarder.forward(query);
  };
  const askOrPassOn = (query: Query, { forwarder, rule, position }: OpenRule): Result =>
    andThen(forwarder.forward(query), (outcome) =>
      outcome.kind === "reply" && passesOn(rule, outcome) ? ask(query, table.findAfter(query.name, position)) : outcome,
    );
  return (query) => ask(query, table.find(query.name));
}

function choiceFor(table: RuleTable<OpenRule>, name: LowerName): string {
  const directive = table.find(name);
  return directive?.mayPassOn ? chainedChoice(table, name, directive) : (directive?.choice ?? "");
}

function chainedChoice(table: RuleTable<OpenRule>, name: LowerName, first: OpenRule): string {
  let choice = "";
  for (let directive: OpenRule | undefined = first; directive; ) {
    choice += directive.choice;
    directive = directive.mayPassOn ? table.findAfter(name, directive.position) : undefined;
  }
  return choice;
}

async function openDirectives(rules: ForwardOptions, context: BuiltInContext): Promise<OpenRule[]> {
  const traffic = await context.shared("traffic", () => new Traffic(context.metrics, context.log));
  context.provide(STORED_ANSWERS, traffic);
  context.onServing((commit) => traffic.divideAmong(context.server.threads, commit));
  const opener = new UpstreamOpener(context, traffic.checkRate);
  const { zones, listenAddresses, view } = context.block;
  // Once, and short: a block may have thousands of zones as well as thousands of directives.
  const blockKey = digest(JSON.stringify([zones, listenAddresses.map(({ label }) => label), view]));
  const observers = context.find(UPSTREAM_OBSERVER);
  const repeats = new Map<string, number>();
  const choices = new Map<string, string>();
  const directives: OpenRule[] = [];
  const outages = await context.shared("outages", () => new Outages(context.metrics));
  const block = { zones, directives };
  context.onServing(() => outages.blocks.add(block));
  context.onStop(() => outages.blocks.delete(block));
  for (const [position, rule] of rules.entries()) {
    const { from, maxConcurrent } = rule;
    const key = blockKey + from;
    const addresses = await findUpstreams(rule, context);
    const tls = await tlsOf(rule, addresses, context);
    const upstreams: Upstream[] = [];
    for (const to of addresses) upstreams.push(await opener.open(to, rule, key, tls));

    const mayPassOn = position < rules.length - 1 && (rule.next.length > 0 || rule.nextOnNodata);
    const described = describeChoice(rule, addresses, mayPassOn);
    const choice = choices.get(described) ?? digest(described);
    choices.set(described, choice);
    // A remembered failure, or a query in flight, serves only those who would have asked in the same way.
    const manner = [choice, rule.forceTcp, rule.preferUdp, rule.readTimeoutMs, rule.failFast];
    const own = await context.shared(`traffic ${key} ${manner.join()}`, () => new DirectiveTraffic());
    let ownLimit: FairSemaphore | undefined;
    if (maxConcurrent !== undefined) {
      const limitKey = `limit ${key} ${maxConcurrent}`;
      const repeat = repeats.get(limitKey) ?? 0;
      repeats.set(limitKey, repeat + 1);
      ownLimit = await context.shared(`${limitKey} ${repeat}`, () => new FairSemaphore(maxConcurrent));
    }
    const forwarder = new Forwarder(rule, upstreams, traffic, own, ownLimit, observers);
    directives.push({ rule, position, forwarder, mayPassOn, choice });
    if (isTurnOver()) await nextTurn(context.signal);
  }
  return directives;
}

function describeChoice(rule: ForwardRule, addresses: readonly UpstreamAddress[], mayPassOn: boolean): string {
  const upstreams = addresses.map((to) => JSON.stringify(to));
  const { certificate, authorities } = rule.tls;
  return JSON.stringify([
    rule.policy === "sequential" ? upstreams : upstreams.sort(),
    rule.failover,
    mayPassOn && [rule.next, rule.nextOnNodata],
    [certificate?.text, authorities?.text, rule.sourceAddress],
  ]);
}

/** Files that the directive names are checked even if no upstream is encrypted. */
async function tlsOf(
  { tls: files }: ForwardRule,
  addresses: readonly UpstreamAddress[],
  context: BuiltInContext,
): Promise<FollowedTls | undefined> {
  if (!files.certificate && !files.authorities && addresses.every(({ scheme }) => scheme === "dns")) return undefined;
  return (await import("../tls/files.ts")).followTls(files, context);
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("base64url");
}
