import type { Directive } from "../corefile/syntax.ts";
import type { BlockInfo } from "../corefile/zones.ts";
import type { Awaitable } from "../scheduling/waiting.ts";
import type { BlockSettings } from "./block-settings.ts";
import type { BuiltInContext } from "./context.ts";
import type { Middleware } from "./handler.ts";
import type { Host } from "./host.ts";

export interface Plugin<Options = unknown> {
  /** The directive. */
  readonly name: string;
  /**
   * @internal Lets the server repeat a reply that passed this plugin without asking it again. Set it if the plugin
   * goes only by its query and by data that notes its own use (src/memo/footprint.ts), and has no effect but counting.
   * If it looks at a reply's TTLs or order, it must return a copy: the memo patches only a reply that it recognises.
   */
  readonly isRepeatable?: boolean;
  /** @internal Set for a user's plugin, which may have taken a built-in one's name. */
  readonly isFromUser?: true;
  /**
   * Gets every occurrence in the block, and throws a ConfigError for what it cannot accept.
   * Pure: no files, sockets or clock, so that checking a Corefile starts nothing.
   */
  parse(directives: readonly Directive[], block: BlockInfo): Awaitable<Options>;
  /** For the few plugins that shape their block or its listeners rather than answer queries. */
  settings?(options: Options, host: Host): BlockSettings;
  /**
   * Runs on every load and in every thread, while the old configuration still serves; the load may yet fail.
   * Returns nothing if the plugin has no part in queries.
   */
  create?(options: Options, context: BuiltInContext): Awaitable<Middleware | undefined>;
}

/** A place in the order of plugins. */
export interface PluginEntry {
  readonly name: string;
  /** Loads the code on first use. Absent for a CoreDNS plugin that we lack. */
  readonly load?: () => Promise<Plugin>;
  /** For a name that an earlier release left to users' plugins. One of those still wins, so that no upgrade breaks it. */
  readonly yieldsToUser?: true;
  /** For a plugin that CoreDNS has retired: what to write instead. */
  readonly retired?: string;
}
