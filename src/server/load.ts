import { setMaxListeners } from "node:events";
import { resolve } from "node:path";
import type { ServerKey } from "../corefile/keys.ts";
import { type Logger, withPrefix } from "../log/logger.ts";
import { loadAddon } from "../native/addon.ts";
import { eachInTurns, isTurnOver, nextTurn, runInTurns } from "../scheduling/turns.ts";
import { unlessAborted } from "../scheduling/waiting.ts";
import { type ListenAddress, listenAddressesOf } from "./block-settings.ts";
import { type Capability, Provided, REFUSAL_OBSERVER } from "./capabilities.ts";
import { composeChain, type Link } from "./chain.ts";
import type { Commit } from "./commit.ts";
import type { BlockContext, BuiltInContext, ServerControl } from "./context.ts";
import type { Middleware } from "./handler.ts";
import { attempt, type Hook, repeat, runStopHooks } from "./hooks.ts";
import type { Host } from "./host.ts";
import { type HttpEndpoints, NO_ENDPOINT } from "./http-endpoints.ts";
import { configureListeners, type ServedBlock } from "./listener-configs.ts";
import type { ListenerConfig, ListenerServices } from "./listeners/listener.ts";
import { blame, type Plan, type PlannedBlock, type PlannedPlugin } from "./plan.ts";
import type { Role } from "./promised.ts";
import type { SharedResources } from "./shared.ts";
import type { Staging } from "./staging.ts";

/** What outlives every load in a thread. */
export interface Services extends ListenerServices {
  readonly role: Role;
  readonly host: Host;
  readonly shared: SharedResources;
  readonly http: HttpEndpoints;
  readonly control: Omit<ServerControl, "corefile" | "threads" | "log">;
}

export const COMMIT = {} as Commit;

const HOOKS_PER_TURN = 1000;
/** Made once. A new error's stack would hold the next load, so that one load kept by mistake would keep them all. */
const ENDED = new Error("the load has ended");

interface BlockInMaking {
  readonly planned: PlannedBlock;
  readonly listenAddresses: readonly ListenAddress[];
  readonly links: Link[];
  readonly provided: Provided;
}

/** One Corefile's plugins in one thread. Until `commit` it changes nothing that the serving load uses. */
export class Load {
  configs: readonly ListenerConfig[] = [];
  /** How many serve it, the main one included. */
  readonly threads: number;
  private readonly ending = new AbortController();
  readonly signal: AbortSignal = this.ending.signal;
  private readonly provided = new Provided();
  private readonly awaited = new Set<() => string>();
  private readonly startHooks: (() => Promise<unknown>)[] = [];
  private readonly servingHooks: Hook[] = [];
  private readonly shutdownHooks: Hook[] = [];
  private readonly stopHooks: Hook[] = [];
  private readonly control: ServerControl;
  private readonly logs = new Map<string, Logger>();
  private isStopped = false;

  constructor(
    readonly plan: Plan,
    readonly staging: Staging,
    private readonly services: Services,
    private replaced: Load | undefined,
  ) {
    setMaxListeners(0, this.signal);
    this.threads = services.role !== "embedded" && loadAddon().addon ? plan.wantedThreads : 1;
    this.control = { ...services.control, log: services.log, corefile: plan.corefile, threads: this.threads };
  }

  /** What keeps the load from being ready, for the log. */
  get waitsFor(): string[] {
    return [...new Set(Array.from(this.awaited, (describe) => describe()))];
  }

  /** What its plugins provide, in all blocks. */
  find<Value>(capability: Capability<Value>): readonly Value[] {
    return this.provided.find(capability);
  }

  create(): Promise<void> {
    return unlessAborted(this.signal, this.createBlocks());
  }

  /** Resolves when the load has all its data. The first hook that fails ends the wait for the others. */
  async start(): Promise<void> {
    await unlessAborted(this.signal, Promise.all(this.startHooks.map((hook) => hook())));
  }

  async waitFor<Value>(describe: () => string, work: Promise<Value>): Promise<Value> {
    this.awaited.add(describe);
    try {
      return await unlessAborted(this.signal, work);
    } finally {
      this.awaited.delete(describe);
    }
  }

  /** Makes whatever waits for this load reject with `reason`. */
  giveUp(reason: unknown): void {
    this.ending.abort(reason);
  }

  /** Tells the plugins that they serve: all in this call, unless there are thousands. */
  async commit(): Promise<void> {
    this.replaced?.giveUp(ENDED);
    for (const [at, hook] of this.servingHooks.splice(0).entries()) {
      void attempt(hook);
      if ((at + 1) % HOOKS_PER_TURN === 0) await nextTurn();
    }
    this.replaced = undefined;
  }

  /** Lameduck: queries are still answered until this resolves. */
  async windDown(): Promise<void> {
    for (const hook of this.shutdownHooks) await attempt(hook);
  }

  stop(): Promise<void> {
    this.giveUp(ENDED);
    this.isStopped = true;
    return runStopHooks(this.stopHooks.splice(0));
  }

