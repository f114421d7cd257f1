// Reads the objects of an import from a cluster, and writes nothing.

import { ConfigMaps } from "../../check/config-maps.ts";
import { findServers } from "../../check/servers.ts";
import { ApiError } from "../../kube/api-error.ts";
import { KubeClient } from "../../kube/client.ts";
import { type KubeconfigChoice, kubeconfigCredentials } from "../../kube/kubeconfig.ts";
import { CONFIG_MAPS, type Resource, SERVICES } from "../../kube/resources.ts";
import { type Manifest, manifestOf } from "../../manifests/manifest.ts";
import { InputError } from "../../text/input-error.ts";
import { DAEMON_SETS } from "../resources.ts";

const DEPLOYMENTS: Resource = { apiVersion: "apps/v1", kind: "Deployment", plural: "deployments" };
/** Shorter than the server's, as someone is waiting at a terminal. */
const SILENCE_TIMEOUT_MS = 10_000;

/** Throws an InputError. */
export async function fetchManifests(choice: KubeconfigChoice, namespace: string): Promise<Manifest[]> {
  const credentials = await kubeconfigCredentials(choice);
  const client = new KubeClient(credentials, { silenceTimeoutMs: SILENCE_TIMEOUT_MS, retriesReads: true });
  const manifests: Manifest[] = [];
  try {
    for (const resource of [CONFIG_MAPS, SERVICES, DEPLOYMENTS, DAEMON_SETS]) {
      await client.list(resource, { namespace }, (object) => {
        manifests.push(manifestOf(object, `${resource.kind} ${namespace}/${object.metadata.name}`, resource));
      });
    }
  } catch (cause) {
    throw cause instanceof ApiError ? new InputError(cause.message, { cause }) : cause;
  } finally {
    client.close();
  }
  return [...manifests, ...absentConfigMaps(manifests, namespace)];
}

/** The list was whole, so a mounted ConfigMap that it lacks, as `coredns-custom` often is, is known to give no files. */
function absentConfigMaps(manifests: readonly Manifest[], namespace: string): Manifest[] {
  const configMaps = new ConfigMaps(manifests);
  return findServers(manifests, configMaps).flatMap(({ pod, workload }) =>
    pod.volumes
      .flatMap((volume) => volume.projected?.sources ?? [volume])
      .flatMap(({ configMap }) => (configMap && !configMaps.entries(configMap.name, workload) ? configMap.name : []))
      .map((name) => manifestOf({ metadata: { name, namespace } }, `ConfigMap ${namespace}/${name}`, CONFIG_MAPS)),
  );
}
