import type { Manifest } from "../manifests/manifest.ts";
import type { Environment } from "../text/environment.ts";
import { type ConfigMaps, textOf } from "./config-maps.ts";
import type { Container } from "./pod-spec.ts";

/** As much as manifests tell of a container's variables. */
export interface ContainerEnvironment {
  readonly env: Environment;
  /** Whether a variable that `env` lacks may still be set in the Pod. */
  mayBeSet(variable: string): boolean;
}

/** The kubelet and the container runtime add these. A Service's bare `NAME_PORT` is left out: it holds a URL. */
const ADDED = /^HOSTNAME$|_SERVICE_(HOST|PORT)|_PORT_\d+_(TCP|UDP)/;
const REFERENCE = /\$\$|\$\(([^()]+)\)/g;

/** Follows `envFrom` and `valueFrom` to the ConfigMaps that were supplied. */
export function environmentOf(container: Container, workload: Manifest, configMaps: ConfigMaps): ContainerEnvironment {
  const env: Record<string, string | undefined> = Object.create(null);
  const unseenPrefixes: string[] = [];
  const mayBeSet = (name: string): boolean =>
    name in env || ADDED.test(name) || unseenPrefixes.some((prefix) => name.startsWith(prefix));

  for (const { prefix, configMapRef } of container.envFrom) {
    const entries = configMapRef && configMaps.entries(configMapRef.name, workload);
    if (!entries) unseenPrefixes.push(prefix);
    for (const entry of entries ?? []) if (!entry.isBinary) env[prefix + entry.key] = textOf(entry);
  }
  for (const { name, value, valueFrom } of container.env) {
    const source = valueFrom?.configMapKeyRef;
    const entry = source && configMaps.entry(source.name, source.key, workload);
    env[name] = valueFrom ? (entry ? textOf(entry) : undefined) : expand(value, { env, mayBeSet });
  }
  return { env, mayBeSet };
}

/** Replaces each `$(NAME)` as Kubernetes does. Undefined if only the Pod knows one of the values. */
export function expand(text: string, { env, mayBeSet }: ContainerEnvironment): string | undefined {
  let isKnown = true;
  const expanded = text.replace(REFERENCE, (written, name: string | undefined) => {
    if (name === undefined) return "$";
    isKnown &&= env[name] !== undefined || !mayBeSet(name);
    return env[name] ?? written;
  });
  return isKnown ? expanded : undefined;
}
