import * as v from "valibot";
import type { Condition } from "../../controller/conditions.ts";
import { MAX_TTL } from "../../dns/record-text.ts";
import type { KubeObject } from "../../kube/resources.ts";
import { fieldAt, listOf } from "../../manifests/manifest.ts";
import { quote } from "../../text/printable.ts";
import { canonicalName, nameProblem } from "../names.ts";
import { isPublishedType, NONE, type Properties, PUBLISHED_TYPES, UNSUPPORTED_TYPES } from "../record-set.ts";
import { TEXTS_BY_KEY } from "../schemas.ts";
import type { SourceSettings } from "../settings.ts";
import { targetProblem } from "../targets.ts";
import type { Notice, Reason, WantedSet } from "../wanted.ts";
import { claimsOf } from "./claims.ts";
import { mapping, readShape, ShapeError, TEXT } from "./shape.ts";
import type { Source } from "./source.ts";
import { groupOf, groupsByType, type TargetGroup } from "./target-groups.ts";

const DNS_ENDPOINT = mapping({ spec: mapping({ endpoints: listOf(v.unknown()) }) });

const ENDPOINT = mapping({
  dnsName: v.pipe(TEXT, v.nonEmpty("is missing; add it")),
  recordType: TEXT,
  setIdentifier: TEXT,
  recordTTL: v.nullish(v.number(), 0),
  targets: listOf(v.string()),
  labels: v.nullish(TEXTS_BY_KEY),
  providerSpecific: listOf(mapping({ name: TEXT, value: TEXT })),
});

type Endpoint = v.InferOutput<typeof ENDPOINT>;

export const DNS_ENDPOINT_SOURCE: Source = {
  name: "crd",
  label: "crd",
  versions: [{ apiVersion: "externaldns.k8s.io/v1alpha1", kind: "DNSEndpoint", plural: "dnsendpoints" }],
  goType: undefined,
  read({ object, origin, settings }) {
    const [origins, ownLabels] = [[origin], { resource: origin.label }];
    const sets: WantedSet[] = [];
    const notices: Notice[] = [];
    for (const [at, entry] of readShape(object, DNS_ENDPOINT).spec.endpoints.entries()) {
      const dnsName = fieldAt(entry, ["dnsName"]);
      const name = dnsName && typeof dnsName === "string" ? canonicalName(dnsName) : undefined;
      const tell: Tell = (reason, message, keepsRecords) => {
        notices.push({ origin, name, reason, message, ...(keepsRecords && { keepsRecords }) });
      };
      const endpoint = readEndpoint(object, at, tell);
      if (!endpoint || name === undefined) continue;
      const properties = propertiesOf(endpoint, settings);
      const groups = groupsOf(name, endpoint, properties, settings, tell);
      const ttl = groups.length > 0 ? ttlOf(endpoint, tell) : 0;
      const labels = endpoint.labels ? { ...endpoint.labels, ...ownLabels } : ownLabels;
      for (const { type, targets, problem } of groups) {
        if (problem) tell("Invalid", problem, settings.managedTypes.has(type));
        else
          sets.push({ name, type, setIdentifier: endpoint.setIdentifier, targets, ttl, labels, properties, origins });
      }
    }
    return claimsOf(origin, sets, notices);
  },
};

type Tell = (reason: Reason, message: string, keepsRecords?: boolean) => void;

function readEndpoint(object: object, at: number, tell: Tell): Endpoint | undefined {
  try {
    return readShape(object, ENDPOINT, ["spec", "endpoints", at]);
  } catch (error) {
    if (!(error instanceof ShapeError)) throw error;
    tell("Invalid", error.message, true);
    return undefined;
  }
}

function groupsOf(
  name: string,
  { recordType: type, targets }: Endpoint,
  { alias }: Properties,
  { defaultTargets }: SourceSettings,
  tell: Tell,
): TargetGroup[] {
  const problem = nameProblem(name);
  if (problem) tell("Invalid", problem);
  else if (targets.length === 0) {
    if (defaultTargets.length > 0) return groupsByType(defaultTargets);
    tell("NoTarget", "the endpoint has no targets, and there are no --default-targets");
  } else if (!isPublishedType(type)) {
    const message = `the recordType ${quote(type)} cannot be published; use one of: ${PUBLISHED_TYPES.join(", ")}`;
    // A type that ExternalDNS lacks too may be a typo, so the records stay.
    tell("Invalid", message, !UNSUPPORTED_TYPES.includes(type));
  } else if (alias === "true" && (type === "A" || type === "AAAA")) {
    return [groupOf(type, targets, (target) => targetProblem(type, target) && targetProblem("CNAME", target))];
  } else return [groupOf(type, targets)];
  return [];
}

function ttlOf({ recordTTL }: Endpoint, tell: Tell): number {
  if (Number.isInteger(recordTTL) && recordTTL >= 0 && recordTTL <= MAX_TTL) return recordTTL;
  tell("Ignored", `recordTTL is ${recordTTL}; write whole seconds, from 1 to ${MAX_TTL}`);
  return 0;
}

/** Of two with one name, the first counts. */
function propertiesOf({ providerSpecific }: Endpoint, { provider }: SourceSettings): Properties {
  const own = providerSpecific.filter(({ name }) => name && (!name.includes("/") || name.startsWith(`${provider}/`)));
  return own.length > 0 ? Object.fromEntries(own.reverse().map(({ name, value }) => [name, value])) : NONE;
}

export interface DnsEndpointStatus {
  readonly observedGeneration?: number | undefined;
  readonly conditions?: readonly Condition[] | undefined;
}

const CONDITION = v.object({
  type: v.string(),
  status: v.picklist(["True", "False", "Unknown"]),
  reason: TEXT,
  message: TEXT,
  lastTransitionTime: TEXT,
  observedGeneration: v.optional(v.number()),
});

/** Without whatever has another shape. */
export function statusIn(object: KubeObject): DnsEndpointStatus {
  const [observedGeneration, conditions] = ["observedGeneration", "conditions"].map((field) =>
    fieldAt(object, ["status", field]),
  );
  const wellFormed = (condition: unknown): Condition[] => {
    const { success, output } = v.safeParse(CONDITION, condition);
    return success ? [output] : [];
  };
  return {
    ...(typeof observedGeneration === "number" && { observedGeneration }),
    ...(Array.isArray(conditions) && { conditions: conditions.flatMap(wellFormed).slice() }),
  };
}
