import { oneArgument, readArguments, readOptions, readScopedIp, readSocketAddress } from "../../corefile/arguments.ts";
import { ConfigError, readEach } from "../../corefile/config-error.ts";
import type { Directive } from "../../corefile/syntax.ts";
import { type BlockInfo, readZones } from "../../corefile/zones.ts";
import { RecordType } from "../../dns/codes.ts";
import { formatIp, type ScopedIp, type SocketAddress, unmapIp } from "../../dns/ip.ts";
import { formatName, type LowerName } from "../../dns/name.ts";
import { isTransferType, serialOf } from "../../dns/record.ts";
import { ZoneMap } from "../../dns/zone-map.ts";
import { ZONE_NOTIFIER, ZONE_SOURCE } from "../../server/capabilities.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { type Outcome, REFUSAL, SERVER_FAILURE } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { ZoneStream } from "../../server/transfer.ts";
import { Secondary } from "./secondary.ts";

interface Permission {
  readonly zones: readonly LowerName[];
  readonly secondaries: SocketAddress[];
  isOpenToAll: boolean;
  source: ScopedIp | undefined;
}

export const transfer: Plugin<readonly Readonly<Permission>[]> = {
  name: "transfer",
  parse: (directives, block) => readEach(directives, (directive) => readPermission(directive, block)),
  create(permissions, context) {
    const rules = permissions.map((permission) => ({
      ...permission,
      notified: permission.secondaries.map((address) => new Secondary(address, permission.source, context.log)),
    }));
    // Of two lines for one zone the first wins.
    const ruleOf = new ZoneMap(rules.flatMap((rule) => rule.zones.map((zone) => [zone, rule] as const)).reverse());
    if (context.role === "primary") {
      context.provide(ZONE_NOTIFIER, (zone) => {
        for (const secondary of ruleOf.match(zone)?.notified ?? []) secondary.notify(zone);
      });
      context.onStop(() => {
        for (const secondary of rules.flatMap(({ notified }) => notified)) secondary.stop();
      });
    }
    return (next) => (query) => {
      const rule = isTransferType(query.type) ? ruleOf.match(query.name) : undefined;
      if (!rule) return next(query);
      return isAllowed(query, rule) ? (send(query, context) ?? next(query)) : REFUSAL;
    };
  },
};

function readPermission(directive: Directive, block: BlockInfo): Permission {
  const zones = readZones(directive.args, block);
  const permission: Permission = { zones, secondaries: [], isOpenToAll: false, source: undefined };
  readOptions(directive, {
    to(option) {
      for (const token of readArguments(option, { min: 1 })) {
        if (token.text === "*") permission.isOpenToAll = true;
        else permission.secondaries.push(readSocketAddress(token, 53));
      }
    },
    source: (option) => (permission.source = readScopedIp(oneArgument(option))),
  });
  if (permission.isOpenToAll || permission.secondaries.length > 0) return permission;
  throw new ConfigError(
    directive.name,
    'transfer has no "to"',
    'add "to ADDRESS" in its braces, or "to *" for everyone',
  );
}

function isAllowed({ client }: Query, { isOpenToAll, secondaries }: Permission): boolean {
  return (
    client.transport === "tcp" &&
    (isOpenToAll || secondaries.some(({ address }) => unmapIp(address) === client.address))
  );
}

/** Undefined if no plugin of the block has the zone. */
function send(query: Query, context: BuiltInContext): Outcome | undefined {
  const held = query.type === RecordType.IXFR ? query.authority[0] : undefined;
  if (query.type === RecordType.IXFR && held?.type !== RecordType.SOA) return SERVER_FAILURE;
  for (const source of context.find(ZONE_SOURCE)) {
    const zone = source(query.name, query)?.[Symbol.iterator]();
    const first = zone?.next();
    if (!zone || !first || first.done) continue;
    const soa = first.value;
    const serial = serialOf(soa);
    if (held && serialOf(held) === serial) return query.reply({ answer: [soa] });
    const records = new ZoneStream(soa, zone);
    const subject = `zone "${formatName(query.name)}" to ${formatIp(query.client.address)} for ${serial} SOA serial`;
    records.onEnd(() => {
      if (records.isComplete) context.log.info(`Outgoing transfer of ${records.count} records of ${subject}`);
      else context.log.warning(`the transfer of ${subject} was cut short after ${records.count} records`);
    });
    return { kind: "transfer", records };
  }
  return undefined;
}
