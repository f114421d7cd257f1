import { resolve } from "node:path";
import * as v from "valibot";
import { type PortRemap, parsePort, parseRemap } from "../corefile/keys.ts";
import { type Ip, parseIp } from "../dns/ip.ts";
import { flagValue } from "../manifests/container-flags.ts";
import { fieldAt, isBuiltIn, type Manifest, podSpecPath, validate } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import type { Environment } from "../text/environment.ts";
import { type ConfigMaps, isCorefile, type MountedFiles, mayShareNamespace, textOf } from "./config-maps.ts";
import { type Container, POD_SPEC, type PodSpec } from "./pod-spec.ts";

/** A container that runs CoreDNS or Portolan. */
export interface ServerContainer {
  readonly workload: Manifest;
  readonly pod: PodSpec;
  readonly container: Container;
  readonly containerPath: FieldPath;
  readonly files: MountedFiles;
  /** Its Corefile among `files`. Undefined if the ConfigMap was not supplied. */
  readonly corefile: string | undefined;
  readonly dnsPort: number | undefined;
  readonly remap: PortRemap | undefined;
  readonly env: Environment;
  mayBeSet(variable: string): boolean;
  /** Those of the Services in front of it. */
  readonly addresses: readonly Ip[];
}

const SERVER_NAME = /(^|[/-])(coredns|portolan|node-cache)(:|@|$)/;
/** With one of these on its command line, our image serves no DNS. */
const TOOLS = ["operator", "handover"];

const SERVICE_SPEC = v.optional(
  v.object({
    selector: v.optional(v.record(v.string(), v.unknown()), {}),
    clusterIP: v.optional(v.string(), ""),
    clusterIPs: v.optional(v.array(v.string()), []),
  }),
  {},
);

export function findServers(manifests: readonly Manifest[], configMaps: ConfigMaps): ServerContainer[] {
  const services = manifests.filter((manifest) => manifest.kind === "Service" && isBuiltIn(manifest));
  return manifests.flatMap((workload) => {
    const path = podSpecPath(workload);
    if (!path) return [];
    const pod = validate(workload, POD_SPEC, path);
    return pod.containers.flatMap((container, index): ServerContainer | [] => {
      const files = configMaps.mountedIn(container, pod, workload);
      const conf = flagValue(container, "conf");
      const named = resolve("/", container.workingDir, conf ?? "Corefile");
      // NodeLocal DNSCache mounts a template, and writes the file that `-conf` names from it.
      const mounted = [...files.entries].find(([, entry]) => isCorefile(entry))?.[0];
      const looksLikeOne = SERVER_NAME.test(container.image) || SERVER_NAME.test(container.name);
      const isTool = [...container.command, ...container.args].some((word) => TOOLS.includes(word));
      const isServer = conf?.includes("Corefile") || (mounted && (conf ?? pod.containers.length === 1)) || looksLikeOne;
      if (!isServer || isTool) return [];
      return {
        workload,
        pod,
        container,
        containerPath: [...path, "containers", index],
        files,
        corefile: files.entries.has(named) ? named : mounted,
        dnsPort: parsePort(flagValue(container, "dns.port") ?? flagValue(container, "p") ?? ""),
        remap: parseRemap(flagValue(container, "dns.remap") ?? ""),
        ...environmentOf(container, workload, configMaps),
        addresses: services.flatMap((service) => addressesInFront(service, workload, path)),
      };
    });
  });
}

function environmentOf(
  container: Container,
  user: Manifest,
  configMaps: ConfigMaps,
): Pick<ServerContainer, "env" | "mayBeSet"> {
  const values = new Map(
    container.env.map(({ name, value, valueFrom }) => {
      if (!valueFrom) return [name, value.includes("$(") ? undefined : value];
      const source = valueFrom.configMapKeyRef;
      const entry = source && configMaps.entries(source.name, user)?.find(({ key }) => key === source.key);
      return [name, entry && textOf(entry)];
    }),
  );
  // The kubelet and the container runtime add variables of their own.
  const isAdded = (name: string): boolean => /^HOSTNAME$|_SERVICE_(HOST|PORT)|_PORT(_|$)/.test(name);
  return {
    env: Object.fromEntries(values),
    mayBeSet: (name) => values.has(name) || container.envFrom.length > 0 || isAdded(name),
  };
}

function addressesInFront(service: Manifest, workload: Manifest, specPath: FieldPath): Ip[] {
  if (!isInFront(service, workload, specPath)) return [];
  const { clusterIP, clusterIPs } = validate(service, SERVICE_SPEC, ["spec"]);
  return [clusterIP, ...clusterIPs].flatMap((address) => parseIp(address) ?? []);
}

export function isInFront(service: Manifest, workload: Manifest, specPath: FieldPath): boolean {
  if (!mayShareNamespace(service, workload)) return false;
  const { selector } = validate(service, SERVICE_SPEC, ["spec"]);
  const labelsPath = [...specPath.slice(0, -1), "metadata", "labels"];
  const wanted = Object.entries(selector);
  return wanted.length > 0 && wanted.every(([key, value]) => fieldAt(workload.object, [...labelsPath, key]) === value);
}
