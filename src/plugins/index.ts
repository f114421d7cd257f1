import type { Plugin, PluginEntry } from "../server/plugin.ts";

/** CoreDNS's order, with the plugins that we lack: queries go from first to last, and replies come back. */
const ORDER = `
  root metadata geoip cancel proxyproto quic grpc_server https https3 timeouts multisocket reload nsid bufsize bind debug
  trace ready health pprof shed prometheus errors log dnstap local dns64 any chaos loadbalance tsig rewrite autopath acl
  cache header dnssec tls minimal template transfer hosts route53 azure clouddns k8s_external kubernetes file auto
  secondary etcd loop forward grpc erratic whoami on sign view nomad`;

/** A plugin's code is loaded when a Corefile names it. One line each: `log: async () => (await import("./log/index.ts")).log,` */
const LOADERS: Readonly<Record<string, () => Promise<Plugin>>> = {
  // loaders
};

export const BUILT_IN_PLUGINS: readonly PluginEntry[] = [
  ...ORDER.trim()
    .split(/\s+/)
    .map((name) => ({ name, ...(LOADERS[name] && { load: LOADERS[name] }) })),
  { name: "proxy", retired: 'write "forward" in its place' },
  { name: "federation", retired: "remove it" },
];
