import { hostname, networkInterfaces } from "node:os";
import { formatIp, type Ip, isLinkLocal, parseIp } from "../dns/ip.ts";
import { loadAddon } from "../native/addon.ts";
import type { Environment } from "../text/environment.ts";

/** What the server takes from the machine around it. Tests and the offline commands supply their own. */
export interface Host {
  readonly env: Environment;
  /** Relative paths start here, unless a block has `root`. */
  readonly directory: string;
  /** The file that is read wherever /etc/resolv.conf is meant. */
  readonly resolvConf: string;
  /** The port of the servers that a resolv.conf names, which has no way to say one. Without it, 53. */
  readonly nameserverPort?: number;
  readonly hostname: string;
  addresses(): readonly Ip[];
  /** An interface's addresses as text, link-local ones with their `%zone`. Undefined if there is no such interface. */
  addressesOf(interfaceName: string): readonly string[] | undefined;
}

export const SYSTEM_RESOLV_CONF = "/etc/resolv.conf";

export function thisHost(): Host {
  return {
    env: process.env,
    directory: process.cwd(),
    resolvConf: SYSTEM_RESOLV_CONF,
    hostname: hostname(),
    addresses: () => interfaceAddresses().map(([, address]) => address),
    addressesOf(interfaceName) {
      // An address with a label, as in eth0:1, is the interface's too.
      const own = interfaceAddresses().filter(([name]) => [name, name.split(":")[0]].includes(interfaceName));
      if (own.length === 0) return undefined;
      return own.map(([, address]) => formatIp(address) + (isLinkLocal(address) ? `%${interfaceName}` : ""));
    },
  };
}

function interfaceAddresses(): readonly (readonly [name: string, address: Ip])[] {
  return (
    loadAddon().addon?.interfaceAddresses() ??
    Object.entries(networkInterfaces()).flatMap(([name, all = []]) =>
      all.map(({ address }) => [name, parseIp(address) as Ip] as const),
    )
  );
}
