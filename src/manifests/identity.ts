// Objects are picked by type and name, so one with a slip in either would be passed over without a word.
import * as v from "valibot";
import { quote } from "../text/printable.ts";
import { apiVersionOf, groupOf, kindsOf, meantKind } from "./kinds.ts";
import { FieldError, fieldAt, fieldError, isBuiltIn, type Manifest, validate } from "./manifest.ts";

/** These have no other version than v1, and get no new kinds. */
const SETTLED_GROUPS = ["", "apps", "batch"];

function nameRule(pattern: RegExp, maxLength: number, advice: string) {
  return v.pipe(
    v.string(),
    v.check(
      (name) => name === "" || (name.length <= maxLength && pattern.test(name)),
      ({ input }) => `${quote(input)} is not a valid name; ${advice}`,
    ),
  );
}

const PART = "[a-z\\d]([a-z\\d-]*[a-z\\d])?";
const ENDS = "with a letter or digit at each end";
const LABEL = nameRule(new RegExp(`^${PART}$`), 63, `use up to 63 lower-case letters, digits and dashes, ${ENDS}`);
const subdomain = (max: number) =>
  nameRule(new RegExp(`^${PART}(\\.${PART})*$`), max, `use up to ${max} lower-case letters, digits, - and ., ${ENDS}`);
const metadataWith = (name: typeof LABEL) => v.object({ name: v.optional(name), namespace: v.optional(LABEL) });
const named = (name: typeof LABEL, kinds: string) =>
  kinds.split(/\s+/).map((kind) => [kind, metadataWith(name)] as const);

const METADATA = new Map([
  ...named(LABEL, "Namespace Service"),
  // The names of its Jobs add 11 characters.
  ...named(subdomain(52), "CronJob"),
  ...named(
    subdomain(253),
    `ConfigMap DaemonSet Deployment Endpoints EndpointSlice HorizontalPodAutoscaler Ingress Job NetworkPolicy Node Pod
    ReplicaSet ReplicationController Secret ServiceAccount StatefulSet`,
  ),
]);
const ANY_METADATA = metadataWith(
  nameRule(/^(?!\.\.?$)[^/%]+$/, Infinity, 'it must not be "." or "..", or hold / or %'),
);

/**
 * Why kubectl or the API server would refuse the object's `apiVersion`, `kind` or name. Custom resources are not
 * judged, nor are files that are no objects, such as a chart's values.
 */
export function identityFault(manifest: Manifest): FieldError | undefined {
  const { kind, apiVersion, object } = manifest;
  const hasName =
    (fieldAt(object, ["metadata", "name"]) ?? fieldAt(object, ["metadata", "generateName"])) !== undefined;
  if (!kind) {
    const isObject = apiVersion ? hasName || "items" in object : hasName && ("spec" in object || "data" in object);
    return isObject ? missingKind(manifest) : undefined;
  }
  if (!apiVersion) {
    const advice = apiVersionOf(kind) ? `add "apiVersion: ${apiVersionOf(kind)}"` : "add it";
    return hasName ? fieldError(manifest, ["apiVersion"], `is missing; ${advice}`) : undefined;
  }
  if (!isBuiltIn(manifest)) return undefined;
  const kinds = kindsOf(groupOf(apiVersion));
  if (kinds?.includes(kind)) return versionFault(manifest) ?? nameFault(manifest, hasName);
  // Such a group holds custom resources, or a component's configuration.
  if (!kinds && apiVersion.includes(".")) return undefined;
  return unknownKind(manifest, kinds, hasName);
}

export function missingKind(manifest: Manifest): FieldError {
  // kubectl writes a list's kind last.
  const advice = "items" in manifest.object ? "was the list cut short? Export it again" : "add it";
  return fieldError(manifest, ["kind"], `is missing; ${advice}`);
}

export function mistakenKind(manifest: Manifest, meant: string): FieldError {
  return fieldError(manifest, ["kind"], `is not a known kind; did you mean "${meant}"?`);
}

function unknownKind(manifest: Manifest, kinds: readonly string[] | undefined, hasName: boolean) {
  const { kind, apiVersion } = manifest;
  if (apiVersionOf(kind)) return wrongApiVersion(manifest);
  const meant = meantKind(kind, kinds && [...kinds, "List"]) ?? meantKind(kind);
  if (meant) return mistakenKind(manifest, meant);
  // Other groups may have gained the kind since. A kubeconfig, which is a `Config` in `v1`, has no name.
  if (!hasName || (kinds && !SETTLED_GROUPS.includes(groupOf(apiVersion)))) return undefined;
  return fieldError(manifest, ["kind"], `is not a kind in ${quote(apiVersion)}; correct it, or the apiVersion`);
}

function versionFault(manifest: Manifest): FieldError | undefined {
  const { apiVersion } = manifest;
  const pattern = SETTLED_GROUPS.includes(groupOf(apiVersion)) ? /^v1$/ : /^v\d+((alpha|beta)\d+)?$/;
  return pattern.test(apiVersion.slice(apiVersion.indexOf("/") + 1)) ? undefined : wrongApiVersion(manifest);
}

function wrongApiVersion(manifest: Manifest): FieldError {
  const { kind, apiVersion } = manifest;
  return fieldError(manifest, ["apiVersion"], `${quote(apiVersion)} has no ${kind}; write "${apiVersionOf(kind)}"`);
}

function nameFault(manifest: Manifest, hasName: boolean): FieldError | undefined {
  if (!hasName) return fieldError(manifest, ["metadata", "name"], "is missing; add it");
  try {
    validate(manifest, METADATA.get(manifest.kind) ?? ANY_METADATA, ["metadata"]);
    return undefined;
  } catch (error) {
    if (error instanceof FieldError) return error;
    throw error;
  }
}
