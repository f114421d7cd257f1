import * as v from "valibot";
import type { Labels } from "../kube/selector.ts";
import { fieldAt, fieldError, listOf, type Manifest, validate } from "../manifests/manifest.ts";
import { LABELS, PORT_NUMBER, PROTOCOL } from "./fields.ts";
import { IP_ADDRESS } from "./pod.ts";

export interface ServiceName {
  readonly name: string;
  readonly namespace: string;
}

const PORT = v.object({
  name: v.nullish(v.string(), ""),
  port: PORT_NUMBER,
  protocol: PROTOCOL,
  targetPort: v.fallback(v.optional(v.union([v.number(), v.string()])), undefined),
});

export type DeclaredPort = v.InferOutput<typeof PORT>;

export type DeclaredService = ServiceName & {
  /** Empty if its endpoints are not chosen by labels. */
  readonly selector: Labels;
  readonly ports: readonly DeclaredPort[];
} & (
    | {
        readonly kind: "addressed";
        readonly clusterIp: string;
        readonly ports: readonly [DeclaredPort, ...DeclaredPort[]];
      }
    | { readonly kind: "alias"; readonly externalName: string }
    /** `unallocated` is a manifest that the API server has yet to give a cluster IP. */
    | { readonly kind: "headless" | "unallocated" }
  );

export const SERVICE_SPEC = v.object({
  type: v.nullish(v.string()),
  clusterIP: v.nullish(v.string()),
  clusterIPs: listOf(v.string()),
  externalName: v.nullish(v.string(), ""),
  ports: listOf(PORT),
  selector: LABELS,
});

export function serviceNameOf({ name, namespace }: Manifest, defaultNamespace: string): ServiceName {
  return { name, namespace: namespace ?? defaultNamespace };
}

/** Throws an InputError for a field that Kubernetes would refuse. */
export function readService(manifest: Manifest, defaultNamespace: string): DeclaredService {
  validate(manifest, v.string(), ["metadata", "name"]);
  const { type, clusterIP, clusterIPs, externalName, ports, selector } = validate(manifest, SERVICE_SPEC, ["spec"]);
  const common = { ...serviceNameOf(manifest, defaultNamespace), selector, ports };
  if (type === "ExternalName") return { ...common, kind: "alias", externalName };
  const address = clusterIP || clusterIPs[0];
  if (!address) return { ...common, kind: "unallocated" };
  if (address === "None") return { ...common, kind: "headless" };
  const clusterIp = validate(manifest, IP_ADDRESS, clusterIP ? ["spec", "clusterIP"] : ["spec", "clusterIPs", 0]);
  const [first, ...others] = ports;
  if (!first) throw fieldError(manifest, ["spec", "ports"], "a Service with a cluster IP needs a port; add one");
  return { ...common, kind: "addressed", clusterIp, ports: [first, ...others] };
}

export interface SliceEndpoint {
  readonly hostname: string | undefined;
  readonly addresses: readonly string[];
  readonly pod: string | undefined;
  readonly isReady: boolean;
  /** The numbers on which it listens, by the names of the Service's ports. */
  readonly ports: ReadonlyMap<string, number | undefined>;
}

const SLICE = v.object({
  ports: listOf(v.object({ name: v.nullish(v.string(), ""), port: v.nullish(v.number()) })),
  endpoints: listOf(
    v.object({
      hostname: v.nullish(v.string()),
      addresses: listOf(v.string()),
      targetRef: v.nullish(v.object({ name: v.nullish(v.string()) })),
      conditions: v.nullish(v.object({ ready: v.nullish(v.boolean()) })),
    }),
  ),
});

/** An EndpointSlice's endpoints. One that does not say whether it is ready counts as ready. */
export function readEndpoints(slice: Manifest): SliceEndpoint[] {
  const { endpoints, ports } = validate(slice, SLICE);
  const numbers = new Map(ports.map(({ name, port }) => [name, port ?? undefined]));
  return endpoints.map(({ hostname, addresses, targetRef, conditions }) => ({
    hostname: hostname ?? undefined,
    addresses,
    pod: targetRef?.name ?? undefined,
    isReady: conditions?.ready !== false,
    ports: numbers,
  }));
}

export function labelOf({ object }: Manifest, label: string): unknown {
  return fieldAt(object, ["metadata", "labels", label]);
}
