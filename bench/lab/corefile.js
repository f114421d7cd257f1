/** The Corefile that kubeadm installs, with the addresses of the lab and any `extra` directives. */
export function stockCorefile(settings) {
  const { port, healthPort, readyPort, metricsPort, kubeconfig, forward } = settings;
  const { extra = "", ttl = 30, podLines = "pods insecure" } = settings;
  return `.:${port} {
    errors
    health :${healthPort}
    ready :${readyPort}
    kubernetes cluster.local in-addr.arpa ip6.arpa {
        kubeconfig ${kubeconfig}
        ${podLines}
        fallthrough in-addr.arpa ip6.arpa
        ttl ${ttl}
    }
    prometheus :${metricsPort}
    forward . ${forward}
    cache 30
    loop
    reload
    loadbalance
    ${extra}
}
`;
}
