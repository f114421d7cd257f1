import { Opcode, RecordClass, RecordType } from "../../dns/codes.ts";
import { isTransferType, record } from "../../dns/record.ts";
import { ZoneSet } from "../../dns/zone-map.ts";
import type { Registry } from "../../metrics/registry.ts";
import type { BuiltInContext } from "../../server/context.ts";
import { type Middleware, perRoute } from "../../server/handler.ts";
import { mapReply, type Reply } from "../../server/outcome.ts";
import type { Plugin } from "../../server/plugin.ts";
import type { Query } from "../../server/query.ts";
import { draftOf } from "./draft.ts";
import { DraftSigner, type SignerSeries } from "./draft-signer.ts";
import type { KeyPair } from "./key-pair.ts";
import { followKeys } from "./keys.ts";
import { type DnssecOptions, parseDnssec } from "./options.ts";
import { SignatureCache } from "./signature-cache.ts";
import { Signer } from "./signer.ts";
import { SigningQueue } from "./signing-queue.ts";

export const dnssec: Plugin<DnssecOptions> = {
  name: "dnssec",
  isRepeatable: true,
  parse: parseDnssec,
  async create(options, context): Promise<Middleware | undefined> {
    if (options.keyFiles.length === 0) return undefined;
    const zones = new ZoneSet(options.zones);
    const followed = await followKeys(options, context);
    // One pair may have been named twice, by each of its files.
    const keys = [...new Map(followed.value.map((key) => [key.dnskey.data, key])).values()];
    const cache = await openCache(keys, options.capacity, context);
    const queue = await context.shared("queue", () => new SigningQueue());
    const signer = new DraftSigner(new Signer(keys, cache, queue), seriesByRoute(context.metrics));

    return (next) => (query) => {
      const zone = zones.match(query.name);
      if (!zone || !isOrdinary(query)) return next(query);
      const asksForKeys = query.type === RecordType.DNSKEY && query.name === zone;
      if (!asksForKeys && !query.dnssecOk) return next(query);
      query.trace.assume(followed.isUnchanged);
      return mapReply(asksForKeys ? keysAnswer(query, keys) : next(query), (reply) => {
        const draft = query.dnssecOk ? draftOf(query, reply, zones) : undefined;
        return draft ? signer.sign(query, reply, draft) : reply;
      });
    };
  },
};

function isOrdinary({ opcode, queryClass, type }: Query): boolean {
  return (
    opcode === Opcode.QUERY &&
    !isTransferType(type) &&
    (queryClass === RecordClass.IN || queryClass === RecordClass.ANY)
  );
}

function keysAnswer(query: Query, keys: readonly KeyPair[]): Reply {
  const ttl = Math.min(...keys.map(({ dnskey }) => dnskey.ttl));
  return query.answer(keys.map(({ dnskey }) => record(query.askedName, RecordType.DNSKEY, ttl, dnskey.data)));
}

/** It outlives a reload that leaves the block its keys. */
function openCache(keys: readonly KeyPair[], total: number, context: BuiltInContext): Promise<SignatureCache> {
  const { zones, view, listenAddresses } = context.block;
  const servers = [...new Set(listenAddresses.map(({ label }) => label))];
  const capacity = Math.ceil(total / context.server.threads);
  const entries = context.metrics.gauge({
    name: "coredns_dnssec_cache_entries",
    help: "Record sets whose signatures are in the cache.",
    labels: ["server", "type"],
    summed: true,
  });
  return context.shared(
    JSON.stringify([zones, view, servers, capacity, keys.map(({ dnskey }) => dnskey.data)]),
    () =>
      new SignatureCache(
        capacity,
        servers.map((server) => entries.with(server, "signature")),
      ),
  );
}

function seriesByRoute(metrics: Registry): (query: Query) => SignerSeries {
  const counter = (name: string, help: string) =>
    metrics.counter({ name: `coredns_dnssec_cache_${name}_total`, help, labels: ["server"] });
  const hits = counter("hits", "Record sets whose signatures were in the cache.");
  const misses = counter("misses", "Record sets whose signatures were not in the cache.");
  const refused = metrics.dropped("dnssec_backlog");
  return perRoute(({ server }) => ({ hits: hits.with(server), misses: misses.with(server), refused }));
}
