// Whether NetworkPolicies let a connection through, as Kubernetes defines them. Manifests and rights may hide some
// facts, so an answer is yes, no or maybe.
import { type Ip, inSubnet, parseSubnet, type Subnet } from "../../dns/ip.ts";
import { type Labels, matchesSelector, type Selector } from "../../kube/selector.ts";
import type { Protocol } from "../fields.ts";
import type { Direction, NetworkPolicy, PolicyPeer, PolicyPort } from "./network-policy.ts";

/** In this order, so that "and" is the least of its parts, and "or" the greatest. */
export enum Truth {
  No,
  Maybe,
  Yes,
}

const truth = (fact: boolean): Truth => (fact ? Truth.Yes : Truth.No);
const not = (value: Truth): Truth => Truth.Yes - value;
const and = (...values: Truth[]): Truth => Math.min(Truth.Yes, ...values);
const or = (...values: Truth[]): Truth => Math.max(Truth.No, ...values);

export interface KnownLabels {
  readonly labels: Labels;
  /** False if there may be others. */
  readonly isComplete: boolean;
}

/** One end of a connection. */
export interface Party {
  readonly address: Ip | undefined;
  /** Empty if it is not known. */
  readonly node: string;
  /** Absent for a host outside the cluster, and for a Pod on its node's network, which selectors do not see. */
  readonly pod?: KnownLabels & { readonly namespace: string; readonly namespaceLabels: KnownLabels };
}

/** A port of the receiving end, which policies see after a Service has translated it. */
export interface TargetPort {
  readonly protocol: Protocol;
  readonly number: number | undefined;
  readonly names: readonly string[];
  /** False if its container was not seen, so that it may have another name. */
  readonly areNamesComplete: boolean;
}

export interface Connection {
  readonly from: Party;
  readonly to: Party;
  readonly port: TargetPort;
}

export interface Ruling {
  readonly isAllowed: Truth;
  /** The policies that isolate the Pod in this direction. A rule in any one of them would open the way. */
  readonly isolating: readonly NetworkPolicy[];
}

export function rulingOn(connection: Connection, direction: Direction, policies: readonly NetworkPolicy[]): Ruling {
  const { from, to, port } = connection;
  const [{ pod, node }, peer] = direction === "egress" ? [from, to] : [to, from];
  const isOwnNode = !peer.pod && node !== "" && node === peer.node;
  if (!pod || isOwnNode) return { isAllowed: Truth.Yes, isolating: [] };

  const rulings = policies.flatMap((policy) => {
    const rules = policy.rules[direction];
    if (!rules || policy.namespace !== pod.namespace) return [];
    const matches = rules.map(({ peers, ports }) =>
      and(
        anyOrAll(peers, (one) => matchesPeer(one, peer, policy.namespace)),
        anyOrAll(ports, (one) => matchesPort(one, port)),
      ),
    );
    return { policy, applies: selects(policy.podSelector, pod), allows: or(...matches) };
  });
  // A policy that allows the connection cannot be what closes it, whether it applies or not.
  const isClosed = or(...rulings.map(({ applies, allows }) => and(applies, not(allows))));
  const isOpened = or(...rulings.map(({ applies, allows }) => and(applies, allows)));
  const isAllowed = or(not(isClosed), isOpened);
  const least = isAllowed === Truth.No ? Truth.Yes : Truth.Maybe;
  return { isAllowed, isolating: rulings.filter(({ applies }) => applies >= least).map(({ policy }) => policy) };
}

function anyOrAll<Item>(items: readonly Item[], matches: (item: Item) => Truth): Truth {
  return items.length === 0 ? Truth.Yes : or(...items.map(matches));
}

function selects(selector: Selector, { labels, isComplete }: KnownLabels): Truth {
  const isKnown = (key: string): boolean => isComplete || Object.hasOwn(labels, key);
  return and(...selector.map((one) => (isKnown(one.key) ? truth(matchesSelector([one], labels)) : Truth.Maybe)));
}

function matchesPeer({ ipBlock, namespaceSelector, podSelector }: PolicyPeer, party: Party, home: string): Truth {
  if (ipBlock) return inBlock(ipBlock, party);
  const { pod } = party;
  if (!pod) return Truth.No;
  const inNamespace = namespaceSelector
    ? selects(namespaceSelector, pod.namespaceLabels)
    : truth(pod.namespace === home);
  return and(inNamespace, selects(podSelector ?? [], pod));
}

/** Where a Pod whose address is not known is taken to be. */
const PRIVATE_RANGES = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"].map((text) => parseSubnet(text) as Subnet);

function inBlock({ cidr, except }: NonNullable<PolicyPeer["ipBlock"]>, { address }: Party): Truth {
  const possible = address ? [{ base: address, prefixBits: address.length * 8 }] : PRIVATE_RANGES;
  const answers = possible.map((place) => and(holds(cidr, place), ...except.map((range) => not(holds(range, place)))));
  return and(...answers) === or(...answers) ? and(...answers) : Truth.Maybe;
}

/** Whether `range` has an address of which only this is known: that it is in `place`. */
function holds(range: Subnet, place: Subnet): Truth {
  if (range.prefixBits <= place.prefixBits) return truth(inSubnet(place.base, range));
  // A single address is a Service's or a host's, as Pods do not keep theirs.
  const isSingle = range.prefixBits === range.base.length * 8;
  return !isSingle && inSubnet(range.base, place) ? Truth.Maybe : Truth.No;
}

function matchesPort({ protocol, port, endPort }: PolicyPort, target: TargetPort): Truth {
  if (protocol !== target.protocol) return Truth.No;
  if (port === undefined || port === null) return Truth.Yes;
  if (typeof port === "string") {
    return or(truth(target.names.includes(port)), target.areNamesComplete ? Truth.No : Truth.Maybe);
  }
  return target.number === undefined ? Truth.Maybe : truth(target.number >= port && target.number <= (endPort ?? port));
}
