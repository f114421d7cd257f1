// Every flag, in the order of the help. Parsing, variables and suggestions all go by this table.
import { LOG_LEVELS } from "../log.ts";
import { PUBLISHED_TYPES } from "../record-set.ts";
import { SOURCES } from "../settings.ts";
import { type Flag, list, one, toggle } from "./flag.ts";
import * as is from "./values.ts";

export const PROVIDERS = ["rfc2136", "aws", "webhook"] as const;
const TSIG_ALGORITHMS = ["hmac-sha1", "hmac-sha224", "hmac-sha256", "hmac-sha384", "hmac-sha512"] as const;

const FILE = is.anyText("FILE");
const NAME = is.anyText("NAME");
const TEXT = is.anyText("TEXT");
const withType = (affix: string): string => affix.replaceAll("%{record_type}", "a");

const SOURCE_FLAGS = {
  source: list(is.choice(SOURCES), "what to read names from (required)"),
  namespace: one(is.NAMESPACE, "read only this namespace"),
  "label-filter": one(is.SELECTOR_TEXT, "read only objects with these labels"),
  "annotation-filter": one(is.SELECTOR, "read only objects with these annotations"),
  "annotation-prefix": one(is.ANNOTATION_PREFIX, "read annotations with this prefix, and no other"),
  "enable-legacy-annotation-prefix": toggle(
    "also read external-dns.alpha.kubernetes.io/; off by default if --annotation-prefix is given",
    true,
  ),
  "ignore-hostname-annotation": toggle("take no names from annotations; needs --fqdn-template"),
  "fqdn-template": list(is.anyText("TEMPLATE"), "a Go template that names objects which have no name"),
  "combine-fqdn-annotation": toggle("apply the templates to every object"),
  "min-ttl": one(is.TTL, "the TTL of records that ask for none", "0s"),
  "default-targets": list(is.TARGET, "the targets of a DNSEndpoint that has none"),
  "target-net-filter": list(is.SUBNET, "keep only the targets in these networks"),
  "exclude-target-net": list(is.SUBNET, "drop the targets in these networks"),
  "service-type-filter": list(
    is.choice(["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]),
    "read only Services of these types",
  ),
  "publish-internal-services": toggle("publish the addresses of ClusterIP Services"),
  "publish-host-ip": toggle("for a headless Service, publish the addresses of its Pods' hosts"),
  "always-publish-not-ready-addresses": toggle("for a headless Service, publish Pods that are not ready too"),
  "exclude-unschedulable": toggle("leave out unschedulable Nodes", true),
  "expose-internal-ipv6": toggle("add Nodes' internal IPv6 addresses to their external ones"),
  "ingress-class": list(NAME, "read only Ingresses of these classes"),
  "ignore-ingress-rules-spec": toggle("take no names from an Ingress's rules"),
  "ignore-ingress-tls-spec": toggle("take no names from an Ingress's tls"),
  "gateway-name": one(NAME, "follow only Gateways of this name"),
  "gateway-namespace": one(is.NAMESPACE, "follow only Gateways in this namespace"),
  "gateway-label-filter": one(is.SELECTOR_TEXT, "follow only Gateways with these labels"),
  "openshift-router-name": one(NAME, "follow only this OpenShift router"),
};

const PLAN_FLAGS = {
  provider: one(
    is.choice(PROVIDERS, {
      advice: "use rfc2136 or aws; any other provider runs as a sidecar, with --provider=webhook",
    }),
    "where to publish (required)",
  ),
  policy: one(is.choice(["sync", "upsert-only", "create-only"]), "which changes are allowed", "sync"),
  "max-deletions": one(is.integer(0), "hold a run's deletions if there are more (default: over 10 and over half)"),
  "managed-record-types": list(is.RECORD_TYPE, `of ${PUBLISHED_TYPES.join(", ")}`, "A", "AAAA", "CNAME"),
  "exclude-record-types": list(is.RECORD_TYPE, "types that are not managed after all"),
  "domain-filter": list(is.anyText("DOMAIN"), "look only at this domain; with a leading dot, only below it"),
  "exclude-domains": list(is.anyText("DOMAIN"), "do not look at this domain"),
  "regex-domain-filter": one(is.anyText("REGEX"), "look only at names that match; replaces both lists of domains"),
  "regex-domain-exclusion": one(is.anyText("REGEX"), "do not look at names that match; replaces both lists too"),
};

const OWNERSHIP_FLAGS = {
  registry: one(is.choice(["txt", "noop"]), "under noop, every record counts as ours", "txt"),
  "txt-owner-id": one(is.OWNER, "whose records are ours", "default"),
  "migrate-from-txt-owner": one(is.OWNER, "take over this owner's records"),
  "txt-prefix": one(
    is.namePart((prefix) => `${withType(prefix)}x`),
    "goes before an ownership record's name; may hold %{record_type}",
  ),
  "txt-suffix": one(
    is.namePart((suffix) => `x${withType(suffix)}`),
    "goes after its first label instead",
  ),
  "txt-wildcard-replacement": one(
    is.namePart((label) => label),
    'stands for "*" in its name',
  ),
};

const RUN_FLAGS = {
  once: toggle("make one run, and exit with 1 if anything could not be read or written"),
  "dry-run": toggle("log the plan, and write nothing"),
  interval: one(is.INTERVAL, "the time between full runs", "1m"),
  "min-event-sync-interval": one(is.DURATION, "the least time between a run and one that a change starts", "0s"),
  "txt-cache-interval": one(is.DURATION, "read the provider no more often", "0s"),
  "provider-cache-time": one(is.DURATION, "the same; the longer counts", "0s"),
  kubeconfig: one(FILE, "credentials (default: KUBECONFIG, or else those of the Pod)"),
  server: one(is.API_SERVER, "replaces the API server's address; the Pod's token is sent only over https"),
  "leader-elect": toggle("publish only while holding a Lease, so that several replicas can run"),
  "leader-elect-namespace": one(is.NAMESPACE, "where the Lease is (default: the Pod's namespace, or else default)"),
  "leader-elect-name": one(is.OBJECT_NAME, "the Lease's name (default: portolan-publish- and the owner id)"),
  "log-level": one(is.choice(LOG_LEVELS, { synonyms: { warn: "warning", trace: "debug" } }), "what to log", "info"),
  "log-format": one(is.choice(["text", "json"]), "json gives one object to a line", "text"),
  "metrics-address": one(is.LISTEN_ADDRESS, "serve /metrics and /healthz there", ":7979"),
};

const RFC2136_FLAGS = {
  "rfc2136-host": list(is.HOST, "the servers, which are tried in turn (required)"),
  "rfc2136-port": one(is.integer(0, 0xffff), "their port", "53"),
  "rfc2136-load-balancing-strategy": one(
    is.choice(["disabled", "round-robin", "random"]),
    "which is tried first; under disabled, the last good one",
    "disabled",
  ),
  "rfc2136-zone": list(is.DOMAIN, "the zones (required)"),
  "rfc2136-axfr": toggle("read the zones by transfer; without it nothing is deleted"),
  "rfc2136-tsig-axfr": toggle("an older name for the same"),
  // All three are hidden, as they are easily swapped.
  "rfc2136-tsig-keyname": one(is.secret(is.KEY_NAME), "the name of the key that signs every message"),
  "rfc2136-tsig-secret": one(is.secret(is.BASE64), "its secret"),
  "rfc2136-tsig-secret-alg": one(
    is.secret(
      is.choice(TSIG_ALGORITHMS, { synonyms: Object.fromEntries(TSIG_ALGORITHMS.map((name) => [`${name}.`, name])) }),
    ),
    "its algorithm",
  ),
  "rfc2136-insecure": toggle("sign nothing"),
  "rfc2136-min-ttl": one(is.TTL, "the least TTL of a record", "0s"),
  "rfc2136-batch-change-size": one(is.integer(1), "the most record sets in one update", "50"),
  "rfc2136-use-tls": toggle("connect over TLS"),
  "rfc2136-skip-tls-verify": toggle("accept any certificate"),
  "tls-ca": one(FILE, "the authority of the servers' certificates"),
  "tls-client-cert": one(FILE, "a certificate to show them"),
  "tls-client-cert-key": one(FILE, "its key"),
};

const AWS_FLAGS = {
  "aws-profile": list(NAME, "a profile of the SDK's files; only one"),
  "aws-assume-role": one(is.anyText("ARN"), "a role to assume"),
  "aws-assume-role-external-id": one(is.secret(is.anyText("ID")), "the external id that it asks for"),
  "zone-id-filter": list(is.anyText("ID"), "use only zones whose id ends so"),
  "aws-zone-type": one(is.choice(["public", "private"]), "use only zones of this type"),
  "aws-zone-tags": list(is.ZONE_TAG, "use only zones with all these tags"),
  "aws-zone-match-parent": toggle("also use zones above the domains of --domain-filter"),
  "aws-zones-cache-duration": one(is.DURATION, "how long the list of zones is kept", "0s"),
  "aws-prefer-cname": toggle("write a CNAME where an alias would do"),
  "aws-evaluate-target-health": toggle("have aliases follow the health of their targets", true),
  "aws-batch-change-size": one(is.integer(1), "the most changes in one request", "1000"),
  "aws-batch-change-size-values": one(is.integer(1), "the most values in one request", "1000"),
  "aws-batch-change-size-bytes": one(is.integer(1), "the most bytes of values in one request", "32000"),
  "aws-batch-change-interval": one(is.DURATION, "the time between two such requests", "1s"),
  "aws-api-retries": one(is.integer(0), "how often a throttled request is tried in all", "3"),
};

const WEBHOOK_FLAGS = {
  "webhook-provider-url": one(is.HTTP_URL, "where the sidecar listens", "http://localhost:8888"),
  "webhook-provider-read-timeout": one(is.DURATION, "a request may take this and the next together", "5s"),
  "webhook-provider-write-timeout": one(is.DURATION, "is added to the read timeout", "10s"),
  "webhook-provider-max-body-size": one(is.BYTES, "the longest reply; 0 for any", "32MiB"),
};

/** ExternalDNS's flags that change nothing here. Their values are checked all the same. */
export const IDLE_FLAGS = {
  events: toggle("a change always starts a run"),
  "events-emit": list(TEXT, "Events are always written"),
  "listen-endpoint-events": toggle("EndpointSlices are watched whenever a Service needs them"),
  "txt-new-format-only": toggle("the old form is never written"),
  "request-timeout": one(is.DURATION, "requests to the API server have limits of their own"),
  "zone-name-filter": list(TEXT, "only Azure reads it"),
  "crd-source-apiversion": one(is.choice(["externaldns.k8s.io/v1alpha1"]), "no other is read"),
  "crd-source-kind": one(is.choice(["DNSEndpoint"]), "no other is read"),
};

/** Each is refused if it is on, or has a value. The text says what it would turn on. */
export const LEFT_OUT_FLAGS = {
  compatibility: one(TEXT, "reading other controllers' annotations"),
  "create-ptr": toggle("publishing PTR records"),
  "force-default-targets": toggle("replacing every object's targets"),
  "fqdn-target-template": list(TEXT, "making targets by template"),
  "gateway-listener-sets": toggle("following ListenerSets"),
  "nat64-networks": list(TEXT, "making A records of NAT64 addresses"),
  "prefer-alias": toggle("making an alias of every CNAME"),
  "resolve-service-load-balancer-hostname": toggle("resolving load balancers' host names"),
  "target-template": list(TEXT, "making targets by template"),
  "txt-encrypt-aes-key": one(is.secret(TEXT), "reading encrypted ownership records"),
  "txt-encrypt-enabled": toggle("encrypting ownership records"),
  "webhook-server": toggle("serving as a webhook"),
  "rfc2136-create-ptr": toggle("publishing PTR records"),
  "rfc2136-gss-tsig": toggle("GSS-TSIG"),
};

/**
 * How the flags begin that only tune what is left out or not chosen, and so turn nothing on. Any flag that begins so is
 * accepted unread, unless it is in the table.
 */
// biome-ignore format: a table
export const UNREAD_PREFIXES = [
  "kube-api-", "batch-change-",
  // Providers.
  "akamai-", "alibaba-cloud-", "aws-sd-", "azure-", "cloudflare-", "coredns-", "digitalocean-", "exoscale-", "godaddy-",
  "google-", "ibmcloud-", "inmemory-", "ns1-", "oci-", "ovh-", "pdns-", "pihole-", "plural-", "tencent-cloud-", "transip-",
  // Sources.
  "cf-", "connector-source-", "gloo-", "ignore-non-host-network-pods", "pod-source-", "skipper-", "traefik-", "unstructured-",
  // Registries, and GSS-TSIG's credentials.
  "crd-registry-", "dynamodb-", "rfc2136-kerberos-",
];

export const SECTIONS: Readonly<Record<string, Readonly<Record<string, Flag>>>> = {
  Sources: SOURCE_FLAGS,
  "The plan": PLAN_FLAGS,
  Ownership: OWNERSHIP_FLAGS,
  Running: RUN_FLAGS,
  "With --provider=rfc2136": RFC2136_FLAGS,
  "With --provider=aws": AWS_FLAGS,
  "With --provider=webhook": WEBHOOK_FLAGS,
  "Accepted without effect": IDLE_FLAGS,
};

export const FLAGS = {
  ...SOURCE_FLAGS,
  ...PLAN_FLAGS,
  ...OWNERSHIP_FLAGS,
  ...RUN_FLAGS,
  ...RFC2136_FLAGS,
  ...AWS_FLAGS,
  ...WEBHOOK_FLAGS,
  ...IDLE_FLAGS,
  ...LEFT_OUT_FLAGS,
};

export type FlagName = keyof typeof FLAGS;

export function isFlagName(name: string): name is FlagName {
  return Object.hasOwn(FLAGS, name);
}

export function namesOf<Name extends FlagName>(flags: Readonly<Record<Name, Flag>>): Name[] {
  return Object.keys(flags) as Name[];
}
