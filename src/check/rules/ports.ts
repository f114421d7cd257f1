// Listeners that do not serve what their key says.
import type { HostPort } from "../../corefile/arguments.ts";
import type { ServerKey } from "../../corefile/keys.ts";
import type { Complaint, Token } from "../../corefile/syntax.ts";
import { pluginOf } from "../../installation/parsed-plugins.ts";
import { isEveryAddress } from "../../net/local-address.ts";
import { listenAddressesOf } from "../../server/block-settings.ts";
import type { PlannedBlock } from "../../server/plan.ts";
import { directiveOf, where } from "./block.ts";
import type { Survey } from "./survey.ts";

/** A listener takes its certificate from any of its blocks. */
export function* plaintextListener({ blocks, listeners }: Survey): Iterable<Complaint> {
  const hasTls = (members: Iterable<PlannedBlock>): boolean => [...members].some((block) => directiveOf(block, "tls"));
  const secured = new Set([...listeners].flatMap(([label, members]) => (hasTls(members) ? label : [])));
  for (const { keys, settings } of blocks) {
    const isPlain = (key: ServerKey): boolean =>
      key.scheme !== "dns" && listenAddressesOf(key, settings).some(({ label }) => !secured.has(label));
    const key = keys.find(isPlain);
    if (!key) continue;
    yield {
      at: key.token,
      rule: "plaintext-listener",
      problem: `this block has no tls, so ${key.scheme}:// is served in the clear on port ${key.port}`,
      suggestion: 'add "tls CERT KEY", unless a proxy in front ends TLS',
    };
  }
}

export interface PortUse extends HostPort {
  readonly at: Token;
  readonly protocol: string;
}

/** Sockets share their ports, so the system refuses none of these, and deals out the connections. */
export function* portConflict({ blocks }: Survey): Iterable<Complaint> {
  // For each port and protocol, the first use on each host.
  const ports = new Map<number, Map<string, Map<string, PortUse>>>();
  for (const use of blocks.flatMap(portUsesOf)) {
    const host = isEveryAddress(use.host) ? "" : use.host.replace(/^localhost$/, "127.0.0.1");
    const protocols = ports.get(use.port) ?? new Map<string, Map<string, PortUse>>();
    const rival = [...protocols]
      .filter(([protocol]) => protocol !== use.protocol)
      .map(([, hosts]) => (host === "" ? hosts.values().next().value : (hosts.get(host) ?? hosts.get(""))))
      .find(Boolean);
    if (rival) {
      yield {
        at: use.at,
        rule: "port-conflict",
        problem: `TCP port ${use.port} serves ${use.protocol} here and ${rival.protocol} at ${where(rival.at)}, so connections reach the wrong one`,
        suggestion: "give one of them another port",
      };
    } else ports.set(use.port, protocols.set(use.protocol, (protocols.get(use.protocol) ?? new Map()).set(host, use)));
  }
}

export function portUsesOf(block: PlannedBlock): PortUse[] {
  const endpoint = (name: string, address: HostPort | undefined): PortUse[] =>
    address ? [{ ...address, at: directiveOf(block, name)?.name as Token, protocol: "HTTP" }] : [];
  return [
    ...block.keys.flatMap((key) =>
      listenAddressesOf(key, block.settings).map((address) => ({
        ...address,
        at: key.token,
        protocol: `${key.scheme}://`,
      })),
    ),
    ...(["health", "ready", "prometheus"] as const).flatMap((name) =>
      endpoint(name, pluginOf(block, name)?.options.address),
    ),
    ...endpoint("pprof", pluginOf(block, "pprof")?.options),
    ...(pluginOf(block, "dnstap")?.options ?? []).flatMap(({ at, listens, endpoint }) =>
      listens && endpoint.scheme !== "unix" ? { host: endpoint.host, port: endpoint.port, at, protocol: "dnstap" } : [],
    ),
  ];
}
