// A manifest states some fields of an object. The rest belong to the API server and to other people.
import { isDeepStrictEqual } from "node:util";
import { parseQuantity } from "../kube/quantity.ts";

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
  return driftOf(live, wanted, key) === undefined;
}

/** The path to the first stated field that does not conform, such as `.spec.ports[0].port`. */
export function driftOf(live: unknown, wanted: unknown, key = ""): string | undefined {
  const unless = (isSame: boolean): string | undefined => (isSame ? undefined : "");
  // The API server respells amounts: 0.5 becomes 500m.
  if (key === "resources") return unless(isDeepStrictEqual(amountsOf(live), amountsOf(wanted)));
  if (STATED_WHOLE.has(key)) return unless(isDeepStrictEqual(live, wanted));
  if (Array.isArray(wanted)) {
    if (!Array.isArray(live) || live.length !== wanted.length) return "";
    return firstOf(wanted.map((item, at) => [`[${at}]`, driftOf(live[at], item)]));
  }
  if (!isMapping(wanted)) return unless(live === wanted);
  const stated = Object.entries(wanted);
  // A mapping that is stated only for what it must not hold may be missing itself.
  if (!isMapping(live)) return unless(stated.length > 0 && stated.every(([, value]) => value === ABSENT));
  return firstOf(stated.map(([field, value]) => [`.${field}`, driftOf(live[field], value, field)]));
}

function firstOf(drifts: readonly (readonly [step: string, below: string | undefined])[]): string | undefined {
  return drifts.find(([, below]) => below !== undefined)?.join("");
}

function amountsOf(value: unknown): unknown {
  if (typeof value === "string") return parseQuantity(value);
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, amountsOf(inner)]));
}

/** `live`, with each stated field that does not conform put back. */
export function restored<T>(live: T, wanted: unknown, key = ""): T {
  if (conforms(live, wanted, key)) return live;
  if (STATED_WHOLE.has(key) || !isMapping(live) || !isMapping(wanted)) return wanted as T;
  const fields = Object.entries(wanted).map(([field, value]) => [field, restored(live[field], value, field)]);
  return { ...live, ...Object.fromEntries(fields) };
}
