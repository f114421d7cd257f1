import type { HostPort } from "../corefile/arguments.ts";
import type { ServerKey } from "../corefile/keys.ts";
import type { Corefile, Directive } from "../corefile/syntax.ts";
import type { LowerName } from "../dns/name.ts";
import type { Logger } from "../log/logger.ts";
import type { ThreadMetrics } from "../metrics/exposition.ts";
import type { ListenAddress } from "./block-settings.ts";
import type { Capability } from "./capabilities.ts";
import type { Commit } from "./commit.ts";
import type { DataReader, Followed } from "./followed.ts";
import type { Host } from "./host.ts";
import type { HttpEndpoint, HttpRoute } from "./http-endpoints.ts";
import type { Context } from "./promised.ts";

/** What the built-in plugins have of the server, beside what users' plugins do. It may change in any release. */
export interface BuiltInContext extends Context {
  readonly host: Host;
  readonly block: BlockContext;
  readonly server: ServerControl;
  /** Whether another load serves while this one is prepared. If so, this one must wait for complete data. */
  readonly isReload: boolean;
  /** Aborted when this load is given up or replaced. */
  readonly signal: AbortSignal;

  onServing(hook: (commit: Commit) => void): void;
  every(intervalMs: number, work: (commit: Commit) => unknown): void;
  /** Has the log say, for as long as `work` takes, that the load waits for what `describe` names. */
  waitFor<Value>(describe: () => string, work: Promise<Value>): Promise<Value>;
  /** Data from files, for this load. Rejects as the reader does. */
  follow<Value, Data, Notes>(reader: DataReader<Value, Data, Notes>): Promise<Followed<Value>>;
  /** Does nothing outside the primary thread. The port stays open across reloads. */
  serveHttp(address: HostPort, route: HttpRoute): Promise<HttpEndpoint>;

  /** This plugin in every block, also where it has not been created yet. */
  uses(): readonly PluginUse[];
  provide<Value>(capability: Capability<Value>, value: Value): void;
  /** What this block's plugins provide, in their order. Complete once every `create` has returned. */
  find<Value>(capability: Capability<Value>): readonly Value[];
  /** The same for all blocks. */
  findEverywhere<Value>(capability: Capability<Value>): readonly Value[];
  /** The same for the load that this one is to replace. Empty once the `onServing` hooks have run. */
  findInReplaced<Value>(capability: Capability<Value>): readonly Value[];
}

export interface PluginUse extends Pick<Context, "resolvePath"> {
  /** What its `parse` has returned. */
  readonly options: unknown;
}

export interface BlockContext {
  readonly keys: readonly ServerKey[];
  readonly zones: readonly LowerName[];
  /** Empty without a view. */
  readonly view: string;
  readonly listenAddresses: readonly ListenAddress[];
  /** The block's plugins that come after this one, in order. */
  readonly later: readonly {
    readonly name: string;
    readonly isFromUser: boolean;
    readonly directives: readonly Directive[];
  }[];
  /** The block's lines for one plugin, wherever it comes. */
  directivesOf(plugin: string): readonly Directive[];
  /** The plugins that take part in queries, in order. Complete once every `create` has returned. */
  readonly chain: readonly string[];
}

export interface ServerControl {
  /** The Corefile of this load. */
  readonly corefile: Corefile;
  /** How many threads serve this load. A bound for the process is divided among them. */
  readonly threads: number;
  /** Writes to the log with no plugin's name in front. */
  readonly log: Logger;
  /** Reads the Corefile as it is now. Rejects with a ConfigErrors for bad syntax, or another InputError. */
  readCorefile(): Promise<Corefile>;
  /** Rejects, with the old configuration still serving, if the new one cannot be loaded. It may take any time. */
  reload(corefile: Corefile): Promise<void>;
  /** The metrics of the further threads. */
  gatherMetrics(): Promise<ThreadMetrics[]>;
  /** The numbers of the threads that have stopped answering. */
  hungThreads(): readonly number[];
  /** Logs `[FATAL]` and ends the process with status 1. */
  fatal(text: string): void;
}
