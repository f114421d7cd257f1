import { isLoopback, parseIp } from "../../dns/ip.ts";
import type { Labels } from "../../kube/selector.ts";
import type { Manifest } from "../../manifests/manifest.ts";
import type { ClusterReader } from "../cluster/reader.ts";
import { type PodNameserver, readDnsService } from "../dns-service.ts";
import type { Protocol } from "../fields.ts";
import { type PodFacts, readPodFacts } from "../pod-facts.ts";
import { type Connection, rulingOn, Truth } from "./evaluate.ts";
import { type Direction, type NetworkPolicy, type PolicyRule, readNetworkPolicy } from "./network-policy.ts";
import { hostAt, namespaceLabelsOf, podParty, podsBehind } from "./parties.ts";

/** NetworkPolicies that stand between a Pod and one of its nameservers. */
export interface Barrier {
  readonly nameserver: string;
  /** The Pod's own egress, or the ingress of the DNS Pods. */
  readonly direction: Direction;
  readonly policies: readonly NetworkPolicy[];
  /** False if it hangs on something that could not be seen. */
  readonly isCertain: boolean;
  readonly closed: readonly Connection[];
  /** The protocols over which no server at that address is reached. */
  readonly whollyClosed: readonly Protocol[];
  /** The selector of the Service at that address, if there is one. */
  readonly selector: Labels | undefined;
}

interface Sender {
  readonly namespace: string;
  readonly facts: PodFacts | undefined;
}

/** Without `pod`, those for every Pod of the namespace. */
export async function barriersFor(
  pod: Manifest | undefined,
  namespace: string,
  nameservers: readonly PodNameserver[],
  reader: ClusterReader,
): Promise<Barrier[]> {
  const sender = { namespace, facts: pod && readPodFacts(pod) };
  return (await Promise.all(nameservers.map((nameserver) => barriersTo(nameserver, sender, reader)))).flat();
}

/** Most clusters have no policies, and then nothing else is read. */
async function barriersTo(
  { address: nameserver, service, isGuessed }: PodNameserver,
  { namespace, facts }: Sender,
  reader: ClusterReader,
): Promise<Barrier[]> {
  const address = parseIp(nameserver);
  if (!address || (isLoopback(address) && !service)) return [];
  const namespaces = [...new Set([namespace, service?.namespace ?? namespace])];
  const lists = await Promise.all(namespaces.map((one) => reader.networkPolicies(one)));
  const policies = lists.flatMap((list) => list?.map(readNetworkPolicy) ?? []);
  if (policies.length === 0) return [];

  const from = podParty(facts, { namespace, namespaceLabels: await namespaceLabelsOf(namespace, reader) }, address);
  const dns = service && (await readDnsService(service, reader));
  const receivers = dns ? await podsBehind(dns, address, reader) : [hostAt(address)];
  const connections = receivers.flatMap((to) => to.ports.map((port) => ({ from, to, port })));
  return (["egress", "ingress"] as const).flatMap((direction) => {
    const rulings = connections.map((connection) => ({ connection, ...rulingOn(connection, direction, policies) }));
    const worst = rulings.reduce((least, { isAllowed }) => Math.min(least, isAllowed), Truth.Yes);
    if (worst === Truth.Yes) return [];
    const refusals = rulings.filter(({ isAllowed }) => isAllowed === worst);
    const closed = refusals.map(({ connection }) => connection);
    const open = protocolsOf(rulings.filter(({ isAllowed }) => isAllowed > worst).map(({ connection }) => connection));
    const isolating = [...new Set(refusals.flatMap((refusal) => refusal.isolating))];
    return {
      nameserver,
      direction,
      policies: isolating,
      isCertain: worst === Truth.No && !(isGuessed && isolating.some(({ rules }) => rules[direction]?.some(allowsUdp))),
      closed,
      whollyClosed: protocolsOf(closed).filter((protocol) => !open.includes(protocol)),
      selector: dns?.selector,
    };
  });
}

/** Such a rule may be meant for a DNS that is not the usual one. */
function allowsUdp({ ports }: PolicyRule): boolean {
  return ports.length === 0 || ports.some(({ protocol }) => protocol === "UDP");
}

export function protocolsOf(connections: readonly Connection[]): Protocol[] {
  return [...new Set(connections.map(({ port }) => port.protocol))];
}
