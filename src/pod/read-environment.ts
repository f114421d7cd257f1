import { fieldAt, type Manifest } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { InputError } from "../text/input-error.ts";
import type { ClusterReader } from "./cluster/reader.ts";
import { API_SERVICE, isLinked, type ServiceEnvironment, serviceEnvironment } from "./environment.ts";
import { readPod } from "./pod.ts";
import { readService, serviceNameOf } from "./service.ts";

/** In a live cluster, a Pod lacks the variables of Services that are newer than its containers. */
export async function readEnvironment(
  manifest: Manifest,
  reader: ClusterReader,
  isLive: boolean,
): Promise<ServiceEnvironment> {
  const pod = readPod(manifest, reader.namespace);
  const own = pod.enableServiceLinks ? await reader.services(pod.namespace) : [];
  if (!own) throw new InputError(`cannot tell the variables: ${reader.warnings.join("; ")}`);
  const hasApiService = pod.enableServiceLinks && pod.namespace === API_SERVICE.namespace;
  const others = hasApiService ? [] : ((await reader.services(API_SERVICE.namespace)) ?? []);
  const linked = [...own, ...others].filter((service) => isLinked(pod, serviceNameOf(service, reader.namespace)));

  const startedAt = isLive ? lastStart(manifest) : undefined;
  const isLate = (service: Manifest): boolean => startedAt !== undefined && createdAt(service) > startedAt;
  const read = (service: Manifest) => readService(service, reader.namespace);
  const { variables, warnings } = serviceEnvironment(pod, linked.filter((service) => !isLate(service)).map(read));
  const missed = linked
    .filter((service) => isLate(service) && read(service).kind === "addressed")
    .map(({ name }) => `Service "${name}" is newer than the Pod's containers; they get its variables on a restart`);

  return { variables, warnings: [...warnings, ...missed] };
}

function createdAt({ object }: Manifest): number {
  return timeAt(object, ["metadata", "creationTimestamp"]);
}

function timeAt(object: unknown, path: FieldPath): number {
  const time = fieldAt(object, path);
  return typeof time === "string" ? Date.parse(time) : Number.NaN;
}

/** When the youngest running container started, which is when its environment was fixed. */
function lastStart({ object }: Manifest): number | undefined {
  const statuses = fieldAt(object, ["status", "containerStatuses"]);
  const times = (Array.isArray(statuses) ? statuses : [])
    .map((status) => timeAt(status, ["state", "running", "startedAt"]))
    .filter(Number.isFinite);
  return times.length > 0 ? Math.max(...times) : undefined;
}
