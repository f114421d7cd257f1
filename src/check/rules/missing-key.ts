import { type ConfigMaps, sourcesOf } from "../../installation/config-maps.ts";
import { podPathOf } from "../../installation/installation.ts";
import type { ServerContainer } from "../../installation/servers.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { quote } from "../../text/printable.ts";
import { closest } from "../../text/suggest.ts";
import { type Finding, findingIn } from "../finding.ts";

interface NeededKey {
  readonly name: string;
  readonly key: string;
  readonly path: FieldPath;
}

export function* missingKey(server: ServerContainer, configMaps: ConfigMaps): Iterable<Finding> {
  const { workload } = server;
  for (const { name, key, path } of neededKeys(server)) {
    if (!configMaps.find(name, workload) || configMaps.entry(name, key, workload)) continue;
    const guess = closest(key, configMaps.entries(name, workload)?.map((entry) => entry.key) ?? []);
    yield findingIn(workload, [...podPathOf(server), ...path], {
      severity: "warning",
      rule: "missing-key",
      problem: `ConfigMap ${quote(name)} has no key ${quote(key)}, so the Pod never starts, unless something adds it`,
      fix: guess ? `did you mean ${quote(guess)}?` : 'add the key, or set "optional: true"',
    });
  }
}

function* neededKeys({ pod }: ServerContainer): Iterable<NeededKey> {
  // The kubelet passes over a volume that no container mounts.
  const mounted = new Set(
    [...pod.initContainers, ...pod.containers].flatMap(({ volumeMounts }) => volumeMounts.map(({ name }) => name)),
  );
  for (const [volumeAt, volume] of pod.volumes.entries()) {
    for (const [sourceAt, { configMap }] of mounted.has(volume.name) ? sourcesOf(volume).entries() : []) {
      if (!configMap || configMap.optional) continue;
      const source = [
        "volumes",
        volumeAt,
        ...(volume.projected ? ["projected", "sources", sourceAt] : []),
        "configMap",
      ];
      for (const [at, { key }] of configMap.items.entries()) {
        yield { name: configMap.name, key, path: [...source, "items", at, "key"] };
      }
    }
  }
  for (const list of ["initContainers", "containers"] as const) {
    for (const [index, { env }] of pod[list].entries()) {
      for (const [at, { valueFrom }] of env.entries()) {
        const source = valueFrom?.configMapKeyRef;
        if (source && !source.optional) yield { ...source, path: [list, index, "env", at, "valueFrom"] };
      }
    }
  }
}
