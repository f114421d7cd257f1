// Objects are picked by type and name, so one with a slip in either would be passed over without a word.
import { quote } from "../text/printable.ts";
import { closest } from "../text/suggest.ts";
import { apiVersionOf, groupOf, kindsOf, meantKind, versionOf } from "./kinds.ts";
import { type FieldError, fieldError, isBuiltIn, type Manifest } from "./manifest.ts";
import { hasName, nameFault } from "./object-names.ts";

/** These have no other version than v1, and get no new kinds. */
const SETTLED_GROUPS = ["", "apps", "batch"];

/**
 * Why every cluster would refuse the object's `apiVersion`, `kind` or name. Custom resources are not judged, nor are
 * files that are no objects, such as a chart's values.
 */
export function identityFault(manifest: Manifest): FieldError | undefined {
  const { kind, apiVersion } = manifest;
  if (!kind) return isMeantAsObject(manifest) ? missingKind(manifest) : undefined;
  if (!apiVersion) {
    const advice = apiVersionOf(kind) ? `add "apiVersion: ${apiVersionOf(kind)}"` : "add it";
    return hasName(manifest) ? fieldError(manifest, ["apiVersion"], `is missing; ${advice}`) : undefined;
  }
  const kinds = kindsOf(groupOf(apiVersion));
  if (kinds?.includes(kind)) return versionFault(manifest) ?? nameFault(manifest);
  // Such a group holds custom resources, or a component's configuration.
  if (!kinds && groupOf(apiVersion).includes(".")) return groupFault(manifest);
  return unknownKind(manifest, kinds);
}

export function missingKind(manifest: Manifest): FieldError {
  const written = keyLike("kind", manifest);
  // kubectl writes a list's kind last.
  const usual = "items" in manifest.object ? "was the list cut short? Export it again" : "add it";
  const advice = written && written !== "kind" ? `write "kind" in place of ${quote(written)}` : usual;
  return fieldError(manifest, ["kind"], `is missing; ${advice}`);
}

export function mistakenKind(manifest: Manifest, meant: string): FieldError {
  return fieldError(manifest, ["kind"], `is not a known kind; did you mean "${meant}"?`);
}

function isMeantAsObject(manifest: Manifest): boolean {
  const { apiVersion, object } = manifest;
  if (keyLike("kind", manifest) && keyLike("apiversion", manifest)) return true;
  if (apiVersion) return hasName(manifest) || "items" in object;
  return hasName(manifest) && ("spec" in object || "data" in object);
}

function keyLike(lowerCase: string, { object }: Manifest): string | undefined {
  return Object.keys(object).find((key) => key.toLowerCase() === lowerCase);
}

/** A custom resource may borrow a kind's name, but not in a group that is, or is nearly, one of Kubernetes's. */
function groupFault(manifest: Manifest): FieldError | undefined {
  const { kind, apiVersion } = manifest;
  const meant = apiVersionOf(kind);
  if (!meant || !hasName(manifest)) return undefined;
  const isSlip = isBuiltIn(manifest) || closest(groupOf(apiVersion), [groupOf(meant)]) !== undefined;
  return isSlip ? wrongApiVersion(manifest) : undefined;
}

function unknownKind(manifest: Manifest, kinds: readonly string[] | undefined): FieldError | undefined {
  const { kind, apiVersion } = manifest;
  if (apiVersionOf(kind)) return wrongApiVersion(manifest);
  const meant = meantKind(kind, kinds && [...kinds, "List"]) ?? meantKind(kind);
  if (meant) return mistakenKind(manifest, meant);
  // Other groups may have gained the kind since. A kubeconfig, which is a `Config` in `v1`, has no name.
  if (!hasName(manifest) || (kinds && !SETTLED_GROUPS.includes(groupOf(apiVersion)))) return undefined;
  return fieldError(manifest, ["kind"], `is not a kind in ${quote(apiVersion)}; correct it, or the apiVersion`);
}

function versionFault(manifest: Manifest): FieldError | undefined {
  const { apiVersion } = manifest;
  const pattern = SETTLED_GROUPS.includes(groupOf(apiVersion)) ? /^v1$/ : /^v\d+((alpha|beta)\d+)?$/;
  return pattern.test(versionOf(apiVersion)) ? undefined : wrongApiVersion(manifest);
}

function wrongApiVersion(manifest: Manifest): FieldError {
  const { kind, apiVersion } = manifest;
  return fieldError(manifest, ["apiVersion"], `${quote(apiVersion)} has no ${kind}; write "${apiVersionOf(kind)}"`);
}
