import * as v from "valibot";
import { type Ip, parseIp } from "../dns/ip.ts";
import type { Labels } from "../kube/selector.ts";
import { listOf, type Manifest, podSpecPath, validate } from "../manifests/manifest.ts";
import { LABELS, PROTOCOL } from "./fields.ts";

const TEXT = v.nullish(v.string(), "");
const CONTAINER_PORT = v.object({ name: TEXT, containerPort: v.number(), protocol: PROTOCOL });
export type ContainerPort = v.InferOutput<typeof CONTAINER_PORT>;

/** What Services and NetworkPolicies see of a Pod, or of a workload's template. */
export interface PodFacts {
  readonly kind: string;
  readonly name: string;
  readonly labels: Labels;
  /** Empty until it runs, as is `node`. */
  readonly addresses: readonly Ip[];
  readonly node: string;
  readonly hostNetwork: boolean;
  readonly ports: readonly ContainerPort[];
  readonly isRunning: boolean;
  readonly hasFinished: boolean;
  /** Why it is not ready, if its status says that it is not. */
  readonly unreadiness: string | undefined;
}

// These are other people's Pods too, so what cannot be read is left out.
const CONTAINERS = v.fallback(listOf(v.object({ ports: v.fallback(listOf(CONTAINER_PORT), []) })), []);

const SPEC = v.fallback(
  v.object({ nodeName: TEXT, hostNetwork: v.nullish(v.boolean(), false), containers: CONTAINERS }),
  { nodeName: "", hostNetwork: false, containers: [] },
);

const REASON = v.nullish(v.object({ reason: TEXT }));
const STATES = listOf(v.object({ state: v.nullish(v.object({ waiting: REASON, terminated: REASON }), {}) }));

const STATUS = v.nullish(
  v.object({
    phase: TEXT,
    podIP: TEXT,
    podIPs: listOf(v.object({ ip: TEXT })),
    conditions: listOf(v.object({ type: TEXT, status: v.unknown(), reason: TEXT })),
    initContainerStatuses: STATES,
    containerStatuses: STATES,
  }),
  {},
);

export function readPodFacts(manifest: Manifest): PodFacts {
  const { kind, name } = manifest;
  const path = podSpecPath(manifest) ?? ["spec"];
  const { nodeName, hostNetwork, containers } = validate(manifest, SPEC, path);
  const status = kind === "Pod" ? validate(manifest, STATUS, ["status"]) : v.parse(STATUS, {});
  const { phase, podIP, podIPs } = status;
  const hasFinished = phase === "Succeeded" || phase === "Failed";
  // A finished Pod still shows its address, which may be another's by now.
  const written = hasFinished ? [] : [podIP, ...podIPs.map(({ ip }) => ip)];
  const addresses = [...new Set(written)].flatMap((address) => parseIp(address) ?? []);
  return {
    kind,
    name,
    labels: validate(manifest, v.fallback(LABELS, {}), [...path.slice(0, -1), "metadata", "labels"]),
    addresses,
    node: nodeName,
    hostNetwork,
    ports: containers.flatMap(({ ports }) => ports),
    isRunning: phase === "Running" && addresses.length > 0,
    hasFinished,
    unreadiness: unreadinessOf(status),
  };
}

function unreadinessOf(status: v.InferOutput<typeof STATUS>): string | undefined {
  const { phase, conditions, initContainerStatuses, containerStatuses } = status;
  const failing = conditions.filter((condition) => String(condition.status).toLowerCase() === "false");
  if (phase !== "Pending" && !failing.some(({ type }) => type === "Ready")) return undefined;
  const reasons = [
    ...[...initContainerStatuses, ...containerStatuses].map(({ state }) => state.waiting?.reason),
    ...containerStatuses.map(({ state }) => state.terminated?.reason),
    failing.find(({ type }) => type === "PodScheduled")?.reason,
  ];
  return reasons.find(Boolean) ?? (phase === "Pending" ? phase : "running, but not ready");
}
