import { formatComplaint } from "../corefile/config-error.ts";
import type { ReadPurpose } from "../corefile/reader.ts";
import type { Complaint, Corefile } from "../corefile/syntax.ts";
import type { LineLogger } from "../log/logger.ts";
import { collectDropped } from "../memory/collector.ts";
import { guardMemory } from "../memory/guard.ts";
import { Coalescer } from "../scheduling/coalescer.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import { type Awaitable, unlessAborted } from "../scheduling/waiting.ts";
import { InputError } from "../text/input-error.ts";
import { messageOf } from "../text/printable.ts";
import { Engine } from "./engine.ts";
import type { Host } from "./host.ts";
import { DRAIN_MS } from "./listeners/index.ts";
import type { Load } from "./load.ts";
import type { Plan, PlanSettings } from "./plan.ts";
import { CorefileRefusal } from "./refusal.ts";
import type { MemoMode } from "./serve.ts";
import { type StartThread, Threads } from "./threads.ts";
import { reportWaiting, waitingGauge } from "./waiting-report.ts";

export interface ServerSettings extends PlanSettings {
  readonly log: LineLogger;
  readonly memoMode: MemoMode;
  readCorefile(purpose: ReadPurpose): Awaitable<Corefile>;
  /** Ends the process with status 1. */
  exit(): void;
  /** Further warnings about a configuration that will load. */
  advise?(plan: Plan, host: Host): Awaitable<readonly Complaint[]>;
  /** Without it, `multisocket` has no effect. */
  readonly startThread?: StartThread;
}

const SUPERSEDED = new InputError("the Corefile has been edited again");

/** A running DNS server. One load is prepared at a time, and it takes over in every thread or in none. */
export class Server {
  /** The main thread's. */
  readonly engine: Engine;
  readonly threads: Threads;
  private readonly refusal: CorefileRefusal;
  private readonly ending = new AbortController();
  /** Reading goes on while a load waits, so that a later edit can take its place. */
  private readonly reads = new Coalescer((corefile: Corefile | undefined) => this.readAgain(corefile));
  private readonly reloads = new Coalescer((plan: Plan) => this.reloadWith(plan));
  private started: Promise<unknown> = Promise.resolve();
  /** Lets go of what a superseded load had opened, once its successor has had the chance to take it over. */
  private releaseInherited: (() => Promise<unknown>) | undefined;

  constructor(private readonly settings: ServerSettings) {
    const { log, readCorefile, exit, startThread } = settings;
    const fatal = (text: string): void => {
      log.line("FATAL", text);
      exit();
    };
    const threads = new Threads(startThread, log, fatal);
    this.threads = threads;
    this.engine = new Engine({
      ...settings,
      role: "primary",
      thread: 0,
      announce: (key, edition) => threads.publish(key, edition),
      control: {
        fatal,
        readCorefile: () => this.refusal.poll(),
        reload: (corefile) => this.reload(corefile),
        gatherMetrics: () => threads.gatherMetrics(),
        hungThreads: () => threads.hung(),
      },
    });
    this.refusal = new CorefileRefusal(this.engine.metrics, {
      read: async () => readCorefile("poll"),
      inForce: () => this.engine.serving?.plan.corefile,
      isSame: isSameCorefile,
    });
  }

  get isServing(): boolean {
    return this.engine.serving !== undefined;
  }

  get metrics(): Engine["metrics"] {
    return this.engine.metrics;
  }

  /** `onListening` is called just before the plugins hear that they serve. */
  start(onListening: (plan: Plan) => void = () => {}): Promise<void> {
    const started = this.read()
      .then((corefile) => this.plan(corefile))
      .then((plan) => this.load(plan, onListening));
    this.started = started.catch(() => {});
    return started;
  }

  /**
   * Resolves when the new configuration serves, however long that takes, or when a later edit has taken its place.
   * Rejects, with the old one still serving, if it cannot be loaded.
   */
  async reload(corefile?: Corefile): Promise<void> {
    await this.started;
    const { loaded } = await this.reads.run(corefile);
    await loaded;
  }

