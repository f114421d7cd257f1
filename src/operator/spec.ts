import { parseDuration } from "../text/duration.ts";
import { quote } from "../text/printable.ts";
import { type Forwarding, readForwardPlugin, readUpstreamResolvers, type Surroundings } from "./forwarding.ts";
import { readPlacement } from "./placement.ts";
import type { Placement } from "./resources.ts";
import { readShape, type Spec, SpecError } from "./spec-shape.ts";
import { ZoneClaims } from "./zones.ts";

export interface Server {
  readonly name: string;
  readonly zones: readonly string[];
  readonly forwarding: Forwarding;
}

/** A spec with every rule checked and every default applied. No string in it can change a Corefile's structure. */
export interface Settings {
  readonly servers: readonly Server[];
  readonly upstreamResolvers: Forwarding;
  readonly positiveSeconds: number;
  readonly negativeSeconds: number;
  readonly logLevel: "Normal" | "Debug" | "Trace";
  readonly placement: Placement;
}

/** RFC 2181 §8. */
const MAX_TTL_SECONDS = 2 ** 31 - 1;

/** Throws a SpecError for the first rule that is broken. */
export function readSpec(untrusted: unknown, surroundings: Surroundings): Settings {
  const spec = readShape(untrusted);
  return {
    servers: readServers(spec.servers, surroundings),
    upstreamResolvers: readUpstreamResolvers(spec.upstreamResolvers, "spec.upstreamResolvers", surroundings),
    positiveSeconds: readSeconds(spec.cache.positiveTTL, "spec.cache.positiveTTL") ?? 900,
    negativeSeconds: readSeconds(spec.cache.negativeTTL, "spec.cache.negativeTTL") ?? 30,
    logLevel: spec.logLevel || "Normal",
    placement: readPlacement(spec.nodePlacement, "spec.nodePlacement"),
  };
}

function readServers(servers: Spec["servers"], surroundings: Surroundings): Server[] {
  const names = new Set<string>();
  const claims = new ZoneClaims();
  return servers.map(({ name, zones, forwardPlugin }, index) => {
    const field = `spec.servers[${index}]`;
    if (!/^[\w.-]{1,63}$/.test(name)) {
      throw new SpecError(`${field}.name`, `${quote(name)} is not a name; use 1 to 63 letters, digits, ., _ and -`);
    }
    if (names.has(name)) throw new SpecError(`${field}.name`, `another server is already called ${quote(name)}`);
    names.add(name);
    if (zones.length === 0) throw new SpecError(`${field}.zones`, "is empty; list at least one zone");
    return {
      name,
      zones: zones.map((zone, at) => claims.claim(zone, `${field}.zones[${at}]`)),
      forwarding: readForwardPlugin(forwardPlugin, `${field}.forwardPlugin`, surroundings),
    };
  });
}

/** Undefined stands for the default. */
function readSeconds(text: string, field: string): number | undefined {
  const ms = parseDuration(text || "0");
  if (ms === undefined) throw new SpecError(field, `${quote(text)} is not a duration; write it like 30s or 1m30s`);
  // Whole nanoseconds first, or 4.35m would be a hair under 261 s.
  const seconds = Math.floor(Math.round(ms * 1e6) / 1e9);
  if (seconds > MAX_TTL_SECONDS) throw new SpecError(field, `${quote(text)} is longer than any TTL can be`);
  return seconds >= 1 ? seconds : undefined;
}
