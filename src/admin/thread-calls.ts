// Each thread has its own counts, tap and caches, so the admin port asks them all. Arguments and results are plain data.
import type { Ip } from "../dns/ip.ts";
import { isWithin, type LowerName } from "../dns/name.ts";
import { noteChangeOfAll } from "../memo/versions.ts";
import { loadAddon } from "../native/addon.ts";
import { isTurnOver, nextTurn } from "../scheduling/turns.ts";
import type { Engine } from "../server/engine.ts";
import type { Server } from "../server/server.ts";
import { type Flushed, STORED_ANSWERS, type StoredAnswer, type StoredAnswers } from "../server/stored-answers.ts";
import { census } from "./census.ts";
import { addUp, type ThreadReport } from "./census-report.ts";
import { storedNames, storedZones } from "./stored-names.ts";
import { Tail, type TailFilter } from "./tail.ts";

const tails = new Map<number, Tail>();
let censuses = 0;

const CALLS = {
  census(_: Engine, seconds: number, clients: ReadonlySet<Ip> | undefined): Promise<ThreadReport> {
    // Each leaves 2 MiB of buffers, which V8 would let pile up under `top --watch`.
    if (++censuses % 2 === 0) loadAddon().addon?.startCollecting();
    return addUp(census, seconds, clients);
  },

  async list(engine: Engine, name: LowerName): Promise<StoredAnswer[]> {
    const found: StoredAnswer[] = [];
    for (const stored of await storedNames(engine, name)) {
      await eachStore(engine, async (store) => found.push(...(await store.list(stored))));
    }
    return found;
  },

  async flush(engine: Engine, name: LowerName, withSubdomains: boolean): Promise<Flushed> {
    const flushed = { answer: 0, denial: 0, failure: 0 };
    const names = await storedNames(engine, name);
    if (withSubdomains) names.push(...(await storedZones(engine, name)));
    const matches = (other: LowerName): boolean =>
      names.some((one) => (withSubdomains ? isWithin(other, one) : other === one));
    await eachStore(engine, (store) => store.flush(matches, flushed));
    noteChangeOfAll();
    return flushed;
  },

  /** The first call begins the tail, also in a thread that a reload has added since. */
  takeTail(_: Engine, id: number, filter: TailFilter): Promise<string> {
    const tail = tails.get(id) ?? new Tail(filter);
    tails.set(id, tail);
    return tail.take();
  },

  async endTail(_: Engine, id: number): Promise<void> {
    tails.get(id)?.close();
    tails.delete(id);
  },
};

type Calls = typeof CALLS;
type Arguments<Name extends keyof Calls> = Parameters<Calls[Name]> extends [Engine, ...infer Rest] ? Rest : never;

/** Gives each thread's result, the main thread's first. */
export async function inEveryThread<Name extends keyof Calls>(
  { engine, threads }: Server,
  name: Name,
  ...args: Arguments<Name>
): Promise<Awaited<ReturnType<Calls[Name]>>[]> {
  const call = [name, ...args];
  const [others, own] = await Promise.all([threads.inspect(call), answerCall(engine, call)]);
  return [own, ...others] as Awaited<ReturnType<Calls[Name]>>[];
}

export function answerCall(engine: Engine, call: unknown): Promise<unknown> {
  const [name, ...args] = call as [keyof Calls, ...unknown[]];
  return Reflect.apply(CALLS[name], undefined, [engine, ...args]);
}

async function eachStore({ serving }: Engine, visit: (store: StoredAnswers) => unknown): Promise<void> {
  for (const store of new Set(serving?.find(STORED_ANSWERS))) {
    await visit(store);
    if (isTurnOver()) await nextTurn();
  }
}
