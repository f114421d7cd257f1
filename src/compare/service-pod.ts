import type { ServiceObject, SliceObject } from "../cluster/objects.ts";
import { type Ip, parseIp } from "../dns/ip.ts";
import type { KubeClient } from "../kube/client.ts";
import { slicesOf } from "../kube/endpoint-slices.ts";
import { ENDPOINT_SLICES, keyOf, SERVICES } from "../kube/resources.ts";
import { InputError } from "../text/input-error.ts";

export interface ServicePort {
  readonly name: string;
  readonly namespace: string;
  readonly port: number;
}

/** A Pod, and the port there that the Service's leads to. */
export interface ServicePod extends ServicePort {
  readonly addresses: readonly Ip[];
}

/** The first by name of the Service's ready Pods. Throws an InputError if there is none. */
export async function findServicePod(client: KubeClient, service: ServicePort): Promise<ServicePod> {
  const { name, namespace, port } = service;
  const { spec } = await client.get<ServiceObject>(SERVICES, { name, namespace });
  const ports = spec?.ports?.filter((each) => each.port === port) ?? [];
  // A DNS server listens for TCP also where its Service leaves that out.
  const wanted = ports.find(({ protocol }) => protocol === "TCP") ?? ports[0];
  if (!wanted) throw new InputError(`Service ${keyOf(service)} has no port ${port}; write svc/${name}:PORT`);

  const pods: ServicePod[] = [];
  await client.list<SliceObject>(ENDPOINT_SLICES, { namespace, labelSelector: slicesOf(name) }, (slice) => {
    const target = slice.ports?.find((each) => (each.name ?? "") === (wanted.name ?? ""))?.port;
    for (const { conditions, targetRef, addresses } of slice.endpoints ?? []) {
      if (!target || !targetRef?.name || conditions?.ready === false) continue;
      const ips = addresses?.flatMap((address) => parseIp(address) ?? []) ?? [];
      pods.push({ name: targetRef.name, namespace, port: target, addresses: ips });
    }
  });
  const [first] = pods.sort((one, other) => (one.name < other.name ? -1 : 1));
  if (!first) throw new InputError(`Service ${keyOf(service)} has no ready Pod to ask`);
  return first;
}
