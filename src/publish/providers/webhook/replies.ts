// The shapes of what a webhook sends. Go leaves out an empty field, or writes null for it.

import * as v from "valibot";
import { printable } from "../../../text/printable.ts";
import { compilePattern, DomainFilter } from "../../domain-filter.ts";
import { NOT_A_LIST, TEXTS_BY_KEY } from "../../schemas.ts";

const TEXT = v.nullish(v.string());
const TEXTS = v.nullish(v.array(v.string()));

const ENDPOINT = v.object({
  dnsName: v.string(),
  targets: TEXTS,
  recordType: v.string(),
  setIdentifier: TEXT,
  recordTTL: v.nullish(v.pipe(v.number(), v.integer())),
  labels: v.nullish(TEXTS_BY_KEY),
  providerSpecific: v.nullish(v.array(v.object({ name: v.string(), value: TEXT }))),
});

const FILTER = v.nullable(
  v.pipe(NOT_A_LIST, v.object({ include: TEXTS, exclude: TEXTS, regexInclude: TEXT, regexExclude: TEXT })),
);

/** A record set, or a part of one, as the protocol has it. */
export type Endpoint = v.InferOutput<typeof ENDPOINT>;

/** Gives them as they came, with any fields that are unknown here. */
export function readEndpoints(json: unknown): readonly Endpoint[] {
  if (json === null) return [];
  if (!Array.isArray(json)) throw new Error("the reply is not a list of record sets");
  for (const [at, item] of json.entries()) checked(ENDPOINT, item, `item ${at + 1} of the reply`);
  return json;
}

export interface NegotiatedFilter {
  readonly names: DomainFilter;
  /** Then it may say nothing of the zones. */
  readonly isPattern: boolean;
}

export async function readFilter(json: unknown): Promise<NegotiatedFilter> {
  const { include, exclude, regexInclude, regexExclude } = checked(FILTER, json, "the domain filter") ?? {};
  const names = new DomainFilter({
    include: include ?? [],
    exclude: exclude ?? [],
    includePattern: regexInclude ? await compilePattern(regexInclude) : undefined,
    excludePattern: regexExclude ? await compilePattern(regexExclude) : undefined,
  });
  return { names, isPattern: Boolean(regexInclude || regexExclude) };
}

function checked<Schema extends v.GenericSchema>(schema: Schema, value: unknown, what: string): v.InferOutput<Schema> {
  const { issues, output } = v.safeParse(schema, value, { abortEarly: true });
  if (!issues) return output;
  const field = v.getDotPath(issues[0]);
  throw new Error(field ? `${what} has no valid ${printable(field.slice(0, 80))}` : `${what} is not an object`);
}
