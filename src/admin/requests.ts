// Reads the bodies of requests. A field that is not known is passed over, since a newer command may have sent it.
import * as v from "valibot";
import { RCODES } from "../dns/codes.ts";
import { parseIp, unmapIp } from "../dns/ip.ts";
import { lowerName, tryParseName } from "../dns/name.ts";
import { MAX_PROFILE_SECONDS } from "../profile/request.ts";
import { NO_RCODE } from "../server/sampler.ts";
import { InputError } from "../text/input-error.ts";
import { MAX_CENSUS_SECONDS, NO_REPLY } from "./protocol.ts";

function parsed<Value>(parse: (text: string) => Value | undefined, what: string): v.GenericSchema<string, Value> {
  return v.pipe(
    v.string(),
    v.transform((text) => parse(text)),
    v.custom<Value>((value) => value !== undefined, `it is not ${what}`),
  );
}

const name = v.pipe(parsed(tryParseName, "a domain name"), v.transform(lowerName));
const address = v.pipe(parsed(parseIp, "an IP address"), v.transform(unmapIp));
const clients = v.optional(
  v.pipe(
    v.array(address),
    v.transform((all) => new Set(all)),
  ),
);
const rcode = parsed((text) => (text === NO_REPLY ? NO_RCODE : RCODES.parse(text)), "a response code");
const upTo = (max: number) => v.pipe(v.number(), v.gtValue(0), v.maxValue(max));

const REQUESTS = {
  census: v.object({ seconds: upTo(MAX_CENSUS_SECONDS), clients }),
  tail: v.object({ clients, name: v.optional(name), rcode: v.optional(rcode), slowerMs: v.optional(v.number()) }),
  cache: v.object({ name }),
  flush: v.object({ name, withSubdomains: v.boolean() }),
  ask: v.object({
    query: v.string(),
    client: v.string(),
    transport: v.picklist(["udp", "tcp"]),
    port: v.optional(upTo(0xffff)),
  }),
  profile: v.object({ kind: v.picklist(["cpu", "heap"]), seconds: upTo(MAX_PROFILE_SECONDS) }),
};

export type RouteName = keyof typeof REQUESTS;
export type RequestTo<Name extends RouteName> = v.InferOutput<(typeof REQUESTS)[Name]>;

export function isRoute(word: string): word is RouteName {
  return Object.hasOwn(REQUESTS, word);
}

export function readAdminRequest<Name extends RouteName>(route: Name, body: string): RequestTo<Name> {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), REQUESTS[route] as v.GenericSchema), body, {
    abortEarly: true,
  });
  if (result.success) return result.output as RequestTo<Name>;
  const [issue] = result.issues;
  throw new InputError(`${v.getDotPath(issue) ?? "the request"}: ${issue.message}`);
}
