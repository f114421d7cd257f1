import { ConfigErrors } from "../corefile/config-error.ts";
import type { Corefile } from "../corefile/syntax.ts";
import { Registry } from "../metrics/registry.ts";
import { InputError } from "../text/input-error.ts";
import type { LineLogger } from "../text/logger.ts";
import { describeSystemError } from "../text/read-text.ts";
import { HttpEndpoints } from "./http-endpoints.ts";
import { LISTENERS, type Listener, type Site } from "./listeners/listener.ts";
import { Load, type Services } from "./load.ts";
import { ReplyMemo } from "./memo/memo.ts";
import { type Plan, type PlanSettings, planCorefile } from "./plan.ts";
import type { Role, ServerControl } from "./plugin.ts";
import { SharedResources } from "./shared.ts";
import { buildSites } from "./sites.ts";

export const DRAIN_MS = 5000;

export interface EngineSettings extends PlanSettings {
  readonly role: Role;
  /** 0 for the main thread. */
  readonly thread: number;
  readonly log: LineLogger;
  readonly control: Omit<ServerControl, "corefile" | "log">;
}

/**
 * One thread's share of a server. A load is built in steps while the one before it serves: `create`, `start`,
 * `listen`. Then `commit` switches to it, which cannot fail, or `abort` closes what it opened.
 */
export class Engine {
  readonly metrics = new Registry();
  private readonly services: Services;
  private readonly listeners = new Map<string, readonly Listener[]>();
  private current: { readonly load: Load; readonly sites: readonly Site[] } | undefined = undefined;
  private next: { readonly load: Load; sites: readonly Site[] } | undefined = undefined;

  constructor(private readonly settings: EngineSettings) {
    const { role, host, log } = settings;
    this.services = {
      role,
      host,
      log,
      metrics: this.metrics,
      shared: new SharedResources(),
      http: new HttpEndpoints(log, this.metrics.dropped("http_connections")),
      memo: new ReplyMemo(),
    };
  }

  get sites(): readonly Site[] {
    return this.current?.sites ?? [];
  }

  async plan(corefile: Corefile): Promise<Plan> {
    const plan = await planCorefile(corefile, this.settings);
    if (plan.errors.length > 0) throw new ConfigErrors(plan.errors);
    return plan;
  }

  async create(plan: Plan): Promise<void> {
    const { control, log, thread } = this.settings;
    const load = new Load(plan, this.services, { ...control, log, corefile: plan.corefile });
    const next = { load, sites: [] as readonly Site[] };
    this.next = next;
    log.showsDebug ||= wantsDebug(plan);
    await load.createPlugins();
    next.sites = buildSites(load.blocks, thread, this.services);
  }

  async start(): Promise<void> {
    await this.next?.load.lifecycle.start();
  }

  /** Opens only the ports that are new. */
  async listen(): Promise<void> {
    for (const site of this.next?.sites ?? []) {
      const { label, scheme } = site.endpoint;
      if (this.listeners.has(label)) continue;
      const opened: Listener[] = [];
      this.listeners.set(label, opened);
      try {
        for (const open of await LISTENERS[scheme]()) opened.push(await open(site, this.services));
      } catch (cause) {
        throw new InputError(`Listen: cannot listen on ${label}: ${describeSystemError(cause)}`, { cause });
      }
    }
  }

  async commit(): Promise<void> {
    const replaced = this.current;
    this.current = this.next;
    this.next = undefined;
    for (const site of this.sites)
      for (const listener of this.listeners.get(site.endpoint.label) ?? []) listener.switchTo(site);
    this.services.memo.forget();
    // First, or /ready would pass to a load that says it is still starting.
    this.current?.load.lifecycle.serve();
    await this.retire(replaced?.load, DRAIN_MS);
  }

  async abort(): Promise<void> {
    const failed = this.next;
    this.next = undefined;
    await this.retire(failed?.load, 0);
  }

  /** Lameduck: queries are still answered until this resolves. */
  async windDown(): Promise<void> {
    await this.current?.load.lifecycle.shutDown();
  }

  async stop(drainMs: number): Promise<void> {
    const last = this.current;
    this.current = undefined;
    await this.retire(last?.load, drainMs);
  }

  private async retire(load: Load | undefined, drainMs: number): Promise<void> {
    this.settings.log.showsDebug = this.current !== undefined && wantsDebug(this.current.load.plan);
    const unused = [...this.listeners].filter(
      ([label]) => !this.sites.some(({ endpoint }) => endpoint.label === label),
    );
    for (const [label] of unused) this.listeners.delete(label);
    await Promise.all(unused.flatMap(([, listeners]) => listeners.map((listener) => listener.close(drainMs))));
    await load?.lifecycle.stop();
  }
}

function wantsDebug({ blocks }: Plan): boolean {
  return blocks.some(({ settings }) => settings.debug);
}
