// The EndpointSlices that a cluster's controllers would write.
import * as v from "valibot";
import { formatIp, type Ip } from "../../dns/ip.ts";
import { SERVICE_NAME_LABEL } from "../../kube/endpoint-slices.ts";
import { listOf, type Manifest, manifestOf, validate } from "../../manifests/manifest.ts";
import { DNS_LABEL, PORT_NUMBER, PROTOCOL } from "../fields.ts";
import { IP_ADDRESS, parseLegacyIp } from "../pod.ts";
import type { ContainerPort } from "../pod-facts.ts";
import type { DeclaredPort } from "../service.ts";
import { FAMILIES, type Family, familyOf } from "./address-pool.ts";
import type { BackendGroup } from "./backends.ts";

export interface SelectingService {
  readonly manifest: Manifest;
  readonly ports: readonly DeclaredPort[];
  readonly families: readonly Family[];
  readonly publishNotReadyAddresses: boolean;
}

export function slicesBehind(service: SelectingService, groups: readonly BackendGroup[]): Manifest[] {
  const { manifest, families, publishNotReadyAddresses } = service;
  const contents = groups.flatMap((group) => {
    const ports = service.ports.flatMap((port) => targetOf(port, group.ports) ?? []);
    return families.map((addressType) => ({
      addressType,
      ports,
      endpoints: group.backends.flatMap(({ name, hostname, subdomain, isReady, addressIn }) => {
        const address = addressIn(addressType);
        if (!address) return [];
        return {
          addresses: [address],
          conditions: { ready: isReady || publishNotReadyAddresses },
          hostname: (subdomain === manifest.name && hostname) || undefined,
          targetRef: { name },
        };
      }),
    }));
  });
  return slicesOf(manifest, contents);
}

/** Undefined if the Pod has no port of the name that the Service asks for. */
function targetOf({ name, protocol, port, targetPort }: DeclaredPort, declared: readonly ContainerPort[]) {
  const named = declared.find((one) => one.name === targetPort && one.protocol === protocol);
  const number = !targetPort ? port : typeof targetPort === "number" ? targetPort : named?.containerPort;
  return v.is(PORT_NUMBER, number) ? { name, protocol, port: number } : undefined;
}

const ADDRESSES = listOf(
  v.object({ ip: IP_ADDRESS, hostname: DNS_LABEL, targetRef: v.nullish(v.object({ name: v.nullish(v.string()) })) }),
);
const SUBSETS = listOf(
  v.object({
    addresses: ADDRESSES,
    notReadyAddresses: ADDRESSES,
    ports: listOf(v.object({ name: DNS_LABEL, port: PORT_NUMBER, protocol: PROTOCOL })),
  }),
);

/** For an object of the older kind Endpoints, which charts still write beside a Service without a selector. */
export function mirroredSlices(endpoints: Manifest): Manifest[] {
  const contents = validate(endpoints, SUBSETS, ["subsets"]).flatMap(({ addresses, notReadyAddresses, ports }) =>
    FAMILIES.map((addressType) => ({
      addressType,
      ports,
      endpoints: [...addresses, ...notReadyAddresses].flatMap(({ ip, hostname, targetRef }, at) => {
        const address = parseLegacyIp(ip) as Ip;
        if (familyOf(address) !== addressType) return [];
        const conditions = { ready: at < addresses.length };
        return { addresses: [formatIp(address)], conditions, hostname: hostname || undefined, targetRef };
      }),
    })),
  );
  return slicesOf(endpoints, contents);
}

function slicesOf({ name, namespace, file }: Manifest, contents: readonly object[]): Manifest[] {
  return contents.map((content, at) => {
    const metadata = { name: `${name}.made-up-${at}`, namespace, labels: { [SERVICE_NAME_LABEL]: name } };
    return manifestOf({ apiVersion: "discovery.k8s.io/v1", kind: "EndpointSlice", metadata, ...content }, file);
  });
}
