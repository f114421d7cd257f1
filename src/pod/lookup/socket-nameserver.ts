import { exchangeOnce } from "../../client/exchange-once.ts";
import { overTcp } from "../../client/tcp.ts";
import { overUdp } from "../../client/udp.ts";
import { formatSocketAddress, parseScopedIp } from "../../dns/ip.ts";
import { DNS_PORT } from "../../dns/message.ts";
import { bare, type Nameserver, responseOf } from "./nameserver.ts";

/** `host` is an IP address, perhaps with a `%zone`. */
export function socketNameserver(host: string, port = DNS_PORT): Nameserver {
  const ip = parseScopedIp(host);
  const server = ip && { ...ip, port };
  return {
    label: server && port !== DNS_PORT ? formatSocketAddress(server) : host,
    async ask(query, transport, signal) {
      if (!server) return bare("UNREACHABLE");
      // Each resolver has its own timeouts, and ends the wait through `signal`.
      const options = { timeoutMs: Infinity, signal, isLenient: true };
      const result = await exchangeOnce(transport === "udp" ? overUdp(server) : overTcp(server), query, options);
      return result.kind === "reply" ? responseOf(result.message, query) : bare("UNREACHABLE");
    },
  };
}
