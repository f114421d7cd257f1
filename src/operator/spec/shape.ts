// The types and enums of the spec. What the values mean is checked by the modules that read them.
import * as v from "valibot";
import { printable, quote } from "../../text/printable.ts";

/** The message names the field, and is fit for a condition or a log line. */
export class SpecError extends Error {
  override readonly name = "SpecError";

  constructor(field: string, problem: string) {
    super(printable(`${field}: ${problem}`));
  }
}

const MAX_UPSTREAMS = 15;
const MAX_HOSTS = 10_000;
const MAX_REWRITES = 1000;
const MAX_PROBES = 50;
const MAX_EXEMPTIONS = 1000;

function expected(what: string): (issue: v.BaseIssue<unknown>) => string {
  return ({ input }) =>
    `expected ${what}, but found ${quote(typeof input === "string" ? input : JSON.stringify(input))}`;
}

// Whatever is absent reads as its empty value, which is also what OpenShift's exports hold in its place.
const text = v.nullish(v.string(expected("a string")), "");
const flag = v.nullish(v.boolean(expected("true or false")));
const integer = v.nullish(v.pipe(v.number(expected("a number")), v.safeInteger(expected("a whole number"))));

function choice<const T extends string>(...options: T[]) {
  return v.nullish(v.picklist(["", ...options], expected(`one of ${options.join(", ")}`)), "");
}

function list<T extends v.GenericSchema>(item: T, maxItems = Infinity) {
  const tooLong = `has more than ${maxItems} items`;
  return v.nullish(v.pipe(v.array(item, expected("a list")), v.maxLength(maxItems, tooLong)), []);
}

// Unlike valibot's own schemas, this takes no list for a mapping, and drops no label called "constructor".
const anyMapping = v.custom<Record<string, unknown>>(
  (input) => typeof input === "object" && !Array.isArray(input),
  expected("a mapping"),
);

function mapping<T extends v.ObjectEntries>(entries: T) {
  return v.nullish(v.pipe(anyMapping, v.object(entries) as v.GenericSchema<Record<string, unknown>, Fields<T>>), {});
}
type Fields<T extends v.ObjectEntries> = v.InferOutput<v.ObjectSchema<T, undefined>>;

const forwarding = {
  policy: choice("Random", "RoundRobin", "Sequential"),
  protocolStrategy: choice("TCP"),
  transportConfig: mapping({
    transport: choice("Cleartext", "TLS"),
    tls: mapping({ serverName: text, caBundle: mapping({ name: text }) }),
  }),
};
const logLevel = choice("Normal", "Debug", "Trace");

const SPEC = mapping({
  servers: list(
    mapping({
      name: text,
      zones: list(text),
      forwardPlugin: mapping({ ...forwarding, upstreams: list(text, MAX_UPSTREAMS) }),
    }),
  ),
  upstreamResolvers: mapping({
    ...forwarding,
    upstreams: list(
      mapping({ type: choice("SystemResolvConf", "Network"), address: text, port: integer }),
      MAX_UPSTREAMS,
    ),
  }),
  nodePlacement: mapping({
    nodeSelector: v.nullish(anyMapping, {}),
    tolerations: list(
      mapping({
        key: text,
        operator: choice("Equal", "Exists"),
        value: text,
        effect: choice("NoSchedule", "PreferNoSchedule", "NoExecute"),
        tolerationSeconds: integer,
      }),
    ),
  }),
  cache: mapping({ positiveTTL: text, negativeTTL: text }),
  service: mapping({ adopt: mapping({ namespace: text, name: text }) }),
  resources: mapping({ requests: v.nullish(anyMapping, {}), limits: v.nullish(anyMapping, {}) }),
  clusterDomain: text,
  clusterTTL: text,
  podRecords: choice("Insecure", "Disabled"),
  isolate: mapping({
    enabled: flag,
    label: text,
    shared: list(text, MAX_EXEMPTIONS),
    trusted: list(text, MAX_EXEMPTIONS),
  }),
  hosts: list(mapping({ ip: text, hostnames: list(text) }), MAX_HOSTS),
  rewrites: list(mapping({ from: text, to: text }), MAX_REWRITES),
  extraDirectives: text,
  extraServerBlocks: text,
  snapshot: flag,
  rollout: mapping({ canary: flag, probes: list(text, MAX_PROBES) }),
  logLevel,
  operatorLogLevel: logLevel,
  managementState: choice("Managed", "Unmanaged", "Force", "Removed"),
});

export type Spec = v.InferOutput<typeof SPEC>;
export type ForwardingSpec = Fields<typeof forwarding>;

/** Throws a SpecError. */
export function readShape(spec: unknown): Spec {
  const result = v.safeParse(SPEC, spec, { abortEarly: true });
  if (result.success) return result.output;
  const [{ path = [], message }] = result.issues;
  const steps = path.map(({ key }) => (typeof key === "number" ? `[${key}]` : `.${key}`));
  throw new SpecError(`spec${steps.join("")}`, message);
}
