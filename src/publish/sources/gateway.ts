// Gateways, and which routes their listeners admit.

import * as v from "valibot";
import { keyOf, NAMESPACES, type ObjectReference, type Resource } from "../../kube/resources.ts";
import { type Labels, matchesSelector, OPERATORS, selectorOf } from "../../kube/selector.ts";
import { listOf } from "../../manifests/manifest.ts";
import { canonicalName } from "../names.ts";
import { NONE } from "../record-set.ts";
import { TEXTS_BY_KEY } from "../schemas.ts";
import type { Origin } from "../wanted.ts";
import { Annotations } from "./annotations.ts";
import type { Lookup, RelatedKind } from "./related.ts";
import { mapping, readShape, ShapeError, TEXT } from "./shape.ts";
import { targetsOf } from "./source.ts";
import { groupsByType, type TargetGroup } from "./target-groups.ts";

export const GATEWAY_GROUP = "gateway.networking.k8s.io";

export function gatewayVersions(kind: string): [Resource, ...Resource[]] {
  const at = (version: string): Resource => ({
    apiVersion: `${GATEWAY_GROUP}/${version}`,
    kind,
    plural: `${kind.toLowerCase()}s`,
  });
  return [at("v1"), at("v1beta1"), at("v1alpha2")];
}

const SELECTOR = v.pipe(
  mapping({
    matchLabels: v.nullish(TEXTS_BY_KEY, {}),
    matchExpressions: listOf(mapping({ key: v.string(), operator: v.picklist(OPERATORS), values: listOf(v.string()) })),
  }),
  v.transform((selector) => selectorOf(selector)),
);

const LISTENER = mapping({
  name: TEXT,
  hostname: v.pipe(TEXT, v.transform(canonicalName)),
  port: v.nullish(v.number(), 0),
  protocol: TEXT,
  allowedRoutes: mapping({
    namespaces: mapping({ from: TEXT, selector: v.nullish(SELECTOR) }),
    kinds: listOf(mapping({ group: TEXT, kind: TEXT })),
  }),
});

const GATEWAY = mapping({
  spec: mapping({ listeners: listOf(LISTENER) }),
  status: mapping({ addresses: listOf(mapping({ value: TEXT })) }),
});

type Listener = v.InferOutput<typeof LISTENER>;

export interface Gateway extends ObjectReference {
  readonly listeners: readonly Listener[];
  readonly groups: readonly TargetGroup[];
  /** Why it cannot be read, if it cannot. */
  readonly problem?: string;
}

export const RELATED_GATEWAYS: RelatedKind<Gateway> = {
  versions: gatewayVersions("Gateway"),
  select: (settings) => ({
    namespace: settings.gatewayNamespace,
    name: settings.gatewayName,
    labelSelector: settings.gatewayLabelFilter,
  }),
  keep(object, settings) {
    const { name, namespace } = object.metadata;
    try {
      const { spec, status } = readShape(object, GATEWAY);
      const addresses = status.addresses.map(({ value }) => value).filter(Boolean);
      const groups = groupsByType(targetsOf(new Annotations(object.metadata, settings), addresses));
      return { name, namespace, listeners: spec.listeners, groups };
    } catch (error) {
      if (!(error instanceof ShapeError)) throw error;
      const problem = `the Gateway ${keyOf({ name, namespace })} is malformed: ${error.message}`;
      return { name, namespace, listeners: [], groups: [], problem };
    }
  },
};

const RELATED_NAMESPACES: RelatedKind<{ readonly labels: Labels }> = {
  versions: [NAMESPACES],
  select: () => ({}),
  keep: ({ metadata: { name, labels = NONE } }) => ({ name, labels }),
};

/** The part of a Gateway that a route refers to. What is empty or zero fits any listener. */
export interface Section {
  readonly sectionName: string;
  readonly port: number;
}

/** The listeners that take a route, or else the rule that left none. */
export function listenersFor(
  route: Origin,
  section: Section,
  gateway: Gateway,
  lookup: Lookup,
): readonly Listener[] | string {
  const { kind } = route.resource;
  const protocols = kind === "TLSRoute" ? ["TLS"] : ["HTTP", "HTTPS"];
  const rules: readonly [string, (listener: Listener) => boolean][] = [
    [
      "fits the route's sectionName and port",
      ({ name, port }) => (section.sectionName || name) === name && (section.port || port) === port,
    ],
    [`is for ${protocols.join(" or ")}`, ({ protocol }) => protocols.includes(protocol)],
    [
      `admits the kind ${kind}`,
      ({ allowedRoutes: { kinds } }) =>
        kinds.length === 0 ||
        kinds.some((each) => each.kind === kind && (each.group || GATEWAY_GROUP) === GATEWAY_GROUP),
    ],
    [
      `admits routes of the namespace ${route.namespace}`,
      (listener) => admitsNamespace(listener, gateway, route, lookup),
    ],
  ];
  let { listeners } = gateway;
  for (const [rule, passes] of rules) {
    listeners = listeners.filter(passes);
    if (listeners.length === 0) return `the Gateway ${keyOf(gateway)} has no listener for the route that ${rule}`;
  }
  return listeners;
}

function admitsNamespace(
  { allowedRoutes }: Listener,
  gateway: Gateway,
  { namespace: name = "" }: Origin,
  lookup: Lookup,
): boolean {
  const { from, selector } = allowedRoutes.namespaces;
  if (from === "All") return true;
  if (from === "Same" || from === "") return name === gateway.namespace;
  if (from !== "Selector" || !selector) return false;
  const namespace = lookup.get(RELATED_NAMESPACES, { name });
  return namespace !== undefined && matchesSelector(selector, namespace.labels);
}
