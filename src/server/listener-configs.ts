import { Rcode } from "../dns/codes.ts";
import { MAX_MESSAGE_BYTES } from "../dns/message.ts";
import { ZoneMap } from "../dns/zone-map.ts";
import { noteUnrepeatable } from "../memo/footprint.ts";
import { type Grouping, Memo } from "../memo/memo.ts";
import type { Steps } from "../scheduling/turns.ts";
import { messageOf } from "../text/printable.ts";
import { type ListenAddress, listenAddressesOf, type Timeouts } from "./block-settings.ts";
import {
  ANNOTATOR,
  type Capability,
  CLIENT_GROUPING,
  OUTERMOST,
  type Provided,
  SELECTOR,
  TLS_CREDENTIALS,
} from "./capabilities.ts";
import type { Handler, Middleware } from "./handler.ts";
import type { ListenerConfig, ListenerServices } from "./listeners/listener.ts";
import { LOSS_OBSERVER } from "./listeners/losses.ts";
import { PREAMBLE_READER } from "./listeners/preamble.ts";
import { MemoCheck } from "./memo-check.ts";
import { type Failure, failure } from "./outcome.ts";
import { panicCounter, stackOf } from "./panics.ts";
import type { PlannedBlock } from "./plan.ts";
import type { Query } from "./query.ts";
import { type RoutedBlock, Router } from "./router.ts";

const DEFAULT_TIMEOUTS: Timeouts = { readMs: 3000, writeMs: 5000, idleMs: 10_000, maxQueries: Infinity };
/** It has no text, because it has been logged already. */
const RECOVERED = failure(Rcode.SERVFAIL);

export interface ServedBlock {
  readonly planned: PlannedBlock;
  readonly provided: Provided;
  readonly handler: Handler;
}

/** The blocks that listen at one address. */
interface Group {
  readonly address: ListenAddress;
  readonly members: ServedBlock[];
  readonly zones: ZoneMap<RoutedBlock[]>;
}

/** Regroups the blocks by where they listen. */
export function* configureListeners(
  blocks: readonly ServedBlock[],
  observeRefusals: Middleware | undefined,
  services: ListenerServices,
): Steps<ListenerConfig[]> {
  const groups = new Map<string, Group>();
  for (const block of blocks) {
    const { keys, settings } = block.planned;
    const { view = "", maxUdpBytes = MAX_MESSAGE_BYTES } = settings;
    const admits = admission(block.provided);
    for (const key of keys) {
      for (const address of listenAddressesOf(key, settings)) {
        const group: Group = groups.get(address.label) ?? { address, members: [], zones: new ZoneMap() };
        const { members, zones } = group;
        groups.set(address.label, group);
        const route = { server: group.address.label, zone: key.zone, view, maxUdpBytes };
        const routed = { route, at: key.token, admits, handler: block.handler };
        if (!zones.get(key.zone)?.push(routed)) zones.set(key.zone, [routed]);
        if (members.at(-1) !== block) members.push(block);
        yield;
      }
    }
  }
  const configs: ListenerConfig[] = [];
  for (const group of groups.values()) {
    configs.push(configure(group, observeRefusals, services));
    yield;
  }
  return configs;
}

function configure(
  { address, members, zones }: Group,
  observeRefusals: Middleware | undefined,
  services: ListenerServices,
): ListenerConfig {
  const { memoMode, log, metrics } = services;
  const settings = members.map(({ planned }) => planned.settings);
  const anyClass = settings.some((each) => each.anyClass);
  const withStack = settings.some((each) => each.stackTraces);
  const recover = recovery(address, withStack, services);
  const find = <Value>(capability: Capability<Value>): Value[] => [
    ...new Set(members.flatMap(({ provided }) => provided.find(capability))),
  ];
  const outermost = find(OUTERMOST);
  const router = new Router({ server: address.label, zones, anyClass, observeRefusals, outermost, recover });
  const memo = memoMode === "off" ? undefined : Memo.of(address.label, jointGrouping(find(CLIENT_GROUPING)));
  return {
    address,
    threads: settings[0]?.threads ?? 1,
    router,
    memo,
    check: memo && memoMode === "checked" ? new MemoCheck(memo, router, log, metrics) : undefined,
    timeouts: settings.reduce<Timeouts>((all, { timeouts }) => Object.assign(all, timeouts), { ...DEFAULT_TIMEOUTS }),
    tls: find(TLS_CREDENTIALS)[0],
    maxHttpsConnections: settings.findLast((each) => each.maxHttpsConnections)?.maxHttpsConnections,
    preambleReader: find(PREAMBLE_READER).findLast(({ server }) => server === address.label)?.reader,
    observeLosses: find(LOSS_OBSERVER)[0],
  };
}

/** An internal lookup may reach any block of the listener, so clients are alike only if they are so for all. */
function jointGrouping(groupings: readonly Grouping[]): Grouping | undefined {
  return groupings.length > 1
    ? (address) => JSON.stringify(groupings.map((groupOf) => groupOf(address)))
    : groupings[0];
}

function admission(provided: Provided): RoutedBlock["admits"] {
  const annotators = provided.find(ANNOTATOR);
  const selectors = provided.find(SELECTOR);
  if (annotators.length + selectors.length === 0) return undefined;
  return (query) => {
    // A view's expression may read anything.
    if (selectors.length > 0) noteUnrepeatable();
    for (const annotate of annotators) annotate(query);
    return selectors.every((selects) => selects(query));
  };
}

/** The one place where a plugin's throw or rejection becomes a SERVFAIL. */
function recovery(
  { label }: ListenAddress,
  withStack: boolean,
  { log, metrics }: ListenerServices,
): (error: unknown, query: Query) => Failure {
  const panics = panicCounter(metrics);
  return (error, query) => {
    panics.add();
    noteUnrepeatable();
    const detail = withStack ? stackOf(error) : messageOf(error);
    log.error(
      `Recovered from panic in server: "${label}" plugin/${query.trace.plugin}: ${detail} (asked for ${query.nameText})`,
    );
    return RECOVERED;
  };
}