  private async createBlocks(): Promise<void> {
    const { signal } = this;
    const blocks: BlockInMaking[] = [];
    for (const plannedBlock of this.plan.blocks) {
      const block = await beginBlock(plannedBlock, signal);
      blocks.push(block);
      for (const planned of block.planned.plugins) {
        const { plugin, options } = planned;
        const { name, isRepeatable = false } = plugin;
        const middleware = await blaming(planned, () => plugin.create?.(options, this.contextFor(planned, block)));
        if (middleware) block.links.push({ name, isRepeatable, middleware: blamingMiddleware(planned, middleware) });
        if (isTurnOver()) await nextTurn();
        signal.throwIfAborted();
      }
    }
    // Only now, as a middleware may look for what any other plugin provides.
    const served: ServedBlock[] = [];
    for (const { planned, links, provided } of blocks) {
      served.push({ planned, provided, handler: composeChain(links) });
      if (isTurnOver()) await nextTurn(signal);
    }
    const [observeRefusals] = this.provided.find(REFUSAL_OBSERVER);
    this.configs = await runInTurns(configureListeners(served, observeRefusals, this.services), signal);
  }

  private contextFor(planned: PlannedPlugin, block: BlockInMaking): BuiltInContext {
    const { role, host, metrics, shared, http } = this.services;
    const { name } = planned.plugin;
    const log = this.logs.get(name) ?? withPrefix(this.services.log, `plugin/${name}: `);
    this.logs.set(name, log);
    // A plugin may still be at work when its load is given up.
    const onStop = (run: () => unknown): void =>
      void (this.isStopped ? runStopHooks([{ run, log }]) : this.stopHooks.push({ run, log }));
    const onServing = (hook: (commit: Commit) => void): void =>
      void this.servingHooks.push({ run: () => hook(COMMIT), log });
    const context: BuiltInContext = {
      role,
      host,
      log,
      metrics,
      block: describeBlock(block, planned),
      server: this.control,
      isReload: this.replaced !== undefined,
      signal: this.signal,
      resolvePath: pathResolver(host, block.planned),
      async shared(key, open) {
        const { value, release } = await shared.acquire(`plugin ${name} ${key}`, open);
        onStop(release);
        return value;
      },
      follow: (reader) => this.staging.follow(`${name} ${reader.key}`, reader, context),
      async serveHttp(address, route) {
        if (role !== "primary") return NO_ENDPOINT;
        const endpoint = await http.add(address, route);
        onStop(endpoint.withdraw);
        return endpoint;
      },
      uses: () =>
        this.plan.blocks.flatMap((each) =>
          each.plugins
            .filter(({ plugin }) => plugin.name === name)
            .map(({ options }) => ({ options, resolvePath: pathResolver(host, each) })),
        ),
      provide: (capability, value) => {
        block.provided.add(capability, value);
        this.provided.add(capability, value);
      },
      find: (capability) => block.provided.find(capability),
      findEverywhere: (capability) => this.provided.find(capability),
      findInReplaced: (capability) => this.replaced?.provided.find(capability) ?? [],
      waitFor: (describe, work) => this.waitFor(describe, work),
      onStart: (hook) => void this.startHooks.push(() => blaming(planned, hook)),
      onServing,
      onShutdown: (run) => void this.shutdownHooks.push({ run, log }),
      onStop,
      every: (intervalMs, work) =>
        onServing(() => onStop(repeat(intervalMs, { run: () => this.signal.aborted || work(COMMIT), log }))),
    };
    return context;
  }
}

function pathResolver(host: Host, { settings }: PlannedBlock): (path: string) => string {
  return (path) => resolve(host.directory, settings.root ?? "", path);
}

async function beginBlock(planned: PlannedBlock, signal: AbortSignal): Promise<BlockInMaking> {
  const byLabel = new Map<string, ListenAddress>();
  const note = (key: ServerKey): void => {
    for (const address of listenAddressesOf(key, planned.settings)) byLabel.set(address.label, address);
  };
  await eachInTurns(planned.keys, note, signal);
  return { planned, listenAddresses: [...byLabel.values()], links: [], provided: new Provided() };
}

function describeBlock({ planned, listenAddresses, links }: BlockInMaking, from: PlannedPlugin): BlockContext {
  const { keys, zones, settings, plugins } = planned;
  return {
    keys,
    zones,
    listenAddresses,
    view: settings.view ?? "",
    get later() {
      return plugins
        .slice(plugins.indexOf(from) + 1)
        .map(({ plugin: { name, isFromUser = false }, directives }) => ({ name, isFromUser, directives }));
    },
    directivesOf: (name) => plugins.find(({ plugin }) => plugin.name === name)?.directives ?? [],
    get chain() {
      return links.map(({ name }) => name);
    },
  };
}

function blamingMiddleware(planned: PlannedPlugin, middleware: Middleware): Middleware {
  return (next) => {
    try {
      return middleware(next);
    } catch (error) {
      throw blamed(planned, error);
    }
  };
}

function blamed({ directives: [first] }: PlannedPlugin, error: unknown): unknown {
  return first ? blame(error, first.name) : error;
}

async function blaming<Value>(planned: PlannedPlugin, work: () => Value): Promise<Awaited<Value>> {
  try {
    return await work();
  } catch (error) {
    throw blamed(planned, error);
  }
}
