// The Services in front of a workload, and where their ports lead.

import * as v from "valibot";
import { append } from "../collections/groups.ts";
import { type Ip, parseIp } from "../dns/ip.ts";
import { fieldAt, listOf, type Manifest, validate } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { mayShareNamespace } from "./namespaced.ts";
import type { Container, PodSpec } from "./pod-spec.ts";

export interface Front {
  readonly service: Manifest;
  readonly addresses: readonly Ip[];
  readonly ports: readonly FrontPort[];
}

export interface FrontPort {
  readonly port: number;
  readonly protocol: string;
  /** As written: a number, or the name of a container's port. */
  readonly targetPort: number | string;
  /** Undefined for a name that no container gives to a port of this protocol. */
  readonly target: number | undefined;
}

const SELECTOR = v.nullish(v.record(v.string(), v.unknown()), {});
const PORT = v.object({
  port: v.number(),
  protocol: v.nullish(v.string(), "TCP"),
  targetPort: v.nullish(v.union([v.number(), v.string()])),
});
const SPEC = v.object({
  clusterIP: v.nullish(v.string(), ""),
  clusterIPs: listOf(v.string()),
  ports: listOf(PORT),
});

export class Fronts {
  /** Each Service is filed under its selector's rarest label, so that a workload meets few that do not select it. */
  private readonly byLabel = new Map<string, Manifest[]>();

  constructor(services: readonly Manifest[]) {
    const labelsOf = (service: Manifest): string[] => labelTexts(fieldAt(service.object, ["spec", "selector"]));
    const uses = new Map<string, number>();
    for (const label of services.flatMap(labelsOf)) uses.set(label, (uses.get(label) ?? 0) + 1);
    for (const service of services) {
      const [rarest] = labelsOf(service).sort((a, b) => (uses.get(a) as number) - (uses.get(b) as number));
      if (rarest) append(this.byLabel, rarest, service);
    }
  }

  selecting(workload: Manifest, specPath: FieldPath): Manifest[] {
    return labelTexts(podLabelsOf(workload, specPath))
      .flatMap((label) => this.byLabel.get(label) ?? [])
      .filter((service) => isInFront(service, workload, specPath));
  }

  of(workload: Manifest, specPath: FieldPath, pod: PodSpec): Front[] {
    const declared = [...pod.containers, ...pod.initContainers].flatMap(({ ports }) => ports);
    return this.selecting(workload, specPath).map((service) => frontOf(service, declared));
  }
}

function isInFront(service: Manifest, workload: Manifest, specPath: FieldPath): boolean {
  if (!mayShareNamespace(service, workload)) return false;
  const wanted = Object.entries(validate(service, SELECTOR, ["spec", "selector"]));
  const labels = podLabelsOf(workload, specPath);
  return wanted.length > 0 && wanted.every(([key, value]) => fieldAt(labels, [key]) === value);
}

export function podLabelsOf({ object }: Manifest, specPath: FieldPath): unknown {
  return fieldAt(object, [...specPath.slice(0, -1), "metadata", "labels"]);
}

function labelTexts(labels: unknown): string[] {
  return Object.entries(labels ?? {}).map((label) => JSON.stringify(label));
}

/** `declared` are the ports of the Pod's containers. */
export function frontOf(service: Manifest, declared: Container["ports"]): Front {
  const { clusterIP, clusterIPs, ports } = validate(service, SPEC, ["spec"]);
  return {
    service,
    addresses: [clusterIP, ...clusterIPs].flatMap((address) => parseIp(address) ?? []),
    ports: ports.map(({ port, protocol, targetPort: written }) => {
      const targetPort = written || port;
      const named = declared.find((each) => each.name === targetPort && each.protocol === protocol);
      return { port, protocol, targetPort, target: typeof targetPort === "number" ? targetPort : named?.containerPort };
    }),
  };
}
