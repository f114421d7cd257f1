import * as v from "valibot";
import { InputError } from "../text/input-error.ts";
import { printable, quote } from "../text/printable.ts";
import { suggest } from "../text/suggest.ts";
import type { FieldPath, YamlPosition } from "./yaml.ts";

/** A Kubernetes object, and where it came from. */
export interface Manifest {
  /** Empty if the object has none, as are `apiVersion` and `name`. */
  readonly kind: string;
  readonly apiVersion: string;
  readonly name: string;
  readonly namespace: string | undefined;
  /** Unchecked: read it with `validate`. */
  readonly object: Readonly<Record<string, unknown>>;
  readonly file: string;
  /** Undefined for an object that was never text. The first call parses the object again, so keep it for messages. */
  locate(path: FieldPath): YamlPosition | undefined;
}

/** `source` stands in for a file's name. `type` is for the items of a typed list, which do not state their own. */
export function manifestOf(object: object, source: string, type?: { kind: string; apiVersion: string }): Manifest {
  const text = (...path: string[]): string | undefined => {
    const value = fieldAt(object, path);
    return typeof value === "string" && value !== "" ? value : undefined;
  };
  return {
    kind: text("kind") ?? type?.kind ?? "",
    apiVersion: text("apiVersion") ?? type?.apiVersion ?? "",
    name: text("metadata", "name") ?? "",
    namespace: text("metadata", "namespace"),
    object: object as Manifest["object"],
    file: source,
    locate: () => undefined,
  };
}

export function fieldAt(value: unknown, path: FieldPath): unknown {
  return path.reduce((parent, step) => (parent as Record<string, unknown> | null | undefined)?.[step], value);
}

/** `spec.dnsConfig.searches[0]` */
export function formatFieldPath(path: FieldPath): string {
  return path.map((step, index) => (typeof step === "number" ? `[${step}]` : index ? `.${step}` : step)).join("");
}

interface FieldFault {
  readonly path: FieldPath;
  /** Should end in a suggestion, after a semicolon. */
  readonly problem: string;
}

/** The message tells the first fault: `pod.yaml:9: Pod "web": spec.dnsPolicy: PROBLEM`. */
export class FieldError extends InputError {
  constructor(
    manifest: Manifest,
    readonly faults: readonly FieldFault[],
  ) {
    const [{ path, problem }] = faults as [FieldFault];
    const line = manifest.locate(path)?.line;
    const place = line === undefined ? manifest.file : `${manifest.file}:${line}`;
    const subject = `${manifest.kind} ${manifest.name && quote(manifest.name)}`.trim();
    super(printable([place, subject, formatFieldPath(path), problem].filter(Boolean).join(": ")));
  }
}

export function fieldError(manifest: Manifest, path: FieldPath, problem: string): FieldError {
  return new FieldError(manifest, [{ path, problem }]);
}

/** The schema of a list that may be left out. */
export function listOf<Item extends v.GenericSchema>(item: Item) {
  return v.nullish(v.array(item), []);
}

/**
 * Checks the object, or its field `at`, and throws a FieldError if it has faults.
 * A message given in the schema is used as the problem; other faults are put into words here.
 */
export function validate<Schema extends v.GenericSchema>(
  manifest: Manifest,
  schema: Schema,
  at: FieldPath = [],
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, fieldAt(manifest.object, at), { abortPipeEarly: true, message: describeIssue });
  if (result.success) return result.output;
  const faults = result.issues.map(({ path = [], message }) => ({
    path: [...at, ...path.map(({ key }) => key as string | number)],
    problem: message,
  }));
  throw new FieldError(manifest, faults);
}

const TYPE_WORDS: Readonly<Record<string, string>> = {
  Array: "a list",
  Object: "a mapping",
  boolean: "true or false",
  number: "a number",
  string: "a string",
};

function describeIssue({ type, kind, input, expected, message }: v.BaseIssue<unknown>): string {
  if (input === undefined) return "is missing; add it";
  if (expected === "never") return "is not a known field; check its spelling, or remove it";
  if (kind !== "schema" || !expected) return message;
  const found = describeValue(input);
  if (type === "picklist" && typeof input === "string") {
    const choices = Array.from(expected.matchAll(/"([^"]+)"/g), ([, choice]) => choice as string);
    return `${found} is not allowed; ${suggest(input, choices)}`;
  }
  const problem = `must be ${TYPE_WORDS[expected] ?? expected}, not ${found}`;
  if (typeof input === "object") return problem;
  if (expected === "string") return `${problem}; put it in quotes`;
  if (expected === "Array") return `${problem}; put it in [brackets]`;
  const isQuoted = typeof input === "string" && /^(\d+|true|false)$/.test(input);
  return isQuoted && expected !== "Object" ? `${problem}; remove the quotes` : problem;
}

function describeValue(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "a list" : "a mapping";
}

const POD_SPEC_PATHS: ReadonlyMap<string, FieldPath> = new Map([
  ["Pod", ["spec"]],
  ...["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"].map(
    (kind): [string, FieldPath] => [kind, ["spec", "template", "spec"]],
  ),
  ["CronJob", ["spec", "jobTemplate", "spec", "template", "spec"]],
]);

/** Where a Pod, or a workload's Pod template, has its spec: `validate(manifest, schema, path)` reads it. */
export function podSpecPath(manifest: Manifest): FieldPath | undefined {
  return isBuiltIn(manifest) ? POD_SPEC_PATHS.get(manifest.kind) : undefined;
}

export function ofKind(manifests: readonly Manifest[], kind: string): Manifest[] {
  return manifests.filter((manifest) => manifest.kind === kind && isBuiltIn(manifest));
}

/** False for a custom resource, which may borrow a kind's name, as Knative's Service does. */
export function isBuiltIn({ apiVersion }: Manifest): boolean {
  return !apiVersion.includes(".") || apiVersion.includes(".k8s.io/");
}
