import { isIPv6 } from "node:net";
import { type KubeObject, NODES } from "../../kube/resources.ts";
import type { SourceSettings } from "../settings.ts";
import type { RelatedKind } from "./related.ts";

export interface NodeObject extends KubeObject {
  readonly spec?: { readonly unschedulable?: boolean };
  readonly status?: { readonly addresses?: readonly { readonly type: string; readonly address: string }[] };
}

export interface Node {
  readonly name: string;
  /** For being unschedulable. */
  readonly isLeftOut: boolean;
  readonly external: readonly string[];
  readonly internal: readonly string[];
}

export function nodeOf({ metadata, spec, status }: NodeObject, settings: SourceSettings): Node {
  const addresses = (wanted: string): string[] =>
    (status?.addresses ?? []).filter(({ type, address }) => type === wanted && address).map(({ address }) => address);
  return {
    name: metadata.name,
    isLeftOut: settings.excludesUnschedulable && spec?.unschedulable === true,
    external: addresses("ExternalIP"),
    internal: addresses("InternalIP"),
  };
}

export const EVERY_NODE = "*";

/** The Nodes behind Services, which no filter selects. */
export const RELATED_NODES: RelatedKind<Node> = {
  versions: [NODES],
  select: () => ({}),
  keep: nodeOf,
  groupsOf: () => [EVERY_NODE],
};

/** The external addresses if any Node has one, or else the internal ones, unless `access` forces the choice. */
export function addressesOf(nodes: readonly Node[], settings: SourceSettings, access?: "public" | "private"): string[] {
  const external = nodes.flatMap((node) => node.external);
  const internal = nodes.flatMap((node) => node.internal);
  if (access ? access === "private" : external.length === 0) return internal;
  return settings.exposesInternalIpv6 ? [...external, ...internal.filter((address) => isIPv6(address))] : external;
}
