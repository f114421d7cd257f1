// Ties the copies to loads and threads.
import { ConfigError } from "../../corefile/config-error.ts";
import { formatSocketAddress } from "../../dns/ip.ts";
import type { LowerName } from "../../dns/name.ts";
import type { TsigKey } from "../../dns/tsig.ts";
import { eachInTurns } from "../../scheduling/turns.ts";
import { capability, ZONE_NOTIFIER } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { TSIG_KEYS } from "../../server/tsig-keys.ts";
import { notifySecondaries } from "../file/serve.ts";
import { CheckQueue } from "./check-queue.ts";
import type { SourceOptions } from "./options.ts";
import { type Predecessor, SecondaryZones, type SourceSettings } from "./secondary-zones.ts";
import { type Copies, Relay, Replica } from "./threads.ts";

/** Lets directives that have been edited start from the copies that they had. */
const SECONDARY_ZONES = capability<{ secondaryZones: SecondaryZones; audiences: readonly string[] }>(
  "the zones of secondary",
);

export async function openCopies(sources: readonly SourceOptions[], context: BuiltInContext): Promise<Copies> {
  const keys = (): readonly TsigKey[] => context.find(TSIG_KEYS).flatMap((keysNow) => keysNow());
  const keyNames = [...new Set(keys().map(({ name }) => name))];
  // A tool that runs a Pod's Corefile lacks the Pod's Secrets.
  if (context.role !== "embedded") for (const source of sources) requireKey(source, keyNames);
  const identified = sources.map((source) => ({ ...source, identity: identityOf(source, keyNames) }));
  const key = JSON.stringify(identified.map(({ identity, zones, memberZones }) => [identity, zones, memberZones]));
  const secondaryZones = context.role === "worker" ? undefined : await openZones(key, identified, context);
  // A tool that embeds the server must not reach the primaries.
  if (secondaryZones && context.role === "primary") await keep(secondaryZones, keys, context);

  // The same key may soon name other zones, so the further threads are told which this load has.
  const read = () => ({ data: secondaryZones?.id as number, notes: undefined });
  const { value: id } = await context.follow<number, number, undefined>({ key, intervalMs: 0, read, open: (id) => id });
  if (secondaryZones) {
    // A thread that a reload no longer wants takes part in it while it has clients.
    if (context.server.threads > 1 || context.isReload)
      await context.shared(`relay ${id}`, () => new Relay(id, secondaryZones));
    return secondaryZones;
  }
  const replica = await context.shared(`replica ${id}`, () => new Replica(id));
  context.onStart(() => replica.complete);
  return replica;
}

function requireKey({ key }: SourceOptions, keyNames: readonly LowerName[]): void {
  if (!key || keyNames.includes(key.name)) return;
  const suggestion = 'name a key that "secret" or "secrets" defines there';
  throw new ConfigError(key.at, "the tsig of this block has no usable key of this name", suggestion);
}

/** A primary may give each key another zone under the same name. */
function identityOf({ primaries, key }: SourceOptions, keyNames: readonly LowerName[]): string {
  return JSON.stringify([primaries.map(formatSocketAddress), key?.name ?? keyNames]);
}

async function openZones(
  key: string,
  sources: readonly Omit<SourceSettings, "queue">[],
  { shared, log, server }: BuiltInContext,
): Promise<SecondaryZones> {
  const settings: SourceSettings[] = [];
  for (const source of sources) {
    const queue = await shared(`queue ${source.primaries.map(formatSocketAddress)}`, () => new CheckQueue());
    settings.push({ ...source, queue });
  }
  return shared(`zones ${key}`, () => new SecondaryZones(settings, log, server.log));
}

async function keep(
  secondaryZones: SecondaryZones,
  keys: () => readonly TsigKey[],
  context: BuiltInContext,
): Promise<void> {
  const { block, signal } = context;
  const audiences = block.listenAddresses.map(({ label }) => `${label} ${block.view}`);
  const predecessors = (): Predecessor[] =>
    secondaryZones.isStarted
      ? []
      : context.findInReplaced(SECONDARY_ZONES).map((earlier) => ({
          secondaryZones: earlier.secondaryZones,
          hadOurClients: earlier.audiences.some((audience) => audiences.includes(audience)),
        }));
  const notify = (origin: LowerName): unknown => signal.aborted || notifySecondaries(origin, context);
  context.provide(SECONDARY_ZONES, { secondaryZones, audiences });
  await secondaryZones.inherit(predecessors(), signal);
  context.onServing((commit) => {
    context.onStop(secondaryZones.serve({ keys, onTransferred: notify }, predecessors(), commit));
    // As `file` does: the load may name other secondaries, and the one before it may have left NOTIFYs unsent.
    if (context.find(ZONE_NOTIFIER).length === 0) return;
    void eachInTurns(secondaryZones.served.all(), ({ origin, bytes }) => bytes && notify(origin));
  });
}
