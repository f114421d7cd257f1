// What kubectl would refuse, but is no reason to stop: another cluster may take it, or it may not be meant as an object.
import type { InputError } from "../text/input-error.ts";
import { quote } from "../text/printable.ts";
import { apiVersionOf, groupOf, isServed, KINDS_RELEASE, kindsOf } from "./kinds.ts";
import { type FieldError, fieldAt, fieldError, type Manifest } from "./manifest.ts";
import { hasName } from "./object-names.ts";

const MAX_WARNINGS = 10;

/** The first few warnings about one file. */
export class FileWarnings {
  private readonly messages = new Set<string>();
  private hasMore = false;

  constructor(private readonly file: string) {}

  add({ message }: InputError): void {
    if (this.messages.size < MAX_WARNINGS) this.messages.add(message);
    else this.hasMore = true;
  }

  /** For an object without an `identityFault`. */
  examine(manifest: Manifest): void {
    // Finding a line may mean parsing the object again.
    if (this.hasMore) return;
    const warning = warningAbout(manifest);
    if (warning) this.add(warning);
  }

  list(): string[] {
    return [...this.messages, ...(this.hasMore ? [`${this.file} has more that kubectl would refuse`] : [])];
  }
}

export function warningAbout(manifest: Manifest): FieldError | undefined {
  return typeWarning(manifest) ?? metadataWarning(manifest);
}

function typeWarning(manifest: Manifest): FieldError | undefined {
  const { kind, apiVersion } = manifest;
  if (!kind || !apiVersion || !hasName(manifest)) {
    const missing = !kind ? "kind" : !apiVersion ? "apiVersion" : "metadata.name";
    return fieldError(
      manifest,
      [],
      `kubectl would refuse this document, as it has no "${missing}"; add one, or leave it out`,
    );
  }
  const kinds = kindsOf(groupOf(apiVersion));
  if (!kinds || (kinds.includes(kind) && isServed(kind, apiVersion))) return undefined;
  const advice = kinds.includes(kind) ? `write "${apiVersionOf(kind)}"` : "check its spelling";
  return fieldError(manifest, ["kind"], `is not in ${quote(apiVersion)} as of Kubernetes ${KINDS_RELEASE}; ${advice}`);
}

function metadataWarning(manifest: Manifest): FieldError | undefined {
  const { kind, apiVersion, name, object } = manifest;
  for (const field of ["labels", "annotations"]) {
    const path = ["metadata", field];
    const values = fieldAt(object, path) ?? {};
    if (typeof values !== "object" || Array.isArray(values)) {
      return fieldError(manifest, path, 'kubectl takes only a mapping here; write each as "key: value"');
    }
    const [key] = Object.entries(values).find(([, value]) => typeof value !== "string") ?? [];
    if (key) return fieldError(manifest, [...path, key], "kubectl takes only a string here; put it in quotes");
  }
  if (kind !== "Service" || apiVersion !== "v1" || !/^\d/.test(name)) return undefined;
  return fieldError(
    manifest,
    ["metadata", "name"],
    `begins with a digit, which Kubernetes ${KINDS_RELEASE} refuses; begin with a letter`,
  );
}
