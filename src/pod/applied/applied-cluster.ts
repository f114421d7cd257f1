import * as v from "valibot";
import { parseIp } from "../../dns/ip.ts";
import { SERVICE_NAME_LABEL } from "../../kube/endpoint-slices.ts";
import { keyOf } from "../../kube/resources.ts";
import type { Labels } from "../../kube/selector.ts";
import { fieldAt, listOf, type Manifest, manifestOf, ofKind, validate } from "../../manifests/manifest.ts";
import { listNames } from "../../text/list-names.ts";
import type { ManifestReader } from "../cluster/manifest-reader.ts";
import { API_SERVICE } from "../environment.ts";
import { type PodFacts, readPodFacts } from "../pod-facts.ts";
import { labelOf, SERVICE_SPEC, type ServiceName } from "../service.ts";
import { AddressPool, FAMILIES, type Family, familyOf, type MadeUpAddress } from "./address-pool.ts";
import { type BackendGroup, Backends } from "./backends.ts";
import { mirroredSlices, slicesBehind } from "./slices.ts";

const SPEC = v.object({
  ...SERVICE_SPEC.entries,
  ipFamilies: listOf(v.picklist(FAMILIES)),
  ipFamilyPolicy: v.nullish(v.picklist(["SingleStack", "PreferDualStack", "RequireDualStack"]), "SingleStack"),
  publishNotReadyAddresses: v.nullish(v.boolean(), false),
});

/** Every cluster has it, and no chart prints it. */
const USUAL_API_SERVICE = manifestOf(
  { apiVersion: "v1", kind: "Service", metadata: API_SERVICE, spec: { ports: [{ name: "https", port: 443 }] } },
  "the API server's Service",
);

const CLIENT_NAME = "portolan-explain";

export interface MadeUpClient {
  readonly address: string;
  readonly pod: Manifest;
}

export interface LookupContext {
  /** The name that is looked up. */
  readonly name: string;
  /** The kubelet's addresses for the cluster's DNS, if they are known. */
  readonly clusterDns: readonly string[];
  /** Whatever else was supplied that may hold an address. */
  readonly otherInputs: readonly string[];
}

/**
 * The manifests with what a cluster would add: cluster IPs, and the endpoints of Pods that all run and are ready.
 * What was supplied is never replaced.
 */
export class AppliedCluster {
  readonly namespace: string;
  readonly manifests: readonly Manifest[];
  readonly services: readonly Manifest[];
  private readonly pool = new AddressPool();
  private readonly addedSlices = new Map<string, Manifest[]>();
  private readonly usualFamily: Family;

  /** Throws an InputError for a field that Kubernetes would refuse. */
  constructor(
    private readonly supplied: ManifestReader,
    { name, clusterDns, otherInputs }: LookupContext,
  ) {
    const { manifests, warnings } = supplied;
    this.namespace = supplied.namespace;
    this.usualFamily = usualFamilyOf(clusterDns, manifests);
    for (const text of [...clusterDns, ...otherInputs]) this.pool.avoid(text);
    for (const { object } of manifests) this.pool.avoid(JSON.stringify(object));

    const labels = name.toLowerCase().split(".");
    const numbers = labels.flatMap((label) => /(?<=-)\d+$/.exec(label) ?? []).map(Number);
    const backends = new Backends(manifests, this.pool, numbers);
    const sliced = new Set(
      ofKind(manifests, "EndpointSlice").map((one) => `${one.namespace}/${labelOf(one, SERVICE_NAME_LABEL)}`),
    );
    const legacyEndpoints = new Map(ofKind(manifests, "Endpoints").map((one) => [keyOf(one), one]));
    const groupsBehind = (service: Manifest): BackendGroup[] => {
      const { type, selector } = validate(service, SPEC, ["spec"]);
      const hasEndpoints = sliced.has(keyOf(service)) || legacyEndpoints.has(keyOf(service));
      const selects = type !== "ExternalName" && !hasEndpoints && Object.keys(selector).length > 0;
      return selects ? backends.selectedBy(service.namespace ?? "", selector) : [];
    };
    const services = ofKind(manifests, "Service");
    // The Services that the name may mean get their Pods first, so that the limit on all Pods falls on others.
    for (const service of services) if (labels.includes(service.name)) groupsBehind(service);

    const lacksApiService = !services.some((service) => keyOf(service) === keyOf(API_SERVICE));
    if (lacksApiService && labels.includes(API_SERVICE.name)) services.push(USUAL_API_SERVICE);
    // Addresses go by the order of the manifests, so that lookups of different names agree.
    this.services = services.map((service) =>
      this.completed(
        service,
        groupsBehind(service),
        sliced.has(keyOf(service)) ? undefined : legacyEndpoints.get(keyOf(service)),
      ),
    );
    const others = manifests.filter(({ kind }) => kind !== "Service" && kind !== "Endpoints");
    this.manifests = [...this.services, ...others, ...[...this.addedSlices.values()].flat()];
    if (backends.cutShort.length > 0) warnings.push(`not all Pods are made up: ${listNames(backends.cutShort)}`);
  }

