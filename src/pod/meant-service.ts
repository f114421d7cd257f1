import type { Manifest } from "../manifests/manifest.ts";
import type { ClusterReader } from "./cluster/reader.ts";
import { type PodFacts, readPodFacts } from "./pod-facts.ts";
import { type DeclaredService, readEndpoints, readService, type SliceEndpoint, serviceNameOf } from "./service.ts";
import { isSameService, type NameReading } from "./service-names.ts";

/** The Service that a name leads to from the Pod's namespace. */
export interface MeantService {
  readonly service: DeclaredService;
  readonly prefix: NameReading["prefix"];
  readonly endpoints: readonly SliceEndpoint[] | undefined;
  /** All of its namespace. They are read only if it has a selector, and its endpoints are not all well. */
  readonly pods: readonly PodFacts[] | undefined;
}

export async function findMeantService(
  readings: readonly NameReading[],
  services: readonly Manifest[],
  reader: Pick<ClusterReader, "namespace" | "endpointSlices" | "pods">,
): Promise<MeantService | undefined> {
  for (const reading of readings) {
    const manifest = services.find((one) => isSameService(serviceNameOf(one, reader.namespace), reading));
    if (!manifest) continue;
    const service = readService(manifest, reader.namespace);
    const endpoints = (await reader.endpointSlices(service))?.flatMap(readEndpoints);
    const selects = service.kind !== "alias" && Object.keys(service.selector).length > 0;
    const isWell = endpoints?.length && endpoints.every(({ isReady }) => isReady);
    const listed = selects && !isWell ? await reader.pods(service.namespace) : undefined;
    const pods = listed?.map(readPodFacts).filter(({ hasFinished }) => !hasFinished);
    return { service, prefix: reading.prefix, endpoints, pods };
  }
  return undefined;
}
