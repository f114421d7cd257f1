// The rules read directives as they are written, not as plugins parse them. So they load no plugin, and still have
// something to say about a directive that has an error elsewhere.
import { complaintsOf } from "../../corefile/config-error.ts";
import { readZone } from "../../corefile/keys.ts";
import type { Directive, Line, Position, Token } from "../../corefile/syntax.ts";
import { formatName, isWithin, type LowerName, parentName, parseLowerName, ROOT } from "../../dns/name.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import type { PlannedBlock } from "../../server/plan.ts";

export type Zones = readonly LowerName[];

/** Which of a directive's arguments are its zones, for the plugins that answer from data or an upstream. */
const ZONE_ARGUMENTS: ReadonlyMap<string, readonly [start: number, end?: number]> = new Map([
  ["template", [2]],
  ["hosts", [1]],
  ["k8s_external", [0]],
  ["kubernetes", [0]],
  ["file", [1]],
  ["auto", [0]],
  ["forward", [0, 1]],
  ["whoami", [0, 0]],
]);
const REVERSE_ZONES = ["in-addr.arpa", "ip6.arpa"].map(parseLowerName);

// Generated Corefiles have thousands of directives or zones, and the rules compare them in pairs.
const SERVED = new WeakMap<Directive, Zones>();
const EXCEPTED = new WeakMap<Directive, Zones>();
const INDEXES = new WeakMap<Zones, ZoneSet>();
const MAX_UNINDEXED_ZONES = 16;

export function directivesOf({ source }: PlannedBlock, ...names: readonly string[]): Directive[] {
  return source.directives.filter(({ name }) => names.includes(name.text));
}

export function optionsOf({ options }: Directive, ...names: readonly string[]): Line[] {
  return options.filter(({ name }) => names.includes(name.text));
}

export function tokensOf({ args, options }: Directive): Token[] {
  return [...args, ...options.flatMap((option) => [option.name, ...option.args])];
}

/** Undefined where `read` refuses its input: the plugin itself reports that. */
export function ifValid<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch (error) {
    complaintsOf(error);
    return undefined;
  }
}

export function zonesIn(tokens: readonly Token[], fallback: Zones): Zones {
  return tokens.length === 0 ? fallback : tokens.flatMap((token) => ifValid(() => readZone(token)) ?? []);
}

/** The zones whose queries reach the block and are the directive's business. */
export function servedZones(directive: Directive, block: PlannedBlock): Zones {
  return remembered(SERVED, directive, () => {
    const tokens = directive.args.slice(...(ZONE_ARGUMENTS.get(directive.name.text) ?? [0]));
    const excepted = exceptedZones(directive);
    return intersect(zonesIn(tokens, block.zones), block.zones).filter((zone) => !covers(excepted, zone));
  });
}

export function exceptedZones(directive: Directive): Zones {
  return remembered(EXCEPTED, directive, () => optionsOf(directive, "except").flatMap(({ args }) => zonesIn(args, [])));
}

export function fallthroughZones(directive: Directive): Zones {
  return optionsOf(directive, "fallthrough").flatMap(({ args }) => zonesIn(args, [ROOT]));
}

export function covers(zones: Zones, name: LowerName): boolean {
  if (zones.length <= MAX_UNINDEXED_ZONES) return zones.some((zone) => isWithin(name, zone));
  return remembered(INDEXES, zones, () => new ZoneSet(zones)).covers(name);
}

/** The zones of the names that lie in both. */
export function intersect(some: Zones, others: Zones): Zones {
  const shared = [...some.filter((zone) => covers(others, zone)), ...others.filter((zone) => covers(some, zone))];
  return [...new Set(shared)];
}

/** Directives by the zones that they serve, to find those that cover a name without trying each. */
export class ZoneIndex {
  private readonly byZone = new Map<LowerName, Directive[]>();

  add(directive: Directive, zones: Zones): void {
    for (const zone of zones)
      this.byZone
        .set(zone, this.byZone.get(zone) ?? [])
        .get(zone)
        ?.push(directive);
  }

  /** Those of the shortest zone come first. */
  covering(name: LowerName): Directive[] {
    return [...(name === ROOT ? [] : this.covering(parentName(name))), ...(this.byZone.get(name) ?? [])];
  }
}

export function isForwardZone(zone: LowerName): boolean {
  return !covers(REVERSE_ZONES, zone);
}

export function describeZone(zone: LowerName): string {
  return zone === ROOT ? "the root zone" : formatName(zone).slice(0, -1);
}

export function where({ file, line }: Position): string {
  return `${file}:${line}`;
}

function remembered<Key extends object, Value>(memory: WeakMap<Key, Value>, key: Key, compute: () => Value): Value {
  const value = memory.get(key) ?? compute();
  memory.set(key, value);
  return value;
}
