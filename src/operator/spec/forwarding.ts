import { createHash, X509Certificate } from "node:crypto";
import {
  formatSocketAddress,
  type Ip,
  parseIp,
  parseSocketAddress,
  type SocketAddress,
  unmapIp,
} from "../../dns/ip.ts";
import { quote } from "../../text/printable.ts";
import type { ConfigMap } from "../resources.ts";
import { type ForwardingSpec, type Spec, SpecError } from "./shape.ts";

/** What the meaning of a spec depends on in the cluster. */
export interface Surroundings {
  /** The addresses that the DNS Service has or should have. */
  readonly ownAddresses: readonly Ip[];
  configMap(name: string): ConfigMap | undefined;
}

export interface CaBundle {
  /** Follows from the content, so that a new CA changes the Corefile and is picked up by its reload. */
  readonly fileName: string;
  readonly pem: string;
}

export interface Forwarding {
  /** Each is `IP:port` or the path of resolv.conf. */
  readonly targets: readonly string[];
  readonly policy: (typeof POLICIES)[keyof typeof POLICIES];
  readonly forceTcp: boolean;
  readonly tls: { readonly serverName: string; readonly caBundle: CaBundle | undefined } | undefined;
}

export const CA_FILE_NAME = /^ca-[\da-f]{16}\.crt$/;
const POLICIES = { Random: "random", RoundRobin: "round_robin", Sequential: "sequential" } as const;
const RESOLV_CONF = "/etc/resolv.conf";
const CA_KEY = "ca-bundle.crt";
/** Many servers may share a bundle, and parsing it for each could hold up the renewal of the Lease. */
const BUNDLES = new WeakMap<ConfigMap, CaBundle>();
const HOST_NAME = /^(?=.{1,253}$)(?:[a-z\d](?:[a-z\d-]{0,61}[a-z\d])?(?:\.(?!$)|$))+$/i;

export function readForwardPlugin(
  spec: Spec["servers"][number]["forwardPlugin"],
  field: string,
  surroundings: Surroundings,
): Forwarding {
  if (spec.upstreams.length === 0) throw new SpecError(`${field}.upstreams`, "is empty; list at least one address");
  const targets = spec.upstreams.map((text, index) => {
    const at = `${field}.upstreams[${index}]`;
    const upstream = text.endsWith("]") || text.includes("%") ? undefined : parseSocketAddress(text, defaultPort(spec));
    if (!upstream) throw new SpecError(at, `${quote(text)} is not an address; write IP, IPv4:port or [IPv6]:port`);
    return target(upstream, at, surroundings);
  });
  return forwarding({ ...spec, policy: spec.policy || "Random" }, targets, field, surroundings);
}

export function readUpstreamResolvers(
  spec: Spec["upstreamResolvers"],
  field: string,
  surroundings: Surroundings,
): Forwarding {
  const listed = spec.upstreams.map(({ type, address: text, port }, index) => {
    const at = `${field}.upstreams[${index}]`;
    if (type !== "Network") {
      if (text) throw new SpecError(`${at}.address`, "SystemResolvConf takes no address; set the type to Network");
      return RESOLV_CONF;
    }
    const address = parseIp(text);
    if (!address) throw new SpecError(`${at}.address`, `${quote(text)} is not an IP address`);
    port ??= defaultPort(spec);
    if (port < 1 || port > 0xffff) throw new SpecError(`${at}.port`, `${port} is not between 1 and 65535`);
    return target({ address, port }, `${at}.address`, surroundings);
  });
  const targets = listed.length > 0 ? listed : [RESOLV_CONF];
  if (spec.transportConfig.transport === "TLS" && targets.includes(RESOLV_CONF)) {
    const problem =
      "SystemResolvConf cannot be used when transportConfig.transport is TLS; list Network upstreams only";
    throw new SpecError(`${field}.upstreams`, problem);
  }
  return forwarding({ ...spec, policy: spec.policy || "Sequential" }, targets, field, surroundings);
}

function defaultPort({ transportConfig }: ForwardingSpec): number {
  return transportConfig.transport === "TLS" ? 853 : 53;
}

function target(upstream: SocketAddress, field: string, { ownAddresses }: Surroundings): string {
  const address = unmapIp(upstream.address);
  const text = formatSocketAddress({ address, port: upstream.port });
  if (!ownAddresses.includes(address)) return text;
  throw new SpecError(field, `${text} is the address of the DNS Service, so queries would loop; name another server`);
}

function forwarding(
  { policy, protocolStrategy, transportConfig }: ForwardingSpec & { readonly policy: keyof typeof POLICIES },
  targets: readonly string[],
  field: string,
  surroundings: Surroundings,
): Forwarding {
  const { transport, tls } = transportConfig;
  return {
    targets: [...new Set(targets)],
    policy: POLICIES[policy],
    forceTcp: protocolStrategy === "TCP",
    tls: transport === "TLS" ? readTls(tls, `${field}.transportConfig.tls`, surroundings) : undefined,
  };
}

function readTls(
  { serverName, caBundle: { name } }: ForwardingSpec["transportConfig"]["tls"],
  field: string,
  surroundings: Surroundings,
): Forwarding["tls"] {
  if (!HOST_NAME.test(serverName)) {
    const problem = serverName ? `${quote(serverName)} is not a host name` : "is required for TLS";
    throw new SpecError(`${field}.serverName`, `${problem}; give the name in the upstream's certificate`);
  }
  return { serverName, caBundle: name ? readCaBundle(name, `${field}.caBundle.name`, surroundings) : undefined };
}

function readCaBundle(name: string, field: string, surroundings: Surroundings): CaBundle {
  const configMap = surroundings.configMap(name);
  if (!configMap) throw new SpecError(field, `there is no ConfigMap ${quote(name)} in the namespace of the DNS Pods`);
  const known = BUNDLES.get(configMap);
  if (known) return known;
  const pem = configMap.data?.[CA_KEY] ?? "";
  if (!holdsCertificates(pem)) {
    throw new SpecError(field, `ConfigMap ${quote(name)} must hold valid PEM certificates under the key ${CA_KEY}`);
  }
  const bundle = { fileName: `ca-${createHash("sha256").update(pem).digest("hex").slice(0, 16)}.crt`, pem };
  BUNDLES.set(configMap, bundle);
  return bundle;
}

function holdsCertificates(pem: string): boolean {
  const blocks = pem.split(/(?=-----BEGIN CERTIFICATE-----)/).filter((block) => block.startsWith("-----BEGIN CERT"));
  try {
    // Parsing the whole text too shows that the first certificate starts its line, as a PEM reader needs.
    for (const text of [pem, ...blocks]) new X509Certificate(text);
    return true;
  } catch {
    return false;
  }
}
