import * as v from "valibot";
import { type Ip, parseIp } from "../dns/ip.ts";
import { withoutFinalDot } from "../dns/name.ts";
import { NAMESPACE_NAME } from "../kube/resources.ts";
import { fieldAt, fieldError, listOf, type Manifest, podSpecPath, validate } from "../manifests/manifest.ts";
import type { FieldPath } from "../manifests/yaml.ts";
import { quote } from "../text/printable.ts";

export const MAX_NAMESERVERS = 3;
export const MAX_SEARCHES = 32;
export const MAX_SEARCH_LIST_CHARACTERS = 2048;
export const MAX_DOMAIN_CHARACTERS = 253;

const POLICIES = ["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"] as const;

/** What a Pod's spec says about names. */
export interface Pod {
  readonly namespace: string;
  readonly dnsPolicy: (typeof POLICIES)[number];
  readonly hostNetwork: boolean;
  readonly enableServiceLinks: boolean;
  readonly dnsConfig?: v.InferOutput<typeof DNS_CONFIG> | undefined;
}

/** The API server lets IPv4 addresses have leading zeros. */
export function parseLegacyIp(text: string): Ip | undefined {
  return parseIp(text.includes(".") ? text.replace(/(?<=^|[.:])0+(?=\d+(\.|$))/g, "") : text);
}

export const IP_ADDRESS = v.pipe(
  v.string(),
  v.check(
    (text) => parseLegacyIp(text) !== undefined,
    ({ input }) => `${quote(input)} is not an IP address; write one without a port or a zone, such as 192.0.2.53`,
  ),
);

function isSearchDomain(text: string): boolean {
  const domain = withoutFinalDot(text);
  if (domain.length > MAX_DOMAIN_CHARACTERS) return false;
  return text === "." || domain.split(".").every((label) => /^_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?$/.test(label));
}

const SEARCH_DOMAIN = v.pipe(
  v.string(),
  v.check(
    isSearchDomain,
    ({ input }) =>
      `${quote(input)} is not a search domain; use lower-case letters, digits, "-" and "_" between dots, ` +
      `${MAX_DOMAIN_CHARACTERS} characters at most`,
  ),
);

const OPTION = v.strictObject({
  name: v.pipe(v.string(), v.nonEmpty('must not be empty; name an option, such as "ndots"')),
  value: v.nullish(v.string(), ""),
});

const DNS_CONFIG = v.strictObject({
  nameservers: v.nullish(
    v.pipe(v.array(IP_ADDRESS), v.maxLength(MAX_NAMESERVERS, `has too many entries; keep ${MAX_NAMESERVERS}`)),
    [],
  ),
  searches: v.nullish(
    v.pipe(
      v.array(SEARCH_DOMAIN),
      v.maxLength(MAX_SEARCHES, `has too many entries; keep ${MAX_SEARCHES}`),
      v.check(
        (domains) => domains.join(" ").length <= MAX_SEARCH_LIST_CHARACTERS,
        `is too long; keep ${MAX_SEARCH_LIST_CHARACTERS} characters, counting a space between entries`,
      ),
    ),
    [],
  ),
  options: listOf(OPTION),
});

const SPEC = v.object({
  dnsPolicy: v.pipe(
    v.nullish(v.string(), ""),
    v.transform((policy) => policy || "ClusterFirst"),
    v.picklist(POLICIES),
  ),
  hostNetwork: v.nullish(v.boolean(), false),
  enableServiceLinks: v.nullish(v.boolean(), true),
  dnsConfig: v.nullish(DNS_CONFIG),
});

const NAMESPACE = v.nullish(
  v.pipe(
    v.string(),
    v.check((name) => name === "" || NAMESPACE_NAME.test(name), 'must be lower-case letters, digits and "-"'),
  ),
);

/** Reads a Pod or a workload's template. Throws an InputError for a field that Kubernetes would refuse. */
export function readPod(manifest: Manifest, defaultNamespace: string): Pod {
  const path = podSpecPath(manifest) ?? ["spec"];
  const namespace = validate(manifest, NAMESPACE, ["metadata", "namespace"]) || defaultNamespace;
  const { dnsConfig, ...spec } = validate(manifest, SPEC, path);
  refuseMiscasedFields(manifest, path);
  if (spec.dnsPolicy === "None" && !dnsConfig?.nameservers.length) {
    throw fieldError(manifest, [...path, "dnsConfig", "nameservers"], 'dnsPolicy "None" needs at least one; add it');
  }
  return { ...spec, namespace, dnsConfig: dnsConfig ?? undefined };
}

/** Other unknown fields may belong to a newer Kubernetes, but to skip `dnspolicy` would give a wrong answer. */
function refuseMiscasedFields(manifest: Manifest, path: FieldPath): void {
  for (const written of Object.keys(fieldAt(manifest.object, path) as object)) {
    const meant = Object.keys(SPEC.entries).find((field) => field.toLowerCase() === written.toLowerCase());
    if (meant && meant !== written) throw fieldError(manifest, [...path, written], `is not a field; write "${meant}"`);
  }
}

/** A Pod whose spec says nothing about DNS. */
export function plainPod(namespace: string): Pod {
  return { namespace, dnsPolicy: "ClusterFirst", hostNetwork: false, enableServiceLinks: true };
}

/** Where the kubelet takes a Pod's settings from, before it adds `dnsConfig`. */
export function baseOf({ dnsPolicy, hostNetwork }: Pod): "cluster" | "node" | "none" {
  if (dnsPolicy === "None") return "none";
  return dnsPolicy === "Default" || (dnsPolicy === "ClusterFirst" && hostNetwork) ? "node" : "cluster";
}

/** The fields that decide the base, as a user would write them. */
export function describePolicy({ dnsPolicy, hostNetwork }: Pod): string {
  return `dnsPolicy: ${dnsPolicy}${hostNetwork && dnsPolicy === "ClusterFirst" ? " with hostNetwork: true" : ""}`;
}

/** The policy under which this Pod would ask the cluster's DNS. */
export function clusterPolicyFor({ hostNetwork }: Pod): Pod["dnsPolicy"] {
  return hostNetwork ? "ClusterFirstWithHostNet" : "ClusterFirst";
}