  /** Answers through lameduck, then lets the queries in flight finish for at most `drainMs`. */
  async shutDown(drainMs = DRAIN_MS): Promise<void> {
    const { engine, threads, ending } = this;
    // A load may wait long, and a Pod that is told to end has only its grace period.
    ending.abort(new InputError("the server is shutting down"));
    engine.next?.giveUp(ending.signal.reason);
    await Promise.all([this.started, this.reloads.settled()]);
    this.refusal.forget();
    await this.releaseInherited?.();
    await Promise.all([engine.serving?.windDown(), threads.tell("windDown")]);
    await Promise.all([engine.stop(drainMs), threads.stop(drainMs)]);
  }

  private async readAgain(given: Corefile | undefined): Promise<{ loaded?: Promise<void> }> {
    if (this.ending.signal.aborted) return {};
    this.settings.log.info("Reloading");
    const corefile = given ?? (await this.read().catch((error) => this.reportFailure(error)));
    const plan = await this.plan(corefile).catch((error) => this.reportFailure(error, corefile));
    await this.makeWayFor(plan);
    return { loaded: this.reloads.run(plan) };
  }

  /** The same Corefile again waits its turn, or frequent signals would never let a slow load end. */
  private async makeWayFor(plan: Plan): Promise<void> {
    const { engine } = this;
    const { next } = engine;
    const isSame = !next || (await isSameCorefile(next.plan.corefile, plan.corefile));
    if (next !== engine.next) return this.makeWayFor(plan);
    if (isSame) return;
    this.releaseInherited ??= engine.shared.holdAll();
    next?.giveUp(SUPERSEDED);
  }

  private async reloadWith(plan: Plan): Promise<void> {
    const { log } = this.settings;
    try {
      await this.load(plan, () => {});
      log.info("Reloading complete");
    } catch (error) {
      if (error === this.ending.signal.reason) throw error;
      if (error !== SUPERSEDED) this.reportFailure(error, plan.corefile);
      log.info("A later edit has replaced the reload that was waiting");
    }
  }

  private reportFailure(error: unknown, corefile?: Corefile): never {
    this.refusal.begin(corefile);
    for (const line of messageOf(error).split("\n")) this.settings.log.error(`Restart failed: ${line}`);
    throw error;
  }

  private async read(): Promise<Corefile> {
    return unlessAborted(this.ending.signal, Promise.resolve(this.settings.readCorefile("load")));
  }

  private plan(corefile: Corefile): Promise<Plan> {
    const { log, host, advise } = this.settings;
    const work = async (): Promise<Plan> => {
      const plan = await this.engine.plan(corefile);
      const warnings = [...plan.warnings, ...((await advise?.(plan, host)) ?? [])];
      const lines = warnings.map((warning) => formatComplaint(warning) + (warning.rule ? ` [${warning.rule}]` : ""));
      await eachInTurns(new Set(lines), (line) => log.warning(line));
      return plan;
    };
    return unlessAborted(this.ending.signal, work());
  }

  private async load(plan: Plan, onListening: (plan: Plan) => void): Promise<void> {
    const { engine, threads } = this;
    this.ending.signal.throwIfAborted();
    const load = engine.begin(plan);
    try {
      await this.prepare(load);
      load.signal.throwIfAborted();
    } catch (error) {
      const cause = load.signal.aborted ? load.signal.reason : error;
      await Promise.all([engine.abort(), threads.tell("abort")]);
      collectDropped();
      throw cause;
    }
    onListening(plan);
    this.refusal.forget();
    await Promise.all([engine.commit(), threads.tell("commit")]);
  }

  private async prepare(load: Load): Promise<void> {
    const { plan, staging, signal } = load;
    const { engine, threads, releaseInherited } = this;
    this.releaseInherited = undefined;
    const { log } = this.settings;
    const waited = waitingGauge(engine.metrics);
    const stopReporting = this.isServing ? reportWaiting(load, log, waited) : undefined;
    const stopGuarding = guardMemory((reason) => load.giveUp(reason));
    try {
      await load.create().finally(releaseInherited);
      await load.start();
      if (load.threads < plan.wantedThreads) log.warning("multisocket needs the UDP addon; serving from one thread");
      const prepared = threads.prepare(plan.corefile, load.threads, staging.editions, signal);
      await load.waitFor(() => "the other threads", prepared);
      // Last, so that no query reaches a load that is not ready.
      await engine.listeners.open(load.configs);
    } finally {
      stopReporting?.();
      stopGuarding();
    }
  }
}

async function isSameCorefile(one: Corefile, other: Corefile): Promise<boolean> {
  const { hashOf } = await import("../corefile/hash.ts");
  return (await hashOf(one)) === (await hashOf(other));
}
