import { type Host, SYSTEM_RESOLV_CONF } from "../server/host.ts";
import type { OfflineCorefile } from "./offline-parse.ts";

const INTERFACE_NAME = /^[a-z][\w.@-]{0,14}$/i;

/** Tells nothing of this machine. Any interface may exist in the Pod, and its name stands in for its addresses. */
export function podHost({ env }: OfflineCorefile): Host {
  return {
    env,
    directory: "/",
    resolvConf: SYSTEM_RESOLV_CONF,
    hostname: "",
    addresses: () => [],
    addressesOf: (name) => (name === "lo" ? ["127.0.0.1", "::1"] : INTERFACE_NAME.test(name) ? [name] : undefined),
  };
}
