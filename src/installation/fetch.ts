// Reads the objects of a cluster's DNS, and writes nothing.

import type { KubeClient } from "../kube/client.ts";
import { CONFIG_MAPS, DAEMON_SETS, DEPLOYMENTS, SERVICES } from "../kube/resources.ts";
import { type Manifest, manifestOf } from "../manifests/manifest.ts";
import { ConfigMaps, sourcesOf } from "./config-maps.ts";
import { findServers } from "./servers.ts";

export async function fetchManifests(client: KubeClient, namespace: string): Promise<Manifest[]> {
  const manifests: Manifest[] = [];
  for (const resource of [CONFIG_MAPS, SERVICES, DEPLOYMENTS, DAEMON_SETS]) {
    await client.list(resource, { namespace }, (object) => {
      manifests.push(manifestOf(object, `${resource.kind} ${namespace}/${object.metadata.name}`, resource));
    });
  }
  return [...manifests, ...absentConfigMaps(manifests, namespace)];
}

/** The list was whole, so a mounted ConfigMap that it lacks, as `coredns-custom` often is, is known to give no files. */
function absentConfigMaps(manifests: readonly Manifest[], namespace: string): Manifest[] {
  const configMaps = new ConfigMaps(manifests);
  return findServers(manifests, configMaps).flatMap(({ pod, workload }) =>
    pod.volumes
      .flatMap(sourcesOf)
      .flatMap(({ configMap }) => (configMap && !configMaps.entries(configMap.name, workload) ? configMap.name : []))
      .map((name) => manifestOf({ metadata: { name, namespace } }, `ConfigMap ${namespace}/${name}`, CONFIG_MAPS)),
  );
}
