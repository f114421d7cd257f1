import type { Plugin, PluginEntry } from "../server/plugin.ts";

/** CoreDNS's order, with the plugins that we lack: queries go from first to last, and replies come back. */
const ORDER = `
  root metadata geoip cancel proxyproto quic grpc_server https https3 timeouts multisocket reload nsid bufsize bind debug
  trace ready health pprof shed prometheus errors log dnstap local dns64 any chaos loadbalance tsig rewrite autopath acl
  cache header dnssec tls minimal template transfer hosts route53 azure clouddns k8s_external kubernetes file auto
  secondary etcd loop forward grpc erratic whoami on sign view nomad`;

/** A plugin's code is loaded when a Corefile names it. One line each: `log: async () => (await import("./log/index.ts")).log,` */
const LOADERS: Readonly<Record<string, () => Promise<Plugin>>> = {
  acl: async () => (await import("./acl/index.ts")).acl,
  any: async () => (await import("./any/index.ts")).any,
  auto: async () => (await import("./auto/index.ts")).auto,
  autopath: async () => (await import("./autopath/index.ts")).autopath,
  bind: async () => (await import("./bind/index.ts")).bind,
  bufsize: async () => (await import("./bufsize/index.ts")).bufsize,
  cancel: async () => (await import("./cancel/index.ts")).cancel,
  chaos: async () => (await import("./chaos/index.ts")).chaos,
  debug: async () => (await import("./debug/index.ts")).debug,
  dns64: async () => (await import("./dns64/index.ts")).dns64,
  errors: async () => (await import("./errors/index.ts")).errors,
  file: async () => (await import("./file/index.ts")).file,
  forward: async () => (await import("./forward/index.ts")).forward,
  header: async () => (await import("./header/index.ts")).header,
  health: async () => (await import("./health/index.ts")).health,
  hosts: async () => (await import("./hosts/index.ts")).hosts,
  loadbalance: async () => (await import("./loadbalance/index.ts")).loadbalance,
  local: async () => (await import("./local/index.ts")).local,
  log: async () => (await import("./log/index.ts")).log,
  loop: async () => (await import("./loop/index.ts")).loop,
  metadata: async () => (await import("./metadata/index.ts")).metadata,
  minimal: async () => (await import("./minimal/index.ts")).minimal,
  multisocket: async () => (await import("./multisocket/index.ts")).multisocket,
  nsid: async () => (await import("./nsid/index.ts")).nsid,
  prometheus: async () => (await import("./prometheus/index.ts")).prometheus,
  ready: async () => (await import("./ready/index.ts")).ready,
  reload: async () => (await import("./reload/index.ts")).reload,
  rewrite: async () => (await import("./rewrite/index.ts")).rewrite,
  root: async () => (await import("./root/index.ts")).root,
  template: async () => (await import("./template/index.ts")).template,
  timeouts: async () => (await import("./timeouts/index.ts")).timeouts,
  tls: async () => (await import("./tls/index.ts")).tls,
  transfer: async () => (await import("./transfer/index.ts")).transfer,
  view: async () => (await import("./view/index.ts")).view,
  whoami: async () => (await import("./whoami/index.ts")).whoami,
  k8s_external: async () => (await import("./k8s-external/index.ts")).k8sExternal,
  kubernetes: async () => (await import("./kubernetes/index.ts")).kubernetes,
  // loaders
  cache: async () => (await import("./cache/index.ts")).cache,
};

export const BUILT_IN_PLUGINS: readonly PluginEntry[] = [
  ...ORDER.trim()
    .split(/\s+/)
    .map((name) => ({ name, ...(LOADERS[name] && { load: LOADERS[name] }) })),
  { name: "proxy", retired: 'write "forward" in its place' },
  { name: "federation", retired: "remove it" },
];
