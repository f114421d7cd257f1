import type { Middleware } from "../../server/handler.ts";
import type { Plugin } from "../../server/plugin.ts";
import { STORED_ANSWERS } from "../../server/stored-answers.ts";
import { Cache } from "./cache.ts";
import { CacheCollector, cacheSeries, zonesLabelOf } from "./metrics.ts";
import { type CacheKind, type CacheOptions, parseCache } from "./options.ts";
import { Origins, storeKey } from "./origins.ts";
import { RefreshLog } from "./refresh-log.ts";
import { Store } from "./store.ts";
import { UseOrder } from "./use-order.ts";

/** For all the caches that name no capacity together, so that many blocks cost no more than one. */
const DEFAULT_CAPACITY = 10_000;

export const cache: Plugin<CacheOptions> = {
  name: "cache",
  isRepeatable: true,
  parse: parseCache,
  async create(options, context): Promise<Middleware> {
    const { metrics, log } = context;
    const common = await context.shared("common", () => ({
      success: new UseOrder(DEFAULT_CAPACITY),
      denial: new UseOrder(DEFAULT_CAPACITY),
    }));
    const orderFor = (kind: CacheKind): UseOrder => {
      const { capacity } = options[kind];
      return capacity === undefined ? common[kind] : new UseOrder(capacity);
    };
    const store = await context.shared(
      `store ${await storeKey(options, context)}`,
      () => new Store({ success: orderFor("success"), denial: orderFor("denial") }),
    );
    const collector = await context.shared("collector", () => new CacheCollector(metrics));
    const zonesText = await zonesLabelOf(options.zones);
    collector.showWhileServing(store, zonesText, context);
    const seriesOf = cacheSeries(metrics, zonesText);
    return (next) => {
      const cached = new Cache(options, store, new Origins(context), seriesOf, new RefreshLog(log), next);
      // Only now, so that a flush reaches `forward` first, and no old answer is on its way when it gets here.
      context.provide(STORED_ANSWERS, {
        list: async (name) => (await import("./contents.ts")).listEntries(name, store, cached, context.block),
        flush: async (matches, flushed) => (await import("./contents.ts")).flushEntries(matches, store, flushed),
      });
      return (query) => cached.handle(query);
    };
  },
};
