import * as v from "valibot";
import { keyOf, type ObjectReference } from "../../kube/resources.ts";
import { listOf } from "../../manifests/manifest.ts";
import { printable } from "../../text/printable.ts";
import { canonicalName } from "../names.ts";
import type { SourceName, SourceSettings } from "../settings.ts";
import type { Obstacle, Origin } from "../wanted.ts";
import { type Claimant, type Claims, Draft, skipped } from "./claims.ts";
import { GATEWAY_GROUP, gatewayVersions, listenersFor, RELATED_GATEWAYS, type Section } from "./gateway.ts";
import { GO_GATEWAY_ROUTE } from "./go-types.ts";
import type { Lookup } from "./related.ts";
import { CONDITIONS, holds, mapping, readShape, TEXT } from "./shape.ts";
import { claimantOf, type Dependent, type Reading, type Source, type Subject } from "./source.ts";

const PARENT_REF = mapping({
  group: TEXT,
  kind: TEXT,
  namespace: TEXT,
  name: TEXT,
  sectionName: TEXT,
  port: v.nullish(v.number(), 0),
});

const ROUTE = mapping({
  spec: mapping({ hostnames: listOf(v.string()), parentRefs: listOf(PARENT_REF) }),
  status: mapping({ parents: listOf(mapping({ parentRef: PARENT_REF, conditions: CONDITIONS })) }),
});

/** In place of a route's name, it asks for each listener's own. */
const ANY_NAME = "";
const NO_GATEWAY = "spec.parentRefs names no Gateway";
const NO_LISTENER = notAccepted("it fits the hostname of no listener that takes the route");

interface Parent extends ObjectReference, Section {}

export function gatewayRouteSource(kind: "HTTPRoute" | "GRPCRoute" | "TLSRoute"): Source {
  const label = kind.toLowerCase();
  return {
    name: `gateway-${label}` as SourceName,
    label,
    versions: gatewayVersions(kind),
    needs: [RELATED_GATEWAYS],
    goType: GO_GATEWAY_ROUTE,
    read: readRoute,
  };
}

function readRoute(subject: Subject<object>): Reading | undefined {
  const { object, origin, annotations, settings } = subject;
  const route = readShape(object, ROUTE);
  const { hostnames } = route.spec;
  const { choice, problem: warning } = annotations.hostnameSource("gateway-hostname-source");
  const claimant = claimantOf(subject, warning ? [warning] : []);
  const usesTemplates = choice !== "annotation-only" && (hostnames.length === 0 || settings.combinesFqdnAnnotation);
  const names = [
    choice === "annotation-only" ? [] : hostnames,
    choice === "defined-hosts-only" ? [] : annotations.names(),
    usesTemplates ? claimant.template.names : [],
  ].flatMap((some) => some.map(canonicalName).filter(Boolean));
  const problem = usesTemplates && claimant.template.problem;
  if (problem) return skipped(origin, "Invalid", problem, names);
  const parents = parentsOf(route, origin);
  // A mesh's route, whose parent is a Service, asks for nothing.
  if (names.length === 0 && parents === NO_GATEWAY) return undefined;
  return new Route(claimant, [...new Set(names)], hostnames.length === 0 && !choice, parents);
}

/** The Gateways that have accepted the route and that it still refers to, or else why there is none. */
function parentsOf({ spec, status }: v.InferOutput<typeof ROUTE>, origin: Origin): readonly Parent[] | string {
  const asParent = ({ group, kind, namespace, name, sectionName, port }: v.InferOutput<typeof PARENT_REF>): Parent[] =>
    (group || GATEWAY_GROUP) === GATEWAY_GROUP && (kind || "Gateway") === "Gateway"
      ? [{ namespace: namespace || origin.namespace, name, sectionName, port }]
      : [];
  const referred = new Set(spec.parentRefs.flatMap(asParent).map(keyOf));
  if (referred.size === 0) return NO_GATEWAY;
  const parents = status.parents
    .flatMap(({ parentRef, conditions }) => (holds(conditions, "Accepted") ? asParent(parentRef) : []))
    .filter((parent) => referred.has(keyOf(parent)));
  return parents.length > 0 ? parents.slice() : "no Gateway in spec.parentRefs has accepted the route";
}

class Route implements Dependent {
  constructor(
    private readonly claimant: Claimant,
    readonly names: readonly string[],
    private readonly takesListenerNames: boolean,
    private readonly parents: readonly Parent[] | string,
  ) {}

  get origin(): Origin {
    return this.claimant.origin;
  }

  resolve(lookup: Lookup, settings: SourceSettings): Claims {
    const { origin, names, parents } = this;
    const asked = this.takesListenerNames ? [...names, ANY_NAME] : names;
    const draft = new Draft(this.claimant);
    const unmet = new Set(asked);
    const refusals = typeof parents === "string" ? [notAccepted(parents)] : [];
    let isAttached = false;
    for (const parent of typeof parents === "string" ? [] : parents) {
      const gateway = lookup.get(RELATED_GATEWAYS, parent);
      if (!gateway) {
        refusals.push(whyAbsent(parent, settings));
        continue;
      }
      if (gateway.problem) return skipped(origin, "Invalid", gateway.problem, names);
      const listeners = listenersFor(origin, parent, gateway, lookup);
      if (typeof listeners === "string") {
        refusals.push(notAccepted(listeners));
        continue;
      }
      isAttached = true;
      const offer = { groups: gateway.groups, whyNone: `the Gateway ${keyOf(gateway)} has no address` };
      for (const hostname of new Set(listeners.map((listener) => listener.hostname))) {
        for (const name of asked) {
          const narrower = narrowerOf(name, hostname);
          if (!narrower) continue;
          draft.add([narrower], offer);
          unmet.delete(name);
        }
      }
    }
    const refusal = refusals.find(({ reason }) => reason !== "Filtered") ?? refusals[0];
    const why = isAttached || !refusal ? NO_LISTENER : refusal;
    for (const name of names) if (unmet.has(name)) draft.miss(name, why);
    if (this.takesListenerNames && names.length === 0 && !isAttached) draft.miss(undefined, why);
    return draft.finish();
  }
}

function notAccepted(message: string): Obstacle {
  return { reason: "NotAccepted", message };
}

/** A Gateway that the flags leave out is another publisher's, so its routes get no warning. */
function whyAbsent(gateway: ObjectReference, settings: SourceSettings): Obstacle {
  const { name = gateway.name, namespace = gateway.namespace, labelSelector } = RELATED_GATEWAYS.select(settings);
  const subject = `the Gateway ${printable(keyOf(gateway))}`;
  const filtered = (clause: string): Obstacle => ({ reason: "Filtered", message: `${subject} ${clause}` });
  if (name !== gateway.name) return filtered("does not pass --gateway-name");
  if (namespace !== gateway.namespace) return filtered("does not pass --gateway-namespace");
  if (labelSelector) return filtered("does not pass --gateway-label-filter, or does not exist");
  return notAccepted(`${subject} does not exist`);
}

/** Empty if the two have nothing in common, or if both are absent. */
function narrowerOf(one: string, other: string): string {
  const covers = (wide: string, name: string): boolean =>
    wide === ANY_NAME || wide === name || (wide.startsWith("*.") && name.endsWith(wide.slice(1)));
  return covers(one, other) ? other : covers(other, one) ? one : "";
}
