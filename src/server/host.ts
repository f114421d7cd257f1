import { hostname, networkInterfaces } from "node:os";
import type { Environment } from "../corefile/lexer.ts";
import { type Ip, parseIp } from "../dns/ip.ts";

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
    addresses: () =>
      Object.values(networkInterfaces()).flatMap((all = []) => all.flatMap(({ address }) => parseIp(address) ?? [])),
    addressesOf: (interfaceName) =>
      new Map(Object.entries(networkInterfaces()))
        .get(interfaceName)
        ?.map(({ address, scopeid }) => (scopeid ? `${address}%${interfaceName}` : address)),
  };
}
