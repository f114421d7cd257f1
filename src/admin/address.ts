import { readFileSync } from "node:fs";
import { isLoopback, parseSocketAddress, type SocketAddress, unmapIp } from "../dns/ip.ts";
import type { Environment } from "../text/environment.ts";
import { ADMIN_PORT } from "./protocol.ts";

/** How the kubelet begins a Pod's hosts file. Under `hostNetwork` it adds "(host network)" to this line. */
const OWN_NETWORK_HOSTS = "# Kubernetes-managed hosts file.\n";

/** Reads the value of `-admin`. The port tells who asked what, so any address but a loopback one gives undefined. */
export function parseAdmin(text: string): SocketAddress | "off" | undefined {
  if (text.toLowerCase() === "off") return "off";
  const socket = parseSocketAddress(text.replace(/^localhost(?=:|$)/i, "127.0.0.1"), ADMIN_PORT);
  const address = socket && unmapIp(socket.address);
  return socket && address && isLoopback(address) ? { ...socket, address } : undefined;
}

/** Where the admin port is to listen. Without the flag, only where nobody outside the Pod shares its loopback. */
export function adminAddress(flag: SocketAddress | "off" | undefined, env: Environment): SocketAddress | undefined {
  const wanted = flag ?? (env.KUBERNETES_SERVICE_HOST && hasOwnNetwork() ? parseAdmin("localhost") : "off");
  return wanted === "off" ? undefined : wanted;
}

function hasOwnNetwork(): boolean {
  try {
    return readFileSync("/etc/hosts", "latin1").startsWith(OWN_NETWORK_HOSTS);
  } catch {
    return false;
  }
}
