import type { MessagePort } from "node:worker_threads";
import { CorefileAssembler } from "../corefile/parts.ts";
import type { LineLogger } from "../log/logger.ts";
import { expectLargeGarbage } from "../memory/collector.ts";
import { eachInTurns } from "../scheduling/turns.ts";
import { unlessAborted } from "../scheduling/waiting.ts";
import { messageOf } from "../text/printable.ts";
import { Engine } from "./engine.ts";
import { surviveStrayErrors } from "./panics.ts";
import type { PlanSettings } from "./plan.ts";
import type { MemoMode } from "./serve.ts";
import type { ThreadOrder, ThreadReport } from "./thread.ts";

export interface WorkerSettings extends PlanSettings {
  readonly memoMode: MemoMode;
  readonly Logger: typeof LineLogger;
  /** Does this thread's share of a request to the admin port. */
  inspect(engine: Engine, call: unknown): Promise<unknown>;
}

/** Carries out the main thread's orders. */
export function serveAsWorker(port: MessagePort, thread: number, settings: WorkerSettings): void {
  const lines: string[] = [];
  const sendLines = (): void => {
    if (lines.length > 0) port.postMessage({ kind: "log", lines: lines.splice(0) } satisfies ThreadReport);
  };
  const report = (what: ThreadReport): void => {
    // The process may end on this report.
    sendLines();
    port.postMessage(what);
  };
  const log = new settings.Logger((line) => {
    if (lines.push(line) === 1) setImmediate(sendLines);
  });
  const onlyInPrimary = (): never => {
    throw new Error("only the main thread can do this");
  };
  const engine = new Engine({
    ...settings,
    role: "worker",
    thread,
    log,
    control: {
      readCorefile: onlyInPrimary,
      reload: onlyInPrimary,
      hungThreads: onlyInPrimary,
      gatherMetrics: onlyInPrimary,
      fatal: (text) => report({ kind: "fatal", text }),
    },
  });
  surviveStrayErrors(log, engine.metrics);
  // Once its last client has gone, a thread that is no longer wanted lets go of its plugins and their data.
  engine.listeners.onIdle = () => void engine.stop(0);
  let preparation = new AbortController();
  let arriving = new CorefileAssembler();

  async function prepare({ editions, isWanted }: ThreadOrder & { step: "prepare" }): Promise<void> {
    const { corefile } = arriving;
    arriving = new CorefileAssembler();
    if (editions.size > 0) expectLargeGarbage();
    // One that still has clients answers them by the new configuration too.
    if (!isWanted && !engine.serving) return;
    preparation = new AbortController();
    const load = engine.begin(await unlessAborted(preparation.signal, engine.plan(corefile)), editions);
    await load.create();
    await load.start();
  }

  async function commit(): Promise<void> {
    // The main thread holds these ports already, so nothing is lost if one cannot be opened here.
    for (const config of engine.next?.configs ?? [])
      await engine.listeners.open([config]).catch((error) => log.error(`thread ${thread}: ${messageOf(error)}`));
    await engine.commit();
    if (engine.listeners.isIdle) await engine.stop(0);
  }

  /** One message for each, so that neither thread is busy for long. */
  async function reportMetrics(): Promise<void> {
    for (const metric of engine.metrics.read()) {
      const series = new Map<string, readonly number[]>();
      await eachInTurns(metric.series.keys(), (labels) => {
        const values = metric.series.get(labels);
        if (values) series.set(labels, values);
      });
      report({ kind: "metric", metric: { ...metric, series } });
    }
  }

  async function carryOut(order: ThreadOrder): Promise<unknown> {
    switch (order.step) {
      case "corefile":
        for (const part of order.parts) arriving.add(part);
        return;
      case "prepare":
        return prepare(order);
      case "commit":
        return commit();
      case "abort":
        preparation.abort();
        arriving = new CorefileAssembler();
        return engine.abort();
      case "publish":
        expectLargeGarbage();
        return engine.receive(order.key, order.edition);
      case "windDown":
        return engine.serving?.windDown();
      case "stop":
        return engine.stop(order.drainMs);
      case "metrics":
        return reportMetrics();
      case "inspect":
        return settings.inspect(engine, order.call);
      case "ping":
        return undefined;
    }
  }

  port.on("message", ({ id, order }: { id: number; order: ThreadOrder }) =>
    carryOut(order).then(
      (value) => report({ kind: "done", id, value }),
      (error) => report({ kind: "done", id, error: messageOf(error) }),
    ),
  );
}
