// Nameservers that work on a host, or look as if they did, but not in a container's own network.
import { ANY_IPV4, ANY_IPV6, isIpv4, isLinkLocal, isLoopback, parseScopedIp, unmapIp } from "../dns/ip.ts";
import { parseLegacyIp } from "./pod.ts";
import type { ResolvValue } from "./settings.ts";

export interface ContainerNetwork {
  readonly owner: "Pod" | "container";
  readonly isHostNetwork: boolean;
  /** False only if it is known to have none. */
  readonly mayHaveIpv6: boolean;
}

/** A warning for each. */
export function unreachableServers(servers: readonly ResolvValue[], network: ContainerNetwork): string[] {
  return servers.flatMap(({ value, origin }) => {
    const problem = whyUnreachable(value, network);
    return problem ? `nameserver ${value} (${origin}) ${problem}` : [];
  });
}

function whyUnreachable(written: string, { owner, isHostNetwork, mayHaveIpv6 }: ContainerNetwork): string | undefined {
  const parsed = parseScopedIp(written)?.address ?? parseLegacyIp(written);
  if (!parsed) return "is not an IP address, so resolvers skip it";
  if (isHostNetwork) return undefined;
  const ip = unmapIp(parsed);
  const [host, helper] = owner === "Pod" ? ["node", "a sidecar"] : ["host", "a server in the container"];
  // Linux sends to loopback what is addressed to 0.0.0.0.
  if (isLoopback(ip) || ip === ANY_IPV4 || ip === ANY_IPV6) {
    return `is the ${owner}'s own loopback, not the ${host}'s; only ${helper} can answer it`;
  }
  if (isLinkLocal(ip)) return `is link-local, and the ${owner} is not on the ${host}'s link; it cannot reach it`;
  return isIpv4(ip) || mayHaveIpv6 ? undefined : `is out of reach, as the ${owner}'s network has no IPv6`;
}
