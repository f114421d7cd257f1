import { ZoneMap, ZoneSet } from "../../dns/zone-map.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Plugin } from "../../server/plugin.ts";
import { followTls } from "../tls/files.ts";
import { type EtcdOptions, parseEtcd } from "./options.ts";
import { Store } from "./store.ts";
import { EtcdZone } from "./zone.ts";

export const etcd: Plugin<EtcdOptions> = {
  name: "etcd",
  parse: parseEtcd,
  async create(options, context) {
    const store = await openStore(options, context);
    const fallthrough = new ZoneSet(options.fallthrough);
    const zones = new ZoneMap(options.zones.map((name) => [name, new EtcdZone(store, options, fallthrough, name)]));
    return (next) => (query) => zones.match(query.name)?.answer(query, next) ?? next(query);
  },
};

/** Connects to nothing yet, so that no load waits for etcd. */
async function openStore(options: EtcdOptions, context: BuiltInContext): Promise<Store> {
  const { endpoints, credentials, tls: files } = options;
  const needsTls = files || endpoints.some(({ isEncrypted }) => isEncrypted);
  const tls = needsTls ? await followTls(files ?? {}, context) : undefined;
  const key = JSON.stringify([endpoints, credentials, tls?.key]);
  const store = await context.shared(key, () => new Store(options, tls?.followed, context.log));
  context.onServing(() => {
    store.client.tls = tls?.followed;
  });
  return store;
}
