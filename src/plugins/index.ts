import type { Plugin, PluginEntry } from "../server/plugin.ts";

/** CoreDNS's order, with the plugins that we lack: queries go from first to last, and replies come back. */
const ORDER = `
  root metadata geoip cancel proxyproto quic grpc_server https https3 timeouts multisocket reload nsid bufsize bind debug
  trace ready health pprof shed prometheus errors log dnstap local dns64 any chaos loadbalance tsig rewrite autopath acl
  cache header dnssec tls minimal template transfer hosts route53 azure clouddns k8s_external kubernetes file auto
  secondary etcd loop forward grpc erratic whoami on sign view nomad`;

/** A plugin's code is loaded when a Corefile names it. One line each: `log: async () => (await import("./log/index.ts")).log,` */
const LOADERS: Readonly<Record<string, () => Promise<Plugin>>> = {
  bind: async () => (await import("./bind/index.ts")).bind,
  debug: async () => (await import("./debug/index.ts")).debug,
  errors: async () => (await import("./errors/index.ts")).errors,
  forward: async () => (await import("./forward/index.ts")).forward,
  health: async () => (await import("./health/index.ts")).health,
  loadbalance: async () => (await import("./loadbalance/index.ts")).loadbalance,
  log: async () => (await import("./log/index.ts")).log,
  loop: async () => (await import("./loop/index.ts")).loop,
  multisocket: async () => (await import("./multisocket/index.ts")).multisocket,
  prometheus: async () => (await import("./prometheus/index.ts")).prometheus,
  ready: async () => (await import("./ready/index.ts")).ready,
  reload: async () => (await import("./reload/index.ts")).reload,
  root: async () => (await import("./root/index.ts")).root,
  timeouts: async () => (await import("./timeouts/index.ts")).timeouts,
  // loaders
};

export const BUILT_IN_PLUGINS: readonly PluginEntry[] = [
  ...ORDER.trim()
    .split(/\s+/)
    .map((name) => ({ name, ...(LOADERS[name] && { load: LOADERS[name] }) })),
  { name: "proxy", retired: 'write "forward" in its place' },
  { name: "federation", retired: "remove it" },
];
