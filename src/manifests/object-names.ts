// The API server's rules for the names of objects.
import * as v from "valibot";
import { quote } from "../text/printable.ts";
import { FieldError, fieldAt, fieldError, type Manifest, validate } from "./manifest.ts";

interface NameRule {
  readonly pattern: RegExp;
  readonly maxLength: number;
  readonly advice: string;
}

const PART = "[a-z\\d]([a-z\\d-]*[a-z\\d])?";
const ENDS = "with a letter or digit at each end";

const LABEL: NameRule = {
  pattern: new RegExp(`^${PART}$`),
  maxLength: 63,
  advice: `use up to 63 lower-case letters, digits and dashes, ${ENDS}`,
};
const PATH_SEGMENT: NameRule = {
  pattern: /^(?!\.\.?$)[^/%]+$/,
  maxLength: Infinity,
  advice: 'it must not be "." or "..", or hold / or %',
};

function subdomain(maxLength: number): NameRule {
  const advice = `use up to ${maxLength} lower-case letters, digits, - and ., ${ENDS}`;
  return { pattern: new RegExp(`^${PART}(\\.${PART})*$`), maxLength, advice };
}

/** `complete` gives the name that comes of the field. */
function field({ pattern, maxLength, advice }: NameRule, complete = (text: string): string => text) {
  const isValid = (name: string): boolean => name.length <= maxLength && pattern.test(name);
  const check = v.check(
    (text: string) => text === "" || isValid(complete(text)),
    ({ input }) => `${quote(input)} is not a valid name; ${advice}`,
  );
  return v.optional(v.pipe(v.string(), check));
}

function metadataWith(rule: NameRule) {
  // The API server cuts a long prefix short, and adds five characters.
  const generateName = field(rule, (prefix) => `${prefix.slice(0, 47)}xxxxx`);
  return v.object({ name: field(rule), generateName, namespace: field(LABEL) });
}

function named(rule: NameRule, kinds: string) {
  const schema = metadataWith(rule);
  return kinds.split(/\s+/).map((kind) => [kind, schema] as const);
}

const ANY_METADATA = metadataWith(PATH_SEGMENT);
const METADATA = new Map([
  ...named(LABEL, "Namespace Service StatefulSet"),
  // Its Pods have its name in a label.
  ...named(subdomain(63), "Job"),
  // The names of its Jobs add 11 characters.
  ...named(subdomain(52), "CronJob"),
  ...named(
    subdomain(253),
    `ConfigMap CustomResourceDefinition DaemonSet Deployment Endpoints EndpointSlice HorizontalPodAutoscaler Ingress
    IngressClass Lease LimitRange MutatingWebhookConfiguration NetworkPolicy Node PersistentVolume PersistentVolumeClaim
    Pod PodTemplate PriorityClass ReplicaSet ReplicationController ResourceQuota RuntimeClass Secret ServiceAccount
    StorageClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`,
  ),
]);

/** Valid or not. One that is to be generated counts. */
export function hasName({ object }: Manifest): boolean {
  return ["name", "generateName"].some((key) => (fieldAt(object, ["metadata", key]) ?? "") !== "");
}

/** For an object of a built-in kind. */
export function nameFault(manifest: Manifest): FieldError | undefined {
  if (!hasName(manifest)) return fieldError(manifest, ["metadata", "name"], "is missing; add it");
  try {
    validate(manifest, METADATA.get(manifest.kind) ?? ANY_METADATA, ["metadata"]);
    return undefined;
  } catch (error) {
    if (error instanceof FieldError) return error;
    throw error;
  }
}
