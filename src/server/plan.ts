import { ConfigError, complaintsOf } from "../corefile/config-error.ts";
import { type KeyPorts, readKey, remapKeys, type ServerKey } from "../corefile/keys.ts";
import type { Complaint, Corefile, Directive, ServerBlock, Token } from "../corefile/syntax.ts";
import type { BlockInfo } from "../corefile/zones.ts";
import { formatName, type LowerName } from "../dns/name.ts";
import { withinMemory } from "../memory/within-memory.ts";
import { eachInTurns, runInTurns, type Steps } from "../scheduling/turns.ts";
import { messageOf, quoteUnlessSecret } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";
import type { BlockSettings } from "./block-settings.ts";
import type { Host } from "./host.ts";
import type { Plugin, PluginEntry } from "./plugin.ts";

export interface PlannedPlugin {
  readonly plugin: Plugin;
  readonly directives: readonly Directive[];
  readonly options: unknown;
}

export interface PlannedBlock {
  readonly source: ServerBlock;
  readonly keys: readonly ServerKey[];
  readonly zones: readonly LowerName[];
  readonly settings: BlockSettings;
  /** In the order in which they run. Those whose directives were refused are left out. */
  readonly plugins: readonly PlannedPlugin[];
}

/** A Corefile as its plugins understand it. It can be served only if there are no errors. */
export interface Plan {
  readonly corefile: Corefile;
  readonly blocks: readonly PlannedBlock[];
  readonly errors: readonly Complaint[];
  readonly warnings: readonly Complaint[];
  /** What any block asks of the whole process. */
  readonly wantsDebug: boolean;
  readonly wantedThreads: number;
}

export interface PlanSettings extends KeyPorts {
  readonly plugins: readonly PluginEntry[];
  readonly host: Host;
  readonly onZone?: BlockInfo["onZone"];
}

interface AvailablePlugin {
  /** Its place in the order of plugins. */
  readonly rank: number;
  load(): Promise<Plugin>;
}

interface DirectiveGroup extends AvailablePlugin {
  readonly directives: [Directive, ...Directive[]];
}

/** Opens nothing, and goes on after a fault so as to find them all. Rejects if the plan does not fit in memory. */
export function planCorefile(corefile: Corefile, settings: PlanSettings): Promise<Plan> {
  return withinMemory(async (signal) => {
    const planner = new Planner(settings, [...corefile.warnings], signal);
    const blocks: PlannedBlock[] = [];
    for (const block of corefile.blocks) blocks.push(await planner.planBlock(block));
    const duplicates = await runInTurns(findDuplicateZones(blocks), signal);
    const { errors, warnings, wantsDebug, wantedThreads } = planner;
    return { corefile, blocks, errors: errors.concat(duplicates), warnings, wantsDebug, wantedThreads };
  });
}

class Planner {
  readonly errors: Complaint[] = [];
  wantsDebug = false;
  wantedThreads = 1;
  private readonly available = new Map<string, AvailablePlugin>();

  constructor(
    private readonly settings: PlanSettings,
    readonly warnings: Complaint[],
    private readonly signal: AbortSignal,
  ) {
    for (const [rank, { name, load }] of settings.plugins.entries()) {
      // Importing a module again costs more than planning a small block.
      let loaded: Promise<Plugin> | undefined;
      if (load) this.available.set(name, { rank, load: () => (loaded ??= load()) });
    }
  }

  async planBlock(source: ServerBlock): Promise<PlannedBlock> {
    const { keys, zones } = await this.readKeys(source);
    const info: BlockInfo = {
      keys,
      zones,
      signal: this.signal,
      onZone: this.settings.onZone,
      warn: (complaint) => this.warnings.push(complaint),
    };
    const plugins: PlannedPlugin[] = [];
    let settings: BlockSettings = {};
    for (const { load, directives } of await this.groupByPlugin(source)) {
      const plugin = await load();
      try {
        const options = await plugin.parse(directives, info);
        settings = { ...settings, ...plugin.settings?.(options, this.settings.host) };
        plugins.push({ plugin, directives, options });
      } catch (error) {
        this.signal.throwIfAborted();
        this.errors.push(...complaintsOf(blame(error, directives[0].name)));
      }
    }
    this.wantsDebug ||= settings.debug === true;
    this.wantedThreads = Math.max(this.wantedThreads, settings.threads ?? 1);
    return { source, keys, zones, settings, plugins };
  }

