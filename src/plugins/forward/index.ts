import { readEach } from "../../corefile/config-error.ts";
import { Flag, Rcode } from "../../dns/codes.ts";
import { isWithin, type LowerName } from "../../dns/name.ts";
import type { Handler } from "../../server/handler.ts";
import { mapReply, type Reply } from "../../server/outcome.ts";
import type { Context, Plugin } from "../../server/plugin.ts";
import { findDestinations } from "./destinations.ts";
import { Forwarder } from "./forwarder.ts";
import { type ForwardOptions, type ForwardRule, readRule } from "./options.ts";
import type { Destination } from "./target.ts";
import { type Dialers, encryptedDialers, plainDialers } from "./transport/dial.ts";

export type { ForwardOptions, ForwardRule } from "./options.ts";

export const forward: Plugin<ForwardOptions> = {
  name: "forward",
  parse: (directives, block) => readEach(directives, (directive) => readRule(directive, block)),
  settings: () => ({ anyClass: true }),
  async create(rules, context) {
    const forwarders: Forwarder[] = [];
    for (const [index, rule] of rules.entries()) forwarders.push(await openForwarder(rule, index, context));
    return (afterAll) =>
      forwarders.reduceRight((next, forwarder) => handle(forwarder, next, forwarder === forwarders.at(-1)), afterAll);
  },
};

/** A directive that a reload leaves as it was keeps its connections, its limits and what it knows of health. */
async function openForwarder(rule: ForwardRule, index: number, context: Context): Promise<Forwarder> {
  const destinations = await findDestinations(rule, context);
  const usesTls = rule.tls.certificate || rule.tls.authorities || destinations.some(({ scheme }) => scheme !== "dns");
  const tls = usesTls ? (await import("../../net/tls-files.ts")).loadTlsFiles(rule.tls, context) : undefined;
  const wayTo = async (to: Destination): Promise<[Destination, Dialers]> => [
    to,
    tls && to.scheme !== "dns" ? await encryptedDialers(to, rule, tls.secureContext) : plainDialers(to, rule),
  ];
  const key = JSON.stringify([context.block.fingerprint, index, destinations, tls?.options]);
  return context.shared(
    key,
    async () => new Forwarder(rule, await Promise.all(destinations.map(wayTo)), context.metrics),
  );
}

function handle(forwarder: Forwarder, next: Handler, isLast: boolean): Handler {
  const { rule } = forwarder;
  const mayPassOn = !isLast && (rule.next.length > 0 || rule.nextOnNodata);
  const ask: Handler = mayPassOn
    ? (query) => mapReply(forwarder.forward(query), (reply) => (passesOn(rule, reply) ? next(query) : reply))
    : (query) => forwarder.forward(query);
  return (query) => (covers(rule, query.name) ? ask(query) : next(query));
}

function covers({ from, except }: ForwardRule, name: LowerName): boolean {
  if (!isWithin(name, from)) return false;
  for (const zone of except) if (isWithin(name, zone)) return name === from;
  return true;
}

function passesOn({ next, nextOnNodata }: ForwardRule, { rcode, flags, answer }: Reply): boolean {
  return next.includes(rcode) || (nextOnNodata && rcode === Rcode.NOERROR && answer.length === 0 && !(flags & Flag.TC));
}
