import type { ObjectReference } from "../../kube/resources.ts";
import type { Labels } from "../../kube/selector.ts";
import type { SourceSettings } from "../settings.ts";
import type { Offer } from "./claims.ts";
import { addressesOf, EVERY_NODE, type Node, RELATED_NODES } from "./node-addresses.ts";
import { runningPods, STANDINGS } from "./pods.ts";
import type { Lookup } from "./related.ts";
import { groupOf, groupsByType, type TargetGroup } from "./target-groups.ts";

export interface ServicePort {
  readonly protocol?: string;
  readonly nodePort?: number;
}

type Access = "public" | "private" | undefined;

/** Most NodePort Services have every Node, so they share one list of targets. */
const SHARED = new WeakMap<readonly Node[], Map<Access, readonly TargetGroup[]>>();

/** How a NodePort Service finds its targets. */
export class NodePort {
  private readonly access: Access;
  private readonly ports: readonly Required<ServicePort>[];

  /** `localPods` is the Service's selector, if only the Nodes of those Pods count. Each of `ports` gives an SRV record. */
  constructor(
    access: string | undefined,
    private readonly localPods: Labels | undefined,
    ports: readonly ServicePort[],
  ) {
    this.access = access === "public" || access === "private" ? access : undefined;
    this.ports = ports.flatMap(({ protocol = "TCP", nodePort }) => (nodePort ? { protocol, nodePort } : []));
  }

  offer({ name: service, namespace = "" }: ObjectReference, lookup: Lookup, settings: SourceSettings): Offer {
    const { access, localPods, ports } = this;
    const nodes = localPods ? localNodes(lookup, namespace, localPods) : lookup.find(RELATED_NODES, EVERY_NODE);
    const kind = access ? `an ${access === "public" ? "ExternalIP" : "InternalIP"}` : "an address";
    return {
      groups: groupsOf(nodes, access, settings),
      whyNone: `no schedulable Node ${localPods ? "that runs one of the Service's Pods " : ""}has ${kind}`,
      below: (name) =>
        ports.map(({ protocol, nodePort }) => [
          `_${service}._${protocol.toLowerCase()}.${name}`,
          [groupOf("SRV", [`0 50 ${nodePort} ${name}.`])],
        ]),
    };
  }
}

function localNodes(lookup: Lookup, namespace: string, selector: Labels): Node[] {
  const placed = runningPods(lookup, namespace, selector).flatMap(({ nodeName, standing }) => {
    const node = nodeName && lookup.get(RELATED_NODES, { name: nodeName });
    return node ? { node, standing } : [];
  });
  const best = STANDINGS.find((each) => placed.some(({ standing }) => standing === each));
  return placed.filter(({ standing }) => standing === best).map(({ node }) => node);
}

function groupsOf(nodes: readonly Node[], access: Access, settings: SourceSettings): readonly TargetGroup[] {
  const byAccess = SHARED.get(nodes) ?? new Map<Access, readonly TargetGroup[]>();
  const groups =
    byAccess.get(access) ??
    groupsByType(
      addressesOf(
        nodes.filter((node) => !node.isLeftOut),
        settings,
        access,
      ),
    );
  SHARED.set(nodes, byAccess.set(access, groups));
  return groups;
}
