import { randomInt } from "node:crypto";
import { isIP } from "node:net";
import { Flag, RecordClass, type RecordType, TYPES } from "../../dns/codes.ts";
import { type Message, message, NO_OPTIONS } from "../../dns/message.ts";
import { formatName, type Name, tryParseName } from "../../dns/name.ts";
import type { ResourceRecord } from "../../dns/record.ts";
import { bare, type Nameserver, type NameserverResponse } from "./nameserver.ts";
import type { Ask, Decision, LookupExchange, Resolver, ResolverConfig, SearchAction, Send } from "./resolver.ts";

/** A resolver, what it read, the types that it asks for, and whom it can ask. */
export interface Client {
  readonly resolver: Resolver;
  readonly config: ResolverConfig;
  readonly types: readonly string[];
  readonly servers: readonly Nameserver[];
}

/** One name that was tried. */
export interface WalkStep {
  /** With its final dot. */
  readonly name: string;
  /** The search domain that was added, if one was. */
  readonly suffix: string | undefined;
  readonly outcome: Decision["outcome"];
  readonly addresses: readonly string[];
  readonly records: readonly ResourceRecord[];
  readonly aliases: readonly string[];
  readonly action: SearchAction;
  readonly reason: string;
  readonly ms: number;
  /** In the order in which they were sent. */
  readonly queries: readonly LookupExchange[];
}

export interface Walk {
  readonly name: string;
  /** `unknown` if it hangs on a query that was not sent. */
  readonly result: "found" | "failed" | "unknown";
  readonly addresses: readonly string[];
  readonly records: readonly ResourceRecord[];
  readonly steps: readonly WalkStep[];
}

/** Looks up `name` as the client's resolver would. */
export async function walk(name: string, client: Client): Promise<Walk> {
  if (isIP(name)) return withoutQueries(name, [name]);
  const { resolver, config, types, servers } = client;
  const tryName = resolver.begin(config, servers, types);
  const steps: WalkStep[] = [];
  for (const suffix of resolver.order(name, config, types)) {
    const isAsItIs = suffix === undefined;
    // The root as a search domain has tried the name as it is already.
    if (isAsItIs && steps.some((step) => step.suffix === "")) continue;
    if (!isAsItIs && steps.some((step) => step.action === "abandon-search")) continue;
    const text = suffix ? `${name}.${suffix}` : name;
    const wireName = tryParseName(text);
    const sent: Promise<LookupExchange>[] = [];
    const startedAt = performance.now();
    const decision = wireName ? pastUnsent(await tryName(asker(wireName, client, sent), !isAsItIs)) : tooLong(resolver);
    const { responses, outcome, action, reason } = decision;
    const used = action === "found" ? responses : [];
    steps.push({
      name: wireName ? formatName(wireName) : `${text}.`,
      suffix,
      outcome,
      addresses: used.flatMap(({ addresses }) => addresses),
      records: used.flatMap(({ records }) => records),
      aliases: responses.find(({ aliases }) => aliases.length > 0)?.aliases ?? [],
      action,
      reason,
      ms: performance.now() - startedAt,
      queries: await Promise.all(sent),
    });
    if (action === "found" || action === "stop") break;
  }
  const { addresses = [], records = [] } = steps.at(-1) ?? {};
  const hasUnsent = steps.some(({ outcome }) => outcome === "NOT_SENT");
  return { name, result: records.length > 0 ? "found" : hasUnsent ? "unknown" : "failed", addresses, records, steps };
}

export function withoutQueries(name: string, addresses: readonly string[]): Walk {
  return { name, result: "found", addresses, records: [], steps: [] };
}

function tooLong({ onTooLong: action }: Resolver): Decision {
  const reason = action === "next" ? "next name" : "gives up the search list";
  return { responses: [], outcome: "TOO_LONG", action, reason };
}

/** A name that could not be asked is taken not to exist, unless the cluster made it an alias. */
function pastUnsent(decision: Decision): Decision {
  if (decision.outcome !== "NOT_SENT") return decision;
  return decision.responses.some(({ aliases }) => aliases.length > 0)
    ? { ...decision, action: "stop", reason: "its target would go upstream" }
    : { ...decision, action: "next", reason: "would go upstream" };
}

function asker(name: Name, { resolver, config }: Client, sent: Promise<LookupExchange>[]): Ask {
  const udpSize = resolver.ednsSize(config);
  const edns = udpSize ? { udpSize, version: 0, dnssecOk: false, options: NO_OPTIONS } : undefined;
  const flags = Flag.RD | (config.flags.has("trust-ad") ? Flag.AD : 0);

  const exchange = async (server: Nameserver, query: Message, { transport, timeoutMs, signal }: Send) => {
    const startedAt = performance.now();
    const over = new AbortController();
    const response = await new Promise<NameserverResponse>((resolve, reject) => {
      const timer = setTimeout(() => resolve(bare("TIMEOUT")), timeoutMs);
      over.signal.addEventListener("abort", () => clearTimeout(timer));
      signal?.addEventListener("abort", () => resolve(signal.reason), { signal: over.signal });
      server.ask(query, transport, over.signal).then(resolve, reject);
    }).finally(() => over.abort());
    return { server: server.label, transport, ...response, ms: performance.now() - startedAt };
  };
  return (server, type, send) => {
    const question = { name, type: TYPES.parse(type) as RecordType, class: RecordClass.IN };
    const query = message({ id: randomInt(0x10000), flags, question, edns });
    const pending = exchange(server, query, send).then((ended) => ({ ...ended, type }));
    sent.push(pending.then(async (ended) => ({ ...ended, trace: await server.traceOf?.(query) })));
    return pending;
  };
}

export function queriesOf({ steps }: Walk): LookupExchange[] {
  return steps.flatMap(({ queries }) => queries);
}

/** For a message. */
export function serversOf(queries: readonly LookupExchange[]): string {
  return [...new Set(queries.map(({ server }) => server))].join(", ");
}

export function countQueries(steps: readonly WalkStep[]): number {
  return steps.reduce((total, { queries }) => total + queries.length, 0);
}
