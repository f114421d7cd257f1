import { type LowerName, parseLowerName } from "../../dns/name.ts";
import { NAMESPACE_NAME } from "../../kube/resources.ts";
import { parseDuration } from "../../text/duration.ts";
import { quote } from "../../text/printable.ts";
import { DEFAULT_CLUSTER_DOMAIN } from "../names.ts";
import type { ContainerResources, Placement, ServiceReference } from "../resources.ts";
import { readResources } from "./container-resources.ts";
import { type ExtraBlocks, type ExtraDirectives, readExtraBlocks, readExtraDirectives } from "./corefile-text.ts";
import { type Forwarding, readForwardPlugin, readUpstreamResolvers, type Surroundings } from "./forwarding.ts";
import { type Isolation, readIsolate } from "./isolate.ts";
import { readPlacement } from "./placement.ts";
import { readShape, type Spec, SpecError } from "./shape.ts";
import { type HostEntry, type Rewrite, readHosts, readRewrites } from "./static-names.ts";
import { readName, type Zone, ZoneClaims } from "./zones.ts";

export interface Server {
  readonly name: string;
  readonly zones: readonly Zone[];
  readonly forwarding: Forwarding;
}

/** A spec with every rule checked and every default applied. No string in it can leave its place in a Corefile. */
export interface Settings {
  readonly clusterDomain: string;
  /** Undefined leaves it to the plugin. */
  readonly clusterSeconds: number | undefined;
  readonly hasPodRecords: boolean;
  readonly isolation: Isolation | undefined;
  readonly hasSnapshot: boolean;
  readonly servers: readonly Server[];
  readonly upstreamResolvers: Forwarding;
  readonly hosts: readonly HostEntry[];
  readonly rewrites: readonly Rewrite[];
  readonly extraDirectives: ExtraDirectives;
  readonly extraServerBlocks: ExtraBlocks;
  readonly positiveSeconds: number;
  readonly negativeSeconds: number;
  readonly logLevel: "Normal" | "Debug" | "Trace";
  readonly placement: Placement;
  readonly resources: ContainerResources;
  readonly adopt: ServiceReference | undefined;
  /** Undefined if the spec does not say. */
  readonly canary: boolean | undefined;
  readonly probes: readonly string[];
}

/** RFC 2181 §8. */
const MAX_TTL_SECONDS = 2 ** 31 - 1;
/** The most that the `kubernetes` plugin takes. */
const MAX_CLUSTER_TTL_SECONDS = 3600;

/** Throws a SpecError for the first rule that is broken. */
export function readSpec(untrusted: unknown, surroundings: Surroundings): Settings {
  const spec = readShape(untrusted);
  const clusterDomain = readName(spec.clusterDomain || DEFAULT_CLUSTER_DOMAIN, "spec.clusterDomain");
  const clusterZone = parseLowerName(clusterDomain);
  const adopt = readAdopt(spec.service.adopt, "spec.service.adopt");
  const isolation = readIsolate(spec);
  return {
    clusterDomain,
    clusterSeconds: readClusterSeconds(spec.clusterTTL, "spec.clusterTTL"),
    hasPodRecords: spec.podRecords !== "Disabled",
    isolation,
    hasSnapshot: spec.snapshot ?? true,
    servers: readServers(spec.servers, clusterZone, surroundings),
    upstreamResolvers: readUpstreamResolvers(spec.upstreamResolvers, "spec.upstreamResolvers", surroundings),
    hosts: readHosts(spec.hosts),
    rewrites: readRewrites(spec.rewrites, clusterZone),
    extraDirectives: readExtraDirectives(spec.extraDirectives, adopt !== undefined),
    extraServerBlocks: readExtraBlocks(spec.extraServerBlocks, adopt !== undefined, isolation !== undefined),
    positiveSeconds: readCacheSeconds(spec.cache.positiveTTL, "spec.cache.positiveTTL") ?? 900,
    negativeSeconds: readCacheSeconds(spec.cache.negativeTTL, "spec.cache.negativeTTL") ?? 30,
    logLevel: spec.logLevel || "Normal",
    placement: readPlacement(spec.nodePlacement, "spec.nodePlacement"),
    resources: readResources(spec.resources, "spec.resources"),
    adopt,
    canary: spec.rollout.canary ?? undefined,
    probes: spec.rollout.probes.map((name, index) => readName(name, `spec.rollout.probes[${index}]`)),
  };
}

function readServers(servers: Spec["servers"], clusterZone: LowerName, surroundings: Surroundings): Server[] {
  const names = new Set<string>();
  const claims = new ZoneClaims(clusterZone);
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

function readAdopt(service: ServiceReference, field: string): ServiceReference | undefined {
  if (!service.namespace && !service.name) return undefined;
  for (const [key, text] of Object.entries(service)) {
    if (NAMESPACE_NAME.test(text)) continue;
    const problem = text ? `${quote(text)} is not a name` : "is required";
    throw new SpecError(`${field}.${key}`, `${problem}; most clusters' DNS is the Service kube-dns in kube-system`);
  }
  return service;
}

/** Undefined stands for the default. */
function readCacheSeconds(text: string, field: string): number | undefined {
  const seconds = readSeconds(text || "0", field);
  if (seconds > MAX_TTL_SECONDS) throw new SpecError(field, `${quote(text)} is longer than any TTL can be`);
  return seconds >= 1 ? seconds : undefined;
}

function readClusterSeconds(text: string, field: string): number | undefined {
  if (!text) return undefined;
  const seconds = readSeconds(text, field);
  if (seconds >= 0 && seconds <= MAX_CLUSTER_TTL_SECONDS) return seconds;
  throw new SpecError(field, `${quote(text)} is not between 0s and 1h`);
}

function readSeconds(text: string, field: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new SpecError(field, `${quote(text)} is not a duration; write it like 30s or 1m30s`);
  // Whole nanoseconds first, or 4.35m would be a hair under 261 s.
  return Math.floor(Math.round(ms * 1e6) / 1e9);
}