  private async readKeys(source: ServerBlock): Promise<Pick<PlannedBlock, "keys" | "zones">> {
    const keys: ServerKey[] = [];
    const zones = new Set<LowerName>();
    await eachInTurns(
      source.keys,
      (token) => {
        try {
          for (const key of readKey(token, this.settings.dnsPort)) {
            keys.push(key);
            zones.add(key.zone);
          }
        } catch (error) {
          this.errors.push(...complaintsOf(error));
        }
      },
      this.signal,
    );
    const { remap } = this.settings;
    return { keys: remap ? remapKeys(keys, remap) : keys, zones: [...zones] };
  }

  /** In the order in which the plugins run. */
  private async groupByPlugin(source: ServerBlock): Promise<DirectiveGroup[]> {
    const groups = new Map<string, DirectiveGroup>();
    await eachInTurns(
      source.directives,
      (directive) => {
        const { name } = directive;
        const plugin = this.available.get(name.text);
        const group = groups.get(name.text);
        if (!plugin) this.errors.push(unavailable(name, this.settings.plugins));
        else if (group) group.directives.push(directive);
        else groups.set(name.text, { ...plugin, directives: [directive] });
      },
      this.signal,
    );
    return [...groups.values()].sort((some, other) => some.rank - other.rank);
  }
}

/** Gives a place in the Corefile to a plugin's error that has none. */
export function blame(error: unknown, directive: Token): unknown {
  if (error instanceof Error && "complaints" in error) return error;
  return new ConfigError(directive, `${directive.text}: ${messageOf(error)}`, "correct that, or remove the directive");
}

function unavailable(at: Token, entries: readonly PluginEntry[]): Complaint {
  const entry = entries.find(({ name }) => name === at.text);
  const directive = quoteUnlessSecret(at.text);
  if (entry?.retired) {
    return { at, rule: "retired-option", problem: `the plugin ${directive} is retired`, suggestion: entry.retired };
  }
  if (entry) {
    const suggestion = "remove it, or supply it with -load";
    return { at, rule: "syntax", problem: `Portolan does not have CoreDNS's plugin ${directive}`, suggestion };
  }
  const guess = closest(
    at.text,
    entries.flatMap(({ name, load }) => (load ? name : [])),
  );
  const suggestion = guess
    ? `did you mean "${guess}"?`
    : "if it is an option, move it inside its plugin's braces; -plugins lists the directives";
  return { at, rule: "syntax", problem: `unknown directive ${directive}`, suggestion };
}

/** Stands for the addresses of a block without `bind`. */
const EVERY_ADDRESS = "*";

function* findDuplicateZones(blocks: readonly PlannedBlock[]): Steps<Complaint[]> {
  const complaints: Complaint[] = [];
  // For each scheme, zone and port: the key that serves it on each address.
  const claims = new Map<string, Map<string, Token>>();
  for (const { keys, settings } of blocks) {
    if (settings.view !== undefined) continue;
    const { addresses } = settings;
    for (const { token, scheme, zone, port } of keys) {
      yield;
      const served = `${scheme}://${formatName(zone)}:${port}`;
      const owners = claims.get(served) ?? new Map<string, Token>();
      claims.set(served, owners);
      const [first] = owners.values();
      const taken = addresses && [EVERY_ADDRESS, ...addresses].find((address) => owners.has(address));
      const rival = addresses ? taken && owners.get(taken) : first;
      if (!rival) {
        for (const address of addresses ?? [EVERY_ADDRESS]) owners.set(address, token);
        continue;
      }
      const isAlike = owners.has(EVERY_ADDRESS) === !addresses;
      const clash = isAlike ? "it is already defined" : "zone overlap listener capacity with the block";
      const problem = `cannot serve ${served} - ${clash} at ${rival.file}:${rival.line}`;
      const suggestion = "merge the blocks, or narrow one zone";
      complaints.push({ at: token, rule: "duplicate-zone", problem, suggestion });
    }
  }
  return complaints;
}
