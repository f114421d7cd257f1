// A manifest states some fields of an object. The rest belong to the API server and to other people.
import { isDeepStrictEqual } from "node:util";

/** In a manifest, a field that the object must not have. It vanishes when the manifest is sent. */
export const ABSENT = undefined;

/** Fields whose meaning changes with any addition, and in which the API server fills nothing in. */
const STATED_WHOLE = new Set(["nodeSelector", "resources", "rules", "securityContext", "selector", "tolerations"]);

type Fields = Readonly<Record<string, unknown>>;

function isMapping(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether `live` has everything that `wanted` states. A list must have just the wanted items, in order. */
export function conforms(live: unknown, wanted: unknown, key = ""): boolean {
  if (STATED_WHOLE.has(key)) return isDeepStrictEqual(live, wanted);
  if (Array.isArray(wanted)) {
    return Array.isArray(live) && live.length === wanted.length && wanted.every((item, at) => conforms(live[at], item));
  }
  if (!isMapping(wanted)) return live === wanted;
  return isMapping(live) && Object.entries(wanted).every(([field, value]) => conforms(live[field], value, field));
}

/** `live`, with each stated field that does not conform put back. */
export function restored<T>(live: T, wanted: unknown, key = ""): T {
  if (conforms(live, wanted, key)) return live;
  if (STATED_WHOLE.has(key) || !isMapping(live) || !isMapping(wanted)) return wanted as T;
  const fields = Object.entries(wanted).map(([field, value]) => [field, restored(live[field], value, field)]);
  return { ...live, ...Object.fromEntries(fields) };
}
