// Parts of the schemas for both custom resources and a webhook's replies.
import * as v from "valibot";

/** Valibot takes a list for an object without fields, which would ask for all of its records to be deleted. */
export const NOT_A_LIST = v.custom<Record<string, unknown>>(
  (input) => !Array.isArray(input),
  "must be a mapping, not a list",
);

export const TEXTS_BY_KEY = v.pipe(NOT_A_LIST, v.record(v.string(), v.string()));
