import { Rcode } from "../dns/codes.ts";
import { messageOf } from "../text/printable.ts";
import type { Block } from "./block.ts";
import { ANNOTATOR, REFUSAL_OBSERVER, SELECTOR, TLS_CREDENTIALS } from "./capabilities.ts";
import type { ListenerServices, Site } from "./listeners/listener.ts";
import { type Failure, failure } from "./outcome.ts";
import { panicCounter, stackOf } from "./panics.ts";
import { endpointsOf } from "./plan.ts";
import type { Endpoint, Timeouts } from "./plugin.ts";
import type { Query } from "./query.ts";
import { type Destination, Router } from "./router.ts";

const DEFAULT_TIMEOUTS: Timeouts = { readMs: 3000, writeMs: 5000, idleMs: 10_000, maxQueries: Infinity };
/** It has no text, because it has been logged already. */
const RECOVERED = failure(Rcode.SERVFAIL);

/** Regroups the blocks by where they listen. `thread` counts from 0, and serves the sites that want that many. */
export function buildSites(blocks: readonly Block[], thread: number, services: ListenerServices): Site[] {
  const groups = new Map<string, { endpoint: Endpoint; members: Block[]; destinations: Destination[] }>();
  for (const block of blocks) {
    const { keys, settings } = block.planned;
    const admits = admission(block);
    for (const key of keys) {
      for (const endpoint of endpointsOf(key, settings)) {
        const group = groups.get(endpoint.label) ?? { endpoint, members: [], destinations: [] };
        groups.set(endpoint.label, group);
        const route = { server: endpoint.label, zone: key.zone, view: settings.view ?? "" };
        group.members.push(block);
        group.destinations.push({ route, admits, handler: block.handler });
      }
    }
  }
  const [observeRefusals] = blocks.flatMap((block) => block.find(REFUSAL_OBSERVER));
  return [...groups.values()].flatMap(({ endpoint, members, destinations }) => {
    const settings = members.map(({ planned }) => planned.settings);
    if (thread >= (settings[0]?.threads ?? 1)) return [];
    const anyClass = settings.some((each) => each.anyClass);
    const recover = recovery(
      endpoint,
      settings.some((each) => each.stackTraces),
      services,
    );
    return {
      endpoint,
      router: new Router({ server: endpoint.label, destinations, anyClass, observeRefusals, recover }),
      timeouts: Object.assign({}, DEFAULT_TIMEOUTS, ...settings.map((each) => each.timeouts)),
      tls: members.flatMap((block) => block.find(TLS_CREDENTIALS))[0],
    };
  });
}

function admission(block: Block): Destination["admits"] {
  const annotators = block.find(ANNOTATOR);
  const selectors = block.find(SELECTOR);
  if (annotators.length + selectors.length === 0) return undefined;
  return (query) => {
    query.trace.varies();
    for (const annotate of annotators) annotate(query);
    return selectors.every((selects) => selects(query));
  };
}

/** The one place where a plugin's throw or rejection becomes a SERVFAIL. */
function recovery(
  { label }: Endpoint,
  withStack: boolean,
  { log, metrics }: ListenerServices,
): (error: unknown, query: Query) => Failure {
  const panics = panicCounter(metrics);
  return (error, query) => {
    panics.add();
    query.trace.varies();
    const detail = withStack ? stackOf(error) : messageOf(error);
    log.error(
      `Recovered from panic in server: "${label}" plugin/${query.trace.plugin}: ${detail} (asked for ${query.nameText})`,
    );
    return RECOVERED;
  };
}
