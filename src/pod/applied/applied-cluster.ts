import * as v from "valibot";
import { parseIp } from "../../dns/ip.ts";
import type { Labels } from "../../kube/selector.ts";
import { fieldAt, type Manifest, validate } from "../../manifests/manifest.ts";
import type { ManifestReader } from "../cluster/manifest-reader.ts";
import { listOf } from "../fields.ts";
import { labelOf, SERVICE_NAME_LABEL, SERVICE_SPEC, type ServiceName } from "../service.ts";
import { AddressPool, FAMILIES, type Family, familyOf, type MadeUpAddress } from "./address-pool.ts";
import { Backends } from "./backends.ts";
import { mirroredSlices, slicesBehind } from "./slices.ts";

const SPEC = v.object({
  ...SERVICE_SPEC.entries,
  ipFamilies: listOf(v.picklist(FAMILIES)),
  ipFamilyPolicy: v.nullish(v.picklist(["SingleStack", "PreferDualStack", "RequireDualStack"]), "SingleStack"),
  publishNotReadyAddresses: v.nullish(v.boolean(), false),
});

export interface Circumstances {
  /** The name that is looked up. */
  readonly name: string;
  /** The kubelet's addresses for the cluster's DNS, if they are known. */
  readonly clusterDns: readonly string[];
  /** Whatever else was supplied that may hold an address. */
  readonly mentions: readonly string[];
}

/**
 * The manifests with what a cluster would add: cluster IPs, and the endpoints of Pods that all run and are ready.
 * What was supplied is never replaced.
 */
export class AppliedCluster {
  readonly namespace: string;
  readonly manifests: readonly Manifest[];
  private readonly pool = new AddressPool();
  private readonly addedSlices = new Map<string, Manifest[]>();
  private readonly usualFamily: Family;

  /** Throws an InputError for a field that Kubernetes would refuse. */
  constructor(
    private readonly supplied: ManifestReader,
    { name, clusterDns, mentions }: Circumstances,
  ) {
    const { manifests, warnings } = supplied;
    this.namespace = supplied.namespace;
    this.usualFamily = usualFamilyOf(clusterDns, manifests);
    for (const text of [...clusterDns, ...mentions]) this.pool.avoid(text);
    for (const { object } of manifests) this.pool.avoid(JSON.stringify(object));

    const numbers = Array.from(name.matchAll(/-(\d+)(?=\.|$)/g), ([, digits]) => Number(digits));
    const backends = new Backends(manifests, this.pool, numbers, (text) => warnings.push(text));
    const ofKind = (kind: string): Manifest[] => manifests.filter((one) => one.kind === kind);
    const sliced = new Set(
      ofKind("EndpointSlice").map((one) => `${one.namespace}/${labelOf(one, SERVICE_NAME_LABEL)}`),
    );
    const older = new Map(ofKind("Endpoints").map((one) => [keyOf(one), one]));

    const completed = manifests.flatMap((manifest) => {
      if (manifest.kind === "Endpoints") return [];
      if (manifest.kind !== "Service") return manifest;
      const spec = validate(manifest, SPEC, ["spec"]);
      if (spec.type === "ExternalName") return manifest;
      const families = this.familiesOf(spec);
      const key = keyOf(manifest);
      const service = spec.clusterIP || spec.clusterIPs[0] ? manifest : this.withAddresses(manifest, families);
      if (sliced.has(key)) return service;
      const endpoints = older.get(key);
      const selects = !endpoints && Object.keys(spec.selector).length > 0;
      const groups = selects ? backends.selectedBy(manifest.namespace ?? "", spec.selector) : [];
      const slices = endpoints ? mirroredSlices(endpoints) : slicesBehind({ ...spec, manifest, families }, groups);
      if (slices.length > 0) this.addedSlices.set(key, slices);
      return service;
    });
    this.manifests = [...completed, ...[...this.addedSlices.values()].flat()];
  }

  get madeUp(): ReadonlyMap<string, MadeUpAddress> {
    return this.pool.madeUp;
  }

  get services(): Manifest[] {
    return this.manifests.filter(({ kind }) => kind === "Service");
  }

  async endpointSlices(service: ServiceName): Promise<Manifest[] | undefined> {
    return this.addedSlices.get(keyOf(service)) ?? this.supplied.endpointSlices(service);
  }

  pods(namespace: string, labels?: Labels): Promise<Manifest[]> {
    return this.supplied.pods(namespace, labels);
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

function keyOf({ namespace, name }: Pick<Manifest, "namespace" | "name">): string {
  return `${namespace}/${name}`;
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
