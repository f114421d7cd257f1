// The ends of a Pod's connections to its nameservers, as far as they can be seen.

import { type Ip, parseIp } from "../../dns/ip.ts";
import { DNS_PORT } from "../../dns/message.ts";
import type { ClusterReader } from "../cluster/reader.ts";
import type { DnsService } from "../dns-service.ts";
import { type PodFacts, readPodFacts } from "../pod-facts.ts";
import type { DeclaredPort } from "../service.ts";
import type { KnownLabels, Party, TargetPort } from "./evaluate.ts";

export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

/** What receives the queries that are sent to a nameserver's address. */
export interface Receiver extends Party {
  readonly ports: readonly TargetPort[];
}

export async function namespaceLabelsOf(name: string, reader: ClusterReader): Promise<KnownLabels> {
  const labels = await reader.namespaceLabels(name);
  return { labels: { ...labels, [NAMESPACE_NAME_LABEL]: name }, isComplete: labels !== undefined };
}

/** Without `facts`, any Pod of the namespace. Its address is of the same family as `nameserver`. */
export function podParty(
  facts: PodFacts | undefined,
  home: { readonly namespace: string; readonly namespaceLabels: KnownLabels },
  nameserver: Ip,
): Party {
  const { labels = {}, addresses = [], node = "", hostNetwork } = facts ?? {};
  const address = addresses.find(({ length }) => length === nameserver.length);
  return { address, node, ...(!hostNetwork && { pod: { ...home, labels, isComplete: facts !== undefined } }) };
}

export function hostAt(address: Ip): Receiver {
  const port = { number: DNS_PORT, names: [], areNamesComplete: true };
  return { address, node: "", ports: (["UDP", "TCP"] as const).map((protocol) => ({ ...port, protocol })) };
}

/** The Service's Pods. Where those cannot be seen, what the Service and its endpoints tell of them. */
export async function podsBehind(dns: DnsService, nameserver: Ip, reader: ClusterReader): Promise<Receiver[]> {
  const { namespace, selector, ports, endpoints = [] } = dns;
  const home = { namespace, namespaceLabels: await namespaceLabelsOf(namespace, reader) };
  const listed = Object.keys(selector).length > 0 ? await reader.pods(namespace, selector) : undefined;
  const pods = listed?.map(readPodFacts).filter(({ hasFinished }) => !hasFinished) ?? [];
  const serving = pods.filter(({ unreadiness }) => unreadiness === undefined);
  const known = endpoints
    .flatMap(({ addresses }) => addresses.flatMap((address) => parseIp(address) ?? []))
    .filter(({ length }) => length === nameserver.length);
  // A template, like a Pod that is not seen, stands for each of the endpoints.
  const placed = (receiver: Receiver): Receiver[] =>
    receiver.address || known.length === 0 ? [receiver] : known.map((address) => ({ ...receiver, address }));

  if (pods.length > 0) {
    return (serving.length > 0 ? serving : pods).flatMap((pod) =>
      placed({ ...podParty(pod, home, nameserver), ports: ports.map((port) => portOf(pod, port)) }),
    );
  }
  return placed({
    address: undefined,
    node: "",
    pod: { ...home, labels: selector, isComplete: false },
    ports: ports.map(({ name, protocol, port, targetPort = port }) => ({
      protocol,
      number: endpoints[0]?.ports.get(name) ?? (typeof targetPort === "number" ? targetPort : undefined),
      // By custom a container's port has the name of the Service's.
      names: [typeof targetPort === "string" ? targetPort : name],
      areNamesComplete: false,
    })),
  });
}

function portOf(pod: PodFacts, { protocol, port, targetPort = port }: DeclaredPort): TargetPort {
  const declared = pod.ports.filter((one) => one.protocol === protocol);
  const number =
    typeof targetPort === "number" ? targetPort : declared.find(({ name }) => name === targetPort)?.containerPort;
  const names = declared.filter(({ containerPort }) => containerPort === number).map(({ name }) => name);
  return { protocol, number, names, areNamesComplete: true };
}