  get madeUp(): ReadonlyMap<string, MadeUpAddress> {
    return this.pool.madeUp;
  }

  async endpointSlices(service: ServiceName): Promise<Manifest[] | undefined> {
    return this.addedSlices.get(keyOf(service)) ?? this.supplied.endpointSlices(service);
  }

  pods(namespace: string, labels?: Labels): Promise<Manifest[]> {
    return this.supplied.pods(namespace, labels);
  }

  /** A running Pod of the workload, or one with default settings. Undefined if a supplied Pod has the address. */
  madeUpClient(workload: Manifest | undefined, given: string | undefined): MadeUpClient | undefined {
    const { labels, hostNetwork, addresses = [] }: Partial<PodFacts> = workload ? readPodFacts(workload) : {};
    const isOwner = (one: Manifest): boolean =>
      one.kind === "Pod" && readPodFacts(one).addresses.some((ip) => ip === parseIp(given ?? ""));
    if (addresses.length > 0 || (given && (!workload || this.supplied.manifests.some(isOwner)))) return undefined;
    const { kind = "Pod", name = CLIENT_NAME, namespace = this.namespace } = workload ?? {};
    const address = given ?? this.pool.take(this.usualFamily, { kind, name, namespace });
    const metadata = { name: CLIENT_NAME, namespace, labels };
    const object = { apiVersion: "v1", kind: "Pod", metadata, spec: { hostNetwork }, status: { podIP: address } };
    return { address, pod: manifestOf(object, "the Pod that asks") };
  }

  /** Gives the Service its addresses, and adds its slices. */
  private completed(manifest: Manifest, groups: readonly BackendGroup[], endpoints: Manifest | undefined): Manifest {
    const spec = validate(manifest, SPEC, ["spec"]);
    if (spec.type === "ExternalName") return manifest;
    const families = this.familiesOf(spec);
    const service = spec.clusterIP || spec.clusterIPs[0] ? manifest : this.withAddresses(manifest, families);
    const slices = endpoints ? mirroredSlices(endpoints) : slicesBehind({ ...spec, manifest, families }, groups);
    if (slices.length > 0) this.addedSlices.set(keyOf(manifest), slices);
    return service;
  }

  /** The cluster is taken to have both families if a Service would like them. */
  private familiesOf({ clusterIP, clusterIPs, ipFamilies, ipFamilyPolicy }: v.InferOutput<typeof SPEC>): Family[] {
    const given = [clusterIP, ...clusterIPs].flatMap((text) => parseIp(text ?? "") ?? []).map(familyOf);
    const others = ipFamilyPolicy === "SingleStack" ? [] : [this.usualFamily, ...FAMILIES];
    const wanted = [...new Set([...given, ...ipFamilies, ...others])];
    return wanted.length > 0 ? wanted : [this.usualFamily];
  }

  private withAddresses(service: Manifest, families: readonly Family[]): Manifest {
    const { kind, name, namespace = "", object } = service;
    const clusterIPs = families.map((family) => this.pool.take(family, { kind, name, namespace }));
    const spec = { ...(object.spec as object), clusterIP: clusterIPs[0], clusterIPs };
    return { ...service, object: { ...object, spec } };
  }
}

/** That of the cluster's DNS, or else of the addresses that the cluster has given out. */
function usualFamilyOf(clusterDns: readonly string[], manifests: readonly Manifest[]): Family {
  const given = manifests.map(
    ({ object }) => fieldAt(object, ["spec", "clusterIP"]) ?? fieldAt(object, ["status", "podIP"]),
  );
  const known = [...clusterDns, ...given].flatMap((text) => (typeof text === "string" && parseIp(text)) || []);
  const [first] = known;
  const isIpv4Known = clusterDns.length === 0 && known.some((ip) => familyOf(ip) === "IPv4");
  return first && !isIpv4Known ? familyOf(first) : "IPv4";
}
