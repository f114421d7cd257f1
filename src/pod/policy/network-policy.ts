import * as v from "valibot";
import { parseSubnet, type Subnet } from "../../dns/ip.ts";
import { OPERATORS, type Selector, selectorOf } from "../../kube/selector.ts";
import { listOf, type Manifest, validate } from "../../manifests/manifest.ts";
import { quote } from "../../text/printable.ts";
import { LABEL_VALUE, LABELS, PORT_NUMBER, PROTOCOL } from "../fields.ts";

const EXPRESSION = v.object({
  key: v.string(),
  operator: v.picklist(OPERATORS),
  values: listOf(LABEL_VALUE),
});

// Strict, as a misspelt field would leave a selector or a rule that matches everything.
const SELECTOR = v.pipe(
  v.strictObject({ matchLabels: LABELS, matchExpressions: listOf(EXPRESSION) }),
  v.transform((selector) => selectorOf(selector)),
);

const CIDR = v.pipe(
  v.string(),
  v.check(
    (text) => parseSubnet(text) !== undefined,
    ({ input }) => `${quote(input)} is not a range of addresses; write one such as 10.0.0.0/8`,
  ),
  v.transform((text) => parseSubnet(text) as Subnet),
);

const PEER = v.strictObject({
  podSelector: v.nullish(SELECTOR),
  namespaceSelector: v.nullish(SELECTOR),
  ipBlock: v.nullish(v.strictObject({ cidr: CIDR, except: listOf(CIDR) })),
});

const PORT_NAME = v.pipe(
  v.string(),
  v.regex(/\D/, ({ input }) => `${quote(input)} would be a port's name; write a number without quotes`),
);

const PORT = v.strictObject({
  protocol: PROTOCOL,
  port: v.nullish(v.union([PORT_NUMBER, PORT_NAME], "must be a port's name, or a number from 1 to 65535")),
  endPort: v.nullish(PORT_NUMBER),
});

const SPEC = v.nullish(
  v.strictObject({
    podSelector: v.nullish(SELECTOR, {}),
    policyTypes: listOf(v.picklist(["Ingress", "Egress"])),
    ingress: listOf(v.nullish(v.strictObject({ from: listOf(PEER), ports: listOf(PORT) }), {})),
    egress: listOf(v.nullish(v.strictObject({ to: listOf(PEER), ports: listOf(PORT) }), {})),
  }),
  {},
);

export type Direction = "egress" | "ingress";
export type PolicyPeer = v.InferOutput<typeof PEER>;
export type PolicyPort = v.InferOutput<typeof PORT>;

/** An empty list stands for all. */
export interface PolicyRule {
  readonly peers: readonly PolicyPeer[];
  readonly ports: readonly PolicyPort[];
}

export interface NetworkPolicy {
  readonly name: string;
  readonly namespace: string;
  readonly podSelector: Selector;
  /** Undefined for a direction that the policy leaves alone. */
  readonly rules: Readonly<Record<Direction, readonly PolicyRule[] | undefined>>;
}

/** Throws an InputError for a field that Kubernetes would refuse. */
export function readNetworkPolicy(manifest: Manifest): NetworkPolicy {
  const { podSelector, policyTypes, ingress, egress } = validate(manifest, SPEC, ["spec"]);
  // The API server's defaults. `egress: []` alone does not isolate.
  const types = policyTypes.length > 0 ? policyTypes : ["Ingress", ...(egress.length > 0 ? ["Egress"] : [])];
  return {
    name: manifest.name,
    namespace: manifest.namespace ?? "",
    podSelector,
    rules: {
      ingress: types.includes("Ingress") ? ingress.map(({ from, ports }) => ({ peers: from, ports })) : undefined,
      egress: types.includes("Egress") ? egress.map(({ to, ports }) => ({ peers: to, ports })) : undefined,
    },
  };
}
