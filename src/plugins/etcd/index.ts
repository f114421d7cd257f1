import { Rcode } from "../../dns/codes.ts";
import { ZoneMap, ZoneSet } from "../../dns/zone-map.ts";
import type { BuiltInContext } from "../../server/context.ts";
import type { Middleware } from "../../server/handler.ts";
import { failure } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import { followTls } from "../tls/files.ts";
import { type EtcdOptions, parseEtcd } from "./options.ts";
import { Store } from "./store.ts";
import { EtcdZone } from "./zone.ts";

const OUT_OF_REACH = "out of reach from here";

export const etcd: Plugin<EtcdOptions> = {
  name: "etcd",
  parse: parseEtcd,
  async create(options, context) {
    if (context.role === "embedded") return offline(options);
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

/** A server inside a tool runs outside its Pod, where the endpoints would lead to somebody else. */
function offline({ zones, endpoints }: EtcdOptions): Middleware {
  const served = new ZoneSet(zones);
  const upstream = endpoints.map(({ label }) => label).join(" ");
  return (next) => (query) => {
    if (!served.covers(query.name)) return next(query);
    query.trace.recorder?.note({ kind: "upstream", upstream, problem: OUT_OF_REACH, ms: 0, notAsked: "offline" });
    return failure(Rcode.SERVFAIL, `plugin/etcd: ${OUT_OF_REACH}`);
  };
}
