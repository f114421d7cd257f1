// A custom resource may hold any JSON at all. What is absent or null reads as its empty value, as it does in Go.

import * as v from "valibot";
import { FieldError, formatFieldPath, listOf, manifestOf, validate } from "../../manifests/manifest.ts";
import type { FieldPath } from "../../manifests/yaml.ts";
import { printable } from "../../text/printable.ts";
import { NOT_A_LIST } from "../schemas.ts";

/** The message names the field. */
export class ShapeError extends Error {
  override readonly name = "ShapeError";
}

export const TEXT = v.nullish(v.string(), "");

export function mapping<Entries extends v.ObjectEntries>(entries: Entries) {
  type Fields = v.InferOutput<v.ObjectSchema<Entries, undefined>>;
  return v.nullish(v.pipe(NOT_A_LIST, v.object(entries) as v.GenericSchema<Record<string, unknown>, Fields>), {});
}

export const CONDITIONS = listOf(mapping({ type: TEXT, status: TEXT }));

export function holds(conditions: readonly { type: string; status: string }[] | undefined, type: string): boolean {
  return conditions?.find((condition) => condition.type === type)?.status === "True";
}

/** Reads an object, or its field `at`. Throws a ShapeError. */
export function readShape<Schema extends v.GenericSchema>(
  object: object,
  schema: Schema,
  at: FieldPath = [],
): v.InferOutput<Schema> {
  try {
    return validate(manifestOf(object, ""), schema, at);
  } catch (error) {
    const fault = error instanceof FieldError ? error.faults[0] : undefined;
    throw fault ? new ShapeError(printable(`${formatFieldPath(fault.path)}: ${fault.problem}`)) : error;
  }
}
