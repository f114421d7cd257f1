// Each plugin's options, to recognise one that is written outside its braces. `to`, `net` and `type` are left out,
// since they may well be meant as domain names.

const words = (text: string): readonly string[] => text.split(/\s+/);

export const OPTION_NAMES: ReadonlyMap<string, readonly string[]> = new Map(
  Object.entries({
    acl: words("allow block filter drop"),
    auto: words("directory reload"),
    bind: words("except"),
    cache: words("success denial servfail keepttl prefetch serve_stale serve_stale_policy disable"),
    dns64: words("prefix translate_all allow_ipv4"),
    dnssec: words("key cache_capacity"),
    dnstap: words("identity version extra skipverify tls"),
    errors: words("consolidate stacktrace"),
    etcd: words("path endpoint credentials tls fallthrough min-lease-ttl max-lease-ttl stubzones debug"),
    file: words("reload reload_by_mtime fallthrough"),
    forward: words(`except policy force_tcp prefer_udp max_concurrent max_fails health_check max_connect_attempts
      failfast_all_unhealthy_upstreams read_timeout expire max_age max_idle_conns failover next next_on_nodata tls
      tls_servername doh_method source_address resolver`),
    health: words("lameduck"),
    hosts: words("ttl reload no_reverse fallthrough fallthrough_unsupported"),
    https: words("max_connections"),
    k8s_external: words("apex ttl headless fallthrough"),
    kubernetes: words(`kubeconfig endpoint tls snapshot manifests apiserver_qps apiserver_burst apiserver_max_inflight
      startup_timeout ttl pods namespaces namespace_labels labels noendpoints endpoint_pod_names ignore zonal
      multicluster isolate isolate_shared isolate_trusted fallthrough`),
    loadbalance: words("prefer reload"),
    log: words("class"),
    prometheus: words("runtime_metrics tls"),
    proxyproto: words("allow default udp_session_tracking"),
    ready: words("monitor"),
    secondary: words("transfer key catalog fallthrough"),
    template: words("match answer authority additional rcode ederror fallthrough"),
    timeouts: words("read write idle maxtcpqueries"),
    tls: words("client_auth keylog"),
    transfer: words("source"),
    tsig: words("secret secrets require require_opcode"),
    view: words("expr"),
  }),
);

/** Directives that are unlikely names of zones or hosts. */
export const DIRECTIVE_NAMES = words("cache errors forward loadbalance log loop prometheus reload rewrite");

export function isOptionOf(plugin: string, word: string): boolean {
  return OPTION_NAMES.get(plugin)?.includes(word) ?? false;
}

export function moveIntoBraces(plugin: string, option: string): string {
  return `"${option}" is an option: give it a line of its own in the braces of ${plugin}`;
}
