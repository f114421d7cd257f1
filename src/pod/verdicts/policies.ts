import { stringify } from "yaml";
import { formatIp } from "../../dns/ip.ts";
import { listNames } from "../../text/list-names.ts";
import { type Barrier, protocolsOf } from "../policy/barriers.ts";
import type { Party } from "../policy/evaluate.ts";
import { NAMESPACE_NAME_LABEL } from "../policy/parties.ts";
import { describeService, type Judge, type Verdict } from "./evidence.ts";

// Verdicts on the Pod's way to its nameservers, which our own queries do not take.

export const networkPolicy: Judge = ({ cluster }) => cluster?.barriers.map(verdictOn);

function verdictOn(barrier: Barrier): Verdict {
  const { nameserver, direction, policies, closed, whollyClosed } = barrier;
  const protocols = protocolsOf(closed);
  const isPartial = whollyClosed.length === 0;
  const receiver = closed[0]?.to.pod;
  const servers = receiver ? `the DNS Pods in "${receiver.namespace}"` : "that address";
  const ports = [...new Set(closed.map(({ port }) => port.number ?? port.names[0]))].join(" and ");
  const way = `${protocols.join(" and ")} port ${ports}`;
  const text = [
    `${subjectOf(barrier)} ${policies.length > 1 ? "keep" : "keeps"} the Pod from`,
    `${isPartial ? "some of the servers at " : protocols.includes("UDP") ? "DNS at " : "DNS over TCP at "}${nameserver}:`,
    direction === "egress" ? `no egress rule allows ${way} of ${servers}.` : `no ingress rule lets it in to ${way}.`,
    receiver && ports !== "53" && "Policies see the Pods' port, not the Service's 53.",
    !protocols.includes("UDP") && "Answers that are too large for UDP will fail.",
  ];
  return {
    id: "network-policy",
    text: text.filter(Boolean).join(" "),
    fix: `Add this rule under spec.${direction} of NetworkPolicy "${policies[0]?.name}":`,
    yaml: ruleFor(barrier),
  };
}

function subjectOf({ policies }: Barrier): string {
  const names = listNames(policies.map(({ name }) => `"${name}"`));
  return `${policies.length > 1 ? "NetworkPolicies" : "NetworkPolicy"} ${names} in namespace "${policies[0]?.namespace}"`;
}

function ruleFor({ direction, closed, selector = {} }: Barrier): string {
  const unique = <Item>(items: Item[]): Item[] => [...new Map(items.map((one) => [JSON.stringify(one), one])).values()];
  const isEgress = direction === "egress";
  const peers = closed.map(({ from, to }) => (isEgress ? peerFor(to, selector) : peerFor(from, {})));
  const ports = closed.map(({ port }) => ({ protocol: port.protocol, port: port.number ?? port.names[0] }));
  // A host whose address is not known can only be let in with everyone else.
  const whom = peers.every(Boolean) && { [isEgress ? "to" : "from"]: unique(peers) };
  return stringify([{ ...whom, ports: unique(ports) }], { aliasDuplicateObjects: false, version: "1.1" });
}

function peerFor({ pod, address }: Party, matchLabels: object): object | undefined {
  if (!pod) return address && { ipBlock: { cidr: `${formatIp(address)}/${address.length * 8}` } };
  return {
    namespaceSelector: { matchLabels: { [NAMESPACE_NAME_LABEL]: pod.namespace } },
    ...(Object.keys(matchLabels).length > 0 && { podSelector: { matchLabels } }),
  };
}

/** A warning for each barrier that may or may not be one. */
export function doubtsAbout(barriers: readonly Barrier[]): string[] {
  return barriers
    .filter(({ isCertain }) => !isCertain)
    .map(
      (barrier) =>
        `cannot tell if the way to ${barrier.nameserver} is open under ${subjectOf(barrier)}: ` +
        "that hangs on labels, ports or addresses that were not seen",
    );
}

export const dnsNotReady: Judge = ({ cluster }) => {
  const service = cluster?.idleDnsService;
  if (!service) return undefined;
  return {
    id: "dns-not-ready",
    text: `The DNS's own ${describeService(service)} has no ready endpoint, so the Pod's queries reach no replica.`,
    fix: "See why with:",
    command: `kubectl describe pods -n ${service.namespace}`,
  };
};
