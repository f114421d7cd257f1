// A scripted primary, for what BIND cannot be made to do.
import { startUpstream } from "./upstream.ts";

export function soaOf(origin, { serial = 1, timers = "3600 600 86400" } = {}) {
  return `${origin} 60 IN SOA ns.invalid. admin.invalid. ${serial} ${timers} 60`;
}

/**
 * Serves `zones`, which gives each origin's records as text, and may be edited with `set`. While `fault` is set, it is
 * asked first, as `startUpstream` would ask it, and the zones answer only if it gives "none".
 */
export async function startPrimary(zones = {}, soa = {}) {
  const held = new Map();
  const primary = await startUpstream(async (asked) => {
    const zone = held.get(asked.name);
    const faulty = primary.fault ? await primary.fault(asked) : "none";
    if (faulty !== "none") return faulty;
    if (!zone) return { rcode: "NOTAUTH" };
    return { answer: asked.type === "SOA" ? [zone.soa] : [zone.soa, ...zone.records, zone.soa] };
  });
  primary.set = (origin, records, serial = (held.get(origin)?.serial ?? 0) + 1) =>
    held.set(origin, {
      serial,
      soa: soaOf(origin, { ...soa, serial }),
      records: [`${origin} 60 IN NS ns.invalid.`, ...records],
    });
  primary.count = (type, origin) =>
    primary.queries.filter((asked) => asked.type === type && (!origin || asked.name === origin)).length;
  for (const [origin, records] of Object.entries(zones)) primary.set(origin, records);
  return primary;
}
